"""A stream both ways that is opened again whenever it is interrupted.

A thread of its own reads the stream, and one of gRPC's takes the requests. All state is under the
lock of `changed`, which the hooks are called with, and every other method but `finish` requires.
"""

import atexit
import logging
import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

from .._errors import (
    CanceledError, InternalError, NearfieldError, ResourceExhaustedError, UnavailableError, anew,
    explain_for_writes, forked)
from .connection import Backoff, Call, Connection

_links: weakref.WeakSet["Link"] = weakref.WeakSet()
_links_lock = threading.Lock()

OnLoss = Callable[["Link", NearfieldError], None]


def log_loss(link: "Link", why: NearfieldError) -> None:
    logging.getLogger("nearfield").error(
        "a writer of world %r ended with changes that are not stored: %s", link.world, why)


def _conditions() -> tuple[threading.Condition, threading.Condition]:
    lock = threading.RLock()
    return threading.Condition(lock), threading.Condition(lock)


class Link(ABC):
    def __init__(self, connection: Connection, method: str, world: str) -> None:
        self.connection = connection
        self.world = world
        self.changed, self._sendable = _conditions()
        # Why it has stopped for good.
        self.ending: NearfieldError | None = None
        # Why the server is out of reach, while it is.
        self.outage: NearfieldError | None = None
        # It ended with changes that are not stored, and the caller has not been told.
        self._untold_loss = False
        self._method = method
        self._backoff = Backoff()
        # Stands for the present stream, so that an older one takes no more requests.
        self._turn: object | None = None
        self._thread = threading.Thread(target=self._run, name=f"nearfield {method}", daemon=True)

    def start(self, owner: object) -> None:
        """Opens the first stream, and sees to it that the link ends once `owner` is garbage."""
        with self.changed:
            self._connect()
        self._thread.start()
        with _links_lock:
            _links.add(self)
        weakref.finalize(owner, self._finish_aside).atexit = False

    def send(self) -> None:
        """Says that there may be a request to send."""
        self._sendable.notify_all()

    def end(self, why: NearfieldError) -> None:
        if self.ending is None:
            self.ending = why
            self._hang_up()

    def finish(self, on_loss: OnLoss = log_loss) -> None:
        """Ends the link for a caller who did not, and reports a loss that is news to them."""
        with self.changed:
            self._wind_up()
            if self._untold_loss and self.ending:
                self._untold_loss = False
                on_loss(self, anew(self.ending))

    @abstractmethod
    def _wind_up(self) -> None:
        """Ends the link as gently as it can, and raises nothing."""

    @abstractmethod
    def _opening(self) -> bytes:
        """The first request of a new stream."""

    @abstractmethod
    def _next_request(self) -> bytes | None:
        """Unless None, this counts as sent."""

    @abstractmethod
    def _receive(self, response: bytes) -> None:
        """A NearfieldError from here ends the link."""

    @abstractmethod
    def _refit(self) -> bool:
        """After a refusal, takes up the server's limits. Says whether a new stream would pass."""

    @abstractmethod
    def _disconnected(self, error: NearfieldError | None) -> None:
        """A stream is over, and `outage` is set. This may end the link, or wait."""

    def _longest_silence(self) -> float | None:
        """How soon to ask for the next request unprompted, if at all."""
        return None

    def _connect(self) -> None:
        self._turn = turn = object()
        requests = self._requests(turn, self._opening())
        self._call = self.connection.start(self._method, self.world, requests)

    def _hang_up(self) -> None:
        self._call.cancel()
        self._turn = None
        self._sendable.notify_all()
        self.changed.notify_all()

    def _requests(self, turn: object, opening: bytes) -> Iterator[bytes]:
        request: bytes | None = opening
        while request is not None:
            yield request
            request = None
            with self._sendable:
                while self._turn is turn and (request := self._next_request()) is None:
                    self._sendable.wait(self._longest_silence())

    def _run(self) -> None:
        try:
            while self.ending is None:
                self._recover(self._listen(self._call))
        except Exception as fault:
            # Whatever it was, those who wait must hear of it.
            with self.changed:
                self.end(fault if isinstance(fault, NearfieldError)
                         else InternalError(f"the stream failed: {fault!r}"))

    def _listen(self, call: Call) -> NearfieldError | None:
        try:
            for response in call:
                with self.changed:
                    if self.ending is None:
                        self.outage = None
                        self._backoff.reset()
                        self._receive(response)
        except NearfieldError as error:
            return error
        return None

    def _recover(self, error: NearfieldError | None) -> None:
        with self.changed:
            if self.ending is not None:
                return
            self._hang_up()
            if isinstance(error, ResourceExhaustedError) and self._refit():
                self.outage = None
                self._disconnected(UnavailableError(str(error)))
                if self.ending is None:
                    self._connect()
                return
            self.outage = error if isinstance(error, UnavailableError) else UnavailableError(
                f"the stream to {self._call.node.address} ended: {error or 'with no cause'}")
            self._disconnected(error)
            if error is not None and not is_interruption(error):
                self.end(explain_for_writes(error))
            wait = self._backoff.after(self._call)
            if not self.changed.wait_for(lambda: self.ending is not None, wait):
                self._connect()

    def _finish_aside(self) -> None:
        # Garbage is collected on any thread, even one that holds the lock.
        if self.ending is None or self._untold_loss:
            try:
                threading.Thread(target=self.finish, daemon=True).start()
            except RuntimeError:
                pass  # The program is ending, so finish_links sees to it.


def is_interruption(error: NearfieldError) -> bool:
    """Whether a stream lost its way to the server, rather than being refused."""
    # gRPC says UNKNOWN of some cut connections, and CANCELLED of the calls that a server or a proxy
    # gives up on as it stops.
    return type(error) in (UnavailableError, NearfieldError, CanceledError)


@atexit.register
def finish_links(connection: Connection | None = None, on_loss: OnLoss = log_loss) -> None:
    """Those of one connection, or all."""
    with _links_lock:
        links = [link for link in _links if connection in (None, link.connection)]
    for link in links:
        link.finish(on_loss)
        link._thread.join(1)


def _disown_links() -> None:
    """A forked child has none of their threads, one of which may have held a lock."""
    global _links_lock
    _links_lock = threading.Lock()
    for link in _links:
        link.changed, link._sendable = _conditions()
        link.ending, link._untold_loss = forked(), False
    _links.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_links)
