"""A writer's changes on their way to the server.

They are gathered, then numbered as a batch, then sent, and kept until the server has stored them.
This decides what to send and when, but has no lock and touches no network.
"""

from collections import deque
from itertools import takewhile

from ._changes import Change
from ._errors import malformed
from ._groups import Groups
from ._options import ServerLimits, room_for_rows
from ._wire import Message, encode

# Small enough that the server applies one batch while the next is encoded and on its way.
_MAX_BATCH_BYTES = 1 << 20
# A batch this large outweighs the cost of a message, so it does not wait for the last one's ack.
_WORTH_SENDING_BYTES = 128 << 10
_MAX_ORDER_BYTES = 10


class Outbox:
    def __init__(self, limits: ServerLimits, capacity: int, worker: bool) -> None:
        self.capacity = capacity
        self.gathering = Groups(min(_MAX_BATCH_BYTES, room_for_rows(limits), capacity // 4),
                                limits.max_groups)
        # As batch numbers: stored <= applied <= received <= _sent <= _ended.
        self.stored = self.applied = self.received = self._sent = self._ended = 0
        self._worker = worker
        self._asked_to_store = 0
        # Those after `stored`, encoded.
        self._batches: deque[bytes] = deque()
        self._ended_bytes = 0
        # By batch, its place in the world's order, which a crash does not change.
        self._orders: dict[int, int] = {}
        # How many fit in the message that resumes.
        self._max_orders = room_for_rows(limits) // _MAX_ORDER_BYTES

    @property
    def size(self) -> int:
        return self._ended_bytes + self.gathering.bytes

    @property
    def full(self) -> bool:
        return self.size >= max(self.capacity, 1)

    def add(self, change: Change) -> int:
        """Takes up to a batch's worth of rows from the front, at least one, and says how many."""
        if taken := self.gathering.append(change):
            return taken
        self.end_batch()
        return self.gathering.append(change)

    def end_batch(self, commit_tick: int = 0) -> int:
        """Ends the batch being gathered, if it has rows or commits, and gives the last number."""
        if self.gathering.bytes or commit_tick:
            batch = encode("StreamUpdatesRequest", {
                "sequence": self._ended + 1, "groups": self.gathering.messages(),
                "commit_tick": commit_tick})
            self.gathering.clear()
            self._batches.append(batch)
            self._ended += 1
            self._ended_bytes += len(batch)
        return self._ended

    @property
    def has_next(self) -> bool:
        """There is a batch to send, and it is not better to gather more."""
        # Nobody sees a worker's changes before its commit, so a small batch would gain it nothing.
        idle = not self._worker and self.received == self._sent
        return self._sent < self._ended or (
            self.gathering.bytes >= (1 if idle else _WORTH_SENDING_BYTES))

    def next_to_send(self) -> bytes | None:
        if not self.has_next:
            return None
        if self._sent == self._ended:
            self.end_batch()
        self._sent += 1
        return self._batches[self._sent - self.stored - 1]

    def store_due(self, last: int | None) -> bool:
        """It is half full, or has sent `last`, which a close waits for, and has not asked yet."""
        # A worker's batches are stored with their tick.
        if self._worker or self.stored == self._sent:
            return False
        closing = last is not None and self._asked_to_store < last <= self._sent
        half_full = 2 * self.size >= self.capacity or 2 * len(self._batches) >= self._max_orders
        return closing or (half_full and self.stored >= self._asked_to_store)

    def note_asked_to_store(self) -> None:
        self._asked_to_store = self._sent

    def acknowledge(self, ack: Message) -> None:
        """On an opening, every batch that the server lacks becomes due again.

        After a crash it may lack some that it had applied, but none that it stored.
        """
        least = self.stored if ack["opened"] else 0
        orders = ack["batch_orders"].tolist()
        if len(orders) > ack["applied"] or not (
                least <= ack["stored"] <= ack["applied"] <= ack["received"] <= self._ended):
            raise malformed("its marks do not fit the batches that were sent")
        if ack["opened"]:
            self.applied = self.received = self._sent = self._asked_to_store = 0
        self.applied = max(self.applied, ack["applied"])
        self.received = max(self.received, ack["received"])
        # A batch that an earlier stream sent may arrive after all.
        self._sent = max(self._sent, self.received)
        while self.stored < ack["stored"]:
            self._ended_bytes -= len(self._batches.popleft())
            self.stored += 1
            self._orders.pop(self.stored, None)
        self._orders.update(zip(range(ack["applied"], self.stored, -1), reversed(orders)))

    def orders(self) -> list[int]:
        """Those of the batches after the stored one, as far as they are known."""
        batches = range(self.stored + 1, self.stored + 1 + self._max_orders)
        return [self._orders[batch] for batch in takewhile(self._orders.__contains__, batches)]

    def abandon(self) -> None:
        """Frees what will now never be sent."""
        # Numbered, so that nobody takes the gathered rows for applied.
        self._ended += bool(self.gathering.bytes)
        self.gathering.clear()
        self._batches.clear()
        self._orders.clear()
        self._ended_bytes = 0
