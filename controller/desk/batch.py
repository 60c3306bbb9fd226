"""Grades many files on several cores, and gives the results in the files' order."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import cache, partial
from pathlib import Path

import cv2

from config.errors import InputError
from controller.desk.grader import Graded, Grader, Request
from vision.ahead import WORKERS, map_ahead
from vision.survey import OnProgress
from vision.videos import is_video

# Small photos keep threads waiting on Python, but a process takes as long to start as this many do to grade.
_WORTH_PROCESSES = 300

_grader_for = cache(Grader)


def grade_files(
    grader: Grader, paths: Sequence[Path], on_progress: OnProgress
) -> Generator[Iterable[Graded], None, None]:
    """For each file, its results. Reading those raises InputError if the file cannot be graded.

    `on_progress` is told how many files are done, with a fraction inside a video.
    """
    photos = [path for path in paths if not is_video(path)]
    if len(photos) < _WORTH_PROCESSES:
        results = map_ahead(partial(_attempt, grader), photos)
    else:
        pool = ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn"), _begin_work)
        results = map_ahead(partial(_attempt_anew, grader.request), photos, pool)
    with closing(results):
        for done, path in enumerate(paths):
            on_progress(done)
            if is_video(path):
                yield grader.grade(path, partial(_tell, on_progress, done))
            else:
                yield _replayed(next(results))


def _tell(on_progress: OnProgress, done: int, share: float) -> None:
    on_progress(done + share)


def _attempt(grader: Grader, path: Path) -> list[Graded] | str:
    try:
        return list(grader.grade(path))
    except InputError as error:
        return str(error)


def _attempt_anew(request: Request, path: Path) -> list[Graded] | str:
    return _attempt(_grader_for(request), path)


def _replayed(result: list[Graded] | str) -> Iterator[Graded]:
    if isinstance(result, str):
        raise InputError(result)
    yield from result


def _begin_work() -> None:
    """A worker leaves Ctrl-C to the command, and ends with it however that ends."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
