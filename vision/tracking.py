"""Follows items on the belt, where they stand still, and knows which belt has been seen.

An item's `position_mm` is the belt's position when its centre entered the picture. It is the same in every
frame, at any speed, and across stops and lost frames. Its nose has a lower position than its tail.
"""

from itertools import count, islice

import numpy as np
from numpy.typing import NDArray

from config.arrays import Span, Table
from config.recipe import ItemSize

TRACK = np.dtype(
    [
        ("id", "i8"),
        ("position_mm", "f8"),
        ("nose_mm", "f8"),
        ("tail_mm", "f8"),
        ("across_mm", "f4"),
        ("left_mm", "f4"),
        ("right_mm", "f4"),
        ("box", "i4"),  # its box in the latest frame, or -1 if that did not show it whole
        ("sightings", "i4"),  # frames that showed it whole
        ("doubled", "i4"),  # those of them in which it looked like several items
        ("views", "i4"),  # this and the next are the caller's to keep
        ("stint", "i8"),  # -1 at first
        ("closed", "?"),  # reported, or not ours to report; kept so that it is not counted again
    ]
)
_PLACE = ["position_mm", "nose_mm", "tail_mm", "across_mm", "left_mm", "right_mm"]
_EDGE_MM = 2.0
_STANDING_MM = 0.5
_STANDING_TOLERANCE_MM = 1.5
_ids = count()  # never reused, even by a new tracker


class MotionMismatch(Exception):
    """The picture did not move as far as the encoder did."""


class Tracker:
    """Whatever is already in view at `start_mm` may have been counted before, and is never reported."""

    def __init__(self, view_mm: float, item: ItemSize, start_mm: float, keep_mm: float) -> None:
        self.item = item
        self.tracks: Table = np.zeros(0, TRACK)
        self.fringe: Table = np.zeros(0, TRACK)
        """Items that are still coming into the picture."""
        self.holes: list[Span] = [(-np.inf, start_mm - view_mm + self._margin_mm)]
        """Belt on which an item could have passed without ever being whole in a frame."""
        self.position_mm = start_mm
        self.gained_mm = 0.0
        """How far the last frame took the belt beyond where it had ever been."""
        self.travel_mm = 0.0
        """How far the belt moved since the frame before."""
        self.slip_mm: float | None = None
        """How much further the encoder moved than the items did, if any were followed."""
        self._view_mm = view_mm
        self._keep_mm = keep_mm
        self._start_mm = self._furthest_mm = start_mm
        self._seen_to_mm = start_mm - self._margin_mm
        self._settled_to_mm = start_mm + self._margin_mm / 2

    @property
    def _margin_mm(self) -> float:
        """An item whose centre is this far inside the picture is whole."""
        return 0.6 * self.item.max_length_mm

    def follow(self, boxes: Table, position_mm: float) -> None:
        """Takes the boxes of the next frame, exposed with the belt at `position_mm`."""
        self.travel_mm, self.position_mm = position_mm - self.position_mm, position_mm
        self.gained_mm = max(position_mm - self._furthest_mm, 0)
        self._furthest_mm += self.gained_mm
        self._note_belt_seen()
        forget_mm = position_mm - self._view_mm - self._keep_mm
        self.tracks = self.tracks.compress(~self.tracks["closed"] | (self.tracks["tail_mm"] > forget_mm))

        seen = _on_belt(boxes, position_mm)
        entering = ~boxes["whole"] & (boxes["along_min_mm"] < _EDGE_MM)
        leaving = ~boxes["whole"] & (boxes["along_max_mm"] > self._view_mm - _EDGE_MM)
        self.fringe = seen.compress(entering)
        seen["box"][~boxes["whole"]] = -1

        tracks, which = self._match(seen, ~entering & ~leaving)
        matched = seen.take(which)
        self._check_motion(tracks, matched)
        self.tracks["box"] = -1
        self._refresh(tracks, matched)
        lost = np.ones(len(self.tracks), bool)
        lost[tracks] = False
        # Debris is dropped once it is whole, but shows again as it leaves.
        strays = np.where(leaving, boxes["width_mm"], boxes["length_mm"]) >= self.item.min_width_mm
        strays &= ~entering | leaving
        strays[which] = False
        self._adopt(seen.compress(strays), lost.nonzero()[0])

    def is_leaving(self, step_mm: float | NDArray[np.floating]) -> NDArray[np.bool_]:
        """The tracks that will not be whole once the belt has moved `step_mm` further."""
        return np.asarray(self.position_mm + step_mm - self.tracks["nose_mm"] > self._view_mm - _EDGE_MM)

    def settle(self) -> list[Span]:
        """The belt, since the last call, on which every item has now been closed."""
        waiting = np.concatenate([self.tracks["nose_mm"][~self.tracks["closed"]], self.fringe["nose_mm"]])
        to_mm = float(waiting.min(initial=self._seen_to_mm))
        spans, from_mm = [], self._settled_to_mm
        for hole_from_mm, hole_to_mm in [*self.holes, (np.inf, np.inf)]:
            if from_mm < (end_mm := min(hole_from_mm, to_mm)):
                spans.append((from_mm, end_mm))
            from_mm = max(from_mm, hole_to_mm)
        self._settled_to_mm = max(self._settled_to_mm, to_mm)
        return spans

    def _note_belt_seen(self) -> None:
        from_mm = self.position_mm - self._view_mm + self._margin_mm
        if from_mm > self._seen_to_mm:
            self.holes.append((self._seen_to_mm, from_mm))
        self._seen_to_mm = max(self._seen_to_mm, self.position_mm - self._margin_mm)
        past_mm = min(self._settled_to_mm, from_mm) - self._view_mm - self._keep_mm
        self.holes = [hole for hole in self.holes if hole[1] > past_mm]

    def _match(self, seen: Table, in_full: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Pairs tracks with the boxes at their place, each being the other's nearest."""
        candidates = np.flatnonzero(in_full)
        if not (len(candidates) and len(self.tracks)):
            return candidates[:0], candidates[:0]
        along = self.tracks["position_mm"][:, None] - seen["position_mm"][candidates]
        across = self.tracks["across_mm"][:, None] - seen["across_mm"][candidates]
        squared = along * along + across * across
        tracks, columns = squared.argmin(axis=0), np.arange(len(candidates))
        tolerance_mm = max(3.0, self.item.min_width_mm / 2)
        paired = (squared[tracks, columns] < tolerance_mm**2) & (squared.argmin(axis=1)[tracks] == columns)
        return tracks[paired], candidates[paired]

    def _check_motion(self, tracks: NDArray[np.intp], seen: Table) -> None:
        expected = (self.tracks["box"] >= 0) & ~self.is_leaving(self.item.min_width_mm)
        expected &= self.position_mm - self.tracks["tail_mm"] > self.item.min_width_mm
        shifts_mm = (seen["position_mm"] - self.tracks["position_mm"][tracks])[expected[tracks]]
        if abs(self.travel_mm) < _STANDING_MM:
            # Evenly spaced items on a belt with a dead encoder land near each other's places.
            shifts_mm = shifts_mm[np.abs(shifts_mm) < _STANDING_TOLERANCE_MM]
        vanished = int(expected.sum()) - len(shifts_mm)
        if vanished >= 3 and vanished > len(shifts_mm):
            raise MotionMismatch
        self.slip_mm = float(np.sort(shifts_mm)[len(shifts_mm) // 2]) if len(shifts_mm) else None

    def _refresh(self, tracks: NDArray[np.intp], seen: Table) -> None:
        for name in [*_PLACE, "box"]:
            self.tracks[name][tracks] = seen[name]
        for name in ("sightings", "doubled"):
            self.tracks[name][tracks] += seen[name]

    def _adopt(self, strays: Table, lost: NDArray[np.intp]) -> None:
        """Starts a track for each box that no lost track explains."""
        if len(lost) and len(strays):
            strays = self._explain(strays, lost)
        strays["id"] = list(islice(_ids, len(strays)))
        strays["closed"] = strays["position_mm"] < self._start_mm
        self.tracks = joined(self.tracks, strays)

    def _explain(self, strays: Table, lost: NDArray[np.intp]) -> Table:
        """Gives the lost tracks the boxes that are theirs, and returns the others."""
        inside = _overlap(strays, self.tracks.take(lost))
        if not inside.any():
            return strays
        whole = (strays["box"] >= 0)[:, None]
        # A clump that has come apart before it was reported gives way to its parts.
        parted = ((inside & whole).sum(axis=0) > 1) & ~self.tracks["closed"][lost]
        inside[:, parted] = False
        alone = inside & whole & (inside.sum(axis=0) == 1) & (inside.sum(axis=1) == 1)[:, None]
        shifted, columns = np.nonzero(alone)
        self._refresh(lost[columns], strays[shifted])
        self.tracks = np.delete(self.tracks, lost[parted])
        return strays.compress(~inside.any(axis=1))


def joined(tracks: Table, others: Table) -> Table:
    """As `np.concatenate`, which copies field by field, at ten times the cost."""
    return np.frombuffer(bytearray(tracks.tobytes() + others.tobytes()), TRACK)


def _on_belt(boxes: Table, position_mm: float) -> Table:
    seen = np.zeros(len(boxes), TRACK)
    for on_belt, in_picture in (("position", "along"), ("nose", "along_max"), ("tail", "along_min")):
        seen[f"{on_belt}_mm"] = position_mm - boxes[f"{in_picture}_mm"].astype(np.float64)
    seen["across_mm"] = boxes["across_mm"]
    seen["left_mm"], seen["right_mm"] = boxes["across_min_mm"], boxes["across_max_mm"]
    seen["box"], seen["stint"] = np.arange(len(boxes)), -1
    seen["sightings"] = boxes["whole"]
    seen["doubled"] = boxes["whole"] & boxes["double"]
    return seen


def _overlap(rows: Table, columns: Table) -> NDArray[np.bool_]:
    """Which pairs have the centre of one within the box of the other."""

    def holds(box: Table, centre: Table) -> NDArray[np.bool_]:
        along, across = centre["position_mm"], centre["across_mm"]
        return np.asarray(
            (box["nose_mm"] - _EDGE_MM <= along)
            & (along <= box["tail_mm"] + _EDGE_MM)
            & (box["left_mm"] <= across)
            & (across <= box["right_mm"])
        )

    return holds(rows[:, None], columns) | holds(columns, rows[:, None])
