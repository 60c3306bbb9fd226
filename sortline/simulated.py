"""Runs a shift on a simulated line, and has its log scored."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import numpy as np
import psutil

from config.clock import now_ns, utc_ms
from config.line import Line
from controller.log.dump import Dump, dump
from controller.records import Doubt, Outcome
from controller.supervisor import Supervisor
from simulator.faults import seconds_needed
from simulator.pairing import NONE
from simulator.scoring import CLAIM, GAP, Claims, score
from sortline.rig import running
from sortline.scenario import Scenario


def simulate(
    scenario: Scenario,
    seconds: float,
    faults: Sequence[str] = (),
    truth: Line | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Feeds for `seconds`, or for longer if the faults need it, and returns the score."""
    seconds = max(seconds, seconds_needed(faults))
    launched_ms = utc_ms()
    with running(scenario, truth) as rig:
        rig.start_line()
        shift = rig.machine.submit(rig.machine.shift(seconds, faults, rig.supervisor.pids))
        cpu_s = _meter(rig.supervisor, shift, seconds, on_progress)
        stall_ns = rig.machine.stall_ns
    claims = claims_of(scenario.line, dump(scenario.line.database.folder), launched_ms)
    result = score(rig.machine.plant, scenario.recipe.recipe, claims, rig.machine.struck, scenario.seed)
    return result | {
        "seconds": seconds,
        "items_per_s": round(result["logged"] / seconds, 1),
        "simulator_stall_ms": round(stall_ns / 1e6, 1),
        "cpu_cores": round(sum(cpu_s.values()) / seconds, 3),
        "cpu_cores_by_process": {name: round(used_s / seconds, 3) for name, used_s in cpu_s.items()},
    }


def _meter(
    supervisor: Supervisor, shift: Future[None], seconds: float, on_progress: Callable[[float], None]
) -> dict[str, float]:
    """Waits for the shift to end. Returns the CPU seconds that each process used meanwhile."""
    used_s = dict.fromkeys(supervisor.pids(), 0.0)
    last_s: dict[int, float] = {}
    started_ns, first = now_ns(), True
    while True:
        over = shift.done()
        for name, pid in supervisor.pids().items():
            with suppress(psutil.NoSuchProcess):
                total_s = sum(psutil.Process(pid).cpu_times()[:2])
                used_s[name] += 0 if first else total_s - last_s.get(pid, 0)
                last_s[pid] = total_s
        if over:
            shift.result()
            return used_s
        first = False
        on_progress((now_ns() - started_ns) / 1e9 / seconds)
        wait([shift], 0.5)


def claims_of(line: Line, log: Dump, since_ms: int) -> Claims:
    """The rows and gaps of the sessions that began since `since_ms`."""
    ours = {uid for uid, session in log.sessions.items() if session.started_ms >= since_ms}
    logged = log.rows[np.array([uid in ours for uid in log.rows["session"]], bool)]
    index_of = {name: index for index, name in enumerate(line.outlets)} | {None: NONE}
    epoch_ns, counts_per_mm = now_ns() - utc_ms() * 1_000_000, line.encoder.counts_per_mm

    rows = np.zeros(len(logged), CLAIM)
    for name in ("across_mm", "camera", "frame", "views"):
        rows[name] = logged[name]
    for name in ("outlet", "landed"):
        rows[name] = [index_of[outlet] for outlet in logged[name]]
    rows["counts"], rows["time_ns"] = (
        logged["position_mm"] * counts_per_mm,
        epoch_ns + logged["time_ms"] * 1_000_000,
    )
    rows["fallback"], rows["double"] = logged["doubt"] != Doubt.NONE, logged["doubt"] == Doubt.DOUBLE
    rows["late"] = logged["outcome"] == Outcome.LATE
    gaps = [
        (
            gap.camera,
            (gap.from_mm * counts_per_mm, gap.to_mm * counts_per_mm),
            (epoch_ns + gap.from_ms * 1_000_000, epoch_ns + gap.to_ms * 1_000_000),
        )
        for gap in log.gaps
        if gap.from_session in ours
    ]
    return Claims(rows, np.array(gaps, GAP))
