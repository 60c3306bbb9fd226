"""Knows the colour of a flat belt, and follows it as the lamps drift."""

import cv2

from vision.background import STANDS_OUT, Background, learn_background
from vision.found import Trouble
from vision.frames import Pixels
from vision.health import light_trouble, patchy_trouble, steadied
from vision.pixels import reduce

_LEARN_EVERY, _LEARN_ANYWAY = 30, 600  # frames, if its brightness has drifted and if not
_DRIFT = 0.015
_LEAST_BELT = 0.15  # the share of the picture; with less, what was learned is not the belt as it is now
_SUSPECT = 0.4  # with less, the light may have jumped
_LEAST_LUMA = 16  # a darker belt says too little about the lamp


class FlatBelt:
    def __init__(self, calibrated: Background | None) -> None:
        self._reference = self._now = calibrated
        self._unlearned, self._learned_luma = 0, 0.0

    @property
    def light(self) -> float:
        """The lamps' strength, against that when the belt was calibrated or first seen."""
        if not (self._now and self._reference) or self._reference.luma < _LEAST_LUMA:
            return 1
        return steadied(self._now.luma / self._reference.luma)

    def segment(self, small: Pixels, grey: Pixels) -> Pixels | Trouble:
        """1 where something lies on the belt, or why that cannot be told."""
        if not (self._now and self._reference):
            self._reference = self._now = learn_background(reduce(small, 2))
        if trouble := patchy_trouble(grey, self._reference.luma):
            return trouble
        mask = _stands_out(self._now, small)
        self._unlearned += 1
        share, luma = _belt_in(grey, mask)
        drifted = abs(luma - self._learned_luma) > _DRIFT * luma
        if self._unlearned >= (_LEARN_EVERY if drifted else _LEARN_ANYWAY) or share < _SUSPECT:
            self._follow(small, mask)
            mask = _stands_out(self._now, small)
            share, luma = _belt_in(grey, mask)
            self._learned_luma = luma
        if share < _LEAST_BELT:
            return "dark" if grey.mean() < self._now.luma else "saturated"
        # A dark belt dims by too few grey levels to stand out from what it was.
        if light_trouble(luma / max(self._reference.luma, 1)) == "dark":
            return "dark"
        return light_trouble(self.light) or mask

    def _follow(self, small: Pixels, mask: Pixels) -> None:
        assert self._reference
        self._unlearned = 0
        sparse = reduce(small, 3)
        on_belt = reduce(mask, 3) == 0
        seen = learn_background(sparse, on_belt if on_belt.mean() > _LEAST_BELT else None)
        if seen.is_same_surface(self._reference):
            self._now = seen


def _stands_out(background: Background, small: Pixels) -> Pixels:
    return (background.contrast(small) > STANDS_OUT).view("u1")


def _belt_in(grey: Pixels, mask: Pixels) -> tuple[float, float]:
    """Its share of the picture, and its mean brightness."""
    return 1 - cv2.countNonZero(mask) / mask.size, cv2.mean(grey, 1 - mask)[0]
