"""The names of entities: integers, or strings in a world that was created for them.

Callers get an array of uint64, or an array of objects that are str. On the way to the server,
strings are a Data of their UTF-8.
"""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Bools, Uint64s, check_unmasked, starts_of, uint64s
from ._data import Data
from ._errors import row_error

Id: TypeAlias = int | str
IdType: TypeAlias = Literal["int", "string"]
IdsLike: TypeAlias = Id | ArrayLike | Iterable[int] | Iterable[str]
IdColumn: TypeAlias = Uint64s | Data

MAX_STRING_ID_LENGTH = 128

# UTF-8 never holds the byte 0xFF. With it between the ids, one call converts them all.
_SEPARATOR = 0xFF
_ESCAPED_SEPARATOR = "\udcff"


def id_column(ids: IdsLike) -> IdColumn:
    """One id or many, as a column."""
    given: Any = ids
    if isinstance(given, str):
        return _encode([given])
    if hasattr(given, "__array__"):
        check_unmasked("ids", given)
        given = np.atleast_1d(np.asarray(given))
        if given.dtype.kind in "OUT":
            given = given.tolist()
    elif isinstance(given, Iterable) and not isinstance(given, bytes):
        given = list(given)
    if isinstance(given, list) and given and isinstance(given[0], str):
        return _encode(given)
    return uint64s("ids", given).reshape(-1)


def sendable_ids(ids: IdsLike) -> IdColumn:
    """Like id_column, but refuses a string that no entity can have."""
    column = id_column(ids)
    if isinstance(column, Data) and (bad := bad_lengths(column)).any():
        row = int(bad.argmax())
        raise row_error(row, length_fault(column, row))
    return column


def bad_lengths(ids: Data) -> Bools:
    lengths = ids.lengths
    bad: Bools = (lengths == 0) | (lengths > MAX_STRING_ID_LENGTH)
    return bad


def length_fault(ids: Data, row: int) -> str:
    return "the id is longer than 128 bytes" if ids[row] else "the id is empty"


def id_field(ids: IdColumn) -> str:
    return "string_ids" if isinstance(ids, Data) else "ids"


def ids_in(message: dict[str, Any] | None) -> Array:
    """The ids of any message that has the two columns for them."""
    if message is None:
        return np.empty(0, np.uint64)
    strings = message["string_ids"]
    ids: Array = np.array(strings, object) if strings else message["ids"]
    return ids


def decode_strings(utf8: Data) -> list[str]:
    separated = np.insert(utf8.buffer, utf8.starts[1:-1], _SEPARATOR)
    return separated.tobytes().decode(errors="surrogateescape").split(_ESCAPED_SEPARATOR)


def _encode(ids: list[Any]) -> Data:
    try:
        whole = "".join(ids)
        buffer = np.frombuffer(whole.encode(), np.uint8)
    except (TypeError, UnicodeEncodeError):
        faults = map(_string_fault, ids)
        raise next(row_error(row, why) for row, why in enumerate(faults) if why) from None
    lengths = map(len, ids if len(buffer) == len(whole) else map(str.encode, ids))
    return Data(buffer, starts_of(np.fromiter(lengths, np.int64, len(ids))))


def _string_fault(id: object) -> str | None:
    if not isinstance(id, str):
        return f"the ids must be all integers or all strings, but {id!r:.140} follows a string"
    return None if id.encode(errors="replace").decode() == id else "the id is not UTF-8"
