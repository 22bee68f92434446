"""Keeps a writer's stream going.

It sends what the outbox has, gives the acks to the inbox, and after an interruption resumes where
the server left off.
"""

import time
from collections.abc import Callable

from .._connection.connection import Connection, seconds_until
from .._connection.link import Link, is_interruption
from .._errors import (
    AbortedError, CanceledError, DeadlineExceededError, FailedPreconditionError, NearfieldError,
    NotFoundError, anew)
from .._wire import Message, encode
from .heartbeat import Heartbeat
from .inbox import Inbox
from .outbox import Outbox
from .updates import Outcome

_CLOSED = "the writer is closed"


class WriterLink(Link):
    def __init__(self, connection: Connection, world: str, writer: Message, incarnation: int,
                 outbox: Outbox, inbox: Inbox, reconnect_timeout: float, linger: float, *,
                 named: bool) -> None:
        super().__init__(connection, "StreamUpdates", world)
        self.outbox = outbox
        self.inbox = inbox
        self.worker: bool = writer["worker"]
        self.connected = False
        # The stream ended well, with everything stored.
        self.closed = False
        # The number of the batch with a worker's last commit.
        self.commit_batch = 0
        self._heartbeat = Heartbeat(writer["lease_seconds"])
        self._writer = writer | {"heartbeat_seconds": self._heartbeat.promised_seconds}
        self._incarnation = incarnation
        self._reconnect_timeout = reconnect_timeout
        self._linger = linger
        # The caller chose the name, so another process may come back under it.
        self._named = named
        self._interrupted_at: float | None = None
        # The last batch that must be stored before the close is sent.
        self._close_after: int | None = None
        # On the present stream, and on any.
        self._close_sent = self.close_ever_sent = False

    @property
    def opened(self) -> bool:
        return self.inbox.generation != 0

    @property
    def refusal(self) -> NearfieldError | None:
        """Why it takes no more changes, if it does not. The caller is taken to be told."""
        self._untold_loss = False
        if self.ending is not None:
            return anew(self.ending)
        return None if self._close_after is None else FailedPreconditionError(_CLOSED)

    def check_accepting(self) -> None:
        if refusal := self.refusal:
            raise refusal

    def check_unbroken(self) -> None:
        if self.ending and not self.closed:
            self.check_accepting()

    def take_outcome(self) -> Outcome:
        outcome = self.inbox.take_outcome()
        if self.inbox.confirmation_due:
            self.send()
        return outcome

    def send_if_due(self) -> None:
        """Spares the sending thread a wake for every row."""
        if self.connected and (self.outbox.has_next or self.outbox.store_due(False)):
            self.send()

    def wait(self, reached: Callable[[], bool], what: str, timeout: float | None) -> None:
        """`what` is what the server has done once `reached` holds."""
        if error := self._await(reached, what, timeout):
            self._untold_loss = False
            raise error

    def close(self, timeout: float | None) -> None:
        """Tells the server that the writer is done, once it has stored all that it is to keep."""
        if error := self._close(timeout):
            self._untold_loss = False
            raise error

    def cancel(self) -> None:
        self.end(CanceledError("the writer was canceled"))
        self._untold_loss = False

    def end(self, why: NearfieldError) -> None:
        self.connected = False
        self.outbox.abandon()
        if self.ending is None and not self.worker:
            # What was applied to a world that has since been dropped or cleared is not missed.
            gone = isinstance(why, (NotFoundError, FailedPreconditionError))
            done = self.outbox.applied if gone else self.outbox.stored
            self._untold_loss = done < self.outbox.end_batch()
        super().end(why)

    def _wind_up(self) -> None:
        # Closing would give up a worker's place, and with it what its successor must be told.
        if self.worker and self._named:
            self.cancel()
        elif self.ending is None:
            self._close(self._linger)

    def _await(self, reached: Callable[[], bool], what: str,
               timeout: float | None) -> NearfieldError | None:
        deadline = self.connection.deadline(timeout)
        self.changed.wait_for(lambda: reached() or self.ending is not None, seconds_until(deadline))
        if reached():
            return None
        if self.ending is not None:
            return anew(self.ending)
        return DeadlineExceededError(
            f"the timeout passed before the server at {self.connection.address} {what}"
            + (f"; {self.outage}" if self.outage else ""))

    def _close(self, timeout: float | None) -> NearfieldError | None:
        self.connection.deadline(timeout)  # A bad timeout must close nothing.
        self._close_after = self.commit_batch if self.worker else self.outbox.end_batch()
        self._close_if_away()
        self.changed.notify_all()
        self.send()
        if error := self._await(lambda: self.closed, "closed the writer", timeout):
            self.end(anew(error))
        return error

    def _opening(self) -> bytes:
        if not self.opened:
            # A fresh open numbers its notices from 1 again.
            self.inbox = Inbox(self.inbox.max_outcome_ids)
        self._heartbeat.note_sent(time.monotonic())
        return encode("StreamUpdatesRequest", {
            "world": self.world, "incarnation": self.inbox.incarnation or self._incarnation,
            "writer": self._writer | {"generation": self.inbox.generation,
                                      "stored": self.outbox.stored_pieces,
                                      "batch_orders": self.outbox.orders()},
            "heard": self.inbox.confirm(even_if_full=True)})

    def _next_request(self) -> bytes | None:
        request = self._due_request() if self.connected else None
        if request is not None:
            self._heartbeat.note_sent(time.monotonic())
        return request

    def _longest_silence(self) -> float | None:
        return self._heartbeat.wait(time.monotonic()) if self.connected else None

    def _due_request(self) -> bytes | None:
        close = not self._close_sent and self._ready_to_close
        store = not (self._close_sent or close) and self.outbox.store_due(
            self._close_after is not None)
        if not (close or store or self.inbox.confirmation_due):
            if not self._close_sent and (batch := self.outbox.next_to_send()):
                return batch
            if not self._heartbeat.take_due(time.monotonic()):
                return None
        if store:
            self.outbox.note_asked_to_store()
        if close:
            self._close_sent = self.close_ever_sent = True
            self.inbox.stop_hearing()
        return encode("StreamUpdatesRequest",
                      {"heard": self.inbox.confirm(), "close": close, "store_now": store})

    def _receive(self, response: bytes) -> None:
        self._heartbeat.note_answer()
        if ack := self.inbox.receive(response):
            self.outbox.acknowledge(ack)
            if ack["opened"]:
                self.connected = True
                self._interrupted_at = None
            self.changed.notify_all()
        self.send()

    def _refit(self) -> bool:
        return self.connected and self.outbox.refit(self.connection.limits)

    def _disconnected(self, error: NearfieldError | None) -> None:
        self.connected = False
        self.inbox.interrupt()
        close_sent, self._close_sent = self._close_sent, False
        # A close whose answer was lost shows as a generation that can no longer be resumed.
        if error is None if close_sent else (
                self.close_ever_sent and isinstance(error, AbortedError)):
            self._note_closed()
        self._close_if_away()
        if self.outage and (error is None or is_interruption(error)) and not self._call.redirected:
            self._interrupted_at = self._interrupted_at or time.monotonic()
            if time.monotonic() - self._interrupted_at >= self._reconnect_timeout:
                self.end(self.outage)

    @property
    def _ready_to_close(self) -> bool:
        return self._close_after is not None and self.opened and (
            self.outbox.stored >= self._close_after)

    def _close_if_away(self) -> None:
        # Only a worker has a place to give up. Any other writer gains nothing by waiting for a
        # server that it cannot reach, which forgets the name in time.
        if not self.connected and self._ready_to_close and not self.worker:
            self._note_closed()

    def _note_closed(self) -> None:
        if self.ending is None:
            self.closed = True
            self.end(FailedPreconditionError(_CLOSED))
