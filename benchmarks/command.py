"""Times a `sortline` command from launch to exit."""

import os
import subprocess
import sys
from time import perf_counter

import numpy as np


def timed(title, *words, runs=1):
    """Prints the median of the runs."""
    times = []
    for _ in range(runs):
        start, before = perf_counter(), sum(os.times()[2:4])
        done = subprocess.run([sys.executable, "-m", "sortline", *words], capture_output=True, check=True)
        times.append((perf_counter() - start, sum(os.times()[2:4]) - before))
    wall_s, cpu_s = np.median(times, axis=0)
    print(
        f"{title}: {wall_s:.2f} s, {cpu_s:.2f} s of CPU, {len(done.stdout.splitlines()):,} lines", flush=True
    )
