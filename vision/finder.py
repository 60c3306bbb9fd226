"""Finds the items in each live frame of one camera."""

from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from config.camera import CameraSettings
from config.recipe import ItemSize
from vision.belt import FlatBelt
from vision.calibration import load_calibration
from vision.edges import EDGE_POINTS, LONG_EDGE_POINTS
from vision.found import Found, Trouble, locate
from vision.frames import Frame, Pixels
from vision.health import exposure_trouble, is_blurred, is_clipping
from vision.pixels import glance
from vision.rollers import Rollers
from vision.ruler import Ruler
from vision.shapes import without_specks
from vision.touching import separate

_STEPS_ACROSS_ITEM = 6.5  # the narrowest item keeps this many pixels in the reduced picture
_REDUCED_SIDE_PX = 360
_NEW_LIGHT_FRAMES = 15
_LONG_ITEM_MM = 120


class Finder:
    """Set `item` when the recipe changes. What has been learned of the belt is kept.

    `pocket_mm` is the pitch of a roller grader's pockets.
    """

    def __init__(self, camera: CameraSettings, item: ItemSize, pocket_mm: float | None = None) -> None:
        self.item = item
        calibration = load_calibration(camera.calibration)
        self._white_balance = calibration.white_balance
        self._is_upright = camera.flow in ("down", "up")
        self._pockets_in_view = camera.view_length_mm / pocket_mm if pocket_mm else None
        self._calibrated_belt = calibration.belt
        self._belt = self._new_belt()
        self._brighter_frames = 0
        self._ruler = Ruler(
            camera.width_px,
            camera.height_px,
            camera.mm_per_px,
            camera.flow,
            camera.across_mm,
            camera.lens_height_mm,
            calibration.distortion,
            calibration.skew_deg,
        )
        self._last_rows = b""

    def find(self, frame: Frame) -> Found:
        """Nothing is found in a picture with trouble."""
        ruler, item = self._ruler, self.item
        narrowest_px = item.min_width_mm / ruler.mm_per_px
        coarsest = round(max(ruler.width_px, ruler.height_px) / _REDUCED_SIDE_PX)
        step = max(1, min(int(narrowest_px / _STEPS_ACROSS_ITEM), coarsest))
        mask = self._segment(frame, glance(frame, step))
        if isinstance(mask, str):
            return replace(locate(frame, step, [], ruler), trouble=mask)

        singles, clumps = separate(mask, narrowest_px / step)
        found = locate(frame, step, singles + clumps, ruler, item.height_ratio)
        found.boxes["double"] = found.boxes["length_mm"] > item.max_length_mm
        found.boxes["double"][len(singles) :] = True
        is_item = (found.boxes["width_mm"] >= item.min_width_mm) | ~found.boxes["whole"]
        red, green, blue = (gain / self._belt.light for gain in self._white_balance)
        return replace(
            found if is_item.all() else found.only(np.flatnonzero(is_item)),
            gains=(red, green, blue),
            edge_points=LONG_EDGE_POINTS if item.max_length_mm > _LONG_ITEM_MM else EDGE_POINTS,
        )

    def _new_belt(self) -> FlatBelt | Rollers:
        if self._pockets_in_view:
            return Rollers(self._pockets_in_view, self._is_upright)
        return FlatBelt(self._calibrated_belt)

    def _segment(self, frame: Frame, small: Pixels) -> Pixels | Trouble:
        grey = cast(Pixels, cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
        # A live sensor's noise never repeats.
        rows, self._last_rows = self._last_rows, frame.pixels[::16].tobytes()
        if trouble := exposure_trouble(grey) or ("frozen" if rows == self._last_rows else None):
            return trouble
        mask = self._belt.segment(small, grey)
        # The first frames may have come before the lamps were on. More light is welcome if nothing clips.
        is_brighter = isinstance(mask, str) and mask == "saturated" and not is_clipping(small)
        self._brighter_frames = self._brighter_frames + 1 if is_brighter else 0
        if self._brighter_frames >= _NEW_LIGHT_FRAMES:
            self._belt = self._new_belt()
        if isinstance(mask, str):
            return mask
        mask = without_specks(mask)
        blurred = is_blurred(small.swapaxes(0, 1), mask.T) if self._is_upright else is_blurred(small, mask)
        return "blurred" if blurred else mask
