"""The contents of all of a stream's views, and how a round changes them.

They are one table, ordered by view and then by id, so that a round is a few array operations
however many views it concerns.
"""

from collections.abc import Callable

import numpy as np

from .._arrays import Array, Bools, Indexes
from .._columns import FIELD, POSITION
from .._data import Data, joined_rows
from .._entities import Entities, Table, Wanted, pick, stacked, table_of
from .._errors import malformed
from .._outlines import filled_in
from .rounds import Events, Leaves, Moves, Round
from .wire_round import WireRound, among


class ViewCopies:
    def __init__(self, wanted: Wanted) -> None:
        self._members = table_of(None, wanted) | {"views": np.empty(0, np.uint64)}
        # These views' members are taken out with the next round.
        self._dropped: set[int] = set()
        # The next that is heard of these views is a snapshot, not a difference.
        self._stale: set[int] = set()
        # What this stream has said, and what the caller was last told.
        self._center_gone: set[int] = set()
        self._told_center_gone: set[int] = set()

    def contents(self, view: int) -> Entities:
        views, key = self._members["views"], np.uint64(view)
        first = views.searchsorted(key)
        last = first if view in self._dropped else views.searchsorted(key, "right")
        return Entities(_without_views(pick(self._members, np.arange(first, last))))

    def drop(self, view: int) -> None:
        self._dropped.add(view)
        for views in (self._stale, self._center_gone, self._told_center_gone):
            views.discard(view)

    def restart(self) -> None:
        """For a new stream, which will begin each view with a snapshot."""
        self._stale = set(np.unique(self._members["views"]).tolist())
        self._center_gone.clear()

    def apply(self, wire: WireRound, has_moves: Callable[[int], bool]) -> Round:
        if self._dropped:
            self._members = pick(self._members, ~among(self._members["views"], self._dropped))
            self._dropped.clear()
        # A view that has ended may have been put again in time for the same round.
        ended = {refusal.view for refusal in wire.refused if refusal.ended}
        self._center_gone -= ended
        snapshots = set(ended)
        if self._stale:
            snapshots |= self._stale & {*wire.synced, *np.unique(wire.entered["views"]).tolist()}
            self._stale -= snapshots
        entered, moved, left = self._merge(wire, snapshots, has_moves)

        self._told_center_gone -= ended - wire.synced
        self._center_gone = (self._center_gone | wire.center_gone) - wire.center_back
        heard = wire.center_gone | wire.center_back | wire.synced
        gone = (heard & self._center_gone) - self._told_center_gone
        back = (heard & self._told_center_gone) - self._center_gone
        self._told_center_gone ^= gone | back
        return Round(entered, moved, left, sorted(wire.synced), sorted(gone), sorted(back),
                     wire.refused, wire.round_request, wire.incarnation, wire.tick,
                     Events(_without_views(wire.crossed), wire.crossed["views"]), sorted(wire.gaps))

    def _merge(self, wire: WireRound, snapshots: set[int],
               has_moves: Callable[[int], bool]) -> tuple[Events, Moves, Leaves]:
        old = self._members
        count = len(old["ids"])
        at_left, left_found = _locate(old, wire.left)
        at_moved, moved_found = _locate(old, wire.moved)
        at_entered, known = _locate(old, wire.entered)
        if not (left_found.all() and moved_found.all()
                and among(wire.entered["views"][known], snapshots).all()):
            raise malformed("a view's events do not fit what it holds")
        at_known = at_entered[known]

        # The new table is picked from these three, end to end. -1 marks a member that leaves.
        pool = stacked([old, _after_moves(pick(old, at_moved), wire), wire.entered])
        of_entered = count + len(at_moved) + np.arange(len(known))
        sources = np.arange(count)
        if snapshots:
            sources[among(old["views"], snapshots)] = -1
        sources[at_left] = -1
        sources[at_moved] = count + np.arange(len(at_moved))
        # A trigger zone keeps what its caller was last told, in case it comes to have moves.
        refreshed = among(wire.entered["views"][known], filter(has_moves, snapshots))
        sources[at_known] = np.where(refreshed, of_entered[known], at_known)
        order = np.insert(sources, at_entered[~known], of_entered[~known])
        self._members = pick(pool, order[order >= 0])

        is_move, tags_changed, data_changed, gone = np.zeros((4, count), bool)
        gone[at_left] = wire.left["gone"]
        is_move[at_moved] = True
        tags_changed[at_moved] = wire.moved["tags_slots"] >= 0
        data_changed[at_moved] = wire.moved["data_slots"] >= 0
        if len(at_known):
            before, after = pick(pool, at_known), pick(pool, of_entered[known])
            tags_changed[at_known] = _differ(before, after, "tags")
            data_changed[at_known] = _differ(before, after, "data")
            is_move[at_known] = refreshed & _differ(before, after, *before)

        enters = pick(wire.entered, ~known)
        moves = pick(pool, sources[is_move])
        leaves = pick(old, sources < 0)
        return (Events(_without_views(enters), enters["views"]),
                Moves(_without_views(moves), moves["views"], tags_changed[is_move],
                      data_changed[is_move]),
                Leaves(_without_views(leaves), leaves["views"], gone[sources < 0]))


def _locate(members: Table, events: Table) -> tuple[Indexes, Bools]:
    """For each event, where its entity is or belongs among the members, and whether it is there."""
    ids, wanted = members["ids"], events["ids"]
    low = members["views"].searchsorted(events["views"])
    end = members["views"].searchsorted(events["views"], "right")
    if len(ids) == 0 or len(wanted) == 0:
        return low, np.zeros(len(wanted), bool)
    # One binary search for each event, within its view's rows, all in step.
    for bit in reversed(range(int((end - low).max()).bit_length())):
        probe = low + ((1 << bit) - 1)
        low += ((probe < end) & (ids.take(probe, mode="clip") < wanted)) * (1 << bit)
    return low, (low < end) & (ids.take(low, mode="clip") == wanted)


def _after_moves(before: Table, wire: WireRound) -> Table:
    def comes_whole(name: str) -> bool:
        return name in POSITION or name.startswith(FIELD)

    after = {name: column for name, column in before.items() if not comes_whole(name)}
    after |= {name: column for name, column in wire.moved.items() if comes_whole(name)}
    if len(wire.tags):
        slots = wire.moved["tags_slots"]
        after["tags"] = np.where(slots >= 0, wire.tags[slots], before["tags"])
    if len(wire.data):
        slots = wire.moved["data_slots"]
        both = joined_rows([before["data"], wire.data])
        after["data"] = both[np.where(slots >= 0, len(slots) + slots, np.arange(len(slots)))]
    if len(wire.outlines):
        slots = wire.moved["outline_slots"]
        after["outline"] = np.where(slots >= 0, wire.outlines[slots], filled_in(before["outline"]))
    return after


def _differ(before: Table, after: Table, *names: str) -> Array:
    """For each row, whether it differs in any of these columns that the tables have."""
    differs = np.zeros(len(before["ids"]), bool)
    for name in before.keys() & names:
        differs |= (_data_differs(before[name], after[name]) if name == "data"
                    else filled_in(before[name]) != filled_in(after[name]))
    return differs


def _data_differs(before: Data, after: Data) -> Bools:
    differs: Bools = before.lengths != after.lengths
    alike = np.flatnonzero(~differs)
    before, after = before[alike], after[alike]
    places = np.flatnonzero(before.buffer != after.buffer)
    differs[alike[before.starts.searchsorted(places, "right") - 1]] = True
    return differs


def _without_views(table: Table) -> Table:
    return {name: column for name, column in table.items() if name != "views"}
