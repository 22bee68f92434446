"""Packs batches of queries and of ids into as few requests as the server's limits allow."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .._connection.options import ServerLimits, room_for_rows
from .._connection.read_streams import ReadStreams
from .._errors import (
    AbortedError, InvalidArgumentError, OutOfRangeError, ResourceExhaustedError, malformed)
from .._wire import Message, encode
from .._writing.mark import Mark
from .batches import Divisible

_MOST_READS = 1000
# Upper bounds on the key and length of a read, and on its After.
_READ_OVERHEAD = 8
_AFTER_BYTES = 96


class Read:
    """One batch, and as much of its answer as has come."""

    def __init__(self, kind: Literal["query", "get"], request: Message, batch: Divisible) -> None:
        self.kind = kind
        # Its options, in which "columns" is a Wanted.
        self.request = request
        self.batch = batch
        # Each with the first row of its request.
        self.chunks: list[tuple[int, Message]] = []

    @property
    def pinned_tick(self) -> int | None:
        """The tick that its first part chose for the rest. The past does not change with ticks."""
        if not self.chunks or self.batch.of_the_past or "exactly" in (self.request["tick"] or {}):
            return None
        tick: int | None = self.chunks[0][1]["tick"]
        return tick

    def encoded(self, rows: slice, after: Message | None) -> bytes:
        part = self.request | self.batch.part(rows)
        part["columns"], part["after"] = part["columns"].message, after
        if (tick := self.pinned_tick) is not None:
            part["tick"] = {"exactly": tick}
        return encode("Read", {self.kind: part})

    def take(self, first: int, chunks: list[Message]) -> None:
        for wrapped in chunks:
            if (chunk := wrapped[self.kind]) is None:
                raise malformed("a chunk is of the wrong kind")
            if self.chunks and chunk["incarnation"] != self.chunks[0][1]["incarnation"]:
                raise AbortedError(
                    "the world was cleared while the batch was being answered; retry")
            self.chunks.append((first, chunk))


class _Place(NamedTuple):
    read: int
    row: int


def ask(streams: ReadStreams, world: str, reads: Sequence[Read], mark: Mark | None,
        deadline: float) -> None:
    """Gives every read all of its chunks."""
    def ask_next(after: Message | None) -> tuple[_Place, list[list[Message]]]:
        parts, end = _pack(reads, start, after, streams.connection.limits)
        request = encode("StreamReadsRequest", {"world": world, "reads": parts})
        try:
            return end, streams.ask(world, request, len(parts), deadline)
        except ResourceExhaustedError:
            # With its refusal, the server has told its limits.
            if _pack(reads, start, after, streams.connection.limits)[1] >= end:
                raise
        return ask_next(after)

    start = _Place(0, 0)
    while start.read < len(reads):
        try:
            end, answers = mark.read(ask_next, deadline) if mark else ask_next(None)
        except (InvalidArgumentError, OutOfRangeError) as error:
            if start == (0, 0):
                raise
            if isinstance(error, OutOfRangeError) and reads[start.read].pinned_tick is not None:
                raise AbortedError(
                    "a tick was published while the batch was being answered; retry") from None
            batch = f"batch {start.read}" if len(reads) > 1 else "the batch"
            raise type(error)(f"{error} (counting from row {start.row} of {batch})") from None
        for index, chunks in enumerate(answers):
            reads[start.read + index].take(0 if index else start.row, chunks)
        start = end


def _pack(reads: Sequence[Read], start: _Place, after: Message | None,
          limits: ServerLimits) -> tuple[list[bytes], _Place]:
    """The reads of one request, which has at least one row if any is left, and where it ends."""
    parts: list[bytes] = []
    room, most_rows = room_for_rows(limits) - _AFTER_BYTES * bool(after), limits.max_queries
    index, row = start
    while index < len(reads) and len(parts) < _MOST_READS:
        read = reads[index]
        left = read.batch.count - row
        rows = min(left, most_rows, read.batch.fit(row, room - read.request["columns"].bytes))
        if parts and rows < min(left, 1):
            break
        rows = max(rows, 1)
        parts.append(read.encoded(slice(row, row + rows), after))
        if rows < left:
            return parts, _Place(index, row + rows)
        room -= len(parts[-1]) + _READ_OVERHEAD
        most_rows -= left
        index, row = index + 1, 0
        if read.pinned_tick is not None:
            break  # Or another read's OUT_OF_RANGE would be taken for that of the tick.
    return parts, _Place(index, row)
