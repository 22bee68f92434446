"""The views that the caller wants, and how much of that the server has been told and has accepted.

From it a new connection can be told everything again. It has no lock and touches no network.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import NamedTuple

from .._connection.options import ServerLimits, room_for_rows
from .._wire import Message
from .round_requests import RoundRequests
from .wire_round import WireRound

# The server holds back, and so merges, what a caller this many rounds behind has not been sent.
MAX_UNREAD_ROUNDS = 8
# Bounds the memory of a caller who changes a view again and again and takes no round.
_MAX_VERSIONS = 16
# Requests are measured in slots of this size. A view with no lists in it takes one.
_SLOT_BYTES = 256
_UNSENT = math.inf


class View(NamedTuple):
    encoded: bytes
    no_moves: bool

    @property
    def slots(self) -> int:
        return (len(self.encoded) + 8) // _SLOT_BYTES + 1


@dataclass
class _Version:
    view: View
    # The number of the request that carried it.
    request: float = _UNSENT


@dataclass
class _Entry:
    # What stands if the later versions are refused.
    accepted: View | None = None
    later: list[_Version] = field(default_factory=list)


class ViewLedger:
    def __init__(self, limits: ServerLimits, option_bytes: int) -> None:
        self._option_bytes = option_bytes
        self._most_in_request = 0
        self.refit(limits)
        self._entries: dict[int, _Entry] = {}
        self.rounds = RoundRequests()
        # The trigger zones that a lost stream had synced, and the present one has not.
        self._interrupted: set[int] = set()
        self._requests_settled = 0
        self.restart()

    def refit(self, limits: ServerLimits) -> bool:
        """Keeps to these limits from now on, and says whether a request has passed them."""
        room = room_for_rows(limits) - self._option_bytes
        most: int = max(min(limits.max_views, room // _SLOT_BYTES), 1)
        passed = self._most_in_request > most
        self._slots_per_request, self._most_in_request = most, 0
        return passed

    def restart(self) -> None:
        """Makes everything due again, for a new stream."""
        for id, entry in self._entries.items():
            if entry.accepted and entry.accepted.no_moves or any(
                    version.view.no_moves and version.request <= self._requests_settled
                    for version in entry.later):
                self._interrupted.add(id)
            views = [entry.accepted, *(version.view for version in entry.later)]
            entry.accepted, entry.later = None, [_Version(view) for view in views if view]
        self._puts_due = dict.fromkeys(id for id, entry in self._entries.items() if entry.later)
        self._drops_due: list[int] = []
        # The views that the server has been told of, and has not been asked to drop.
        self._told: set[int] = set()
        # For a dropped view, the request that told the server. Earlier rounds speak of the old one.
        self._dropped: dict[int, float] = {}
        self._requests_sent = self._requests_settled = 0
        self._rounds_read = self._rounds_reported = 0
        self.rounds.restart()

    def put(self, id: int, view: View) -> None:
        later = self._entries.setdefault(id, _Entry()).later
        later[:] = [*later[1 - _MAX_VERSIONS:], _Version(view)]
        self._puts_due[id] = None

    def drop(self, id: int) -> None:
        self._entries.pop(id, None)
        self._puts_due.pop(id, None)
        self._interrupted.discard(id)
        if id in self._told:
            self._told.remove(id)
            self._drops_due.append(id)
            self._dropped[id] = _UNSENT

    def has_moves(self, id: int) -> bool:
        entry = self._entries.get(id)
        return not (entry and entry.accepted and entry.accepted.no_moves)

    def next_request(self) -> Message | None:
        """What is due, which then counts as sent. A stream's first is never None."""
        changes_due = self._drops_due or self._puts_due
        asked = {} if changes_due else self.rounds.next_to_send()
        if self._requests_sent and not (
                changes_due or asked
                or self._rounds_read - self._rounds_reported >= MAX_UNREAD_ROUNDS // 2):
            return None
        self._requests_sent += 1
        self._rounds_reported = self._rounds_read

        # An id that was dropped and put again needs its drop to go first.
        drops = self._drops_due[:self._slots_per_request]
        del self._drops_due[:len(drops)]
        self._dropped.update(dict.fromkeys(drops, self._requests_sent))
        views = self._take_puts(used=len(drops))
        # No limit could have made a request for one view any smaller.
        if len(drops) + len(views) > 1:
            slots = len(drops) + sum(view.slots for view in views)
            self._most_in_request = max(self._most_in_request, slots)
        puts = [view.encoded for view in views]
        if not (asked or self._drops_due or self._puts_due):
            asked = self.rounds.next_to_send()
        return {"drop": drops, "put": puts, "rounds_read": self._rounds_read} | asked

    def settle(self, round: WireRound) -> None:
        """Counts the round as read, notes its verdicts, and strikes dropped views from it."""
        self._dropped = {id: request for id, request in self._dropped.items()
                         if request > round.requests}
        round.strike(set(self._dropped))
        self._settle_verdicts(round)
        # A zone is blind until it is synced, which may be after the stream's first round.
        round.gaps |= self._interrupted & round.synced if self._rounds_read else self._interrupted
        self._interrupted -= round.synced | {each.view for each in round.refused if each.ended}
        self._rounds_read += 1
        self._requests_settled = round.requests
        round.round_request = self.rounds.settle(round.round_request)

    def _take_puts(self, used: int) -> list[View]:
        """Those that fit in a request beside `used` slots, and in an empty one at least one."""
        views: list[View] = []
        for id in list(itertools.islice(self._puts_due, self._slots_per_request)):
            for version in self._entries[id].later:
                if version.request != _UNSENT:
                    continue
                if used and used + version.view.slots > self._slots_per_request:
                    return views
                used += version.view.slots
                version.request = self._requests_sent
                views.append(version.view)
                self._told.add(id)
            del self._puts_due[id]
        return views

    def _settle_verdicts(self, round: WireRound) -> None:
        # When a view is both refused and synced, the round does not say which versions were the bad
        # ones. They are all kept then, and a new stream that is told them in order ends the same.
        refusals = {refusal.view: refusal for refusal in reversed(round.refused)}
        for id, refusal in refusals.items():
            entry = self._entries.get(id, _Entry())
            if refusal.ended:
                entry.accepted = None
            if id in round.synced:
                continue
            entry.later = [
                version for version in entry.later if version.request > round.requests
                or (not refusal.ended and version.request <= self._requests_settled)]
            if refusal.ended and not entry.later:
                self._entries.pop(id, None)
        for id in round.synced - refusals.keys():
            entry = self._entries.get(id, _Entry())
            while entry.later and entry.later[0].request <= round.requests:
                entry.accepted = entry.later.pop(0).view
