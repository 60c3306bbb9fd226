"""Knows what a roller grader's empty carrier looks like at each phase of a pocket.

The carrier has one hue, from black gaps to white glints, so fruit shows by its colour from the first frame.
The brightness of each place in a pocket is learned wherever no fruit lies, and that shows a grey stone.
The phase comes from the picture, so it outlasts a stretched chain and a restarted encoder.
"""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats32
from vision.background import STANDS_OUT, Background, learn_background
from vision.found import Trouble
from vision.frames import Pixels
from vision.health import light_trouble, steadied
from vision.pixels import reduce

_MEMORY = 0.98  # a frame
_LEAST_FRAMES = 2.5  # of an empty carrier: each frame shows a glint at another place within a pixel
_SPREADS = 3.5
_MOST_STRANGE = 0.2  # the share of the carrier; with more, what was learned is wrong
_HALO = np.ones((5, 5), np.uint8)


class Rollers:
    def __init__(self, pockets_in_view: float, is_upright: bool) -> None:
        self._pockets_in_view = pockets_in_view
        self._is_upright = is_upright
        self._hue: Background | None = None
        self._light = 1.0
        self._sums = np.zeros((3, 0, 0), np.float32)
        """The count, the sum and the sum of squares of luma, by row and phase."""

    @property
    def light(self) -> float:
        return steadied(self._light)

    def segment(self, small: Pixels, grey: Pixels) -> Pixels | Trouble:
        """1 where something lies on the carrier, or why that cannot be told."""
        if self._hue is None:
            self._hue = _learn_hue(reduce(small, 2))
        coloured = (self._hue.contrast(small) > STANDS_OUT).view(np.uint8)
        if self._is_upright:
            coloured, grey = np.ascontiguousarray(coloured.T), np.ascontiguousarray(grey.T)
        bare = cast(Pixels, 1 - cv2.dilate(coloured, _HALO))
        if cv2.countNonZero(bare) < 0.1 * bare.size:
            self._hue = None
            return "saturated"

        rows, columns = grey.shape
        phases = max(4, round(columns / self._pockets_in_view))
        phase = ((np.arange(columns) + 0.5) * self._pockets_in_view * phases / columns).astype(int) % phases
        if self._sums.shape[1:] != (rows, phases):
            self._sums = _fold(grey, bare, phase, phases)
        count, total, squares = self._sums
        mean: Floats32 = total / count.clip(1e-3)
        known = count >= _LEAST_FRAMES * self._pockets_in_view
        shift, light = _align(_fold(grey[::4], bare[::4], phase, phases), mean[::4], count[::4])
        if trouble := light_trouble(light):
            return trouble
        self._light += 0.1 * (light - self._light)
        phase = (phase + shift) % phases

        spread = np.sqrt(np.maximum(squares / count.clip(1e-3) - mean**2, 0))
        margin = np.where(known, _SPREADS * spread + STANDS_OUT, np.inf)
        low, high = (((mean + side * margin) * light).clip(0, 255).astype(np.uint8) for side in (-1, 1))
        strange = cv2.inRange(grey, low.take(phase, axis=1), high.take(phase, axis=1)) == 0
        if np.count_nonzero(strange & bare.view(bool)) > _MOST_STRANGE * cv2.countNonZero(bare):
            self._sums = np.zeros((3, 0, 0), np.float32)
            return "dark" if light < 1 else "saturated"

        # Lone strange pixels are learned from, or the margins could never widen. An object is not.
        objects = cv2.morphologyEx(strange.view(np.uint8), cv2.MORPH_OPEN, _HALO)
        seen = _fold(grey, bare & (cv2.dilate(objects, _HALO) == 0), phase, phases)
        seen[1:] /= np.array([light, light**2], np.float32)[:, None, None]
        self._sums *= np.where(seen[0] > 0, np.float32(_MEMORY), np.float32(1))
        self._sums += seen
        mask = coloured | strange
        return cast(Pixels, np.ascontiguousarray(mask.T) if self._is_upright else mask)


def _learn_hue(rgb: Pixels) -> Background:
    """Full pockets can outvote the rollers, so grey is taken for the carrier if there is much of it."""
    is_grey = np.ptp(rgb, axis=2) < STANDS_OUT
    seen = learn_background(rgb, is_grey if is_grey.mean() > 0.25 else None)
    return replace(seen, darkest=0, brightest=255)


def _fold(grey: Pixels, bare: Pixels, phase: NDArray[np.intp], phases: int) -> Floats32:
    """Adds up the pockets in view: the count, sum and sum of squares of the bare pixels at each phase."""
    # A matrix product would be shorter, but it sets the linear algebra library's threads spinning.
    order = phase.argsort(kind="stable")
    turn = np.arange(len(phase)) - np.searchsorted(phase[order], phase[order])
    columns = np.full((turn.max() + 1, phases), len(phase))
    columns[turn, phase[order]] = order
    padded = np.zeros((2, len(phase) + 1, len(grey)), np.uint8)
    padded[0, :-1], padded[1, :-1] = cv2.transpose(bare), cv2.transpose(grey * bare)
    count, luma = padded.take(columns, axis=1).astype(np.float32)
    return np.stack([count.sum(axis=0).T, luma.sum(axis=0).T, np.einsum("kpr,kpr->rp", luma, luma)])


def _align(seen: Floats32, mean: Floats32, count: Floats32) -> tuple[int, float]:
    """The shift of phase at which a frame is most like the carrier, and the light that it is in."""
    phases = mean.shape[1]
    weight = np.minimum(count, 1)
    shifted = (np.arange(phases)[:, None] + np.arange(phases)) % phases

    def at_each_shift(frame: Floats32, carrier: Floats32) -> Floats32:
        return cast(Floats32, (frame.T @ carrier)[np.arange(phases), shifted].sum(axis=1))

    product = at_each_shift(seen[1], weight * mean)
    frame_power, carrier_power = at_each_shift(seen[2], weight), at_each_shift(seen[0], weight * mean**2)
    shift = int((product / np.sqrt(frame_power * carrier_power + 1)).argmax())
    light = at_each_shift(seen[1], weight)[shift] / (at_each_shift(seen[0], weight * mean)[shift] + 1)
    return shift, float(light)
