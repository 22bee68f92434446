"""What can be asked of a world.

    world.query(Circle(0, 0, 50))
    world.query_batch(Circle(xs, ys, 50), filter=TagFilter(any_tags=ENEMY))
    volume.query(Circle(0, 0, 50, z=10), where={"health": (1, None)})

In a batch, each number is an array with a value for each query, or one value for them all. Those
for z are needed in a volume, and refused elsewhere.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Doubles, Integers, doubles
from .._errors import InvalidArgumentError
from .._ids import IdColumn, IdsLike, sendable_ids
from .._values import checked_integer, checked_text, checked_word, wrong
from .._wire import Message


@dataclass(frozen=True)
class Box:
    """Axis-aligned, edges included. In a query, they may be infinite.

    On the Earth, one whose `max_x` is under its `min_x` crosses the antimeridian.
    """

    min_x: ArrayLike
    min_y: ArrayLike
    max_x: ArrayLike
    max_y: ArrayLike
    min_z: ArrayLike | None = field(default=None, kw_only=True)
    max_z: ArrayLike | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Circle:
    """Edge included. In a volume it is a sphere."""

    x: ArrayLike
    y: ArrayLike
    radius: ArrayLike
    z: ArrayLike | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Nearest:
    """The k entities nearest to a point. Equal distances go to the lower id."""

    x: ArrayLike
    y: ArrayLike
    k: Integers = 1
    max_distance: ArrayLike = math.inf
    z: ArrayLike | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class BoxAround:
    """A box around the middle of an entity, which is itself left out."""

    id: IdsLike
    half_width: ArrayLike
    half_height: ArrayLike
    half_depth: ArrayLike | None = None


@dataclass(frozen=True)
class CircleAround:
    """A circle around the middle of an entity, which is itself left out."""

    id: IdsLike
    radius: ArrayLike


@dataclass(frozen=True)
class NearestAround:
    """The k entities nearest to the middle of an entity, which is itself left out."""

    id: IdsLike
    k: Integers = 1
    max_distance: ArrayLike = math.inf


@dataclass(frozen=True)
class TagFilter:
    """Passes an entity with any of, all of and none of these tag bits. A part that is 0 passes."""

    any_tags: Integers = 0
    all_tags: Integers = 0
    no_tags: Integers = 0


@dataclass(frozen=True)
class AtLeast:
    """In a stepped world, answers from this tick or a later one, waiting if need be."""

    tick: int


@dataclass(frozen=True)
class Exactly:
    """Answers from this tick, waiting if need be. If it has passed, raises OutOfRangeError."""

    tick: int


Range: TypeAlias = Box | Circle | Nearest | BoxAround | CircleAround | NearestAround
TickChoice: TypeAlias = AtLeast | Exactly
Order: TypeAlias = Literal["none", "id", "distance"]
# For each field named, the least and the greatest value that pass. None is no limit.
Where: TypeAlias = Mapping[str, tuple[ArrayLike | None, ArrayLike | None]]

_FOR_Z = ("z", "min_z", "max_z", "half_depth")
_NO_IDS = np.empty(0, np.uint64)
_ORDERS = {"none": 1, "id": 2, "distance": 3}


class _OnWire(NamedTuple):
    """The field that a range goes in: of a QueryRequest, and of a View if it can be one."""

    queries: str
    view: str | None = None


RANGES = {Box: _OnWire("boxes", "box"), Circle: _OnWire("circles", "circle"),
          Nearest: _OnWire("nearest"), BoxAround: _OnWire("boxes_around", "box_around"),
          CircleAround: _OnWire("circles_around", "circle_around"),
          NearestAround: _OnWire("nearest_around")}


def given_fields(range: Range) -> Message:
    return {name: value for name, value in vars(range).items()
            if value is not None or name not in _FOR_Z}


def order_number(order: Order | None) -> int:
    return 0 if order is None else _ORDERS[checked_word("order", order, *_ORDERS)]


def tick_message(tick: TickChoice | None) -> Message | None:
    if tick is None:
        return None
    if not isinstance(tick, (AtLeast, Exactly)):
        raise wrong("tick", tick, "Exactly(n) or AtLeast(n)")
    rule = "exactly" if isinstance(tick, Exactly) else "at_least"
    return {rule: checked_integer("tick", tick.tick)}


def filter_message(filter: TagFilter | None, name: str = "filter") -> Message | None:
    if filter is not None and not isinstance(filter, TagFilter):
        raise wrong(name, filter, "a TagFilter")
    return None if filter is None else vars(filter)


def where_columns(where: Where | None, name: str = "where") -> dict[str, dict[str, Doubles]]:
    """For each field, those of its "min" and "max" that are given."""
    if where is None:
        return {}
    if not isinstance(where, Mapping):
        raise wrong(name, where, 'a dict such as {"health": (1, 10)}')
    columns = {}
    for key, ends in where.items():
        subject = f'field "{checked_text(f"a name in {name}", key)}"'
        if not (isinstance(ends, (tuple, list)) and len(ends) == 2):
            raise wrong(f"{subject} of {name}", ends, "(min, max), with None for no limit")
        columns[key] = {end: doubles(f"the {end} of {subject}", value)
                        for end, value in zip(("min", "max"), ends) if value is not None}
    return columns


def where_messages(where: Where | None, name: str = "where") -> list[Message]:
    """For anything but a batch of queries."""
    columns = where_columns(where, name)
    if any(column.ndim for ends in columns.values() for column in ends.values()):
        raise InvalidArgumentError(f"{name} may hold arrays only in a batch of queries")
    return [{"field": key} | {end: column.reshape(1) for end, column in ends.items()}
            for key, ends in columns.items()]


def excluded_ids(excluded: IdsLike | None) -> IdColumn:
    try:
        return _NO_IDS if excluded is None else sendable_ids(excluded)
    except InvalidArgumentError as error:
        raise InvalidArgumentError(f"excluded: {error}") from None
