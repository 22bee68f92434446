"""A column of byte strings in two flat arrays: entities' data, and string ids on their way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._arrays import Array, Indexes, joined, starts_of
from ._errors import row_error


class Data:
    """The data of many entities. Row i has `buffer[starts[i]:starts[i + 1]]`.

        bodies = entities.data.as_array([("energy", "<f4"), ("age", "<u4")])
        first: bytes = entities.data[0]
    """

    def __init__(self, buffer: NDArray[np.uint8], starts: Indexes) -> None:
        self.buffer = buffer
        self.starts = starts

    @property
    def lengths(self) -> Indexes:
        """How many bytes each row has."""
        return self.starts[1:] - self.starts[:-1]

    def as_array(self, dtype: DTypeLike, default: Any = None) -> Array:
        """A new array with each row's bytes as one value of `dtype`, such as "3f4" or a record.

        A row with no data gives `default`, or zeros. A row of any other size is an error.
        """
        size = np.dtype(dtype).itemsize
        lengths = self.lengths
        filled = lengths == size
        misfits = np.flatnonzero(~filled & (lengths != 0))
        if len(misfits):
            row = int(misfits[0])
            raise row_error(row, f"data has {lengths[row]} bytes, but the type has {size}")
        values = np.zeros(len(self), dtype)
        if default is not None:
            values[...] = default
        if len(self.buffer):
            whole = np.dtype((np.void, size))
            values.reshape(-1).view(whole)[filled] = self.buffer.view(whole)
        return values

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[bytes]:
        whole, starts = self.buffer.tobytes(), self.starts.tolist()
        return (whole[start:end] for start, end in zip(starts, starts[1:]))

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> bytes: ...

    @overload
    def __getitem__(self, rows: slice | Array | Sequence[int]) -> Data: ...

    def __getitem__(self, rows: Any) -> bytes | Data:
        """One row's bytes, or the rows that a slice, a mask or an array of indexes picks."""
        if is_one_row(rows):
            row = range(len(self))[rows]
            return self.buffer[self.starts[row]:self.starts[row + 1]].tobytes()
        if isinstance(rows, slice) and (span := range(len(self))[rows]) and span.step == 1:
            starts = self.starts[span.start:span.stop + 1]
            return Data(self.buffer[starts[0]:starts[-1]], starts - starts[0])
        if width := self.width:
            picked = np.ascontiguousarray(self.buffer.view(np.dtype((np.void, width)))[rows])
            return equal_rows(picked.view(np.uint8), len(picked))
        lengths = self.lengths[rows]
        starts = starts_of(lengths)
        shifts = np.repeat(self.starts[:-1][rows] - starts[:-1], lengths)
        return Data(self.buffer[shifts + np.arange(len(shifts))], starts)

    @cached_property
    def width(self) -> int | None:
        """The number of bytes that every row has, or None if they differ."""
        width = len(self.buffer) // max(len(self), 1)
        return width if (self.lengths == width).all() else None

    def __repr__(self) -> str:
        return f"<Data: {len(self)} rows, {len(self.buffer)} bytes>"


def is_one_row(rows: object) -> bool:
    return isinstance(rows, SupportsIndex) and getattr(rows, "ndim", 0) == 0


def equal_rows(buffer: NDArray[np.uint8], count: int) -> Data:
    return Data(buffer, np.arange(count + 1, dtype=np.int64) * (len(buffer) // max(count, 1)))


def listed_rows(rows: Sequence[bytes]) -> Data:
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    return Data(np.frombuffer(b"".join(rows), np.uint8), starts_of(lengths))


def joined_rows(parts: Iterable[Data]) -> Data:
    parts = list(parts)
    return Data(joined((part.buffer for part in parts), np.uint8),
                starts_of(joined((part.lengths for part in parts), np.int64)))
