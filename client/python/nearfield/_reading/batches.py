"""Batches of queries and of ids, which give the request for any run of their rows."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from .._arrays import Array, Indexes, Integers, doubles, length_error, spread, starts_of, uint64s
from .._data import Data
from .._errors import InvalidArgumentError, row_error
from .._ids import MAX_STRING_ID_LENGTH, IdColumn, IdsLike, id_field, sendable_ids
from .._outlines import POLYGONS_OVERHEAD, Outline, outline_column, polygons_message, wire_bytes
from .._wire import Message
from .moments import NAMES
from .queries import RANGES, Range, Where, given_fields, listed_ids, where_columns

# The wire takes one value of these for all the queries of a request.
_SHARED = {"radius", "k", "max_distance", "half_width", "half_height", "half_depth",
           "angle_degrees", "any_tags", "all_tags", "no_tags", "min", "max", *NAMES}
# Upper bounds on what the wire adds to a string id, and to an interval and its field's name.
_LENGTH_BYTES = 3
_WHERE_BYTES = 64 + 32


class Divisible(Protocol):
    count: int
    of_the_past: bool

    def fit(self, first: int, room: int) -> int:
        """How many rows from `first` on take at most `room` bytes. It may be past the last."""

    def part(self, rows: slice) -> Message:
        """Their share of a request."""


class Lookups:
    def __init__(self, ids: IdsLike, moment: Message | None) -> None:
        self._ids = sendable_ids(ids)
        self._moment = moment
        self.of_the_past = moment is not None
        self.count = len(self._ids)

    def fit(self, first: int, room: int) -> int:
        return room // _most_bytes(self._ids)

    def part(self, rows: slice) -> Message:
        return {id_field(self._ids): self._ids[rows], "at": self._moment}


class Queries:
    """A range, its filters and its moments, as columns of one length."""

    def __init__(self, range: Range, filter: Message | None, where: Where | None,
                 moments: dict[str, Array], excluded: IdsLike | None,
                 excluded_counts: Integers | None = None, lone: bool = False) -> None:
        if type(range) not in RANGES:
            raise InvalidArgumentError(
                f"a range must be one of {', '.join(kind.__name__ for kind in RANGES)}, with "
                f"arrays in its fields for a batch, but got {range!r:.140}")
        self._kind = RANGES[type(range)].queries
        fields = given_fields(range)
        self._polygons = _polygons(fields.pop("outline"), lone) if "outline" in fields else None
        self._range = dict(_range_column(*field) for field in fields.items())
        self._filter = {name: uint64s(name, mask) for name, mask in (filter or {}).items()}
        self._where = where_columns(where)
        self._moments = moments
        self.of_the_past = bool(moments)
        self._excluded = listed_ids("excluded", excluded)

        # One id, like any one value, stands for all the queries.
        lone_id = np.isscalar(fields.get("id", fields.get("around")))
        sizes = [(name, len(column)) for name, column in self._columns()
                 if not (lone_id if name.endswith("ids") else column.ndim == 0)]
        first, self.count = sizes[0] if sizes else ("", 1)
        for name, size in sizes:
            if size != self.count:
                raise length_error(name, size, first, self.count)

        self._row_bytes = sum(_most_bytes(column) for _, column in self._columns())
        self._shared_bytes = _WHERE_BYTES * len(self._where)
        # For each column whose rows differ in size, the bytes before each query.
        uneven = []
        # If each query leaves out ids of its own, where those start.
        self._starts: Indexes | None = None
        if excluded_counts is not None:
            self._starts = _excluded_starts(excluded_counts, len(self._excluded), self.count)
            self._row_bytes += 8
            uneven.append(_bytes_before(self._excluded, self._starts))
        else:
            self._shared_bytes += int(_bytes_before(self._excluded, len(self._excluded)))
        if self._polygons is not None:
            self._shared_bytes += POLYGONS_OVERHEAD
            # One is sent for all only if another of the range's columns says how many there are.
            if self._polygons.ndim == 0 and self._range:
                self._shared_bytes += int(wire_bytes(self._polygons.flat)[0])
            else:
                self._polygons = np.broadcast_to(self._polygons, self.count)
                uneven.append(starts_of(wire_bytes(self._polygons)))
        self._before = sum(uneven, self._row_bytes * np.arange(self.count + 1)) if uneven else None

    def fit(self, first: int, room: int) -> int:
        room -= self._shared_bytes
        if (before := self._before) is None:
            return room // self._row_bytes
        end = min(int(before[first]) + room, int(before[-1]))
        return int(before.searchsorted(end, "right")) - 1 - first

    def part(self, rows: slice) -> Message:
        count = len(range(self.count)[rows])

        def cut(name: str, column: Any) -> Any:
            if not isinstance(column, Data) and column.ndim == 0:
                return column.repeat(min(count, 1) if name in _SHARED else count)
            return column[rows] if len(column) == self.count else column[np.zeros(count, int)]

        def cut_all(columns: Message) -> Message:
            return {name: cut(name, column) for name, column in columns.items()}

        part = cut_all(self._filter) | {self._kind: cut_all(self._range)}
        if (polygons := self._polygons) is not None:
            part[self._kind]["polygons"] = polygons_message(
                polygons[rows] if polygons.ndim else polygons.reshape(1)[:count])
        if self._moments:
            part["at"] = cut_all(self._moments)
        if self._where:
            part["where"] = [{"field": name} | cut_all(ends) for name, ends in self._where.items()]
        if len(ids := self._excluded):
            if self._starts is not None:
                starts = self._starts[rows.start:rows.stop + 1]
                ids, part["excluded_counts"] = ids[starts[0]:starts[-1]], np.diff(starts)
            part["excluded"] = {id_field(ids): ids}
        return part

    def _columns(self) -> Iterator[tuple[str, Any]]:
        yield from (self._range | self._filter).items()
        yield from ((NAMES[name], column) for name, column in self._moments.items())
        if self._polygons is not None:
            yield "outline", self._polygons
        for field, ends in self._where.items():
            yield from ((f'the {end} of field "{field}"', column) for end, column in ends.items())


def _polygons(given: Any, lone: bool) -> Array:
    column = outline_column(given, lone)
    for row, each in enumerate(column.flat):
        if not isinstance(each, Outline):
            raise row_error(row, str(each or "the polygon is None"))
    return column


def _range_column(name: str, value: Any) -> tuple[str, Any]:
    if name in ("id", "around"):
        ids = sendable_ids(value)
        return id_field(ids), ids
    return name, _uint32s(name, value) if name == "k" else doubles(name, value)


def _uint32s(name: str, values: Integers) -> Any:
    column = uint64s(name, values)
    if column.size and column.max() >= 2**32:
        raise InvalidArgumentError(f"{name} is {column.max()}, but must be less than 2**32")
    return column


def _excluded_starts(counts: Integers, ids: int, queries: int) -> Indexes:
    name = "excluded_counts"
    starts = starts_of(spread(name, _uint32s(name, counts), queries, "the batch"))
    if starts[-1] != ids:
        raise InvalidArgumentError(f"{name} adds up to {starts[-1]}, but excluded has {ids} ids")
    return starts


def _most_bytes(column: object) -> int:
    return MAX_STRING_ID_LENGTH + _LENGTH_BYTES if isinstance(column, Data) else 8


def _bytes_before(ids: IdColumn, rows: Any) -> Any:
    return ids.starts[rows] + _LENGTH_BYTES * rows if isinstance(ids, Data) else 8 * rows
