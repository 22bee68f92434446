"""The server's rules for changes, applied before they are sent: a bad row that reached the server
would end a writer's stream. With None for settings, a row passes if any world takes it.
"""

import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._arrays import Array, Bools
from .._columns import AXIS_OF, FIELD, LOW_OF, SECONDS
from .._entities import Table, fields_in
from .._errors import InvalidArgumentError, row_error
from .._ids import bad_lengths, length_fault
from .._info import WorldSettings
from .._outlines import MAX_COORDINATE, Outline, are, wire_bytes
from .changes import Change

_MAX_DATA_LENGTH = 4096
_NAME = re.compile(r"(?!\.)[A-Za-z0-9._-]{1,64}")

# The rows that fail a check, and what to say of one of them.
_Fault: TypeAlias = tuple[Bools, Callable[[int], str]]


class _Legal(NamedTuple):
    least: float
    most: float
    otherwise: str

    def holds(self, values: Array) -> Bools:
        return (values >= self.least) & (values <= self.most)


_FINITE = _Legal(-sys.float_info.max, sys.float_info.max, "but must be finite")
_DEGREES = {"x": _Legal(-180, 360, "but must be a longitude, from -180 to 360"),
            "y": _Legal(-90, 90, "but must be a latitude, from -90 to 90; are longitude and "
                                 "latitude swapped?")}
_FLAT = (dict.fromkeys(AXIS_OF, _Legal(-MAX_COORDINATE, MAX_COORDINATE, "beyond ±1e15"))
         | dict.fromkeys(SECONDS, _Legal(0, 1e9, "but must be from 0 to 1e9"))
         | {"radius": _Legal(0, MAX_COORDINATE, "but must be from 0 to 1e15")})
_EARTH = _FLAT | {name: _DEGREES[axis] for name, axis in AXIS_OF.items() if axis in _DEGREES}


def check_writer_name(name: str) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InvalidArgumentError("a writer's name is 1 to 64 of A-Za-z0-9._-, not starting with "
                                   f"a dot, but got {name!r:.140}")


def check_suits(change: Change, world: str, settings: WorldSettings) -> None:
    """For faults of a change as a whole."""
    columns = change.columns
    if "frame" in columns and (settings.workers or not settings.history_seconds):
        raise InvalidArgumentError(f'world "{world}" ' + (
            "is stepped, so its frames are its ticks" if settings.workers else
            "has no history, so a change has no frame; create it with history_seconds"))
    if settings.id_type == "int" and "string_ids" in columns:
        first = columns["string_ids"][0].decode()
        raise InvalidArgumentError(f'world "{world}" has integer ids, but got {first!r:.140}')
    if settings.id_type == "string" and "ids" in columns:
        raise InvalidArgumentError(
            f'world "{world}" has string ids, but got the integer {columns["ids"][0]}')
    if "priorities" in columns and not settings.workers:
        raise InvalidArgumentError(
            f'world "{world}" is not stepped, so a {change.action.kind} has no priority')
    if "x" in columns and ("z" in columns) != (settings.space == "volume"):
        raise row_error(0, f'world "{world}" is ' + {
            "volume": "a volume, but got no z",
            "plane": 'a plane, but got z; create it with space="volume"',
            "earth": "on the Earth, but got z; keep altitude in a field"}[settings.space])
    for name in fields_in(columns):
        if name not in settings.fields:
            known = f"fields {','.join(settings.fields)}" if settings.fields else "no fields"
            raise InvalidArgumentError(
                f'world "{world}" has no field "{name}"; it was created with {known}')


def is_on_earth(x: float, y: float) -> bool:
    return all(least <= value <= most for value, (least, most, _) in zip((x, y), _DEGREES.values()))


def crosses_antimeridian(columns: Table) -> Bools:
    """The boxes that only the Earth takes: in degrees, with the west above the east."""
    if "max_x" not in columns or "z" in columns:
        return np.zeros(1, bool)
    crosses: Bools = columns["max_x"] < columns["x"]
    if crosses.any():
        for name in AXIS_OF.keys() & columns:
            crosses &= _EARTH[name].holds(columns[name])
    return crosses


def find_bad_rows(change: Change, settings: WorldSettings | None,
                  room: float = math.inf) -> tuple[Bools, InvalidArgumentError] | None:
    """Which rows are bad, if any are, and an error that names the first.

    An outline cannot be split between requests, so it must fit in `room`.
    """
    faults = [(rows, why) for rows, why in _faults(change.columns, settings, room) if rows.any()]
    if not faults:
        return None
    bad = np.logical_or.reduce([rows for rows, _ in faults])
    row, count = int(bad.argmax()), int(bad.sum())
    text = next(why(row) for rows, why in faults if rows[row])
    return bad, row_error(row, text + f" (the first of {count} bad rows)" * (count > 1))


def _faults(columns: Table, settings: WorldSettings | None, room: float) -> Iterator[_Fault]:
    if "outline" in columns:
        yield from _outline_faults(columns, settings, room)
    if ids := columns.get("string_ids"):
        yield bad_lengths(ids), partial(length_fault, ids)
    rules = _EARTH if settings and settings.space == "earth" else _FLAT
    for name, column in columns.items():
        legal = rules.get(name) or name.startswith(FIELD) and _FINITE
        # The extremes take no memory to find, and are NaN if any value is.
        if legal and not (legal.least <= np.minimum.reduce(column)
                          and np.maximum.reduce(column) <= legal.most):
            yield ~legal.holds(column), partial(_value_fault, name, column, legal)
    if "max_x" in columns:
        yield from _box_faults(columns, settings)
    if "data" in columns:
        lengths = columns["data"].lengths
        yield (lengths > _MAX_DATA_LENGTH,
               lambda row: f"data has {lengths[row]} bytes, over the limit of 4096")


def _outline_faults(columns: Table, settings: WorldSettings | None,
                    room: float) -> Iterator[_Fault]:
    column = columns["outline"]
    outlines, sizes = are(column, Outline), wire_bytes(column)
    yield are(column, InvalidArgumentError), lambda row: str(column[row])
    if "x" not in columns:
        yield ~outlines, lambda row: "it has neither an outline nor a position"
    if "radius" in columns:
        yield (outlines & (columns["radius"] != 0),
               lambda row: f"radius is {columns['radius'][row]:g}, but an outline cannot have one")
    yield sizes > room, lambda row: (f"its outline takes {sizes[row]} bytes, but a request has "
                                     f"room for {room} (--max-request-size)")
    if settings and settings.space == "volume":
        yield outlines, lambda row: "it is an outline, but a volume holds none"
    elif settings and (settings.wrap or settings.wrap_axes):
        yield outlines, lambda row: (
            "it is an outline, but a wrapping world holds only points and balls")
    elif settings and settings.space == "earth":
        faults = [_degrees_fault(each) if isinstance(each, Outline) else "" for each in column]
        yield np.array(list(map(bool, faults))), faults.__getitem__


def _degrees_fault(outline: Outline) -> str:
    for (axis, legal), values in zip(_DEGREES.items(), outline.xy.T):
        if not (holds := legal.holds(values)).all():
            return f"in its outline, {_value_fault(axis, values, legal, int(holds.argmin()))}"
    return ""


def _box_faults(columns: Table, settings: WorldSettings | None) -> Iterator[_Fault]:
    corners = {high: low for high, low in LOW_OF.items() if high in columns}
    for high, low in corners.items():
        inverted = columns[high] < columns[low]
        if low == "x" and (settings is None or settings.space == "earth"):
            inverted &= ~crosses_antimeridian(columns)
        yield inverted, partial(_corner_fault, low, columns)
    wraps = settings and (settings.wrap or settings.wrap_axes)
    if not wraps and "radius" not in columns:
        return
    boxes = np.logical_or.reduce([columns[high] != columns[low] for high, low in corners.items()])
    if wraps:
        yield boxes, lambda row: "it is a box, but a wrapping world holds only points and balls"
    if "radius" in columns:
        yield (boxes & (columns["radius"] != 0),
               lambda row: f"radius is {columns['radius'][row]:g}, but a box cannot have one")


def _value_fault(name: str, column: Array, legal: _Legal, row: int) -> str:
    name = f'field "{name.removeprefix(FIELD)}"' if name.startswith(FIELD) else name
    value = column[row]
    return f"{name} is NaN" if np.isnan(value) else f"{name} is {value:.15g}, {legal.otherwise}"


def _corner_fault(name: str, columns: Table, row: int) -> str:
    high, low = columns[f"max_{name}"][row], columns[name][row]
    return f"max_{name} is {high:g}, less than {name}, {low:g}"
