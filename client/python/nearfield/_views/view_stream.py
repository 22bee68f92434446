"""Views: standing queries, whose changes are pushed in rounds."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from .._arrays import uint64s
from .._connection.connection import Connection, seconds_until
from .._connection.link import Link, is_interruption
from .._data import Data
from .._entities import Entities, Wanted
from .._errors import CanceledError, InvalidArgumentError, NearfieldError, anew
from .._ids import IdsLike, id_field, sendable_ids
from .._outlines import outline_of, polygons_message
from .._reading.queries import (
    RANGES, Box, BoxAround, Circle, CircleAround, Cone, Polygon, Segment, TagFilter, Where,
    filter_message, given_fields, listed_ids, where_messages)
from .._values import checked_integer, checked_number, checked_seconds, wrong
from .._wire import Message, decode, encode
from .._writing.mark import mark_of
from .._writing.writer import Writer
from .rounds import Round
from .view_copies import ViewCopies
from .view_ledger import MAX_UNREAD_ROUNDS, View, ViewLedger
from .wire_round import WireRound

ViewRange: TypeAlias = Box | Circle | BoxAround | CircleAround | Segment | Cone | Polygon

_KINDS = {kind: names.view for kind, names in RANGES.items() if names.view}
# How often a request for a round looks whether its writer has opened, and less often, broken.
_POLL_SECONDS = 0.01


class Ring(NamedTuple):
    """Members beyond this distance from a view's center get their moves every so many rounds."""

    beyond: float
    every: int


class ViewFeed(Link):
    """Sends what the ledger has, and keeps the rounds that come until they are taken."""

    def __init__(self, connection: Connection, world: str, wanted: Wanted, options: Message,
                 incarnation: int) -> None:
        super().__init__(connection, "StreamViews", world)
        self.wanted = wanted
        self.ledger = ViewLedger(connection.limits, wanted.bytes)
        # The chunks of each round, and whether it is the first of its stream.
        self.waiting: deque[tuple[list[Message], bool]] = deque()
        self.closed = False
        self._options = options | {"columns": wanted.message,
                                   "max_unread_rounds": MAX_UNREAD_ROUNDS}
        self._incarnation = incarnation
        self._chunks: list[Message] = []
        self._is_first = True

    def _wind_up(self) -> None:
        self.closed = True
        self.waiting.clear()
        self.end(CanceledError("the stream of views was closed"))

    def _opening(self) -> bytes:
        self.ledger.restart()
        self._chunks, self._is_first = [], True
        return encode("StreamViewsRequest", {
            "world": self.world, "incarnation": self._incarnation, "options": self._options,
            **(self.ledger.next_request() or {})})

    def _next_request(self) -> bytes | None:
        if any(mark.broken for mark in self.ledger.rounds.awaited()):
            self._call.cancel()  # The next stream asks again, and does not wait.
        request = self.ledger.next_request()
        return None if request is None else encode("StreamViewsRequest", request)

    def _longest_silence(self) -> float | None:
        rounds = self.ledger.rounds
        return _POLL_SECONDS if rounds.unsent else 10 * _POLL_SECONDS if rounds.awaited() else None

    def _receive(self, response: bytes) -> None:
        chunk = decode("ViewsResponse", response)
        self._incarnation = chunk["incarnation"]
        self._chunks.append(chunk)
        if chunk["ends_round"]:
            self.waiting.append((self._chunks, self._is_first))
            self._chunks, self._is_first = [], False
            self.changed.notify_all()

    def _refit(self) -> bool:
        return self.ledger.refit(self.connection.limits)

    def _disconnected(self, error: NearfieldError | None) -> None:
        # The ledger must have the old stream's verdicts before it tells a new one everything.
        if error is None or is_interruption(error):
            self.changed.wait_for(lambda: not self.waiting)


class ViewStream:
    """Any number of views of one world, and their contents. World.open_views makes one.

        with world.open_views() as views:
            views.put(player, CircleAround(player, 100), leave_radius=110)
            for round in views:
                show(round.entered.views, round.entered.ids)

    One who stops taking rounds holds bounded memory, and gets what it missed merged. A lost
    connection is made again, and the next round has the difference. Thread-safe.
    """

    def __init__(self, feed: ViewFeed) -> None:
        self._feed = feed
        self._copies = ViewCopies(feed.wanted)
        feed.start(self)

    def put(self, id: int, range: ViewRange, *, filter: TagFilter | None = None,
            where: Where | None = None, excluded: IdsLike | None = None, leave_radius: float = 0,
            leave_margin: float = 0, k: int = 0, leave_k: int = 0, pinned: IdsLike | None = None,
            rings: Iterable[tuple[float, int]] = (), max_moves: int = 0, no_moves: bool = False,
            paths: bool = False) -> None:
        """Adds a view under a 64-bit id of your choosing, or changes one, which keeps its contents.

        A member stays until it is beyond the `leave_radius` of a circle, a segment or a cone, or
        `leave_margin` outside a box. With `k`, the view holds only the nearest, or a segment's
        first hits. `no_moves` makes it a trigger zone, which gets only enters and leaves. It never
        holds the ids `excluded`. Never blocks: the verdict comes in Round.synced or refused.

        leave_k: unless 0, a member stays until it is ranked past this.
        pinned: ids that it holds wherever they are, whatever the filters say, and besides its `k`.
        rings: up to 16, each a Ring or a pair, from the inside out.
        max_moves: unless 0, the most in a round. The nearest and longest waiting go first.
        paths: a trigger zone's Round.crossed also has what went through between two positions.
        """
        id = _view_id(id)
        try:
            if isinstance(range, Segment) and (hits := checked_integer("k", range.k, 32)):
                if k:
                    raise InvalidArgumentError("its segment has a k already; give only one")
                k = hits
            encoded = encode("View", {
                "id": id, "filter": filter_message(filter), "k": k, "no_moves": no_moves,
                "leave_k": leave_k, "max_moves": max_moves, "paths": paths,
                "where": where_messages(where), "rings": _ring_messages(rings),
                "excluded": _ids_message("excluded", excluded),
                "pinned": _ids_message("pinned", pinned),
                **_range_fields(range, leave_radius, leave_margin)})
        except InvalidArgumentError as error:
            raise InvalidArgumentError(f"view {id}: {str(error).removeprefix('row 0: ')}") from None
        with self._feed.changed:
            if error_now := self.error:
                raise error_now
            self._feed.ledger.put(id, View(encoded, bool(no_moves)))
            self._feed.send()

    def drop(self, id: int) -> None:
        """Forgets a view at once: no later round mentions it. An unknown id is no error."""
        id = _view_id(id)
        with self._feed.changed:
            self._feed.ledger.drop(id)
            self._copies.drop(id)
            self._feed.send()

    def request_round(self, *, after: Writer | None = None) -> int:
        """Asks for a round, even an empty one, with every update acked so far and every put.

        With `after`, that writer's batch is ended, and the round has all of its changes so far.
        Returns the number that Round.request reaches with it. Never blocks.
        """
        mark = mark_of(after, self._feed.world)
        with self._feed.changed:
            self._feed.send()
            return self._feed.ledger.rounds.add(mark)

    def poll(self) -> Round | None:
        """The next round, if one has come. Call it until it returns None."""
        return self.wait(0)

    def wait(self, timeout: float = math.inf) -> Round | None:
        """The next round, or None after the timeout.

        After the last round of a stream that has ended, it raises the reason: NotFoundError if the
        world was dropped, or MustPutAgainError if it was cleared.
        """
        feed = self._feed
        deadline = time.monotonic() + checked_seconds("timeout", timeout)
        with feed.changed:
            feed.changed.wait_for(lambda: feed.waiting or feed.ending, seconds_until(deadline))
            if error := self.error:
                raise error
            if not feed.waiting:
                return None
            chunks, is_first = feed.waiting.popleft()
            feed.changed.notify_all()
            feed.send()
            try:
                wire = WireRound(chunks, feed.wanted)
                feed.ledger.settle(wire)
                if is_first:
                    self._copies.restart()
                return self._copies.apply(wire, feed.ledger.has_moves)
            except BaseException as fault:
                # Without this round, the contents would be wrong from now on.
                feed.waiting.clear()
                feed.end(anew(fault) if isinstance(fault, NearfieldError)
                         else CanceledError(f"a round was lost to {fault!r}; open a new stream"))
                raise

    def contents(self, id: int) -> Entities:
        """What a view holds after the last round taken, in id order. Nothing, if it is unknown."""
        with self._feed.changed:
            return self._copies.contents(_view_id(id))

    @property
    def error(self) -> NearfieldError | None:
        """Why the stream has ended for good, once its last round has been taken."""
        feed = self._feed
        with feed.changed:
            return anew(feed.ending) if feed.ending and not feed.waiting else None

    @property
    def outage(self) -> NearfieldError | None:
        """Why the server is out of reach, from then until it is next heard from."""
        with self._feed.changed:
            return None if self._feed.ending else self._feed.outage

    def close(self) -> None:
        """Ends the stream without waiting. A loop over it, on any thread, then ends."""
        self._feed.finish()

    def __iter__(self) -> Iterator[Round]:
        try:
            while round := self.wait():
                yield round
        except CanceledError:
            if not self._feed.closed:
                raise

    def __enter__(self) -> ViewStream:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def _view_id(id: int) -> int:
    column = uint64s("a view's id", id)
    if column.ndim:
        raise InvalidArgumentError("a view has one id")
    return int(column)


def _ids_message(name: str, ids: IdsLike | None) -> Message | None:
    column = listed_ids(name, ids)
    return {id_field(column): column} if len(column) else None


def _ring_messages(rings: Iterable[tuple[float, int]]) -> list[Message]:
    listed = list(rings) if isinstance(rings, Iterable) else None
    if listed is None or not all(isinstance(ring, (tuple, list)) and len(ring) == 2
                                 for ring in listed):
        raise wrong("rings", rings, "a list of Ring(beyond, every)")
    return [Ring(*ring)._asdict() for ring in listed]


def _range_fields(range: ViewRange, leave_radius: float, leave_margin: float) -> Message:
    if type(range) not in _KINDS:
        raise InvalidArgumentError(
            "its range must be a Box, Circle, BoxAround, CircleAround, Segment, Cone or Polygon, "
            f"but got {range!r:.140}")
    kind = _KINDS[type(range)]
    shape = kind.removesuffix("_around")
    leaving = {"leave_radius": leave_radius, "leave_margin": leave_margin}
    allowed = {"box": "leave_margin", "polygon": None}.get(shape, "leave_radius")
    for name, value in leaving.items():
        if name != allowed and checked_number(name, value):
            raise InvalidArgumentError(
                f"a {shape} has no {name}" + (f"; give {allowed}" if allowed else ""))
    fields: Message = given_fields(range) | leaving
    if "id" in fields:
        fields |= _followed(fields.pop("id"))
    if "around" in fields:
        fields["around"] = _followed(fields["around"])
    if "outline" in fields:
        fields["polygon"] = polygons_message([outline_of(fields["outline"])])
    return {kind: fields}


def _followed(id: IdsLike) -> Message:
    center = sendable_ids(id)
    if len(center) != 1:
        raise InvalidArgumentError(f"it follows one entity, but got {len(center)} ids")
    return {"string_id": center[0].decode()} if isinstance(center, Data) else {"id": int(center[0])}
