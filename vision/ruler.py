"""Turns places in a picture into places on the belt."""

from cmath import rect
from dataclasses import dataclass
from math import radians
from typing import Literal

from config.arrays import Floats
from vision.shapes import Points

Flow = Literal["right", "left", "down", "up"]


@dataclass(frozen=True)
class Ruler:
    """With the defaults it measures in pixels."""

    width_px: int
    height_px: int
    mm_per_px: float = 1
    flow: Flow = "right"
    across_mm: float = 0
    lens_height_mm: float | None = None
    distortion: float = 0
    """A point at the picture's corner truly lies this share farther from the middle."""
    skew_deg: float = 0
    """How far the belt's direction is turned from `flow`, towards rising `across`."""

    def on_belt(self, pixels: Points) -> Points:
        """As along + i across, in millimetres."""
        size = complex(self.width_px, self.height_px)
        offset = pixels + (0.5 + 0.5j) - size / 2
        if self.distortion:
            offset = offset * (1 + self.distortion * (abs(offset) / abs(size / 2)) ** 2)
        if self.flow in ("down", "up"):
            offset = 1j * offset.conj()
        if self.flow in ("left", "up"):
            offset = -offset.conj()
        return offset * rect(self.mm_per_px, -radians(self.skew_deg)) + self.under_lens

    @property
    def under_lens(self) -> complex:
        along, across = (self.width_px, self.height_px)[:: 1 if self.flow in ("right", "left") else -1]
        return complex(along, across) * self.mm_per_px / 2 + 1j * self.across_mm

    def shrinkage(self, seen_width_mm: Floats, height_ratio: float) -> Floats:
        """True size over seen size, for items whose outlines stand half their height above the belt."""
        if self.lens_height_mm is None:
            return 1 + 0 * seen_width_mm
        return 1 / (1 + seen_width_mm * height_ratio / (2 * self.lens_height_mm))
