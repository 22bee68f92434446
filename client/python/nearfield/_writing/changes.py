"""Rows of one kind on their way into a batch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array, Bools, check_unmasked, length_error
from .._data import Data, equal_rows, listed_rows
from .._entities import Table, pick
from .._errors import InvalidArgumentError

DataLike: TypeAlias = bytes | Data | Array | Iterable[bytes]


class Action(NamedTuple):
    """What rows do, in the words of the wire."""

    kind: Literal["put", "remove", "handover", "send", "frame"]
    update_only: bool = False
    own: bool = False
    teleport: bool = False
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


def start_of(frame: int) -> Change:
    """One row, which stamps those after it, and tells the server that the frame has come."""
    return Change(Action("frame"), {"frame": np.array([frame], np.uint64)})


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
