"""A writer's latest batch, for a read or a round to come after."""

import time
from collections.abc import Callable
from typing import TypeVar

from .._errors import (
    AbortedError, DeadlineExceededError, FailedPreconditionError, InvalidArgumentError)
from .._values import wrong
from .._wire import Message
from .writer import Writer

_T = TypeVar("_T")


class Mark:
    """Making one ends the writer's batch, and sends it. Thread-safe."""

    def __init__(self, writer: Writer, world: str) -> None:
        if not isinstance(writer, Writer):
            raise wrong("after", writer, "a Writer")
        self.link = link = writer._link
        self._name = writer.name
        if link.world != world:
            raise InvalidArgumentError(
                f'after is a writer of world "{link.world}", but must be one of world "{world}"')
        with link.changed:
            link.check_unbroken()
            self._batch = writer.end_batch()
            if link.worker and self._batch > link.commit_batch and not link.closed:
                raise FailedPreconditionError(
                    "after is a worker with changes that it has not committed; call end_tick first")

    @property
    def ready(self) -> bool:
        """Until the writer has opened, the server has no name for its batches."""
        with self.link.changed:
            return self.link.opened or self.link.ending is not None

    def message(self) -> Message | None:
        """The After of the wire, or None if there is nothing to wait for."""
        link = self.link
        with link.changed:
            if link.ending is not None or link.close_ever_sent or not self._batch:
                return None
            return {"writer": self._name, "generation": link.inbox.generation,
                    "sequence": link.outbox.last_piece_of(self._batch)}

    def renumbered(self, sent: Message | None) -> bool:
        """Batches have since been cut up to fit lower limits, so `sent` waited for too little."""
        with self.link.changed:
            return bool(sent and sent["sequence"] != self.link.outbox.last_piece_of(self._batch))

    @property
    def broken(self) -> bool:
        """The server may wait for its batch for ever."""
        with self.link.changed:
            return self.link.ending is not None and not self.link.closed

    def read(self, ask: Callable[[Message | None], _T], deadline: float) -> _T:
        """What `ask` gives with an After that is still right when the answer has come."""
        while True:
            sent = self._await_message(deadline)
            try:
                answer = ask(sent)
            except AbortedError:
                # The writer may have closed meanwhile.
                if self._await_message(deadline) == sent:
                    raise
            except DeadlineExceededError:
                with self.link.changed:
                    self.link.check_unbroken()
                raise
            else:
                if not self.renumbered(sent):
                    return answer

    def _await_message(self, deadline: float) -> Message | None:
        link = self.link
        with link.changed:
            if not link.opened:
                link.wait(lambda: link.opened, "opened the writer",
                          max(deadline - time.monotonic(), 0))
            link.check_unbroken()
            return self.message()


def mark_of(after: Writer | None, world: str) -> Mark | None:
    return None if after is None else Mark(after, world)
