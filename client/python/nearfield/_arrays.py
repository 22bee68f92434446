"""The types of the arrays that go in and out, and the checks that make a caller's values into them.

Each check gives an array with one dimension, or with none for a value that stands for every row.
"""

import array
import operator
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidArgumentError, row_error
from ._values import checked_number, is_flag, wrong

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Doubles: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.int64]
Uint32s: TypeAlias = NDArray[np.uint32]
Uint64s: TypeAlias = NDArray[np.uint64]
Integers: TypeAlias = ArrayLike | Iterable[int]


def doubles(name: str, values: ArrayLike) -> Doubles:
    if type(values) is float:
        return np.array(values, "<f8")
    check_unmasked(name, values)
    try:
        given = np.asarray(values)
        column = given.astype("<f8", copy=False) if given.dtype.kind in "fiuO" else None
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgumentError(f"{name} must hold numbers: {error}") from None
    if column is None:
        raise InvalidArgumentError(f"{name} must hold numbers, but holds {given.dtype}")
    if given.dtype.kind == "O":
        # NumPy would parse strings. None becomes NaN, which is then named by its row.
        for value in dict(zip(map(type, given.flat), given.flat)).values():
            if value is not None:
                checked_number(name, value)
    return _flat(name, column)


def uint64s(name: str, values: Integers) -> Uint64s:
    if hasattr(values, "__array__"):
        check_unmasked(name, values)
        given = _flat(name, np.asarray(values))
        if given.dtype.kind == "u" or given.size == 0 or (
                given.dtype.kind == "i" and given.min() >= 0):
            return given.astype("<u8", copy=False)
        if given.dtype.kind not in "iO":
            raise InvalidArgumentError(f"{name} must hold integers, but holds {given.dtype}")
        values = given.tolist()
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        if fault := _integer_fault(name, values):
            raise InvalidArgumentError(fault)
        return np.array(values, "<u8")
    # NumPy would make floats of a list with integers on both sides of 2**63, and lose their ends.
    listed: list[Any] = list(values)
    if not any(issubclass(kind, (bool, np.bool_)) for kind in set(map(type, listed))):
        with suppress(TypeError, OverflowError):
            return np.array(array.array("Q", listed), "<u8")
    faults = (_integer_fault(name, value) for value in listed)
    raise next(row_error(row, why) for row, why in enumerate(faults) if why)


def frames(name: str, values: Integers) -> Uint64s:
    try:
        column = uint64s(name, values)
    except InvalidArgumentError as error:
        raise InvalidArgumentError(str(error).replace("2**64 - 1", "2**53")) from None
    if column.size and int(column.max()) > 2**53:
        raise wrong(name, int(column.max()), "a frame, from 0 to 2**53")
    return column


def check_unmasked(name: str, values: object) -> None:
    """A plain array of them would hold whatever lies under the mask."""
    if isinstance(values, np.ma.MaskedArray):
        mask = np.atleast_1d(values.mask)
        if len(rows := np.nonzero(mask != np.zeros((), mask.dtype))[0]):
            raise row_error(int(rows[0]), f"{name} is masked")


def spread(name: str, column: Array, count: int, other: str = "ids") -> Array:
    """The column with a value for each of `count` rows, which is how many `other` has."""
    if column.ndim == 0:
        return np.full(count, column)
    if len(column) != count:
        raise length_error(name, len(column), other, count)
    return column


def length_error(name: str, size: int, other: str, expected: int) -> InvalidArgumentError:
    return InvalidArgumentError(f"{name} has {size} values, but {other} has {expected}")


def starts_of(counts: Array) -> Indexes:
    """Where each run of these lengths starts when they stand end to end, and then the end."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.add.accumulate(counts, dtype=np.int64, out=starts[1:])
    return starts


def joined(parts: Iterable[Array], dtype: Any) -> Array:
    """A new array of the parts end to end. It has `dtype` if they are all empty."""
    filled = [part for part in parts if len(part)]
    return np.concatenate(filled) if filled else np.empty(0, dtype)


def _flat(name: str, column: Array) -> Array:
    if column.ndim > 1:
        raise InvalidArgumentError(f"{name} must be one column, but has the shape {column.shape}")
    return column


def _integer_fault(name: str, value: Any) -> str | None:
    try:
        if not is_flag(value) and 0 <= operator.index(value) < 2**64:
            return None
    except TypeError:
        pass
    return f"{name} holds {value!r:.140}, which is not an integer from 0 to 2**64 - 1"
