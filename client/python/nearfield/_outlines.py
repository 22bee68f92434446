"""Polygons, from whatever form the caller has them in, and to and from the wire.

A column of them is an array of objects, with None for a row that is no outline. So picking its
rows, as a view does on every round, copies no points.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from ._arrays import Array, Bools, Doubles, check_unmasked, doubles, joined, starts_of
from ._errors import InvalidArgumentError, malformed
from ._values import wrong
from ._wire import Message
from ._wkt import parts_in_wkt

MAX_POINTS = 200_000
MAX_COORDINATE = 1e15
# The most that a count of parts, rings or points takes on the wire.
_COUNT_BYTES = 3
# The most that the keys and lengths of a Polygons take.
POLYGONS_OVERHEAD = 40


class _Geometry(Protocol):
    @property
    def __geo_interface__(self) -> Any: ...


OutlineLike: TypeAlias = str | Mapping[str, Any] | _Geometry | Sequence[Any] | Array


class Outline:
    """A polygon, which has parts, each of an outer ring and then any holes. It never changes.

        Outline("POLYGON ((0 0, 4 0, 0 3, 0 0))") == Outline([(0, 0), (4, 0), (0, 3)])

    It is made from WKT, GeoJSON, anything with `__geo_interface__`, or arrays of x and y: a ring, a
    list of rings, or a list of those. Rings are closed for you. Calls take any of these in its
    place, but one that is used again and again is then read again each time.
    """

    __slots__ = ("ring_counts", "point_counts", "xy")
    ring_counts: tuple[int, ...]
    """For each part, how many rings it has."""
    point_counts: tuple[int, ...]
    """For each ring, how many points it has, with the one that closes it."""
    xy: Doubles
    """The points of all rings, end to end."""

    def __init__(self, polygon: OutlineLike) -> None:
        parts, may_have_z = _parts_of(polygon)
        if not len(parts):
            raise InvalidArgumentError("the polygon has no parts")
        rings: list[Doubles] = []
        for index, part in enumerate(parts):
            if not len(_listed(f"part {index}", part)):
                raise InvalidArgumentError(f"part {index} has no rings")
            for ring in part:
                try:
                    rings.append(_closed(ring, may_have_z))
                except InvalidArgumentError as error:
                    raise InvalidArgumentError(f"ring {len(rings)}: {error}") from None
        if (points := sum(map(len, rings))) > MAX_POINTS:
            raise InvalidArgumentError(f"the polygon has {points} points, but may have at most "
                                       f"{MAX_POINTS}; simplify it, or split it")
        self._hold(map(len, parts), map(len, rings), np.concatenate(rings))

    def _hold(self, ring_counts: Iterable[int], point_counts: Iterable[int], xy: Doubles) -> None:
        self.ring_counts, self.point_counts, self.xy = tuple(ring_counts), tuple(point_counts), xy
        xy.flags.writeable = False

    @property
    def parts(self) -> list[list[Doubles]]:
        """For each part its rings, as arrays with a row of x and y for each point."""
        rings = iter(np.split(self.xy, np.cumsum(self.point_counts[:-1], dtype=int)))
        return [[next(rings) for _ in range(count)] for count in self.ring_counts]

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        parts = [[ring.tolist() for ring in part] for part in self.parts]
        if len(parts) == 1:
            return {"type": "Polygon", "coordinates": parts[0]}
        return {"type": "MultiPolygon", "coordinates": parts}

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Outline) and self.ring_counts == other.ring_counts
            and self.point_counts == other.point_counts and np.array_equal(self.xy, other.xy))

    def __hash__(self) -> int:
        return hash((self.point_counts, *self.xy[0].tolist()))

    def __repr__(self) -> str:
        return (f"<Outline: {len(self.ring_counts)} parts, {len(self.point_counts)} rings, "
                f"{len(self.xy)} points>")


def _is_list(value: object) -> bool:
    return isinstance(value, (list, tuple)) or getattr(value, "ndim", 0) > 0


def _is_point(value: Any) -> bool:
    return _is_list(value) and len(value) == 2 and not any(map(_is_list, value))


def _listed(name: str, value: Any) -> Any:
    if not _is_list(value):
        raise wrong(name, value, "a list")
    return value


def _parts_of(polygon: Any) -> tuple[Any, bool]:
    """And whether a point may have more than x and y, as in GeoJSON."""
    if isinstance(polygon, str):
        return parts_in_wkt(polygon), False
    polygon = getattr(polygon, "__geo_interface__", polygon)
    if isinstance(polygon, Mapping):
        if polygon.get("type") == "Feature" and isinstance(polygon.get("geometry"), Mapping):
            polygon = polygon["geometry"]
        if (kind := polygon.get("type")) not in ("Polygon", "MultiPolygon"):
            raise wrong("the GeoJSON's type", kind, "Polygon or MultiPolygon, or a Feature of one")
        coordinates = _listed("coordinates", polygon.get("coordinates"))
        return [coordinates] if kind == "Polygon" else coordinates, True
    if not _is_list(polygon):
        raise wrong("the polygon", polygon, "WKT, GeoJSON or arrays of points")
    if not isinstance(polygon, (list, tuple)):
        polygon = np.asanyarray(polygon)
    depth, first = 0, polygon
    while depth < 4 and isinstance(first, (list, tuple, np.ndarray)) and _is_list(first):
        if not len(first):
            return polygon, False
        depth, first = depth + 1, first[0]
    return polygon if depth == 4 else [polygon] if depth == 3 else [[polygon]], False


def _closed(ring: Any, may_have_z: bool) -> Doubles:
    check_unmasked("a coordinate", _listed("it", ring))
    try:
        given = np.asarray([point[:2] for point in ring] if may_have_z else ring)
    except (TypeError, ValueError, LookupError):
        given = None
    if given is None or len(given) and given.shape[1:] != (2,):
        raise InvalidArgumentError("each of its points must be an x and a y")
    xy = doubles("it", given.reshape(-1)).reshape(-1, 2)
    if not (legal := np.abs(xy) <= MAX_COORDINATE).all():
        point, axis = divmod(int(legal.argmin()), 2)
        value = xy[point, axis]
        raise InvalidArgumentError(f"point {point}: {'xy'[axis]} is "
                                   + ("NaN" if np.isnan(value) else f"{value:.15g}, beyond ±1e15"))
    count = len(xy) - int(len(xy) > 1 and (xy[0] == xy[-1]).all())
    if count < 3:
        raise InvalidArgumentError(
            f"it has {count} point{'s' * (count != 1)}, but needs at least 3")
    return np.concatenate((xy[:count], xy[:1]))


def outline_of(polygon: OutlineLike) -> Outline:
    return polygon if isinstance(polygon, Outline) else Outline(polygon)


def outline_column(polygons: Any, lone: bool) -> Array:
    """It has no dimension if one stands for all rows. A bad one's place holds its error.

    Only if `lone` is a list the arrays of one polygon, and not a polygon for each row.
    """
    def read(polygon: Any) -> Outline | InvalidArgumentError | None:
        try:
            return None if polygon is None else outline_of(polygon)
        except InvalidArgumentError as error:
            return error

    if lone or not _is_list(polygons):
        return np.array(read(polygons), object)
    if len(polygons) and all(map(_is_point, polygons)):
        raise InvalidArgumentError(
            "a list means one polygon for each id or query, but this one holds points; for one "
            "polygon that stands for all, give Outline(points)")
    return np.fromiter(map(read, polygons), object, len(polygons))


def are(column: Array, kind: type) -> Bools:
    return np.fromiter((isinstance(each, kind) for each in column), bool, len(column))


def wire_bytes(column: Iterable[object]) -> Array:
    """For each row, at least what it takes in a Polygons."""
    def size(each: Outline) -> int:
        return each.xy.nbytes + _COUNT_BYTES * (len(each.ring_counts) + len(each.point_counts))

    return np.array([_COUNT_BYTES + (size(each) if isinstance(each, Outline) else 0)
                     for each in column], np.int64)


def polygons_message(column: Sequence[Outline | None] | Array) -> Message:
    outlines = [each for each in column if each is not None]
    return {"part_counts": [len(each.ring_counts) if each else 0 for each in column],
            "ring_counts": [count for each in outlines for count in each.ring_counts],
            "point_counts": [count for each in outlines for count in each.point_counts],
            "x": joined((each.xy[:, 0] for each in outlines), float),
            "y": joined((each.xy[:, 1] for each in outlines), float)}


def outlines_in(message: Message | None) -> Array:
    """The column of a Polygons, which shares none of its memory."""
    if message is None:
        return np.empty(0, object)
    rings, points, x, y = (message[name] for name in ("ring_counts", "point_counts", "x", "y"))
    part_starts, ring_starts, point_starts = map(starts_of, (message["part_counts"], rings, points))
    if not (part_starts[-1] == len(rings) and ring_starts[-1] == len(points)
            and point_starts[-1] == len(x) == len(y)):
        raise malformed("its polygons' counts do not add up")
    column = np.empty(len(part_starts) - 1, object)
    for row in np.flatnonzero(message["part_counts"]):
        its_parts = slice(part_starts[row], part_starts[row + 1])
        its_rings = slice(ring_starts[its_parts.start], ring_starts[its_parts.stop])
        its_points = slice(point_starts[its_rings.start], point_starts[its_rings.stop])
        column[row] = outline = Outline.__new__(Outline)
        outline._hold(rings[its_parts].tolist(), points[its_rings].tolist(),
                      np.column_stack((x[its_points], y[its_points])))
    return column


def no_outlines(rows: int) -> Array:
    """A table's column while no row is an outline. Its rows have no width, and so cost nothing."""
    return np.empty((rows, 0))


def is_blank(column: object) -> bool:
    return getattr(column, "ndim", 1) == 2


def filled_in(column: Array) -> Array:
    return np.empty(len(column), object) if is_blank(column) else column
