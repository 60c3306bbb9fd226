"""The items in one picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from config.arrays import Table
from vision.edges import EDGE_POINTS, coarse_edges, reach_px, trace_edges
from vision.frames import Frame, Pixels
from vision.pixels import to_rgb
from vision.ruler import Ruler
from vision.shapes import Contour, Points, as_xy, describe, join
from vision.windows import stack_windows

_DEMOSAIC_PX = 2  # of a window's rim, whose colours mix with the next window's

Trouble = Literal["dark", "saturated", "blurred", "frozen"]

BOX = np.dtype(
    [
        ("along_mm", "f8"),  # of the centre, from the upstream edge of the picture
        ("across_mm", "f8"),
        ("along_min_mm", "f8"),
        ("along_max_mm", "f8"),
        ("across_min_mm", "f8"),
        ("across_max_mm", "f8"),
        ("length_mm", "f4"),  # rough: vision.measures has the sizes to grade on
        ("width_mm", "f4"),
        ("x_px", "f4"),
        ("y_px", "f4"),
        ("low_px", "c8"),  # the corners of its box in the picture, as x + iy
        ("high_px", "c8"),
        ("shift_px", "c8"),  # from its place in the picture to its place in a close-up
        ("fullness", "f4"),  # the share of its own ellipse that it fills
        ("whole", "?"),  # not cut by the picture's edge
        ("double", "?"),  # more than one item
    ]
)


@dataclass(frozen=True)
class Found:
    picture: Frame | Pixels
    step: int
    """The contours were found in the picture reduced by this much."""
    contours: Sequence[Contour]
    boxes: Table
    """A BOX for each contour."""
    ruler: Ruler
    height_ratio: float = 0
    trouble: Trouble | None = None
    gains: tuple[float, float, float] = (1, 1, 1)
    """What red, green and blue are multiplied by, to undo the lamp's tint and drift."""
    edge_points: int = EDGE_POINTS

    def __len__(self) -> int:
        return len(self.boxes)

    @cached_property
    def rgb(self) -> Pixels:
        """The full-size picture. A frame in which items are only followed never needs it."""
        return to_rgb(self.picture) if isinstance(self.picture, Frame) else self.picture

    def only(self, indices: ArrayLike) -> Self:
        chosen = np.asarray(indices, np.intp)
        return replace(self, contours=[self.contours[i] for i in chosen], boxes=self.boxes.take(chosen))

    def close_up(self, indices: ArrayLike) -> Self:
        """Only these items, in a picture of just what is round them, which is quicker to cut and measure."""
        chosen = self.only(indices)
        if not isinstance(self.picture, Frame):
            return chosen
        boxes, margin = chosen.boxes, (1 + 1j) * (reach_px(self.step) + _DEMOSAIC_PX)
        stack, boxes["shift_px"] = stack_windows(
            self.picture, boxes["low_px"] - margin, boxes["high_px"] + margin
        )
        return replace(chosen, picture=stack)

    def outline(self, index: int) -> NDArray[np.int32]:
        """Rows of (x, y) in the full-size picture, good to `step` pixels: for drawing."""
        return self.contours[index][:, 0] * self.step + self.step // 2

    def edges(self, indices: ArrayLike) -> Points:
        """A row of points on the true edge of each item, in `rgb`. Each item is traced once."""
        chosen = np.asarray(indices, np.intp)
        if len(new := chosen[np.isnan(self._edges[chosen, 0])]):
            contours, boxes = [self.contours[i] for i in new.tolist()], self.boxes.take(new)
            coarse = coarse_edges(contours, boxes["fullness"], self.step, self.edge_points)
            self._edges[new] = trace_edges(self.rgb, coarse + boxes["shift_px"][:, None], self.step)
        return self._edges[chosen]

    @cached_property
    def _edges(self) -> Points:
        return np.full((len(self), self.edge_points), np.nan, complex)

    def balanced(self, colours: Pixels) -> Pixels:
        """Pixels taken from `rgb`, as they would be under the reference light."""
        if self.gains == (1, 1, 1):
            return colours
        rows = colours.reshape(len(colours), -1, 3)
        return cast(Pixels, cv2.transform(rows, np.diag(self.gains)).reshape(colours.shape))

    def mask(self, index: int = 0) -> NDArray[np.bool_]:
        """The item's pixels in the full-size picture."""
        mask = np.zeros(self.rgb.shape[:2], np.uint8)
        cv2.fillPoly(mask, [np.rint(as_xy(self.edges([index])[0]) * 16).astype(np.int32)], 1, shift=4)
        return cast(NDArray[np.bool_], mask.view(bool))


def locate(
    picture: Frame | Pixels, step: int, contours: Sequence[Contour], ruler: Ruler, height_ratio: float = 0
) -> Found:
    """Places each contour on the belt."""
    points, starts = join(contours)
    shapes = describe(points, starts)
    low = np.minimum.reduceat(points.real, starts) + 1j * np.minimum.reduceat(points.imag, starts)
    high = np.maximum.reduceat(points.real, starts) + 1j * np.maximum.reduceat(points.imag, starts)
    centre = np.where(shapes.area > 0, shapes.centre, (low + high) / 2)
    pixels = (np.array([centre + 0.5 + 0.5j, low, high + 1 + 1j])) * step - (0.5 + 0.5j)
    # A contour runs half a pixel inside the blob.
    length_mm, width_mm = (np.array([shapes.length, shapes.width]) + 1) * (step * ruler.mm_per_px)
    shrinkage = ruler.shrinkage(width_mm, height_ratio)
    places = (ruler.on_belt(pixels) - ruler.under_lens) * shrinkage + ruler.under_lens

    boxes = np.zeros(len(contours), BOX)
    boxes["x_px"], boxes["y_px"] = pixels[0].real, pixels[0].imag
    boxes["low_px"], boxes["high_px"] = pixels[1:]
    boxes["length_mm"], boxes["width_mm"] = length_mm * shrinkage, width_mm * shrinkage
    boxes["fullness"] = shapes.fullness
    for name, values in (("along", places.real), ("across", places.imag)):
        boxes[f"{name}_mm"] = values[0]
        boxes[f"{name}_min_mm"] = np.minimum(values[1], values[2])
        boxes[f"{name}_max_mm"] = np.maximum(values[1], values[2])
    rows, columns = ruler.height_px // step, ruler.width_px // step
    boxes["whole"] = (low.real > 0) & (low.imag > 0) & (high.real < columns - 1) & (high.imag < rows - 1)
    return Found(picture, step, contours, boxes, ruler, height_ratio)
