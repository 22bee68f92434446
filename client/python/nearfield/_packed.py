"""Whole columns to and from the encodings of Protocol Buffers that are not plain memory.

Doubles and fixed-size integers need nothing. Varints, and strings with a header before each, are
converted here by array operations, so that no Python runs for each value.
"""

import numpy as np

from ._arrays import Array, Uint64s, starts_of
from ._data import Data
from ._errors import malformed


def pack_varints(values: Array) -> bytes:
    values = values.astype(np.uint64, copy=False)
    shifts = np.arange(0, max(int(values.max()).bit_length(), 1), 7, dtype=np.uint64)
    rest = values[:, None] >> shifts
    digits = rest.astype(np.uint8) & 0x7F
    digits[rest >= 0x80] |= 0x80
    needed = rest != 0
    needed[:, 0] = True
    return bytes(digits[needed].tobytes())


def unpack_varints(packed: bytes | memoryview) -> Uint64s:
    digits = np.frombuffer(packed, np.uint8)
    if bytes(packed).isascii():
        return digits.astype(np.uint64)
    is_last = digits < 0x80
    ends = np.flatnonzero(is_last) + 1
    lengths = np.diff(ends, prepend=0)
    if not is_last[-1] or lengths.max() > 10:
        raise malformed("a number in it has no end")
    firsts = ends - lengths
    shifts = 7 * (np.arange(len(digits)) - np.repeat(firsts, lengths))
    shifted = (digits & 0x7F).astype(np.uint64) << shifts.astype(np.uint64)
    values: Uint64s = np.add.reduceat(shifted, firsts)
    return values


def pack_strings(key: bytes, strings: Data) -> bytes:
    """A repeated field whose lengths take at most two bytes."""
    lengths = strings.lengths
    long = lengths >= 0x80
    header_starts = starts_of(len(key) + 1 + long)
    heads = strings.starts[:-1] + header_starts[:-1]
    packed = np.empty(len(strings.buffer) + header_starts[-1], np.uint8)
    is_text = np.ones(len(packed), bool)
    for offset, values in enumerate((*key, lengths & 0x7F | long * 0x80)):
        packed[places := heads + offset] = values
        is_text[places] = False
    packed[places[long] + 1] = lengths[long] >> 7
    is_text[places[long] + 1] = False
    packed[is_text] = strings.buffer
    return packed.tobytes()


def unpack_strings(key: memoryview, rest: memoryview) -> tuple[Data, int]:
    """The values of a repeated field that `rest` starts with, and how many bytes they take.

    It stops before one of 16 KiB or more, which must not be the first.

    Only each header says where the next one is. So every place that holds the key is taken for a
    header, and the real ones are those that the first leads to. Following the links in strides that
    double finds n of them in log n steps.
    """
    wire = np.frombuffer(rest, np.uint8)
    heads = np.flatnonzero(wire[:-len(key)] == key[0])
    for offset in range(1, len(key)):
        heads = heads[wire[heads + offset] == key[offset]]
    low = wire[heads + len(key)].astype(np.int64)
    high = wire.take(heads + len(key) + 1, mode="clip").astype(np.int64)
    long = low >= 0x80
    lengths = np.where(long, low & 0x7F | high << 7, low)
    ends = heads + len(key) + 1 + long + lengths
    whole = (ends <= len(wire)) & ~(long & (high >= 0x80))
    heads, long, lengths, ends = heads[whole], long[whole], lengths[whole], ends[whole]

    nowhere = len(heads)
    links = np.searchsorted(heads, ends)
    links = np.append(np.where(heads.take(links, mode="clip") == ends, links, nowhere), nowhere)
    real = np.zeros(1, np.int64)
    while real[-1] != nowhere:
        real = np.concatenate((real, links[real]))
        links = links[links]
    real = real[real != nowhere]

    size = int(ends[real[-1]])
    is_text = np.ones(size, bool)
    for offset in range(len(key) + 1):
        is_text[heads[real] + offset] = False
    is_text[heads[real[long[real]]] + len(key) + 1] = False
    return Data(wire[:size][is_text], starts_of(lengths[real])), size
