"""Finds the belt that every camera has inspected, which alone may be released."""

from collections import deque
from collections.abc import Iterable

from config.arrays import Span


class Coverage:
    def __init__(self, cameras: int) -> None:
        self._spans: list[deque[Span]] = [deque(maxlen=64) for _ in range(cameras)]

    def add(self, camera: int, spans: Iterable[Span]) -> list[Span]:
        """Takes one camera's next spans, and returns the belt that they complete."""
        own = self._spans[camera]
        for from_mm, to_mm in spans:
            if own and own[-1][1] == from_mm:
                from_mm = own.pop()[0]
            own.append((from_mm, to_mm))
        complete = []
        while all(self._spans):
            from_mm = max(queue[0][0] for queue in self._spans)
            to_mm = min(queue[0][1] for queue in self._spans)
            if from_mm < to_mm:
                complete.append((from_mm, to_mm))
            for queue in self._spans:
                start_mm, end_mm = queue.popleft()
                if end_mm > to_mm:
                    queue.appendleft((max(start_mm, to_mm), end_mm))
        return complete
