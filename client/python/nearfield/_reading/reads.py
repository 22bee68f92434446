"""Makes reads, and puts their chunked answers back together.

A request here is its message, but for "columns", which is a Wanted, and "after", which is a Mark.
"""

from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from .._arrays import Array, joined, starts_of
from .._connection.connection import Connection
from .._entities import Entities, Table, hits_of, measures_of, pick, stacked, table_of
from .._errors import malformed
from .._wire import Message, decode, encode
from .answers import Answers, Found, Neighborhoods, NeighborSums, Overlaps, Snapshot
from .split_reads import Read


def answers_of(read: Read) -> Answers:
    columns, count = read.request["columns"], read.batch.count
    counts = np.zeros(count, np.int64)
    tables, unknown = [], []
    answered = 0
    for first, chunk in read.chunks:
        if size := len(chunk["counts"]):
            if first + chunk["first_query"] != answered or answered + size > count:
                raise malformed("its chunks are out of order")
            counts[answered:answered + size] += chunk["counts"]
            answered += size - chunk["continues"]
        if len(chunk["unknown_centers"]):
            unknown.append(chunk["unknown_centers"].astype(np.int64) + first)
        tables.append(table_of(chunk["entities"], columns) | measures_of(chunk, columns)
                      | hits_of(chunk, columns))
    table = stacked(tables)
    starts = starts_of(np.zeros_like(counts) if read.request["count_only"] else counts)
    if answered != count or any(len(column) != starts[-1] for column in table.values()):
        raise malformed("its counts do not match its rows")
    return Answers(Entities(table), starts, counts, joined(unknown, np.int64),
                   chunk["incarnation"], chunk["tick"])


def found_of(read: Read) -> Found:
    tables, missing = [], []
    for first, chunk in read.chunks:
        tables.append(table_of(chunk["entities"], read.request["columns"]))
        missing.append(chunk["missing"].astype(np.int64) + first)
    found = Found(stacked(tables), joined(missing, np.int64), chunk["incarnation"], chunk["tick"])
    if len(found) + len(found.missing) != read.batch.count:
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
        # Only a chunk with pairs shows whether they have a z.
        if not pairs or (not filled and len(chunk["neighbors"])):
            parts = {"neighbors": chunk["neighbors"]} | measures_of(chunk, columns)
            pairs = {name: np.empty(chunk["total_neighbors"], part.dtype)
                     for name, part in parts.items()}
        place = slice(filled, filled + len(chunk["neighbors"]))
        for name, whole in pairs.items():
            part = chunk[name]
            if place.stop > len(whole) or filled + len(part) != place.stop:
                raise malformed("its counts do not match its rows")
            whole[place] = part
        filled = place.stop
    near = Neighborhoods(
        Entities(stacked(tables)), joined(subjects, np.uint32), starts_of(joined(counts, np.int64)),
        pairs.pop("neighbors"), pairs, chunk["incarnation"], chunk["tick"])
    if not (len(near.entities) == chunk["total_entities"]
            and len(near) == len(near.starts) - 1 == chunk["total_subjects"]
            and filled == near.starts[-1] == len(near.neighbors)):
        raise malformed("it is cut short")
    return near


def neighbor_sums(connection: Connection, request: Message, sums: dict[str, Message],
                  deadline: float) -> NeighborSums:
    asked = request | {"sums": {"sums": list(sums.values())}}
    chunks = list(_chunks(connection, "Neighbors", asked, deadline))
    table, last = _whole_table(chunks, request), chunks[-1]
    subjects = joined((chunk["subjects"] for chunk in chunks), np.uint32)
    counts = joined((chunk["counts"] for chunk in chunks), np.int64).astype(np.int64)
    values = {name: joined((column["values"] for chunk in chunks
                            for column in chunk["sums"][place:place + 1]), np.float64)
              for place, name in enumerate(sums)}
    if any(len(each) != last["total_subjects"] for each in (subjects, counts, *values.values())):
        raise malformed("it is cut short")
    return NeighborSums(pick(table, subjects), counts, values, last["incarnation"], last["tick"])


def overlaps(connection: Connection, request: Message, deadline: float) -> Overlaps:
    chunks = list(_chunks(connection, "Overlaps", request, deadline))
    table, last = _whole_table(chunks, request), chunks[-1]
    lower, higher = (joined((chunk[side] for chunk in chunks), np.uint32)
                     for side in ("lower", "higher"))
    if not len(lower) == len(higher) == last["total_pairs"]:
        raise malformed("it is cut short")
    return Overlaps(Entities(table), lower, higher, last["incarnation"], last["tick"])


def _whole_table(chunks: list[Message], request: Message) -> Table:
    table = stacked([table_of(chunk["entities"], request["columns"]) for chunk in chunks])
    if len(table["ids"]) != chunks[-1]["total_entities"]:
        raise malformed("it is cut short")
    return table


def _chunks(connection: Connection, method: str, request: Message,
            deadline: float) -> Iterator[Message]:
    """At least one."""
    def begin(after: Message | None) -> tuple[bytes | None, Generator[bytes, None, None]]:
        wire = encode(f"{method}Request",
                      request | {"columns": request["columns"].message, "after": after})
        responses = connection.read(method, request["world"], wire, deadline)
        return next(responses, None), responses

    response, rest = request["after"].read(begin, deadline) if request["after"] else begin(None)
    if response is None:
        raise malformed("it is cut short")
    with closing(rest):
        while response is not None:
            yield decode(f"{method}Response", response)
            response = next(rest, None)
