"""The two clocks of the PC."""

import ctypes
import sys
import time


def now_ns() -> int:
    """The steady clock that every process on this PC shares. Each name that ends in `_ns` is on it."""
    return time.perf_counter_ns()


def sharpen_timers() -> None:
    """Windows ends a process's waits only every 16 ms, unless it asks for better."""
    if sys.platform == "win32":
        ctypes.windll.winmm.timeBeginPeriod(1)


def utc_ms() -> int:
    """The wall clock, which may step either way. It labels rows and never times anything."""
    return time.time_ns() // 1_000_000  # noqa: TID251
