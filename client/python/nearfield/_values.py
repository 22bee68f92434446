"""The checks of a caller's single values, who may have no type checker.

Nothing is coerced: what does not fit raises InvalidArgumentError, under the name that the caller
knows it by.
"""

import numbers
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from ._errors import InvalidArgumentError

_Word = TypeVar("_Word", bound=str)


def wrong(name: str, value: object, wanted: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"{name} is {value!r:.140}, but must be {wanted}")


def is_flag(value: object) -> bool:
    return isinstance(value, (bool, np.bool_))


def checked_flag(name: str, value: object) -> bool:
    if not is_flag(value):
        raise wrong(name, value, "True or False")
    return bool(value)


def checked_number(name: str, value: Any) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    try:
        if isinstance(value, numbers.Number) and not is_flag(value):
            return float(value)  # type: ignore[arg-type]
    except (TypeError, OverflowError):
        pass
    raise wrong(name, value, "a number")


def checked_seconds(name: str, value: object) -> float:
    if not (seconds := checked_number(name, value)) >= 0:
        raise wrong(name, value, "from 0 to math.inf")
    return seconds


def checked_integer(name: str, value: Any, bits: int = 64) -> int:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (int, np.integer)) or is_flag(value) or int(value) >> bits:
        raise wrong(name, value, f"an integer from 0 to 2**{bits} - 1")
    return int(value)


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str) or value.encode(errors="replace").decode() != value:
        raise wrong(name, value, "a string")
    return value


def checked_names(name: str, value: object) -> list[str]:
    """One string or many, in an order that is the same in every process."""
    # A dict's keys would be taken whatever their values.
    if not isinstance(value, Iterable) or isinstance(value, (Mapping, bytes)):
        raise wrong(name, value, "a name, or a list of names")
    names = [checked_text(f"a name in {name}", each)
             for each in ([value] if isinstance(value, str) else value)]
    return sorted(names) if isinstance(value, (set, frozenset)) else names


def checked_word(name: str, value: _Word, *words: str) -> _Word:
    if not (isinstance(value, str) and value in words):
        quoted = [f'"{word}"' for word in words]
        raise wrong(name, value, f"{', '.join(quoted[:-1])} or {quoted[-1]}")
    return value
