"""One round as the server sent it, with its chunks put together."""

from collections.abc import Iterable

import numpy as np

from .._arrays import Array, joined, starts_of
from .._data import joined_rows
from .._entities import Table, Wanted, pick, stacked, table_of
from .._errors import error_of, malformed
from .._ids import ids_in
from .._outlines import outlines_in
from .._wire import Message
from .rounds import ViewRefusal


class WireRound:
    """Its four tables have the column `views`, and are ordered by that and then by id."""

    def __init__(self, chunks: list[Message], wanted: Wanted) -> None:
        def whole(name: str) -> Array:
            return joined((chunk[name] for chunk in chunks), chunks[0][name].dtype)

        def with_views(table: Table, counts: str, of: str = "views") -> Table:
            views = whole(of)
            if len(whole(counts)) != len(views):
                raise malformed("a round's counts do not match its rows")
            table["views"] = np.repeat(views, whole(counts))
            if any(len(column) != len(table["views"]) for column in table.values()):
                raise malformed("a round's counts do not match its rows")
            if (views[1:] >= views[:-1]).all():
                return table
            return pick(table, np.argsort(table["views"], kind="stable"))

        def slots(name: str) -> Array:
            firsts = starts_of(np.array([len(table["ids"]) for table in moves]))
            rows = joined((chunk[name].astype(np.int64) + first
                           for chunk, first in zip(chunks, firsts)), np.int64)
            places = np.full(firsts[-1], -1)
            places[rows] = np.arange(len(rows))
            return places

        last = chunks[-1]
        self.incarnation: int = last["incarnation"]
        self.tick: int | None = last["tick"]
        self.round_request: int = last["round_request"]
        self.requests: int = last["requests"]
        self.synced: set[int] = set(whole("synced").tolist())
        self.center_gone: set[int] = set(whole("center_gone").tolist())
        self.center_back: set[int] = set(whole("center_back").tolist())
        self.gaps: set[int] = set(whole("gaps").tolist())
        self.refused = [
            ViewRefusal(refusal["view"], error_of(refusal["code"], refusal["message"]),
                        refusal["ended"]) for chunk in chunks for refusal in chunk["refused"]]

        self.crossed = with_views(
            {"ids": joined((ids_in(chunk["crossed"]) for chunk in chunks), "u8")},
            "crossed_counts", "crossed_views")
        self.left = with_views({"ids": joined((ids_in(chunk["left"]) for chunk in chunks), "u8"),
                                "gone": whole("gone")}, "leave_counts")
        self.entered = with_views(
            stacked([table_of(chunk["entered"], wanted) for chunk in chunks]), "enter_counts")
        moves = [table_of(chunk["moved"], wanted, ["position"]) for chunk in chunks]
        # A move's slots say where its new values are in `tags`, `data` and `outlines`, or are -1.
        changing = ["tags", "data"] + ["outline"] * ("outline" in wanted.columns)
        self.moved = with_views(
            stacked(moves) | {f"{name}_slots": slots(f"{name}_rows") for name in changing},
            "move_counts")
        self.tags = whole("tags")
        self.outlines = joined((outlines_in(chunk["outlines"]) for chunk in chunks), object)
        self.data = joined_rows(chunk["data"] for chunk in chunks)

    def strike(self, views: set[int]) -> None:
        """Takes out all that concerns these views."""
        if not views:
            return
        self.left, self.entered, self.moved, self.crossed = (
            pick(table, ~among(table["views"], views))
            for table in (self.left, self.entered, self.moved, self.crossed))
        for listed in (self.synced, self.center_gone, self.center_back, self.gaps):
            listed -= views
        self.refused = [refusal for refusal in self.refused if refusal.view not in views]


def among(views: Array, wanted: Iterable[int]) -> Array:
    return np.isin(views, np.fromiter(wanted, np.uint64))
