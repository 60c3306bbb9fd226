"""Times each command at the PLC: how long after its last frame it came, and how long before it was due."""

import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats, Table
from config.outlets import Outlet
from simulator.ejectors import banks
from simulator.history import Motion
from simulator.pairing import nearest
from simulator.plant import Plant
from vision.cameras.stamping import ID_PERIOD

_SAME_PLACE_MM = 4.0


def time_commands(plant: Plant, rows: Table, items: Table) -> tuple[Floats, Floats]:
    """Latencies and margins, in ms. `items` has the item of each row."""
    line, motion = plant.truth, Motion(plant.history)
    times_ns, bank_of, firsts, counts = plant.history.accepted.table().T
    at_mm = plant.encoder.true_mm(counts.astype(np.float64), times_ns, motion.position_mm(times_ns))
    accepted_ns, margins_ms = np.zeros(len(rows), np.int64), [np.empty(0)]

    def pair(
        of_rows: NDArray[np.bool_],
        aim: tuple[Floats, Floats],
        own: NDArray[np.bool_],
        at: tuple[Floats, Floats],
    ) -> None:
        if own.any():
            command = nearest(aim[0][of_rows], aim[1][of_rows], at[0][own], at[1][own])
            same = np.abs(at[0][own][command] - aim[0][of_rows]) < _SAME_PLACE_MM
            same &= np.abs(at[1][own][command] - aim[1][of_rows]) < 2 * _SAME_PLACE_MM
            accepted_ns[np.flatnonzero(of_rows)[same]] = times_ns[own][command[same]]

    ejecting = list(banks(line))
    for bank, (index, outlet, _) in enumerate(ejecting):
        own = bank_of == bank
        spacing = outlet.nozzles or line.lanes
        assert spacing
        at = at_mm - outlet.distance_mm, spacing.first_mm + firsts * spacing.pitch_mm
        pair(rows["outlet"] == index, _aim(outlet, items), own, at)
        margins_ms.append((motion.first_reached_ns(at_mm[own]) - times_ns[own]) / 1e6 - outlet.lead_ms)
    # A command that fires nothing names no lane, but its position is the row's own.
    passing = ~np.isin(rows["outlet"], [index for index, *_ in ejecting])
    at = at_mm - line.outlets[line.safe_outlet].distance_mm, np.zeros(len(at_mm))
    pair(passing, (rows["position_mm"], np.zeros(len(rows))), bank_of >= len(ejecting), at)
    return _latencies_ms(plant, rows[accepted_ns > 0], accepted_ns[accepted_ns > 0]), np.concatenate(
        margins_ms
    )


def _aim(outlet: Outlet, items: Table) -> tuple[Floats, Floats]:
    if outlet.nozzles:
        return items["nose_mm"], items["left_mm"]
    if outlet.paddles:
        return items["nose_mm"] + outlet.paddles.aim * (items["tail_mm"] - items["nose_mm"]), items[
            "across_mm"
        ]
    return items["position_mm"], items["across_mm"]


def _latencies_ms(plant: Plant, rows: Table, accepted_ns: NDArray[np.int64]) -> Floats:
    deliveries = plant.history.deliveries.table()
    latencies_ms = [np.empty(0)]
    for camera in np.unique(rows["camera"]):
        counts, delivered_ns = deliveries[deliveries[:, 0] == camera, 1:].T
        own = rows["camera"] == camera
        # A frame's number tells its count of exposures only within one period of the camera's ids.
        latest = counts[np.searchsorted(delivered_ns, accepted_ns[own]) - 1]
        exposure = latest - (latest - rows["frame"][own]) % ID_PERIOD
        latencies_ms.append((accepted_ns[own] - delivered_ns[np.searchsorted(counts, exposure)]) / 1e6)
    return np.concatenate(latencies_ms)
