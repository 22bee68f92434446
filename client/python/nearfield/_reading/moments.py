"""When a read looks, in a world with history.

    world.query(shot, at=7)
    world.query(shot, at=(7, 8, 0.25))
    world.query_batch(shots, ago=lags)
"""

from typing import TypeAlias

from numpy.typing import ArrayLike

from .._arrays import Array, Integers, doubles, frames
from .._errors import InvalidArgumentError
from .._values import wrong
from .._wire import Message

# A frame, or in a tuple, two frames and how much of the way between them is behind.
At: TypeAlias = Integers | tuple[Integers, Integers, ArrayLike]

# What the caller knows each column of the wire as.
NAMES = {"frame": "at", "to_frame": "the second frame of at", "fraction": "the fraction of at",
         "seconds_ago": "ago"}


def moment_columns(at: At | None, ago: ArrayLike | None) -> dict[str, Array]:
    """By the names of the wire. There are none for the present."""
    given: Message = {} if ago is None else {"seconds_ago": ago}
    if isinstance(at, tuple):
        if len(at) != 3:
            raise wrong("at", at, "(from, to, fraction); a frame for each query goes in a list")
        given.update(zip(NAMES, at))
    elif at is not None:
        given["frame"] = at
    columns = {name: (frames if name.endswith("frame") else doubles)(NAMES[name], values)
               for name, values in given.items()}
    if at is not None and ago is not None and columns["seconds_ago"].ndim == 0:
        raise InvalidArgumentError("give at or ago, not both")
    return columns


def moment_message(at: At | None, ago: ArrayLike | None) -> Message | None:
    """For anything but a batch of queries."""
    columns = moment_columns(at, ago)
    for name, column in columns.items():
        if column.ndim:
            raise InvalidArgumentError(f"{NAMES[name]} may be an array only in a batch of queries")
    return {name: column.reshape(1) for name, column in columns.items()} or None
