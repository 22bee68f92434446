"""The geometry of each space, for a Model. A box is its low corner and then its high one.

    way = Earth().way([2.35, 48.86], entity)
    assert row["distance"] == way.distance
"""

import collections
import itertools
import math

EARTH_RADIUS = 6_371_008.8

# From a center to the nearest part of an entity.
Way = collections.namedtuple("Way", "distance offset")


class About(float):
    """Equal to any number that is within `error` of it."""

    def __new__(cls, value, error):
        about = super().__new__(cls, value)
        about.error = error
        return about

    def __eq__(self, other):
        return abs(self - other) <= self.error

    def __ne__(self, other):
        return not self == other


def corners_of(box):
    return box[:len(box) // 2], box[len(box) // 2:]


def length(offset):
    return math.sqrt(sum(part * part for part in offset))


class Flat:
    def __init__(self, *periods):
        """An axis with a period wraps from 0. An odd number of eighths leaves one shortest way."""
        self._periods = periods

    def stored(self, point):
        return [value % period if period else value for value, period in self._by_axis(point)]

    def middle(self, box):
        return [(low + high) / 2 for low, high in zip(*corners_of(box))]

    def reach(self, box):
        return [(high - low) / 2 for low, high in zip(*corners_of(box))]

    def way(self, center, entity):
        offset = self._offset(center, entity.box)
        distance = max(length(offset) - entity.radius, 0)
        if entity.radius:
            offset = [About(distance and part * distance / length(offset), 1e-9) for part in offset]
        return Way(distance, offset)

    def touches(self, center, reach, entity):
        gaps = [max(abs(part) - most, 0)
                for part, most in zip(self._offset(center, entity.box), reach)]
        return length(gaps) <= entity.radius

    def between(self, box, later, fraction):
        """The box that is so far along the shortest way to a later one."""
        def corner(start, end):
            way = self._offset(start, 2 * end)
            return self.stored([at + fraction * part for at, part in zip(start, way)])

        low, high = map(corner, corners_of(box), corners_of(later))
        return low + high

    def _offset(self, center, box):
        direct = [min(max(at, low), high) - at for at, low, high in zip(center, *corners_of(box))]
        return [math.remainder(part, period) if period else part
                for part, period in self._by_axis(direct)]

    def _by_axis(self, values):
        return zip(values, itertools.chain(self._periods, itertools.repeat(None)))


class Earth:
    """By a navigator's formulas, and for boxes by search."""

    def stored(self, point):
        return [point[0] - 360 * (point[0] > 180), point[1]]

    def middle(self, box):
        return self.stored([box[0] + self.reach(box)[0], (box[1] + box[3]) / 2])

    def reach(self, box):
        return [(box[2] - box[0]) % 360 / 2, (box[3] - box[1]) / 2]

    def way(self, center, entity):
        to = _nearest(center, entity.box)
        distance = max(_haversine(center, to) - entity.radius, 0)
        (east, north), (to_east, to_north) = (map(math.radians, point) for point in (center, to))
        bearing = math.atan2(
            math.sin(to_east - east) * math.cos(to_north),
            math.cos(north) * math.sin(to_north)
            - math.sin(north) * math.cos(to_north) * math.cos(to_east - east))
        error = 1e-3 if entity.box[:2] == entity.box[2:] else 1e-3 * max(distance, 1)
        return Way(About(distance, error),
                   [About(distance * part(bearing), error) for part in (math.sin, math.cos)])

    def touches(self, center, reach, entity):
        if entity.radius:
            south, north = max(center[1] - reach[1], -90), min(center[1] + reach[1], 90)
            box = [center[0] - reach[0], south, center[0] + reach[0], north]
            return _haversine(entity.box[:2], _nearest(entity.box[:2], box)) <= entity.radius
        middle, own = self.middle(entity.box), self.reach(entity.box)
        return all(abs(math.remainder(middle[axis] - center[axis], 360)) <= reach[axis] + own[axis]
                   for axis in (0, 1))


def _haversine(a, b):
    east, north = (math.radians(b[axis] - a[axis]) for axis in (0, 1))
    half = math.sin(north / 2)**2 + (
        math.cos(math.radians(a[1])) * math.cos(math.radians(b[1])) * math.sin(east / 2)**2)
    return 2 * EARTH_RADIUS * math.asin(math.sqrt(half))


def _nearest(point, box):
    west, south, east, north = box
    if (point[0] - west) % 360 <= (east - west) % 360:
        return [point[0], min(max(point[1], south), north)]
    edge = min(west, east, key=lambda each: abs(math.remainder(each - point[0], 360)))
    low, high = south, north
    while high - low > 1e-6:
        third = (high - low) / 3
        if _haversine(point, [edge, low + third]) < _haversine(point, [edge, high - third]):
            high -= third
        else:
            low += third
    return min(([edge, at] for at in (south, low, north)), key=lambda to: _haversine(point, to))
