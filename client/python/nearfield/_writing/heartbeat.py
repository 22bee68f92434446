"""When a writer with a lease must send a message only to show that its process is alive."""

# Bounded, since a lease may be longer than a thread can wait.
_LONGEST_PERIOD = 60
# The server reads only a few messages ahead of its answers. With more unanswered it is not reading,
# and they would only pile up.
_MOST_UNANSWERED = 8


class Heartbeat:
    def __init__(self, lease_seconds: float) -> None:
        # The longest silence that the server is told to expect, or 0 with no lease.
        self.promised_seconds = max(lease_seconds / 4, 0.5) if lease_seconds > 0 else 0
        self._period = min(self.promised_seconds / 2, _LONGEST_PERIOD)
        self._sent_at = 0.0
        self._unanswered = 0

    def note_sent(self, now: float) -> None:
        self._sent_at = now

    def note_answer(self) -> None:
        self._unanswered = 0

    def wait(self, now: float) -> float | None:
        """How soon one is due, or None if time alone will not make it so."""
        if not self._period or self._unanswered == _MOST_UNANSWERED:
            return None
        return max(self._sent_at + self._period - now, 0)

    def take_due(self, now: float) -> bool:
        """Whether to send one now."""
        due = self.wait(now) == 0
        self._unanswered += due
        return due
