"""Works through a stream of pictures on several cores, in order, holding only a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

Given = TypeVar("Given")
Made = TypeVar("Made")

WORKERS = min(os.cpu_count() or 1, 4)  # each may hold a large photo


def map_ahead(
    work: Callable[[Given], Made], stream: Iterable[Given], pool: Executor | None = None
) -> Generator[Made, None, None]:
    """Like `Executor.map`, which would read the whole stream first. It shuts the pool down at its end."""
    pending: deque[Future[Made]] = deque()
    with pool or ThreadPoolExecutor(WORKERS) as workers:
        for given in stream:
            pending.append(workers.submit(work, given))
            if len(pending) > 3 * WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
