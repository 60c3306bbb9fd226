"""Keeps what the log is told until the writer has it on the disk."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice

from controller.records import Batch, Decided, Event, Session, Stored

MAX_ROWS, MAX_BATCHES = 200_000, 50_000
"""The line holds at half of either: over a minute of the largest line."""
_WINDOW = 200  # batches sent and not yet answered
_HEARTBEAT_NS, _RESEND_NS = 500_000_000, 2_000_000_000


class Outbox:
    def __init__(self, session: Session) -> None:
        self.rows = 0
        """Rows that the writer has not yet stored."""
        self.refused = 0
        """Events dropped for want of room. Their belt shows in the log as a gap."""
        self.answered = False
        self._session, self._number = session, 0
        self._events: list[Event] = []
        self._batches: deque[Batch] = deque()
        self._sent = 0
        self.sealed_ns = self._heard_ns = self._resend_ns = 0

    @property
    def is_empty(self) -> bool:
        return not self._events and not any(batch.events for batch in self._batches)

    @property
    def is_half_full(self) -> bool:
        return 2 * self.rows >= MAX_ROWS or 2 * len(self._batches) >= MAX_BATCHES

    def waited_ns(self, now_ns: int) -> int:
        """How long the writer has left a batch unanswered."""
        return now_ns - self._heard_ns if self._batches else 0

    def begin(self, session: Session) -> None:
        if self._events:
            self._seal()
        self._session, self._number = session, 0

    def add(self, event: Event) -> None:
        if self.rows >= MAX_ROWS or len(self._batches) >= MAX_BATCHES:
            self.refused += 1
            return
        self._events.append(event)
        self.rows += _rows([event])

    def stored(self, stored: Stored, now_ns: int) -> None:
        names = [(batch.session.uid, batch.number) for batch in islice(self._batches, _WINDOW)]
        if (stored.session_uid, stored.number) in names:
            for _ in range(names.index((stored.session_uid, stored.number)) + 1):
                self.rows -= _rows(self._batches.popleft().events)
                self._sent = max(self._sent - 1, 0)
            self._heard_ns, self.answered = now_ns, True

    def rewind(self) -> None:
        """The writer is a new one, which may have none of what was sent."""
        self._sent = 0

    def flush(self, send: Callable[[Batch], bool], now_ns: int) -> None:
        if not self._batches:
            self._heard_ns = now_ns
        if self._events or (not self._batches and now_ns - self.sealed_ns > _HEARTBEAT_NS):
            self._seal()
            self.sealed_ns = now_ns
        if self._sent == 0:
            self._resend_ns = now_ns + _RESEND_NS
        elif now_ns > max(self._resend_ns, self._heard_ns + _RESEND_NS):
            self._sent, self._resend_ns = 0, now_ns + _RESEND_NS
        for batch in list(islice(self._batches, self._sent, _WINDOW)):
            if not send(batch):
                break
            self._sent += 1

    def _seal(self) -> None:
        self._number += 1
        self._batches.append(Batch(self._session, self._number, tuple(self._events)))
        self._events = []


def _rows(events: Iterable[Event]) -> int:
    return sum(len(event.items) for event in events if isinstance(event, Decided))
