"""Remembers items from command to result, and works out where each really went."""

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.line import Line
from controller.link.aiming import nozzles_under
from controller.reach import timing_error_mm
from controller.records import Doubt, Landed, Outcome
from controller.reports import SIGHTING

_KEPT = 1 << 14  # twice what the PLC session lets be unfinished
_NEARBY = 512  # items either side, by number, that a pulse could share belt with
_ACROSS_ERROR_MM = 1.5


class Flight:
    def __init__(self, line: Line) -> None:
        self._line = line
        names = list(line.outlets)
        self._end, self._safe = names.index(line.end_outlet), names.index(line.safe_outlet)
        self._bars = [(index, o.nozzles) for index, o in enumerate(line.outlets.values()) if o.nozzles]
        self._items = np.zeros(_KEPT, SIGHTING)
        self._items["outlet"] = self._end
        self._outcomes = np.zeros(_KEPT, np.uint8)

    def add(self, items: Table) -> None:
        slots = items["number"] % _KEPT
        self._items[slots], self._outcomes[slots] = items, Outcome.PENDING

    def land(self, numbers: NDArray[np.int64], results: NDArray[np.uint8]) -> Landed:
        """`results` are the PLC's, whose codes are those of `Outcome`."""
        slots, outcomes = numbers % _KEPT, results.copy()
        self._outcomes[slots] = outcomes
        outlets = np.full(len(numbers), self._safe, np.int8)
        outlets[outcomes == Outcome.PASSED] = self._end
        fired = outcomes == Outcome.FIRED
        outlets[fired] = self._items["outlet"][slots[fired]]
        if self._bars:
            self._mark_neighbours(numbers, outcomes, outlets)
        outlets[outcomes == Outcome.UNKNOWN] = -1
        return Landed(numbers, outcomes, outlets)

    def _mark_neighbours(
        self, numbers: NDArray[np.int64], outcomes: NDArray[np.uint8], outlets: NDArray[np.int8]
    ) -> None:
        """A bar of nozzles surely takes an item whose centre its jets cover, and may take one they touch."""
        items, error_mm = self._items[numbers % _KEPT][:, None], timing_error_mm(self._line)
        nearby = np.arange(numbers.min() - _NEARBY, numbers.max() + _NEARBY) % _KEPT
        settled = outcomes == Outcome.UNKNOWN
        for index, bar in sorted(
            self._bars, key=lambda pair: list(self._line.outlets.values())[pair[0]].distance_mm
        ):
            settled |= (outcomes == Outcome.FIRED) & (outlets == index)
            blew = np.isin(self._outcomes[nearby], (Outcome.FIRED, Outcome.PENDING, Outcome.UNKNOWN))
            slots = nearby[blew & (self._items["outlet"][nearby] == index)]
            pulses = self._items[slots]
            first, last = (np.clip(nozzle, 0, bar.count - 1) for nozzle in nozzles_under(pulses, bar))
            left_mm, right_mm = (
                bar.first_mm + (n + side) * bar.pitch_mm for n, side in ((first, -0.5), (last, 0.5))
            )
            nose_mm, tail_mm = pulses["nose_mm"] - bar.jet_mm / 2, pulses["tail_mm"] + bar.jet_mm / 2
            touched = (
                (items["tail_mm"] > nose_mm - error_mm)
                & (items["nose_mm"] < tail_mm + error_mm)
                & (items["right_mm"] > left_mm - _ACROSS_ERROR_MM)
                & (items["left_mm"] < right_mm + _ACROSS_ERROR_MM)
            ).any(axis=1) & ~settled
            covered = (
                (self._outcomes[slots] == Outcome.FIRED)
                & ~np.isin(items["doubt"], (Doubt.DOUBLE, Doubt.HALF_SEEN))  # whose centres are not known
                & (items["position_mm"] > nose_mm + error_mm)
                & (items["position_mm"] < tail_mm - error_mm)
                & (items["across_mm"] > left_mm + _ACROSS_ERROR_MM)
                & (items["across_mm"] < right_mm - _ACROSS_ERROR_MM)
            ).any(axis=1) & ~settled
            outcomes[touched] = Outcome.UNKNOWN
            outcomes[covered], outlets[covered] = Outcome.TAKEN_ALONG, index
            settled |= touched
