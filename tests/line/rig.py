"""Simulated lines for tests: gentle ones, which hold their timing on a busy machine."""

import time
from contextlib import contextmanager
from dataclasses import replace

from controller.channel import Unreachable, ask
from controller.orders import GetStatus
from sortline.rig import running
from sortline.scenario import Options, build_scenario

SIZES_ONLY = """
name = "sizes"
fallback = "recirculate"
item = { min_width_mm = 10, max_length_mm = 36 }
rules = [{ name = "big", diameter_mm = { min = 25 }, outlet = "large" }, { name = "rest", outlet = "small" }]
"""


def gentle(folder, crop="tomato", speed_mm_s=400, **options):
    """The crop's example machine, slowed so that a command has about a second to spare."""
    scenario = build_scenario(Options(crop=crop, **options), folder)
    line = scenario.line
    cameras = [camera.changed(frames_per_s=12) for camera in line.cameras]
    return replace(
        scenario, line=line.changed(belt=line.belt.changed(speed_mm_s=speed_mm_s), cameras=cameras)
    )


@contextmanager
def gentle_line(folder, **options):
    """A started line, with `.plan`, `.machine` and `.supervisor`. Leaving it runs the belt empty."""
    with running(gentle(folder, **options)) as rig:
        rig.start_line()
        yield rig


def status_when(plan, wanted, timeout_s=20):
    """The first status for which `wanted(status)` holds."""
    status = None
    for _ in range(int(timeout_s / 0.05)):
        try:
            if wanted(status := ask(plan.link, GetStatus())):
                return status
        except Unreachable:
            pass
        time.sleep(0.05)
    raise AssertionError(f"the line never came to the wanted state; its last status was {status}")
