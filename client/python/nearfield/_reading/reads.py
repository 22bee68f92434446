"""Splits reads to fit the server's limits, and puts their chunked answers back together."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from .._arrays import Array, doubles, joined, length_error, starts_of, uint64s
from .._connection.connection import Connection
from .._connection.options import room_for_rows
from .._data import Data
from .._entities import Entities, Table, measures_of, stacked, table_of
from .._errors import (
    AbortedError, InvalidArgumentError, OutOfRangeError, ResourceExhaustedError, malformed)
from .._ids import MAX_STRING_ID_LENGTH, IdColumn, id_field, sendable_ids
from .._wire import Message, decode, encode
from .answers import Answers, Found, Neighborhoods, Snapshot
from .queries import RANGES, Range

# The wire takes one value of these for all the queries of a request.
_SHARED = {"radius", "k", "max_distance", "half_width", "half_height",
           "any_tags", "all_tags", "no_tags"}
# The most that a query takes besides a string id: four coordinates and three tag masks.
_QUERY_BYTES = 7 * 8
_STRING_ID_BYTES = MAX_STRING_ID_LENGTH + 3


class Queries:
    """A range and a filter, as columns of one length."""

    def __init__(self, range: Range, filter: Message | None) -> None:
        if type(range) not in RANGES:
            raise InvalidArgumentError(
                f"a range must be one of {', '.join(kind.__name__ for kind in RANGES)}, with "
                f"arrays in its fields for a batch, but got {range!r:.140}")
        self._kind = RANGES[type(range)].queries
        self._range = dict(_range_column(name, value) for name, value in vars(range).items())
        self._filter = {name: uint64s(name, mask) for name, mask in (filter or {}).items()}
        self.row_bytes = _QUERY_BYTES + _STRING_ID_BYTES * ("string_ids" in self._range)

        # One id, like any one value, stands for all the queries.
        lone_id = np.isscalar(getattr(range, "id", None))
        sizes = [(name, len(column)) for name, column in (self._range | self._filter).items()
                 if not (lone_id if name.endswith("ids") else column.ndim == 0)]
        first, self.count = sizes[0] if sizes else ("", 1)
        for name, size in sizes:
            if size != self.count:
                raise length_error(name, size, first, self.count)

    def fields(self, rows: slice) -> Message:
        count = len(range(self.count)[rows])

        def part(name: str, column: Any) -> Any:
            if not isinstance(column, Data) and column.ndim == 0:
                return np.full(min(count, 1) if name in _SHARED else count, column)
            return column[rows] if len(column) == self.count else column[np.zeros(count, int)]

        fields = {name: part(name, column) for name, column in self._filter.items()}
        fields[self._kind] = {name: part(name, column) for name, column in self._range.items()}
        return fields


def _range_column(name: str, value: Any) -> tuple[str, Any]:
    if name == "id":
        ids = sendable_ids(value)
        return id_field(ids), ids
    if name != "k":
        return name, doubles(name, value)
    k = uint64s(name, value)
    if k.size and k.max() >= 2**32:
        raise InvalidArgumentError(f"k is {k.max()}, but must be less than 2**32")
    return name, k


def query(connection: Connection, request: Message, queries: Queries, deadline: float) -> Answers:
    columns = request["columns"]
    counts = np.zeros(queries.count, np.int64)
    tables, unknown = [], []
    answered = 0
    for first, chunk in _split(connection, "Query", request, queries.count, queries.row_bytes,
                               queries.fields, deadline):
        if size := len(chunk["counts"]):
            if first + chunk["first_query"] != answered or answered + size > queries.count:
                raise malformed("its chunks are out of order")
            counts[answered:answered + size] += chunk["counts"]
            answered += size - chunk["continues"]
        unknown.append(chunk["unknown_centers"].astype(np.int64) + first)
        tables.append(table_of(chunk["entities"], columns) | measures_of(chunk, columns))
    table = stacked(tables)
    starts = starts_of(np.zeros_like(counts) if request["count_only"] else counts)
    if answered != queries.count or any(len(column) != starts[-1] for column in table.values()):
        raise malformed("its counts do not match its rows")
    return Answers(Entities(table), starts, counts, joined(unknown, np.int64),
                   chunk["incarnation"], chunk["tick"])


def get(connection: Connection, request: Message, ids: IdColumn, deadline: float) -> Found:
    tables, missing = [], []
    for first, chunk in _split(connection, "Get", request, len(ids),
                               _STRING_ID_BYTES if isinstance(ids, Data) else 8,
                               lambda rows: {id_field(ids): ids[rows]}, deadline):
        tables.append(table_of(chunk["entities"], request["columns"]))
        missing.append(chunk["missing"].astype(np.int64) + first)
    found = Found(stacked(tables), joined(missing, np.int64), chunk["incarnation"], chunk["tick"])
    if len(found) + len(found.missing) != len(ids):
        raise malformed("it is cut short")
    return found


def scan(connection: Connection, request: Message, deadline: float) -> Snapshot:
    tables = []
    for chunk in _chunks(connection, "Scan", request, deadline):
        tables.append(table_of(chunk["entities"], request["columns"]))
    whole = _snapshot(tables, chunk)
    if len(whole) != whole.total:
        raise malformed("it is cut short")
    return whole


def scan_chunks(connection: Connection, request: Message, deadline: float) -> Iterator[Snapshot]:
    rows = 0
    for chunk in _chunks(connection, "Scan", request, deadline):
        part = _snapshot([table_of(chunk["entities"], request["columns"])], chunk)
        rows += len(part)
        yield part
    if rows != chunk["total_entities"]:
        raise malformed("it is cut short")


def _snapshot(tables: list[Table], chunk: Message) -> Snapshot:
    return Snapshot(stacked(tables), chunk["total_entities"], chunk["incarnation"], chunk["tick"])


def neighbors(connection: Connection, request: Message, deadline: float) -> Neighborhoods:
    columns = request["columns"]
    tables: list[Table] = []
    subjects, counts = [], []
    # These are most of the answer, so each chunk's part goes straight to its place.
    pairs: dict[str, Array] = {}
    filled = 0
    for chunk in _chunks(connection, "Neighbors", request, deadline):
        if chunk["entities"] or not tables:
            tables.append(table_of(chunk["entities"], columns))
        subjects.append(chunk["subjects"])
        counts.append(chunk["counts"])
        parts = {"neighbors": chunk["neighbors"]} | measures_of(chunk, columns)
        pairs = pairs or {name: np.empty(chunk["total_neighbors"], part.dtype)
                          for name, part in parts.items()}
        place = slice(filled, filled + len(chunk["neighbors"]))
        for name, part in parts.items():
            if place.stop > len(pairs[name]) or filled + len(part) != place.stop:
                raise malformed("its counts do not match its rows")
            pairs[name][place] = part
        filled = place.stop
    near = Neighborhoods(
        Entities(stacked(tables)), joined(subjects, np.uint32), starts_of(joined(counts, np.int64)),
        pairs.pop("neighbors"), pairs, chunk["incarnation"], chunk["tick"])
    if not (len(near.entities) == chunk["total_entities"]
            and len(near) == len(near.starts) - 1 == chunk["total_subjects"]
            and filled == near.starts[-1] == len(near.neighbors)):
        raise malformed("it is cut short")
    return near


def _chunks(connection: Connection, method: str, request: Message,
            deadline: float) -> Iterator[Message]:
    """At least one."""
    name = method.removeprefix("Stream")
    wire = encode(f"{name}Request", request)
    chunk = None
    with closing(connection.read(method, request["world"], wire, deadline)) as responses:
        for response in responses:
            yield (chunk := decode(f"{name}Response", response))
    if chunk is None:
        raise malformed("it is cut short")


def _split(connection: Connection, name: str, request: Message, count: int, row_bytes: int,
           fields: Callable[[slice], Message], deadline: float) -> Iterator[tuple[int, Message]]:
    """The chunks of as many requests as the rows take, each with its request's first row."""
    def most_rows() -> int:
        limits = connection.limits
        return max(min(limits.max_queries, room_for_rows(limits) // row_bytes), 1)

    exact = "exactly" in (request["tick"] or {})
    first = incarnation = 0
    while first < max(count, 1):
        step, chunk = min(most_rows(), max(count - first, 1)), None
        part = request | fields(slice(first, first + step))
        try:
            for chunk in _chunks(connection, f"Stream{name}", part, deadline):
                if incarnation not in (0, chunk["incarnation"]):
                    raise AbortedError(
                        "the world was cleared while the batch was being answered; retry")
                incarnation = chunk["incarnation"]
                yield first, chunk
        except ResourceExhaustedError:
            if chunk is not None or step <= most_rows():
                raise
            continue
        except OutOfRangeError:
            if first == 0 or exact:
                raise
            raise AbortedError(
                "a tick was published while the batch was being answered; retry") from None
        except InvalidArgumentError as error:
            if first == 0:
                raise
            raise InvalidArgumentError(
                f"{error} (counting from row {first} of the batch)") from None
        first += step
        if chunk and chunk["tick"] is not None:
            request = request | {"tick": {"exactly": chunk["tick"]}}
