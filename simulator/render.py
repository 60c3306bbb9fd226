"""Makes the frames that a camera over the simulated belt would give."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import cv2
import numpy as np
from numpy.typing import ArrayLike

from config.camera import CameraSettings, PixelFormat
from config.line import Lanes
from simulator.produce import Produce, Specimen
from simulator.produce.belts import flat_belt, rollers
from vision.frames import Pixels
from vision.pixels import SITES

_NOISE_STARTS = 1 << 16


@dataclass(frozen=True)
class _Optics:
    """Turns pictures of the belt, whose columns run along it, into the sensor's pixels."""

    pixel_format: PixelFormat
    flow: str
    mm_per_px: float
    lens_height_mm: float | None

    @property
    def step_px(self) -> int:
        """A mosaic can only be moved by whole cells."""
        return 2 if self.pixel_format.startswith("Bayer") else 1

    @property
    def is_upright(self) -> bool:
        return self.flow in ("down", "up")

    @property
    def is_reversed(self) -> bool:
        return self.flow in ("left", "up")

    def magnification(self, specimen: Specimen) -> float:
        """An item's outline is at half its height, so nearer to the lens than the belt is."""
        return 1 / (1 - specimen.height_mm / 2 / self.lens_height_mm) if self.lens_height_mm else 1

    def sense(self, rgb: Pixels) -> Pixels:
        rgb = rgb[:, ::-1] if self.is_reversed else rgb
        rgb = rgb.swapaxes(0, 1) if self.is_upright else rgb
        if self.pixel_format == "Mono8":
            return np.asarray(cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY), np.uint8)
        if self.pixel_format in ("RGB8", "BGR8"):
            return np.ascontiguousarray(rgb if self.pixel_format == "RGB8" else rgb[..., ::-1])
        mosaic = np.empty(rgb.shape[:2], np.uint8)
        for (row, column), colour in zip(np.ndindex(2, 2), SITES[self.pixel_format], strict=True):
            mosaic[row::2, column::2] = rgb[row::2, column::2, "RGB".index(colour)]
        return mosaic


@dataclass(frozen=True)
class _Sprite:
    """A specimen in the sensor's pixels, with its centroid at the very middle."""

    looks: list[Pixels]
    """Already multiplied by their opacity."""
    clear: Pixels
    """How much of the belt shows through, out of 255."""


def _sprite(specimen: Specimen, optics: _Optics) -> _Sprite:
    zoom = specimen.mm_per_px / optics.mm_per_px * optics.magnification(specimen)
    reach_px = np.abs(specimen.outline_mm).max(axis=0) / specimen.mm_per_px * zoom
    columns, rows = (4 * ceil(reach / 2 + 1) for reach in reach_px)
    shift = (np.array([columns, rows]) - 1) / 2 - zoom * np.array(specimen.centre_px)
    warp = np.column_stack([zoom * np.eye(2), shift])
    looks = []
    for look in specimen.looks:
        source = cv2.cvtColor(look, cv2.COLOR_RGBA2mRGBA)
        if zoom < 0.8:  # or fine detail would alias
            source = cv2.GaussianBlur(source, (0, 0), 0.35 / zoom)
        placed = np.asarray(cv2.warpAffine(source, warp, (columns, rows)), np.uint8)
        looks.append(optics.sense(placed[..., :3]))
    return _Sprite(looks, optics.sense(255 - placed[..., [3, 3, 3]]))


@lru_cache(maxsize=1)  # the cameras of a line are usually alike
def _sprites(produce: Produce, optics: _Optics) -> list[_Sprite]:
    return [_sprite(specimen, optics) for specimen in produce.specimens]


class Renderer:
    """One camera's view. `gain` is the strength of the light, and may be changed between frames.

    With `pocket_mm`, the items ride on turning rollers in place of a flat `belt`.
    """

    def __init__(
        self,
        camera: CameraSettings,
        produce: Produce,
        belt: str | None = None,
        seed: int = 0,
        *,
        noise: float = 2,
        pocket_mm: float | None = None,
        lanes: Lanes | None = None,
    ) -> None:
        self.gain = 1.0
        self._camera = camera
        self._rng = np.random.default_rng(seed)
        optics = _Optics(camera.pixel_format, camera.flow, camera.mm_per_px, camera.lens_height_mm)
        self._optics = optics
        self._sprites = _sprites(produce, optics)
        self._magnification = np.array([optics.magnification(specimen) for specimen in produce.specimens])

        size_px = camera.width_px, camera.height_px
        self._length_px, width_px = size_px[::-1] if optics.is_upright else size_px
        mm_per_px = camera.mm_per_px
        if pocket_mm:
            across_mm = camera.across_mm + (np.arange(width_px, dtype=np.float32) + 0.5) * mm_per_px
            self._carrier = rollers(self._rng, pocket_mm, lanes, self._length_px, across_mm, mm_per_px)
        else:
            self._carrier = flat_belt(self._rng, belt or produce.belt, self._length_px, width_px, mm_per_px)
        self._strips = [optics.sense(strip) for strip in self._carrier.strips]
        self._sheen = optics.sense(self._carrier.sheen)
        # Each frame takes its noise from a different start in this one run.
        grain = self._rng.standard_normal(self._sheen.size + _NOISE_STARTS, np.float32)
        self._noise = np.clip(128.5 + noise * grain, 0, 255).astype(np.uint8)

    def render(
        self,
        specimen_indices: ArrayLike,
        along_mm: ArrayLike,
        across_mm: ArrayLike,
        turns: ArrayLike,
        position_mm: float,
    ) -> Pixels:
        """A new frame, with each item's centroid `along_mm` from the upstream edge of the picture.

        `turns` is how far each has rolled. Later items lie on top of earlier ones.
        """
        pixels = np.asarray(cv2.add(self._belt(position_mm), self._sheen), np.uint8)
        indices = np.asarray(specimen_indices, np.intp)
        columns, rows = self._centres_px(indices, np.asarray(along_mm), np.asarray(across_mm))
        rolled = np.broadcast_to(turns, indices.shape).tolist()
        for index, column, row, turn in zip(indices.tolist(), columns, rows, rolled, strict=True):
            _lay(pixels, self._sprites[index], column, row, turn)
        start = self._rng.integers(_NOISE_STARTS)
        noise = self._noise[start : start + pixels.size].reshape(pixels.shape)
        cv2.addWeighted(pixels, self.gain, noise, 1, -128, dst=pixels)
        return pixels

    def _belt(self, position_mm: float) -> Pixels:
        carrier, optics = self._carrier, self._optics
        strip = self._strips[int(position_mm / carrier.turn_mm % 1 * len(self._strips)) % len(self._strips)]
        start = -position_mm % carrier.repeat_mm / optics.mm_per_px
        if optics.is_reversed:
            start = strip.shape[0 if optics.is_upright else 1] - self._length_px - start
        first = round(start / optics.step_px) * optics.step_px
        window = slice(first, first + self._length_px)
        return strip[window] if optics.is_upright else strip[:, window]

    def _centres_px(
        self, indices: np.ndarray, along_mm: np.ndarray, across_mm: np.ndarray
    ) -> tuple[list[int], list[int]]:
        camera, optics = self._camera, self._optics
        zoom = self._magnification[indices] / camera.mm_per_px
        along = (along_mm - camera.view_length_mm / 2) * (-zoom if optics.is_reversed else zoom)
        across = (across_mm - camera.across_mm - camera.view_width_mm / 2) * zoom
        x, y = (across, along) if optics.is_upright else (along, across)
        cells = np.rint(np.array([x + camera.width_px / 2, y + camera.height_px / 2]) / optics.step_px)
        columns, rows = (cells.astype(int) * optics.step_px).tolist()
        return columns, rows


def _lay(pixels: Pixels, sprite: _Sprite, column: int, row: int, turns: float) -> None:
    height, width = sprite.clear.shape[:2]
    top, left = row - height // 2, column - width // 2
    under = pixels[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    if under.size:
        skip_rows, skip_columns = max(-top, 0), max(-left, 0)
        part = np.s_[skip_rows : skip_rows + under.shape[0], skip_columns : skip_columns + under.shape[1]]
        look = sprite.looks[round(turns * len(sprite.looks)) % len(sprite.looks)]
        cv2.add(cv2.multiply(under, sprite.clear[part], scale=1 / 255), look[part], dst=under)
