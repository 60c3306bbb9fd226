"""Where each item lands, by the physics of the ejectors alone.

An item leaves by an outlet when a jet or a paddle crosses its centre. One that is only touched lands at
random: on a grader, in any outlet from there on; on a reject sorter, in that outlet or back on the belt.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats, Table
from config.line import Line
from config.outlets import Outlet
from simulator.feeder import Item
from simulator.history import History, Motion
from simulator.produce import Produce

ON_BELT = -1
_MS = 1e6
_JITTER_MS = 1.0

FED = np.dtype(
    [
        *((name, "f8") for name in ("position_mm", "across_mm", "nose_mm", "tail_mm", "left_mm", "right_mm")),
        ("specimen", "i4"),
        ("touching", "?"),
        ("landed", "i1"),  # index into the line's outlets, or ON_BELT
    ]
)


@dataclass(frozen=True)
class _Strokes:
    """What one ejector did. Stretches of belt are rows of (from, to)."""

    across_mm: float
    takes_half_mm: float
    touches_half_mm: float
    takes_mm: Floats
    touches_mm: Floats


def banks(line: Line) -> Iterator[tuple[int, Outlet, range]]:
    """How the machine is wired: each outlet with ejectors, its index, and its outputs."""
    first = 0
    for index, outlet in enumerate(line.outlets.values()):
        if outlet.ejector:
            count = outlet.nozzles.count if outlet.nozzles else line.lanes.count if line.lanes else 0
            yield index, outlet, range(first, first := first + count)


def land(line: Line, produce: Produce, history: History, seed: int) -> Table:
    """Every item fed so far, in belt order, with its landing. Debris is left out."""
    rng, motion = np.random.default_rng(seed), Motion(history)
    items = _table(produce, history)
    pulses = history.pulses.table()
    distances_mm = np.array([outlet.distance_mm for outlet in line.outlets.values()])
    for index, outlet, outputs in sorted(banks(line), key=lambda bank: bank[1].distance_mm):
        taken, touched = np.zeros((2, len(items)), bool)
        for ejector, output in enumerate(outputs):
            own = pulses[pulses[:, 0] == output, 1:]
            strokes = _strokes(line, outlet, ejector, own[~_is_airless(history, own[:, 1])], motion, rng)
            taken |= (np.abs(items["across_mm"] - strokes.across_mm) <= strokes.takes_half_mm) & _meets(
                strokes.takes_mm, items["position_mm"], items["position_mm"]
            )
            touched |= (
                (items["left_mm"] < strokes.across_mm + strokes.touches_half_mm)
                & (items["right_mm"] > strokes.across_mm - strokes.touches_half_mm)
                & _meets(strokes.touches_mm, items["nose_mm"], items["tail_mm"])
            )
        riding = items["landed"] == ON_BELT
        chances = (
            np.flatnonzero(distances_mm >= outlet.distance_mm)
            if line.machine == "grader"
            else [index, ON_BELT]
        )
        items["landed"][riding & touched] = rng.choice(chances, np.count_nonzero(riding & touched))
        items["landed"][riding & taken] = index

    for index, outlet in sorted(enumerate(line.outlets.values()), key=lambda pair: pair[1].distance_mm):
        at_mm = items["position_mm"] + outlet.distance_mm
        arrives = (items["landed"] == ON_BELT) & (at_mm <= motion.furthest_mm)
        if gate := outlet.gate:
            cut_mm = rng.uniform(-gate.margin_mm / 2, gate.margin_mm / 2, len(items))
            times_ns = motion.first_reached_ns(at_mm + cut_mm)
            powered = np.searchsorted(history.gate_ns[:], times_ns - gate.delay_ms * _MS) % 2 == 1
            items["landed"][arrives & (~powered | _is_airless(history, times_ns))] = index
        elif outlet.is_belt_end:
            items["landed"][arrives] = index
    return items


def _table(produce: Produce, history: History) -> Table:
    items = np.zeros(len(fed := history.items.table()), FED)
    for name in ("position_mm", "across_mm", "specimen", "touching"):
        items[name] = fed[:, Item._fields.index(name)]
    back_mm, front_mm, low_mm, high_mm = np.array([(*s.along_mm, *s.across_mm) for s in produce.specimens])[
        items["specimen"]
    ].T
    items["nose_mm"], items["tail_mm"] = items["position_mm"] - front_mm, items["position_mm"] - back_mm
    items["left_mm"], items["right_mm"] = items["across_mm"] + low_mm, items["across_mm"] + high_mm
    items["landed"] = ON_BELT
    items = items[~np.array([specimen.is_debris for specimen in produce.specimens])[items["specimen"]]]
    return np.sort(items, order="position_mm")


def _is_airless(history: History, times_ns: NDArray[np.int64] | Floats) -> NDArray[np.bool_]:
    return np.asarray(np.searchsorted(history.airless_ns[:], times_ns) % 2 == 1)


def _strokes(
    line: Line,
    outlet: Outlet,
    ejector: int,
    pulses_ns: NDArray[np.int64],
    motion: Motion,
    rng: np.random.Generator,
) -> _Strokes:
    jitter_ms = rng.uniform(-_JITTER_MS, _JITTER_MS, (len(pulses_ns), 1))

    def swept(after_on_ms: float, after_off_ms: float, width_mm: float) -> Floats:
        times_ns = pulses_ns + (np.array([after_on_ms, after_off_ms]) + jitter_ms) * _MS
        stretch_mm = np.sort(motion.position_mm(times_ns), axis=1) - outlet.distance_mm
        widened_mm = stretch_mm + np.array([-width_mm, width_mm]) / 2
        return np.asarray(widened_mm[times_ns[:, 0] <= times_ns[:, 1]], np.float64)

    if bar := outlet.nozzles:
        # What the jet meets left the end of the belt one flight time ago.
        jets_mm = swept(bar.delay_ms - bar.flight_ms, bar.delay_ms - bar.flight_ms, bar.jet_mm)
        return _Strokes(
            bar.first_mm + ejector * bar.pitch_mm, bar.pitch_mm / 2, bar.pitch_mm / 2, jets_mm, jets_mm
        )
    assert line.lanes
    lane_mm, half_mm = line.lanes.centre_mm(ejector + 1), line.lanes.pitch_mm / 2
    if paddles := outlet.paddles:
        out_mm = swept(paddles.extend_ms, 0, paddles.swept_mm)
        return _Strokes(lane_mm, half_mm, half_mm / 2, out_mm, swept(0, paddles.return_ms, paddles.swept_mm))
    valves = outlet.valves
    assert valves
    jets_mm = swept(valves.delay_ms, valves.delay_ms, valves.jet_mm)
    # A valve that has not recovered gives a puff that only knocks.
    rested = np.concatenate([[np.inf], pulses_ns[1:, 0] - pulses_ns[:-1, 1]])[: len(jets_mm)]
    return _Strokes(
        lane_mm, half_mm, valves.jet_mm / 2, jets_mm[rested >= (valves.recover_ms - 0.1) * _MS], jets_mm
    )


def _meets(stretches_mm: Floats, from_mm: Floats, to_mm: Floats) -> NDArray[np.bool_]:
    """Which of the spans from `from_mm` to `to_mm` overlap any stretch."""
    stretches_mm = stretches_mm[np.argsort(stretches_mm[:, 0])]
    reach_mm = np.concatenate([[-np.inf], np.maximum.accumulate(stretches_mm[:, 1])])
    return np.asarray(reach_mm[np.searchsorted(stretches_mm[:, 0], to_mm, side="right")] >= from_mm)
