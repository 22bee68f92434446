"""Reads the well-known text of a POLYGON or a MULTIPOLYGON. Any z and m are passed over."""

import re
from collections.abc import Callable
from typing import TypeVar

from ._errors import InvalidArgumentError

_Item = TypeVar("_Item")
_Ring = list[tuple[float, float]]

_FLAGS = re.ASCII | re.IGNORECASE
_NUMBER = r"([+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|nan|inf(?:inity)?))"
_HEAD = re.compile(r"\s*(multi)?polygon(?:\s*(zm|z|m))?", _FLAGS)
# By how many numbers follow x and y.
_POINTS = [re.compile(r"\s*" + r"\s+".join([_NUMBER] * size), _FLAGS) for size in (2, 3, 4)]
_OPEN, _COMMA_OR_CLOSE, _END = (
    re.compile(rf"\s*({token})", _FLAGS) for token in (r"\(", "[,)]", r"\Z"))


def parts_in_wkt(text: str) -> list[list[_Ring]]:
    at = 0

    def take(pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        nonlocal at
        if not (match := pattern.match(text, at)):
            found = repr(text[at:at + 20]) if at < len(text) else "the end"
            raise InvalidArgumentError(
                f"bad WKT at character {at}: expected {wanted}, but found {found}")
        at = match.end()
        return match

    def listed(item: Callable[[], _Item]) -> list[_Item]:
        take(_OPEN, '"("')
        items = [item()]
        while take(_COMMA_OR_CLOSE, '"," or ")"')[1] == ",":
            items.append(item())
        return items

    def point() -> tuple[float, float]:
        match = take(_POINTS[extras], wanted_point)
        return float(match[1]), float(match[2])

    def part() -> list[_Ring]:
        return listed(lambda: listed(point))

    head = take(_HEAD, "POLYGON or MULTIPOLYGON")
    extras = len(head[2] or "")
    wanted_point = f"a point of {2 + extras} numbers"
    parts = listed(part) if head[1] else [part()]
    take(_END, "the end")
    return parts
