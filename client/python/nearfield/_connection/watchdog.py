"""Deadlines for the reads on a kept stream, since gRPC has only one for a stream's whole life.

Its thread runs only while there are reads, and a read wakes it only if its timeout is short.
"""

import threading
import time

from .connection import Call

_LONGEST_SLEEP = 1


class Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._deadlines: dict[Call, float] = {}
        # None while there is no thread.
        self._wakes_at: float | None = None

    def watch(self, call: Call, deadline: float) -> None:
        with self._lock:
            self._deadlines[call] = deadline
            if self._wakes_at is None:
                threading.Thread(target=self._run, name="nearfield deadlines", daemon=True).start()
                self._wakes_at = 0
            elif deadline < self._wakes_at:
                self._changed.notify()

    def release(self, call: Call) -> None:
        """From now on, the call does not expire."""
        with self._lock:
            self._deadlines.pop(call, None)

    def wake(self) -> None:
        """Lets the thread end now, if it has nothing to watch."""
        with self._lock:
            self._changed.notify()

    def _run(self) -> None:
        with self._lock:
            while True:
                self._changed.wait(self._expire_overdue())
                if not self._deadlines:
                    self._wakes_at = None
                    return

    def _expire_overdue(self) -> float:
        """Returns how long to sleep."""
        now = time.monotonic()
        for call in [call for call, deadline in self._deadlines.items() if deadline <= now]:
            del self._deadlines[call]
            call.expire()
        self._wakes_at = min([now + _LONGEST_SLEEP, *self._deadlines.values()])
        return self._wakes_at - now
