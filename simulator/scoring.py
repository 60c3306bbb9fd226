"""Scores a run: what the log claims, against what happened on the belt."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.recipe import Recipe
from simulator.ejectors import land
from simulator.history import Motion
from simulator.live import Struck
from simulator.pairing import NONE, beside, item_of_each_row, spread_doubles
from simulator.plant import Plant
from simulator.timing import time_commands
from simulator.truth import rightful_outlets

NEVER = (
    "duplicated",
    "phantoms",
    "misrouted",
    "uninspected_shipped",
    "rejects_shipped",
    "missed_outside_gaps",
)
"""The scores that must be 0 whatever happens."""
RECOVERY_S = 3
_GRAZING_MM = 10  # past a reject's outline: half a jet, the error of timing, and that of two outlines

CLAIM = np.dtype(
    [
        ("counts", "f8"),  # the encoder when the item entered the picture
        ("time_ns", "i8"),
        ("position_mm", "f8"),  # true; filled in here
        ("across_mm", "f4"),
        ("camera", "u1"),
        ("frame", "i8"),
        ("views", "u1"),
        ("outlet", "i1"),  # as decided: an index into the line's outlets
        ("landed", "i1"),  # as claimed, or NONE when the outcome is unknown
        ("fallback", "?"),
        ("double", "?"),
        ("late", "?"),
    ]
)
GAP = np.dtype([("camera", "u1"), ("counts", "f8", 2), ("time_ns", "i8", 2)])


@dataclass(frozen=True)
class Claims:
    """The log, in the machine's own terms."""

    rows: Table
    gaps: Table


def score(
    plant: Plant, recipe: Recipe, claims: Claims, struck: Sequence[Struck], seed: int
) -> dict[str, Any]:
    line, motion = plant.truth, Motion(plant.history)
    items, rows = land(line, plant.produce, plant.history, seed), claims.rows.copy()
    rows["position_mm"] = plant.encoder.true_mm(
        rows["counts"], rows["time_ns"], motion.position_mm(rows["time_ns"])
    )
    gap_ns = claims.gaps["time_ns"]
    gaps_mm = plant.encoder.true_mm(claims.gaps["counts"], gap_ns, motion.position_mm(gap_ns))

    item_of_row = item_of_each_row(items, rows)
    real = item_of_row != NONE
    row_of_item = np.full(len(items), NONE)
    row_of_item[item_of_row[real]] = np.flatnonzero(real)
    own_row = row_of_item != NONE
    spread_doubles(items, row_of_item, rows["double"])
    logged = row_of_item != NONE
    said = np.concatenate([rows, np.zeros(1, CLAIM)])[row_of_item]

    saleable = np.array([outlet.kind == "saleable" for outlet in line.outlets.values()] + [False])
    shipped = saleable[items["landed"]]
    rightful = _rightful(plant, recipe, items)
    right = None if rightful is None else rightful[np.arange(len(items)), items["landed"]]
    in_gap = _in_gaps(plant, items, claims.gaps, gaps_mm)
    latencies_ms, margins_ms = time_commands(plant, rows[real], items[item_of_row[real]])
    decided_good, decided_bad = logged & saleable[said["outlet"]], logged & ~saleable[said["outlet"]]

    entered_ns = motion.first_reached_ns(items["position_mm"])
    # Trouble lasts as long as items enter the picture only to be missed, or to have no known outcome.
    unknown = logged & (said["landed"] == NONE)
    by_nozzles = np.array([outlet.nozzles is not None for outlet in line.outlets.values()])
    blown = logged & by_nozzles[said["outlet"]]
    grazed = unknown & ~blown & beside(items, blown, _GRAZING_MM)  # which is so on a good day too
    troubles_ns = np.concatenate([entered_ns[~logged | (unknown & ~grazed)], gap_ns[:, 1]])
    return {
        "fed": len(items),
        "logged": len(rows),
        "missed": _count(~logged),
        "missed_outside_gaps": _count(~logged & ~in_gap),
        "duplicated": _count(np.bincount(item_of_row[real]) > 1),
        "phantoms": _count(~real),
        "in_doubles": _count(logged & ~own_row),
        "misrouted": _count(logged & (said["landed"] != NONE) & (said["landed"] != items["landed"])),
        "late": _count(rows["late"]),
        "graded_right": None if right is None else _count(right),
        "lone": _count(~items["touching"]),
        "lone_graded_right": None if right is None else _count(right & ~items["touching"]),
        "uninspected_shipped": _count(shipped & (said["views"] == 0)),
        "rejects_shipped": _count(shipped & decided_bad),
        "good_lost_per_reject": round(_count(decided_good & ~shipped) / max(_count(decided_bad), 1), 3),
        "fallback": _count(rows["fallback"]),
        "unknown_outcomes": _count(rows["landed"] == NONE),
        "unknown_beside_nozzles": _count(grazed),
        "gap_mm": round(float(np.diff(gaps_mm).sum())),
        "views_per_item": round(float(rows["views"].sum()) / max(len(rows), 1), 2),
        "latency_ms": {
            name: round(float(np.percentile(latencies_ms, rank)), 1) if len(latencies_ms) else None
            for name, rank in (("p50", 50), ("p99", 99), ("max", 100))
        },
        "margin_ms": round(float(margins_ms.min()), 1) if len(margins_ms) else None,
        "landed": {name: _count(items["landed"] == index) for index, name in enumerate(line.outlets)},
        "faults": [
            _recovery(fault, after.from_ns if after else np.inf, troubles_ns, entered_ns, right)
            for fault, after in zip_longest(struck, struck[1:])
        ],
    }


def _count(which: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(which))


def _rightful(plant: Plant, recipe: Recipe, items: Table) -> NDArray[np.bool_] | None:
    """Items by outlets, with a last column for an item still on the belt."""
    table = np.zeros((len(plant.produce.specimens), len(plant.truth.outlets) + 1), bool)
    for specimen in np.unique(items["specimen"]):
        if (outlets := rightful_outlets(plant.truth, recipe, plant.produce.specimens[specimen])) is None:
            return None
        table[specimen, :-1] = outlets
    return np.asarray(table[items["specimen"]])


def _in_gaps(plant: Plant, items: Table, gaps: Table, gaps_mm: NDArray[np.float64]) -> NDArray[np.bool_]:
    inside = np.zeros(len(items), bool)
    for index, (from_mm, to_mm) in zip(gaps["camera"], gaps_mm, strict=True):
        camera = plant.truth.cameras[index]
        in_view = (
            np.abs(items["across_mm"] - camera.across_mm - camera.view_width_mm / 2)
            < camera.view_width_mm / 2
        )
        inside |= in_view & (items["position_mm"] >= from_mm) & (items["position_mm"] <= to_mm)
    return inside


def _recovery(
    fault: Struck,
    until_ns: float,
    troubles_ns: NDArray[np.float64],
    entered_ns: NDArray[np.float64],
    right: NDArray[np.bool_] | None,
) -> dict[str, Any]:
    until_ns -= 1.5e9  # items that are on the belt when the next fault strikes are that fault's
    last_ns = troubles_ns[troubles_ns < until_ns].max(initial=fault.to_ns)
    after = (entered_ns > fault.to_ns + RECOVERY_S * 1e9) & (entered_ns < until_ns)
    return {
        "name": fault.name,
        "recovered_s": round(float(last_ns - fault.to_ns) / 1e9, 2),
        "fed_after": _count(after),
        "graded_right_after": None if right is None else _count(right & after),
    }
