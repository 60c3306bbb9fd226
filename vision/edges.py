"""Moves a coarse contour onto the item's true edge in the full-size picture, to a fraction of a pixel."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from vision.frames import Pixels
from vision.shapes import Contour, Points, as_xy, neighbours, outward, walk

EDGE_POINTS = 64
LONG_EDGE_POINTS = 256
"""For an item such as a corn ear, whose tip would fall between the points of a shorter row."""
_SAMPLES = 10
_RAY = np.linspace(-1, 1, _SAMPLES)
_SMOOTH = 0.98
_BAY = 0.25  # depth over mouth: a pod's waist and a crease between lobes are shallower
_MAX_ROWS = 32_000  # cv2.remap takes no more


def sample(rgb: Pixels, points: Points) -> Pixels:
    """The colours at rows of points."""
    remap: Any = cv2.remap  # its type stub does not allow a single map of pairs
    maps = (as_xy(points[row : row + _MAX_ROWS]) for row in range(0, len(points), _MAX_ROWS))
    parts = [remap(rgb, xy, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for xy in maps]
    return cast(Pixels, parts[0] if len(parts) == 1 else np.concatenate(parts))


def coarse_edges(contours: Sequence[Contour], fullness: NDArray[np.float32], step: int, count: int) -> Points:
    """A row of `count` points at full size for each contour of a picture reduced by `step`."""
    ragged = (fullness < _SMOOTH).tolist()
    contours = [_bridge_bays(c) if is_ragged else c for c, is_ragged in zip(contours, ragged, strict=True)]
    coarse = (_spaced_evenly(contours, count) + 0.5 + 0.5j) * step - 0.5 - 0.5j
    before, after = neighbours(coarse)
    return (before + after) * 0.25 + coarse * 0.5


def reach_px(step: int) -> float:
    """How far either side of where an edge is expected it is looked for."""
    return max(step / 4, 0.75) * (_SAMPLES - 1) / 2


def trace_edges(rgb: Pixels, coarse: Points, step: int) -> Points:
    out = outward(coarse)
    # A contour runs through the middles of the outermost blocks, so the edge is about half a block out.
    reach = _RAY * reach_px(step) + step / 2
    rays = (
        coarse.astype(np.complex64)[:, None]
        + out.astype(np.complex64)[:, None] * reach.astype(np.float32)[:, None]
    )
    colours = sample(rgb, rays.reshape(len(rays), -1)).reshape(len(rays), _SAMPLES, -1, 3)
    change = np.subtract(colours[:, 1:], colours[:, :-1], dtype=np.float32)
    # The steepest change marks the edge. A level halfway between item and belt would move with the shading.
    steepness = np.square(np.square(change) @ np.ones(3, np.float32))
    middles = ((reach[1:] + reach[:-1]) / 2).astype(np.float32)
    offset = (middles @ steepness + step / 2) / (steepness.sum(axis=1) + 1)
    return cast(Points, coarse + out * offset)


def _bridge_bays(contour: Contour) -> Contour:
    """A rotten spot at the rim can be as dark as the belt. It must stay in the crop, and in the size."""
    points = contour.astype(float).view(complex).ravel()
    corners = np.sort(cv2.convexHull(contour, returnPoints=False).ravel()).astype(np.intp)
    side = np.searchsorted(corners, np.arange(len(points)), "right") - 1
    start = points[corners[side]]
    mouth = points[corners[(side + 1) % len(corners)]] - start
    deep = abs(((points - start) * mouth.conj()).imag) > _BAY * abs(mouth) ** 2
    bridged = np.zeros(len(corners), bool)
    bridged[side[deep]] = True
    return cast(Contour, contour[~bridged[side] | (points == start)])


def _spaced_evenly(contours: Sequence[Contour], count: int) -> Points:
    points, walked, first, last = walk(contours)
    stops = first[:, None] + np.outer(last - first, np.arange(count) / count)
    return cast(Points, np.interp(stops, walked, points))
