"""Follows items through a video that has no encoder, by their own motion.

Evenly spaced items fit several motions equally well by place alone, so size and colour are matched too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats
from vision.shapes import Points

_ANCHORS, _LIKELIEST = 3, 12  # items whose likeliest successors are tried as the motion
_MOST_COMPARED = 40
_NO_MATCH = 4.0
_PLACE_NOISE = 0.12  # of an item's width
_SAME_PLACE = 0.5
_STEADY_FRAMES = 7
_LEAST_CLEAR = 0.25  # the share of frames that must leave no doubt
_FORGET_FRAMES = 10

Track = list[tuple[int, int]]
"""One item's sightings, each a frame and an index into that frame's glimpse."""


class AmbiguousMotion(Exception):
    """The items are too alike and too evenly spaced."""


@dataclass(frozen=True)
class Glimpse:
    """The whole items in one frame."""

    places: Points
    looks: Floats
    """Size and colour, a row an item, in units of how much they vary between frames."""


def belt_travel(glimpses: Sequence[Glimpse], size: complex, width: float, step: complex | None) -> Points:
    """How far the belt has moved at each frame. `step` is its rough travel in one frame, if that is known.

    `size` is the picture's, and `width` an item's.
    """
    fits = [_fits(before, after, size, width) for before, after in pairwise(glimpses)]
    expected = _expected_steps(fits, width) if step is None else np.full(len(fits), step)
    steps = expected.copy()
    for frame, (shifts, costs) in enumerate(fits):
        if _is_clear(shifts, costs, width) and step is None:
            steps[frame] = shifts[0]  # a dropped or repeated frame is no steady step
        elif (
            near := (abs(shifts - expected[frame]) < _SAME_PLACE * width) & (costs < 0.9 * _NO_MATCH)
        ).any():
            steps[frame] = shifts[near][0]
    return np.append(0, np.cumsum(steps))


def _fits(before: Glimpse, after: Glimpse, size: complex, width: float) -> tuple[Points, Floats]:
    """Motions that could lead from one frame to the next, with their costs, cheapest first."""
    central = np.argsort(abs(before.places - size / 2))[:_MOST_COMPARED]
    places = before.places[central]
    unlike = np.linalg.norm(before.looks[central, None] - after.looks, axis=2)
    moves = after.places - places[:, None]
    possible = (abs(moves.real) < size.real / 2) & (abs(moves.imag) < size.imag / 2)
    ranks = np.where(possible, unlike + abs(moves) / abs(size), np.inf)[:_ANCHORS]
    anchors, successors = np.nonzero((ranks.argsort().argsort() < _LIKELIEST) & np.isfinite(ranks))

    shifts, costs = moves[anchors, successors], np.empty(len(anchors))
    for index, shift in enumerate(shifts):
        misses = moves - shift
        pairs = np.arange(len(places)), abs(misses).argmin(axis=1)
        miss = misses[pairs]
        matched = abs(miss) < _SAME_PLACE * width
        drift = miss[matched].mean()
        cost = np.minimum(np.hypot(abs(miss - drift) / (_PLACE_NOISE * width), unlike[pairs]), _NO_MATCH)
        costs[index] = cost[matched | _in_view(places + shift, size, width)].mean()
        shifts[index] += drift
    order = costs.argsort()
    return shifts[order], costs[order]


def _in_view(places: Points, size: complex, width: float) -> NDArray[np.bool_]:
    offset = places - size / 2
    return np.asarray((abs(offset.real) < size.real / 2 - width) & (abs(offset.imag) < size.imag / 2 - width))


def _is_clear(shifts: Points, costs: Floats, width: float) -> bool:
    if not len(shifts):
        return False
    rival = costs[abs(shifts - shifts[0]) > _SAME_PLACE * width].min(initial=_NO_MATCH)
    return bool(rival > 1.4 * costs[0] + 0.4)


def _expected_steps(fits: Sequence[tuple[Points, Floats]], width: float) -> Points:
    """A belt's speed changes slowly, so the clear frames speak for those near them."""
    clear = [frame for frame, fit in enumerate(fits) if _is_clear(*fit, width)]
    if len(clear) < _LEAST_CLEAR * sum(len(shifts) > 0 for shifts, _ in fits):
        raise AmbiguousMotion
    if not clear:
        return np.zeros(len(fits), complex)
    steps = np.pad([fits[frame][0][0] for frame in clear], _STEADY_FRAMES // 2, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(steps, _STEADY_FRAMES)
    steady = np.median(windows.real, axis=1) + 1j * np.median(windows.imag, axis=1)
    return np.asarray(np.interp(np.arange(len(fits)), clear, steady), complex)


def follow(glimpses: Sequence[Glimpse], travel: Points, size: complex, width: float) -> list[Track]:
    tracks: list[Track] = []
    on_belt: list[complex] = []
    recent: list[int] = []
    for frame, glimpse in enumerate(glimpses):
        recent = [track for track in recent if frame - tracks[track][-1][0] <= _FORGET_FRAMES]
        known, free = np.array(recent), np.array([on_belt[track] for track in recent] or [np.inf], complex)
        for index, place in enumerate(glimpse.places - travel[frame]):
            nearest = abs(free - place).argmin()
            if abs(free[nearest] - place) < _SAME_PLACE * width:
                tracks[known[nearest]].append((frame, index))
                on_belt[known[nearest]], free[nearest] = place, np.inf
            else:
                recent.append(len(tracks))
                tracks.append([(frame, index)])
                on_belt.append(place)

    def is_steady(track: Track, place: complex) -> bool:
        """Two items that ran together for a frame are not a third."""
        nearby = travel[max(track[0][0] - _FORGET_FRAMES, 0) : track[-1][0] + _FORGET_FRAMES]
        return bool(3 * len(track) >= np.count_nonzero(_in_view(place + nearby, size, width)))

    return [track for track, place in zip(tracks, on_belt, strict=True) if is_steady(track, place)]
