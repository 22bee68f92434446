"""What can be asked of a world.

    world.query(Circle(0, 0, 50))
    world.query_batch(Circle(xs, ys, 50), filter=TagFilter(any_tags=ENEMY))

In a batch, each field is an array with a value for each query, or one value for them all.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from .._arrays import Integers
from .._ids import IdsLike
from .._values import checked_integer, checked_word, wrong
from .._wire import Message


@dataclass(frozen=True)
class Box:
    """Axis-aligned, edges included. In a query, they may be infinite."""

    min_x: ArrayLike
    min_y: ArrayLike
    max_x: ArrayLike
    max_y: ArrayLike


@dataclass(frozen=True)
class Circle:
    """Edge included."""

    x: ArrayLike
    y: ArrayLike
    radius: ArrayLike


@dataclass(frozen=True)
class Nearest:
    """The k entities nearest to a point. Equal distances go to the lower id."""

    x: ArrayLike
    y: ArrayLike
    k: Integers = 1
    max_distance: ArrayLike = math.inf


@dataclass(frozen=True)
class BoxAround:
    """A box around the middle of an entity, which is itself left out."""

    id: IdsLike
    half_width: ArrayLike
    half_height: ArrayLike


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

_ORDERS = {"none": 1, "id": 2, "distance": 3}


class _OnWire(NamedTuple):
    """The field that a range goes in: of a QueryRequest, and of a View if it can be one."""

    queries: str
    view: str | None = None


RANGES = {Box: _OnWire("boxes", "box"), Circle: _OnWire("circles", "circle"),
          Nearest: _OnWire("nearest"), BoxAround: _OnWire("boxes_around", "box_around"),
          CircleAround: _OnWire("circles_around", "circle_around"),
          NearestAround: _OnWire("nearest_around")}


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
