"""The first and last thing that runs in each of the controller's processes."""

import faulthandler
import gc
import logging
import os
import pickle
import pkgutil
import signal
import sys
import threading

import psutil

from config.clock import sharpen_timers
from controller.channel import Pipe
from controller.journal import start_journal

_HUNG_S = 15
_NICENESS = 0, 5, 10


def live(body: str, arguments: bytes, lifeline: Pipe, rank: int, log_level: int) -> None:
    """Calls `body(plan, stop, *rest)`. `arguments` is the pickled `(plan, *rest)`."""
    # Ctrl-C reaches every process at once, but they must stop in turn.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    stop = threading.Event()
    threading.Thread(target=_watch, args=(lifeline, stop), daemon=True).start()
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    start_journal(log_level)
    gc.disable()  # the libraries live as long as the process, and walking them takes 50 ms a time
    plan, *rest = pickle.loads(arguments)  # only now, as it imports numpy
    work = pkgutil.resolve_name(body)
    gc.freeze()
    gc.enable()
    _give_way(rank)  # after the imports, so that a busy PC still brings it up promptly
    sharpen_timers()
    work(plan, stop, *rest)
    logging.shutdown()


class Watchdog:
    """Ends a process that hangs, even inside a driver, with a trace of where. The supervisor restarts it."""

    def __init__(self) -> None:
        self._due_ns = 0

    def feed(self, now_ns: int) -> None:
        if now_ns > self._due_ns:
            self._due_ns = now_ns + 1_000_000_000
            faulthandler.dump_traceback_later(_HUNG_S, exit=True)


def _give_way(rank: int) -> None:
    if sys.platform == "win32":
        classes = (
            psutil.ABOVE_NORMAL_PRIORITY_CLASS,
            psutil.NORMAL_PRIORITY_CLASS,
            psutil.BELOW_NORMAL_PRIORITY_CLASS,
        )
        psutil.Process().nice(classes[rank])
    else:
        os.nice(_NICENESS[rank])


def _watch(lifeline: Pipe, stop: threading.Event) -> None:
    try:
        while True:
            lifeline.recv()
            stop.set()
    except (EOFError, OSError):
        os._exit(1)  # the supervisor was killed; the PLC diverts what is left, and a new run can start
