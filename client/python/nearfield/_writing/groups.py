"""Gathers changes into the groups of one batch, copying their rows.

A new group starts when the action or the columns change, so that rows apply in order.
"""

import math
import struct
from collections import defaultdict
from typing import Any, cast

import numpy as np

from .._arrays import starts_of
from .._columns import FIELD
from .._data import Data, equal_rows, listed_rows
from .._entities import fields_in
from .._outlines import POLYGONS_OVERHEAD, Outline, outlines_in, polygons_message, wire_bytes
from .._wire import Message
from .changes import Action, Change, data_column, start_of

# Upper bounds on the keys and lengths of a group and its columns, of a field besides its name, and
# of one string or datum.
_GROUP_OVERHEAD = 96 + 64
_FIELD_OVERHEAD = 16
_LENGTH_BYTES = 3

_POINT_COLUMNS = ("ids", "x", "y")
_VOLUME_POINT_COLUMNS = (*_POINT_COLUMNS, "z")
_pack_id = struct.Struct("<Q").pack
_pack_double = struct.Struct("<d").pack


class _Group:
    def __init__(self, action: Action, names: tuple[str, ...], frame: int | None) -> None:
        self.shape = (action, names)
        self.frame = frame
        self.columns = {name: bytearray() for name in names if name != "outline"}
        self._outlines: list[Outline | None] = []
        # Of each row, in the columns where they can differ.
        self._lengths: dict[str, bytearray] = defaultdict(bytearray)

    def extend(self, change: Change) -> None:
        for name, column in change.columns.items():
            if name == "outline":
                self._outlines.extend(column)
                continue
            if isinstance(column, Data):
                self._lengths[name].extend(column.lengths.data)
                column = column.buffer
            self.columns[name].extend(np.ascontiguousarray(column).data)

    def message(self) -> Message:
        action = self.shape[0]
        if action.kind == "frame":
            return {}
        rows: Message = dict(self.columns)
        lengths = {name: np.array(np.frombuffer(packed, np.int64))
                   for name, packed in self._lengths.items()}
        if "string_ids" in rows:
            text = np.frombuffer(bytes(rows["string_ids"]), np.uint8)
            rows["string_ids"] = Data(text, starts_of(lengths["string_ids"]))
        if action.kind == "send":
            data = Data(np.frombuffer(bytes(rows["data"]), np.uint8), starts_of(lengths["data"]))
            is_shared = data.width is not None and rows["data"] == data[0] * len(data)
            return {"send": rows | {"ids": rows, "data": data[:1] if is_shared else data}}
        if "data" in rows and lengths["data"].min() != lengths["data"].max():
            rows["data_lengths"] = lengths["data"]
        if any(self._outlines):
            rows["outlines"] = polygons_message(self._outlines)
        rows["fields"] = [{"name": name, "values": values}
                          for name, values in fields_in(self.columns).items()]
        fields = {"entities": rows} if action.kind == "put" else rows
        return {action.kind: action._asdict() | fields}


class Groups:
    def __init__(self) -> None:
        # At least what the groups take on the wire.
        self.bytes = 0
        self.max_bytes = self.max_groups = math.inf
        # The stamp of new groups. It outlasts `clear`.
        self.frame: int | None = None
        self._groups: list[_Group] = []

    def append(self, change: Change) -> int:
        """Takes the rows that fit from the front, at least one if empty, and says how many."""
        shape = (change.action, tuple(change.columns))
        starts_frame = change.action.kind == "frame"
        is_new = starts_frame or not self._groups or self._groups[-1].shape != shape
        if is_new and self._groups and len(self._groups) >= self.max_groups:
            return 0
        used = self.bytes + (_overhead(change) if is_new else 0)
        rows, size = _fit(change, self.max_bytes - used, least=0 if self._groups else 1)
        if rows == 0:
            return 0
        if starts_frame:
            self.frame = int(change.columns["frame"][0])
        if is_new:
            self._groups.append(_Group(*shape, self.frame))
        self._groups[-1].extend(change if rows == change.size else change.rows(slice(rows)))
        self.bytes = used + size
        return rows

    def append_point(self, action: Action, id: int, x: float, y: float, z: float | None) -> bool:
        """Takes one good row without making arrays of it, if it can join the last group."""
        names, size = (_POINT_COLUMNS, 24) if z is None else (_VOLUME_POINT_COLUMNS, 32)
        if not self._groups or self._groups[-1].shape != (action, names) or (
                self.bytes + size > self.max_bytes):
            return False
        columns = self._groups[-1].columns
        columns["ids"] += _pack_id(id)
        columns["x"] += _pack_double(x)
        columns["y"] += _pack_double(y)
        if z is not None:
            columns["z"] += _pack_double(z)
        self.bytes += size
        return True

    def messages(self) -> list[Message]:
        return [group.message() | {"frame": group.frame} for group in self._groups]

    def clear(self) -> None:
        self.bytes = 0
        self._groups = []


def cut_to_fit(groups: list[Message], max_bytes: int, max_groups: int) -> list[list[Message]]:
    """The rows of these decoded groups, as the groups of batches that keep to the limits."""
    gathering = Groups()
    gathering.max_bytes, gathering.max_groups = max_bytes, max_groups
    gathering.frame = groups[0]["frame"] if groups else None
    pieces = []
    for rest in map(_change_in, groups):
        while (taken := gathering.append(rest)) < rest.size:
            pieces.append(gathering.messages())
            gathering.clear()
            rest = rest.rows(slice(taken, None))
    return [*pieces, gathering.messages()]


def _change_in(group: Message) -> Change:
    kind = next((name for name, value in group.items() if isinstance(value, dict)), None)
    if kind is None:
        return start_of(group["frame"])
    fields = group[kind]
    action = Action(**{name: fields[name] for name in Action._fields if name in fields},
                    kind=cast(Any, kind))
    rows = fields | fields["ids"] if kind == "send" else fields.get("entities", fields)
    columns: Message = {name: column for name, column in rows.items()
                        if isinstance(column, (np.ndarray, list)) and len(column)}
    for field in columns.pop("fields", ()):
        columns[FIELD + field["name"]] = field["values"]
    if "string_ids" in columns:
        columns["string_ids"] = listed_rows([id.encode() for id in rows["string_ids"]])
    if rows.get("outlines"):
        columns["outline"] = outlines_in(rows["outlines"])
    if kind == "send":
        data, count = rows["data"], Change(action, columns).size
        columns["data"] = data if len(data) == count else data_column(data[0], count)
    elif rows.get("data") is not None:
        buffer, lengths = np.frombuffer(rows["data"], np.uint8), columns.pop("data_lengths", None)
        columns["data"] = (equal_rows(buffer, Change(action, columns).size) if lengths is None
                           else Data(buffer, starts_of(lengths)))
    return Change(action, columns)


def _overhead(change: Change) -> int:
    return (_GROUP_OVERHEAD + POLYGONS_OVERHEAD * ("outline" in change.columns)
            + sum(_FIELD_OVERHEAD + len(name.encode()) for name in fields_in(change.columns)))


def _fit(change: Change, room: float, least: int) -> tuple[int, int]:
    """How many rows fit in `room`, and how many bytes they take."""
    varying = [column.starts for column in change.columns.values() if isinstance(column, Data)]
    fixed = 8 * (len(change.columns) - len(varying)) + _LENGTH_BYTES * len(varying)
    rows = max(int(min(change.size, room / fixed)), least)
    if "outline" in change.columns:
        varying.append(starts_of(wire_bytes(change.columns["outline"][:rows])))
    size = rows * fixed + sum(int(starts[rows]) for starts in varying)
    if size <= room or not varying:
        return rows, size
    sizes = np.arange(rows + 1) * fixed + sum(starts[:rows + 1] for starts in varying)
    rows = max(int(np.searchsorted(sizes, room, "right")) - 1, least)
    return rows, int(sizes[rows])
