"""Segments, cones and polygons against points and balls, by brute force and in exact numbers."""

import math
from fractions import Fraction


def minus(a, b):
    return [Fraction(p) - Fraction(q) for p, q in zip(a, b, strict=True)]


def dot(a, b):
    return sum(Fraction(p) * Fraction(q) for p, q in zip(a, b, strict=True))


def first_touch(start, end, center, reach):
    """The fraction of the way at which it first comes within `reach` of `center`, or None."""
    way, to = minus(end, start), minus(center, start)
    a, b, c = dot(way, way), dot(way, to), dot(to, to) - Fraction(reach)**2
    if c <= 0:
        return 0
    closest = min(max(b / a, 0), 1) if a else 0
    if a * closest**2 - 2 * b * closest + c > 0:
        return None
    return (b - math.sqrt(b * b - a * c)) / a


def in_cone(apex, toward, radius, angle_degrees, point):
    to = minus(point, apex)
    along, lengths = dot(to, toward), dot(to, to) * dot(toward, toward)
    # The cosine of half the angle, squared but with its sign.
    least = {60: Fraction(3, 4), 90: Fraction(1, 2), 180: 0, 270: Fraction(-1, 2), 360: -1}
    return dot(to, to) <= radius**2 and along * abs(along) >= least[angle_degrees] * lengths


def in_polygon(parts, point):
    inside = False
    for ring in (ring for part in parts for ring in part):
        for a, b in zip(ring, ring[1:] + ring[:1]):
            (ax, ay), (bx, by) = minus(a, point[:2]), minus(b, point[:2])
            side = ax * by - ay * bx
            if side == 0 and ax * bx + ay * by <= 0:
                return True
            inside ^= (ay > 0) != (by > 0) and (side > 0) == (by > 0)
    return inside


def closed(parts):
    return [[ring + ring[:1] * (ring[0] != ring[-1]) for ring in part] for part in parts]


def wkt(parts):
    def listed(items):
        return f"({', '.join(items)})"

    return "MULTIPOLYGON " + listed(
        listed(listed(f"{x} {y}" for x, y in ring) for ring in part) for part in parts)


def square(x, y, side):
    return [[x, y], [x + side, y], [x + side, y + side], [x, y + side]]


def saw(points, x=0):
    """A polygon of one ring with so many points, before it is closed."""
    return [[[[x + at, at % 2] for at in range(points - 1)] + [[x, -1]]]]
