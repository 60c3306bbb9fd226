"""Turns an item and its outlet into a command: which ejectors, at which encoder position."""

import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats, Table
from config.line import Line
from config.outlets import Nozzles, Outlet
from controller.reach import reach_mm
from controller.records import Doubt
from plc.messages import COMMAND, DIVERT, PASS


def seat_in_pockets(items: Table, pitch_mm: float, pocket_mm: float) -> Floats:
    """The centre of each item's pocket. An item with a neighbour inside its pocket becomes a double."""
    centres_mm = pocket_mm + np.rint((items["position_mm"] - pocket_mm) / pitch_mm) * pitch_mm
    offsets_mm = items["position_mm"] - centres_mm
    free_mm = np.minimum(items["room_ahead_mm"] - offsets_mm, items["room_behind_mm"] + offsets_mm)
    items["doubt"][free_mm < 0.4 * pitch_mm] = Doubt.DOUBLE
    return np.asarray(centres_mm, np.float64)


def nozzles_under(items: Table, bar: Nozzles) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first and the last nozzle under each outline, from 0. Either may lie beyond the bar."""
    first, last = (np.rint((items[edge] - bar.first_mm) / bar.pitch_mm) for edge in ("left_mm", "right_mm"))
    return first.astype(np.intp), last.astype(np.intp)


class Aimer:
    def __init__(self, line: Line) -> None:
        self._counts_per_mm = line.encoder.counts_per_mm
        outlets = list(line.outlets.values())
        self._safe = list(line.outlets).index(line.safe_outlet)
        self._gate = outlets[self._safe]
        self._bars = [(index, outlet.nozzles) for index, outlet in enumerate(outlets) if outlet.nozzles]
        self._ejects = np.array([outlet.ejector is not None for outlet in outlets])
        self._banks = np.where(self._ejects, self._ejects.cumsum() - 1, PASS)
        if self._gate.gate:
            self._banks[self._safe] = DIVERT
        self._strokes = np.array([_stroke(line, outlet) for outlet in outlets])

    def aim(self, items: Table, centres_mm: Floats, trim_mm: float = 0) -> Table:
        """One command for each item. An item that its ejector cannot take alone goes to the safe outlet.

        `centres_mm` is where to aim along the belt, and `trim_mm` is added to every ejector's distance.
        """
        outlets, doubts, position_mm = items["outlet"], items["doubt"], items["position_mm"]
        nose_mm, tail_mm = items["nose_mm"], items["tail_mm"]
        half_seen = doubts == Doubt.HALF_SEEN
        unsure = half_seen | (doubts == Doubt.DOUBLE)  # its centre may be anywhere within what was seen

        distance_mm, ahead_mm, behind_mm, share, length_mm = self._strokes[outlets].T
        at_mm = np.where(np.isnan(share), centres_mm, nose_mm + share * (tail_mm - nose_mm))
        offsets_mm = at_mm - position_mm
        able = (items["room_ahead_mm"] + offsets_mm >= ahead_mm) & ~unsure
        able &= items["room_behind_mm"] - offsets_mm >= behind_mm
        first = last = items["lane"].astype(np.intp) - 1
        for index, bar in self._bars:
            mine = outlets == index
            beyond_mm = np.abs(items["across_mm"] - bar.first_mm - (bar.count - 1) * bar.pitch_mm / 2)
            able = np.where(mine, (beyond_mm < bar.count * bar.pitch_mm / 2) & ~half_seen, able)
            low, high = nozzles_under(items, bar)
            first = np.where(mine, np.maximum(low, 0), first)
            last = np.where(mine, np.minimum(high, bar.count - 1), last)
            at_mm, length_mm = np.where(mine, nose_mm, at_mm), np.where(mine, tail_mm - nose_mm, length_mm)

        ejected = self._ejects[outlets]
        if (unable := ejected & ~able).any():
            outlets[unable], items["rule"][unable] = self._safe, -1
            doubts[unable & (doubts == Doubt.NONE)] = Doubt.TOO_CLOSE
            ejected &= able

        commands = np.zeros(len(items), COMMAND)
        commands["number"], commands["bank"] = items["number"], self._banks[outlets]
        commands["first"], commands["count"] = first * ejected, (last - first) * ejected + 1
        from_mm = np.where(ejected, at_mm + distance_mm + trim_mm, position_mm + self._gate.distance_mm)
        whole_mm = 2 * np.maximum(tail_mm - position_mm, position_mm - nose_mm)
        length_mm = np.where(ejected, length_mm, whole_mm * (unsure & (commands["bank"] == DIVERT)))
        commands["position"] = np.rint(from_mm * self._counts_per_mm)
        commands["length"] = np.ceil(length_mm * self._counts_per_mm)
        return commands


def _stroke(line: Line, outlet: Outlet) -> tuple[float, ...]:
    """Its distance, its reach either way, the share along an item that it aims at if any, and its dwell."""
    share, dwell_mm = (outlet.paddles.aim, outlet.paddles.dwell_mm) if outlet.paddles else (np.nan, 0)
    return outlet.distance_mm, *reach_mm(line, outlet), share, dwell_mm
