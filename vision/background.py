"""Learns the colour of a belt or backdrop, with its shadows and gloss, and says what stands out from it."""

from dataclasses import dataclass
from functools import cache, cached_property
from math import hypot
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats32
from vision.frames import Pixels

STANDS_OUT = 22
"""The least contrast, in grey levels, that is taken for an item."""
_SHADOW = 0.85  # the share of the light that may be left in a shadow too small to learn
_CHROMA_WEIGHT = 2
_BIN = 8


@dataclass(frozen=True)
class Background:
    """Colours are YCrCb, with grey at a chroma of zero."""

    luma: float
    red_chroma: float
    blue_chroma: float
    darkest: float
    brightest: float
    chroma_noise: float

    def contrast(self, rgb: Pixels) -> Pixels:
        """How far each pixel is from any shade of the background, in grey levels."""
        packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR565).view(np.uint16)[..., 0]
        return cast(Pixels, cv2.LUT(packed, self._table))

    def is_same_surface(self, other: "Background") -> bool:
        """Whether this could be `other`, in up to twice or half the light."""
        light = (self.luma + 4) / (other.luma + 4)
        tint = hypot(self.red_chroma - light * other.red_chroma, self.blue_chroma - light * other.blue_chroma)
        return 0.5 < light < 2 and _CHROMA_WEIGHT * tint < STANDS_OUT

    @cached_property
    def _table(self) -> Pixels:
        luma, red, blue = _every_colour()
        darker = np.maximum(self.darkest - luma, 0)
        off_luma = np.maximum(darker, luma - self.brightest)
        off_chroma = _off_chroma(luma, red, blue, (self.luma, self.red_chroma, self.blue_chroma))
        off_chroma = _CHROMA_WEIGHT * np.maximum(off_chroma - self.chroma_noise, 0)
        return cast(Pixels, np.sqrt(off_luma**2 + off_chroma**2).clip(0, 255).astype(np.uint8))


def learn_background(rgb: Pixels, likely: NDArray[np.bool_] | None = None) -> Background:
    """From a small picture. The commonest colour among the `likely` pixels is taken for the background's."""
    colours = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
    rough = cv2.morphologyEx(colours[..., 0], cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    smooth = rough <= max(12, np.median(rough[::3, ::3]))
    voters = smooth if likely is None or not (smooth & likely).any() else smooth & likely
    colour = _commonest(_planes(colours[voters]))

    luma, red, blue = _planes(colours[smooth])
    off_chroma = _off_chroma(luma, red, blue, colour)
    alike = off_chroma < 8
    darkest, brightest = _unbroken_run(luma[alike], colour[0])
    noise = 3 * float(np.median(off_chroma[alike & (luma >= darkest) & (luma <= brightest)]))
    return Background(*colour, min(darkest, _SHADOW * colour[0]), brightest, noise)


def _planes(colours: NDArray[np.generic]) -> Floats32:
    planes = colours.reshape(-1, 3).T.astype(np.float32, order="C")
    planes[1:] -= 128
    return planes


@cache
def _every_colour() -> Floats32:
    packed = np.arange(65536, dtype=np.uint16).view(np.uint8).reshape(256, 256, 2)
    middle_of_step = cv2.cvtColor(packed, cv2.COLOR_BGR5652RGB) + np.array([4, 2, 4], np.uint8)
    return _planes(cv2.cvtColor(middle_of_step, cv2.COLOR_RGB2YCrCb))


def _commonest(planes: Floats32) -> tuple[float, float, float]:
    """Chroma votes first, because uneven light spreads a background's luma but not its chroma."""
    cells = ((planes[1:] + 128) // 4).astype(np.intp)
    votes = np.bincount(cells[0] * 64 + cells[1], minlength=4096).reshape(64, 64).astype(np.float32)
    peak = np.unravel_index(cv2.GaussianBlur(votes, (3, 3), 0).argmax(), votes.shape)
    near = planes[:, (abs(cells[0] - peak[0]) <= 1) & (abs(cells[1] - peak[1]) <= 1)]
    luma, red, blue = near[:, np.argpartition(near[0], near.shape[1] // 2)[near.shape[1] // 2]]
    red, blue = np.mean(near[1:, abs(near[0] - luma) <= 2 * _BIN], axis=1)
    return float(luma), float(red), float(blue)


def _off_chroma(
    luma: Floats32, red: Floats32, blue: Floats32, colour: tuple[float, float, float]
) -> Floats32:
    """More or less light scales a surface's chroma with its luma, and gloss bleaches it towards white."""
    own_luma, own_red, own_blue = colour
    light = np.minimum(luma / max(own_luma, 1), 1.5)
    scale = (red * own_red + blue * own_blue) / max(own_red**2 + own_blue**2, 1e-3)
    bleached = (255 - luma) / max(255 - own_luma, 1)
    scale = np.minimum(np.maximum(scale, np.minimum(light, bleached)), np.maximum(light, 1))
    return cast(Floats32, np.sqrt((red - scale * own_red) ** 2 + (blue - scale * own_blue) ** 2))


def _unbroken_run(luma: Floats32, start: float) -> tuple[float, float]:
    """The shades that lead to `start` with no gap. A grey item lies beyond a gap, and shading does not."""
    counts = np.bincount((luma // _BIN).astype(np.intp), minlength=256 // _BIN)
    gaps = np.flatnonzero(np.r_[True, counts < 0.004 * len(luma), True]) - 1
    own = int(start) // _BIN
    return float((gaps[gaps < own].max() + 1) * _BIN), float(gaps[gaps > own].min() * _BIN)
