"""A writer's changes on their way to the server.

They are gathered, then numbered as a batch, then sent, and kept until the server has stored them.
This decides what to send and when, but has no lock and touches no network.

Batches that the server must apply as one are a run, in which all but the last say that they
continue. The server acks none of a run before its last, so a run must never be left open.
"""

from bisect import bisect
from collections import deque
from itertools import takewhile

from .._connection.options import ServerLimits, room_for_rows
from .._errors import malformed
from .._wire import Message, decode, encode
from .changes import Change
from .groups import Groups, cut_to_fit

# Small enough that the server applies one batch while the next is encoded and on its way.
_MAX_BATCH_BYTES = 1 << 20
# A batch this large outweighs the cost of a message, so it does not wait for the last one's ack.
_WORTH_SENDING_BYTES = 128 << 10


class Outbox:
    def __init__(self, limits: ServerLimits, capacity: int, worker: bool, frames: bool) -> None:
        self.capacity = capacity
        self.gathering = Groups()
        self._limit(limits)
        # As the server numbers batches: stored <= applied <= received <= _sent <= _ended.
        self.stored_pieces = self._applied = self._received = self._sent = self._ended = 0
        self._worker = worker
        self._frames = frames and not worker
        # Only some of a call's rows have been added, and whether the run is to end with the rest.
        self.in_call = self._ends_with_call = False
        # The last batch that does not continue, of all and of those sent, and those that do.
        self._whole = self._whole_sent = 0
        self._continuing: set[int] = set()
        self._asked_to_store = 0
        # Those after `stored`, encoded.
        self._batches: deque[bytes] = deque()
        self._ended_bytes = 0
        # By batch, its place in the world's order, which a crash does not change.
        self._orders: dict[int, int] = {}
        # Ascending. `refit` may cut a batch into pieces, and these are not the last of theirs.
        self._unfinished: list[int] = []

    # The caller's numbers, in which all the pieces of a batch count as one.

    @property
    def received(self) -> int:
        return self._number_of(self._received)

    @property
    def applied(self) -> int:
        return self._number_of(self._applied)

    @property
    def stored(self) -> int:
        return self._number_of(self.stored_pieces)

    @property
    def size(self) -> int:
        return self._ended_bytes + self.gathering.bytes

    @property
    def full(self) -> bool:
        return self.size >= max(self.capacity, 1)

    def add(self, change: Change) -> int:
        """Takes up to a batch's worth of rows from the front, at least one, and says how many.

        After a call's last rows, or its failure, comes end_call.
        """
        if not (taken := self.gathering.append(change)):
            self._seal(self._in_run)
            taken = self.gathering.append(change)
        if taken < change.size and not self._worker:
            self.in_call = True
            self._ends_with_call |= not self._frames
        return taken

    def end_call(self) -> None:
        if self._ends_with_call:
            self._seal(continues=False)
        self.in_call = self._ends_with_call = False

    def end_batch(self, commit_tick: int = 0) -> int:
        """Ends the batch being gathered, if it has rows or commits, and gives the last number.

        In the midst of another thread's call, the run ends only with that.
        """
        self._ends_with_call = self.in_call
        self._seal(self.in_call, commit_tick)
        return self._number_of(self._ended)

    def make_room(self) -> None:
        """Ends a run that fills the buffer by itself, since only then can it be stored."""
        if self._in_run and self.stored_pieces >= self._whole:
            self._seal(continues=False)

    def last_piece_of(self, batch: int) -> int:
        """The server's number for one of the caller's."""
        cut = self._unfinished
        return batch + bisect(range(len(cut)), batch, key=lambda index: cut[index] - index)

    def refit(self, limits: ServerLimits) -> bool:
        """Keeps to these limits from now on, and says whether that cut up any batch.

        Only for a stream that had opened: until then the server may have a large one, from when
        its limits were higher.
        """
        self._limit(limits)
        self._seal(self._in_run)
        rest: list[Message] = []
        for batch in list(self._batches)[self._received - self.stored_pieces:]:
            request = decode("StreamUpdatesRequest", batch)
            # The server has taken nothing from such a batch on, so the numbers are free to change.
            if rest or len(batch) > limits.max_request_size or (
                    len(request["groups"]) > limits.max_groups):
                rest.append(request)
        before, orders, unfinished = self._ended, dict(self._orders), set(self._unfinished)
        for _ in rest:
            self._ended_bytes -= len(self._batches.pop())
            self._continuing.discard(self._ended)
            self._ended -= 1
        del self._unfinished[bisect(self._unfinished, self._ended):]
        for request in rest:
            pieces = cut_to_fit(request["groups"], room_for_rows(limits), limits.max_groups)
            for piece in pieces:
                last = piece is pieces[-1]
                continues = request["continues"] if last else not self._worker
                self._push(piece, continues, request["commit_tick"] * last)
                if request["sequence"] in orders:
                    self._orders[self._ended] = orders[request["sequence"]]
                if not last or request["sequence"] in unfinished:
                    self._unfinished.append(self._ended)
        return self._ended > before

    @property
    def has_next(self) -> bool:
        """There is a batch to send, and it is not better to gather more."""
        # Nobody sees a worker's changes before its commit, so a small batch would gain it nothing.
        idle = not self._worker and self._received == self._sent
        return self._sent < self._ended or (
            not self._in_run and self.gathering.bytes >= (1 if idle else _WORTH_SENDING_BYTES))

    def next_to_send(self) -> bytes | None:
        if not self.has_next:
            return None
        if self._sent == self._ended:
            self.end_batch()
        self._sent += 1
        if self._sent not in self._continuing:
            self._whole_sent = self._sent
        return self._batches[self._sent - self.stored_pieces - 1]

    def store_due(self, closing: bool) -> bool:
        """It is half full, or is `closing` and has sent everything, and has not asked yet."""
        # A worker's batches are stored with their tick.
        if self._worker or self.stored_pieces >= self._whole_sent:
            return False
        finished = closing and self._asked_to_store < self._ended == self._sent
        half_full = 2 * self.size >= self.capacity
        return finished or (half_full and self.stored_pieces >= self._asked_to_store)

    def note_asked_to_store(self) -> None:
        self._asked_to_store = self._whole_sent

    def acknowledge(self, ack: Message) -> None:
        """On an opening, every batch that the server lacks becomes due again.

        After a crash it may lack some that it had applied, but none that it stored.
        """
        least = self.stored_pieces if ack["opened"] else 0
        orders = ack["batch_orders"].tolist()
        if len(orders) > ack["applied"] or not (
                least <= ack["stored"] <= ack["applied"] <= ack["received"] <= self._ended):
            raise malformed("its marks do not fit the batches that were sent")
        if ack["opened"]:
            self._applied = self._received = self._sent = 0
            self._whole_sent = self._asked_to_store = 0
        self._applied = max(self._applied, ack["applied"])
        self._received = max(self._received, ack["received"])
        # A batch that an earlier stream sent may arrive after all.
        self._sent = max(self._sent, self._received)
        self._whole_sent = max(self._whole_sent, self._received)
        while self.stored_pieces < ack["stored"]:
            self._ended_bytes -= len(self._batches.popleft())
            self.stored_pieces += 1
            self._orders.pop(self.stored_pieces, None)
            self._continuing.discard(self.stored_pieces)
        self._orders.update(zip(range(ack["applied"], self.stored_pieces, -1), reversed(orders)))

    def orders(self) -> list[int]:
        """Those of the batches after the stored one, as far as they are known."""
        batches = range(self.stored_pieces + 1, self._ended + 1)
        return [self._orders[batch] for batch in takewhile(self._orders.__contains__, batches)]

    def abandon(self) -> None:
        """Frees what will now never be sent."""
        # Numbered, so that nobody takes the gathered rows for applied.
        self._ended += bool(self.gathering.bytes)
        self._whole = self._ended
        self.gathering.clear()
        self._batches.clear()
        self._continuing.clear()
        self._orders.clear()
        self._ended_bytes = 0

    def _limit(self, limits: ServerLimits) -> None:
        self.gathering.max_bytes = min(_MAX_BATCH_BYTES, room_for_rows(limits), self.capacity // 4)
        self.gathering.max_groups = limits.max_groups

    @property
    def _in_run(self) -> bool:
        """What is being gathered is one with rows that are yet to come."""
        return self._frames or self.in_call

    def _seal(self, continues: bool, commit_tick: int = 0) -> None:
        if self.gathering.bytes or commit_tick or (self._whole < self._ended and not continues):
            self._push(self.gathering.messages(), continues, commit_tick)
            self.gathering.clear()

    def _push(self, groups: list[Message], continues: bool, commit_tick: int) -> None:
        self._ended += 1
        if continues:
            self._continuing.add(self._ended)
        else:
            self._whole = self._ended
        self._batches.append(encode("StreamUpdatesRequest", {
            "sequence": self._ended, "groups": groups, "commit_tick": commit_tick,
            "continues": continues}))
        self._ended_bytes += len(self._batches[-1])

    def _number_of(self, piece: int) -> int:
        return piece - bisect(self._unfinished, piece)
