"""A table of entities as flat columns, and its rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, Literal, TypeAlias, TypeVar, get_args, overload

import numpy as np

from ._arrays import Array, Doubles, Uint64s, joined, starts_of
from ._columns import ASKED_AS, LOW_OF
from ._data import Data, equal_rows, is_one_row, joined_rows
from ._errors import InvalidArgumentError, malformed
from ._ids import Id, ids_in
from ._values import wrong
from ._wire import Message, decode

Column: TypeAlias = Literal["position", "tags", "data", "ttl", "distance", "offset"]
Columns: TypeAlias = Column | Iterable[Column]
# The arrays of a table by name. It has `max_x` and `max_y` only if it may hold a box.
Table: TypeAlias = dict[str, Any]

STORED_COLUMNS: tuple[Column, ...] = ("position", "tags", "data", "ttl")

_NO_ROWS = decode("Entities", b"")
_T = TypeVar("_T")
_V = TypeVar("_V")


class IfAsked(Generic[_T]):
    """A column of its owner's table, which is there only if `asked` was among the `columns`."""

    def __init__(self, asked: Column) -> None:
        self._asked = asked

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, owner: Any, kind: type) -> _T:
        if owner is None:
            return self  # type: ignore[return-value]
        # A point is its own high corner.
        for name in (self._name, LOW_OF.get(self._name)):
            if name in owner._table:
                column: _T = owner._table[name]
                return column
        raise AttributeError(f'{self._name} was not asked for; add "{self._asked}" to columns')


class Entities:
    """Row i of every column describes the same entity.

        entities.ids[entities.x > 0]
        for row in entities[entities.tags == PLAYER]: print(row.id, row.x, row.y)

    A column that was not asked for raises AttributeError.
    """

    x = IfAsked[Doubles]("position")
    """A point's x, or the low x of a box."""
    y = IfAsked[Doubles]("position")
    max_x = IfAsked[Doubles]("position")
    """The high x of a box. For a point, its x."""
    max_y = IfAsked[Doubles]("position")
    tags = IfAsked[Uint64s]("tags")
    data = IfAsked[Data]("data")
    ttl_seconds = IfAsked[Doubles]("ttl")
    """What the entity was given, not what is left of it. 0 means for ever."""
    distance = IfAsked[Doubles]("distance")
    """From the center of the row's query to the entity's nearest point."""
    dx = IfAsked[Doubles]("offset")
    dy = IfAsked[Doubles]("offset")

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def ids(self) -> Array:
        """An array of uint64, or in a world with string ids, of objects that are str."""
        ids: Array = self._table["ids"]
        return ids

    @property
    def xy(self) -> Doubles:
        """A new array with a row of x and y for each entity."""
        return np.column_stack((self.x, self.y))

    def to_dict(self) -> dict[str, Array]:
        """The columns by name, as a data frame is made from. Data comes as objects of bytes."""
        return {name: np.array(list(column), object) if isinstance(column, Data) else column
                for name, column in self._table.items()}

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Row]:
        return (Row(self, index) for index in range(len(self)))

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> Row: ...

    @overload
    def __getitem__(self, rows: slice | Array | Sequence[int]) -> Entities: ...

    def __getitem__(self, rows: Any) -> Row | Entities:
        """One row, or a table of those that a slice, a mask or an array of indexes picks."""
        if is_one_row(rows):
            return Row(self, range(len(self))[rows])
        return Entities(pick(self._table, rows))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} rows of {', '.join(self._table)}>"


class _Cell(Generic[_V]):
    def __set_name__(self, owner: type, name: str) -> None:
        self._column = "ids" if name == "id" else name

    def __get__(self, row: Any, kind: type) -> _V:
        if row is None:
            return self  # type: ignore[return-value]
        column = getattr(row._entities, self._column)
        value: _V = column[row.index] if isinstance(column, Data) else column.item(row.index)
        return value


class Row:
    """One entity of a table, in plain Python values. Whole columns are far faster."""

    id = _Cell[Id]()
    x = _Cell[float]()
    y = _Cell[float]()
    max_x = _Cell[float]()
    max_y = _Cell[float]()
    tags = _Cell[int]()
    data = _Cell[bytes]()
    ttl_seconds = _Cell[float]()
    distance = _Cell[float]()
    dx = _Cell[float]()
    dy = _Cell[float]()

    def __init__(self, entities: Entities, index: int) -> None:
        self._entities = entities
        self.index = index

    def __repr__(self) -> str:
        names = ("id" if name == "ids" else name for name in self._entities._table)
        return f"Row({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


def wanted(columns: Columns) -> dict[str, bool]:
    """The message that asks for these columns."""
    # A dict's keys would be taken whatever their values.
    if not isinstance(columns, Iterable) or isinstance(columns, Mapping):
        raise wrong("columns", columns, "a column's name, or a list of names")
    names = [columns] if isinstance(columns, str) else list(columns)
    for name in names:
        if name not in get_args(Column):
            raise InvalidArgumentError(
                f"there is no column {name!r}; choose from {', '.join(get_args(Column))}")
    return dict.fromkeys(names, True)


def table_of(rows: Message | None, columns: Collection[str]) -> Table:
    """The stored columns of one message, still in that message's memory."""
    rows = rows or _NO_ROWS
    ids = ids_in(rows)
    table: Table = {"ids": ids}
    for name, asked in ASKED_AS.items():
        if asked in columns and (name not in LOW_OF or len(rows["max_x"])):
            is_whole = asked == "position" or len(rows[name])
            table[name] = rows[name] if is_whole else np.zeros(len(ids), rows[name].dtype)
    if "data" in columns:
        buffer, lengths = np.frombuffer(rows["data"] or b"", np.uint8), rows["data_lengths"]
        data = Data(buffer, starts_of(lengths)) if len(lengths) else equal_rows(buffer, len(ids))
        if data.starts[-1] != len(buffer):
            raise malformed("its data does not match its rows")
        table["data"] = data
    if any(len(column) != len(ids) for column in table.values()):
        raise malformed("its columns differ in length")
    return table


def measures_of(chunk: Message, columns: Collection[str]) -> Table:
    """The columns of a chunk that are measured from a center."""
    names = ["distance"] * ("distance" in columns) + ["dx", "dy"] * ("offset" in columns)
    return {name: chunk[name] for name in names}


def pick(table: Table, rows: Any) -> Table:
    return {name: column[rows] for name, column in table.items()}


def stacked(tables: Sequence[Table]) -> Table:
    """A new table with the rows of one or more, end to end."""
    whole: Table = {}
    for name in max(tables, key=len):
        parts = [table[name if name in table else LOW_OF[name]] for table in tables]
        whole[name] = joined_rows(parts) if name == "data" else joined(parts, parts[0].dtype)
    return whole
