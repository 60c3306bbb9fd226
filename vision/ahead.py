"""Works through a stream of pictures on several cores, in order, holding only a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")

_THREADS = min(os.cpu_count() or 1, 4)  # each may hold a large photo


def map_ahead(work: Callable[[Given], Made], stream: Iterable[Given]) -> Iterator[Made]:
    """Like `Executor.map`, which would read the whole stream first."""
    pending: deque[Future[Made]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for given in stream:
            pending.append(pool.submit(work, given))
            if len(pending) > _THREADS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
