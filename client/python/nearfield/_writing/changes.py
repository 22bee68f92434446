"""Rows of one kind on their way into a batch, and the checks that they pass first."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array, Bools, check_unmasked, length_error
from .._columns import LOW_OF, POSITION
from .._data import Data, equal_rows, listed_rows
from .._entities import Table, pick
from .._errors import InvalidArgumentError, row_error
from .._ids import bad_lengths, length_fault
from .._info import WorldSettings

DataLike: TypeAlias = bytes | Data | Array | Iterable[bytes]

MAX_COORDINATE = 1e15
_MAX_TTL_SECONDS = 1e9
_MAX_DATA_LENGTH = 4096
_NAME = re.compile(r"(?!\.)[A-Za-z0-9._-]{1,64}")


class Action(NamedTuple):
    """What rows do, in the words of the wire."""

    kind: Literal["put", "remove", "handover"]
    update_only: bool = False
    own: bool = False
    report_removed: bool = False
    force: bool = False
    to: str = ""


class Change(NamedTuple):
    action: Action
    # By the names of the wire, the ids first. They may share the caller's memory.
    columns: Table

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())))

    def rows(self, rows: slice | Bools) -> Change:
        return Change(self.action, pick(self.columns, rows))


def data_column(data: DataLike, count: int) -> Data:
    given: Any = data
    if isinstance(given, (bytes, bytearray, memoryview)):
        return equal_rows(np.frombuffer(bytes(given) * count, np.uint8), count)
    if hasattr(given, "__array__"):
        check_unmasked("data", given)
        given = np.asarray(given)
        if given.ndim == 0 and not given.dtype.hasobject:
            return data_column(given.tobytes(), count)
    if isinstance(given, Data):
        column = given
    elif isinstance(given, np.ndarray) and not given.dtype.hasobject:
        column = equal_rows(np.ascontiguousarray(given).reshape(-1).view(np.uint8), len(given))
    else:
        rows = list(given) if isinstance(given, Iterable) else [given]
        if others := set(map(type, rows)) - {bytes, bytearray, np.bytes_}:
            raise InvalidArgumentError(
                "data must be bytes, a list of bytes or an array with a row for each id, but "
                f"holds {others.pop().__name__}")
        column = listed_rows(rows)
    if len(column) != count:
        raise length_error("data", len(column), "ids", count)
    return column


def check_writer_name(name: str) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InvalidArgumentError("a writer's name is 1 to 64 of A-Za-z0-9._-, not starting with "
                                   f"a dot, but got {name!r:.140}")


def check_suits(change: Change, world: str, settings: WorldSettings) -> None:
    """Refuses what the server would end a whole stream for."""
    columns = change.columns
    if settings.id_type == "int" and "string_ids" in columns:
        first = columns["string_ids"][0].decode()
        raise InvalidArgumentError(f'world "{world}" has integer ids, but got {first!r:.140}')
    if settings.id_type == "string" and "ids" in columns:
        raise InvalidArgumentError(
            f'world "{world}" has string ids, but got the integer {columns["ids"][0]}')
    if "priorities" in columns and not settings.workers:
        raise InvalidArgumentError(f'world "{world}" is not stepped, so a remove has no priority')


def find_bad_rows(change: Change, wraps: bool) -> tuple[Bools, InvalidArgumentError] | None:
    """Which rows are bad, if any are, and an error that names the first."""
    faults = [(rows, why) for rows, why in _faults(change.columns, wraps) if rows.any()]
    if not faults:
        return None
    bad = np.logical_or.reduce([rows for rows, _ in faults])
    row, count = int(bad.argmax()), int(bad.sum())
    text = next(why(row) for rows, why in faults if rows[row])
    return bad, row_error(row, text + f" (the first of {count} bad rows)" * (count > 1))


def _faults(columns: Table, wraps: bool) -> Iterator[tuple[Bools, Callable[[int], str]]]:
    """For each check, the rows that fail it, and what to say of one of them."""
    if ids := columns.get("string_ids"):
        yield bad_lengths(ids), partial(length_fault, ids)
    for name in POSITION:
        column = columns.get(name)
        # The extremes take no memory to find, and are NaN if any value is.
        if column is not None and not (
                -MAX_COORDINATE <= column.min() and column.max() <= MAX_COORDINATE):
            yield ~(np.abs(column) <= MAX_COORDINATE), partial(_coordinate_fault, name, column)
    if "max_x" in columns:
        for high, low in LOW_OF.items():
            yield columns[high] < columns[low], partial(_corner_fault, low, columns)
            if wraps:
                yield (columns[high] > columns[low],
                       lambda row: "it is a box, but a wrapping world holds only points")
    if "data" in columns:
        lengths = columns["data"].lengths
        yield (lengths > _MAX_DATA_LENGTH,
               lambda row: f"data has {lengths[row]} bytes, over the limit of 4096")
    if "ttl_seconds" in columns:
        ttl = columns["ttl_seconds"]
        yield (~((ttl >= 0) & (ttl <= _MAX_TTL_SECONDS)),
               lambda row: f"ttl_seconds is {ttl[row]:g}, but must be from 0 to 1e9")


def _coordinate_fault(name: str, column: Array, row: int) -> str:
    value = column[row]
    return f"{name} is NaN" if np.isnan(value) else f"{name} is {value:g}, beyond ±1e15"


def _corner_fault(name: str, columns: Table, row: int) -> str:
    high, low = columns[f"max_{name}"][row], columns[name][row]
    return f"max_{name} is {high:g}, less than {name}, {low:g}"
