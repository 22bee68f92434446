"""The rounds that the caller has asked for, and has not yet been given.

The server is asked under other numbers than the caller's, since it may have to be asked again.
"""

from collections import deque
from dataclasses import dataclass

from .._wire import Message
from .._writing.mark import Mark

# Bounds the memory of a caller who asks again and again and takes no round.
_MOST_APART = 64


@dataclass
class _Request:
    number: int
    mark: Mark | None
    # What the present stream was sent for it, if anything.
    sent: Message | None = None


class RoundRequests:
    def __init__(self) -> None:
        self._open: deque[_Request] = deque()
        self._asked = self._answered = self._sent = 0

    def add(self, mark: Mark | None) -> int:
        self._asked += 1
        if self._open and (self._open[-1].sent is None or len(self._open) >= _MOST_APART):
            # One round serves both, unless they wait for different writers.
            earlier = self._open[-1].mark
            if not (mark and earlier and mark.link is not earlier.link):
                self._open.pop()
                mark = mark or earlier
        self._open.append(_Request(self._asked, mark))
        return self._asked

    def restart(self) -> None:
        for request in self._open:
            request.sent = None

    @property
    def unsent(self) -> bool:
        return bool(self._open) and self._open[-1].sent is None

    def awaited(self) -> list[Mark]:
        """What the present stream's server has been told to wait for."""
        return [request.mark for request in self._open
                if request.mark and request.sent and request.sent["after"]]

    def next_to_send(self) -> Message:
        """Fields for a request, which then count as sent. Empty while a writer has yet to open."""
        request = next((request for request in self._open if request.sent is None), None)
        if request is None or request.mark and not request.mark.ready:
            return {}
        self._sent += 1
        request.sent = {"round_request": self._sent,
                        "after": request.mark and request.mark.message()}
        return request.sent

    def settle(self, round_request: int) -> int:
        """From the server's number in a round, the caller's."""
        while self._open and (sent := self._open[0].sent) and (
                sent["round_request"] <= round_request):
            if (mark := self._open[0].mark) and mark.renumbered(sent["after"]):
                self.restart()
            else:
                self._answered = self._open.popleft().number
        return self._answered
