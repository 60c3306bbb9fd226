"""Measures items' size, shape and colour, from their edges in the full-size picture."""

from math import sin, tau

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from config.arrays import Floats, Table
from config.recipe import MEASURES
from vision.edges import sample
from vision.found import Found
from vision.frames import Pixels
from vision.shapes import Points, as_xy, describe_rows, neighbours

MEASURED = np.dtype([(name, "f4") for name in MEASURES])

_TURNS = np.linspace(0, np.pi, 180, endpoint=False)
_CALIPERS = np.array([np.cos(_TURNS), np.sin(_TURNS)], np.float32)
_RINGS = np.array([0.3, 0.55, 0.72, 0.86])[:, None]  # each stands for an equal share of the skin
_LONG = 1.3  # a rounder item has no lobes and no tip
_STATIONS = 48
_STATION_SHARES = (np.arange(_STATIONS) + 0.5) / _STATIONS
_STRIPES = np.linspace(-0.3, 0.3, 7)  # of the width, either side of the spine
_WAYS = np.array([1, -1])[:, None, None]
_LEAST_WAIST = 0.05  # of the lobes on either side
_PALE = 0.7  # of the body's chroma


def measure(found: Found, indices: ArrayLike) -> Table:
    """A MEASURED record for each item. Length and width are the most and least that calipers would read."""
    edges = found.edges(indices)
    measured = np.zeros(len(edges), MEASURED)
    if not len(edges):
        return measured

    outlines = found.ruler.on_belt(edges - found.boxes["shift_px"][np.asarray(indices), None])
    outlines -= outlines.mean(axis=1, keepdims=True)
    reaches = as_xy(outlines.T) @ _CALIPERS
    spans = np.maximum(reaches.max(axis=0) - reaches.min(axis=0), 1e-3)
    length, width = spans.max(axis=1), spans.min(axis=1)
    sides = neighbours(outlines)[1] - outlines
    area = abs((outlines.conj() * sides).imag.sum(axis=1)) / 2
    shrinkage = found.ruler.shrinkage(width, found.height_ratio)
    measured["length_mm"], measured["width_mm"] = length * shrinkage, width * shrinkage
    inscribed = (
        sin(tau / found.edge_points) * found.edge_points / tau
    )  # the share of a circle that such a polygon covers
    measured["diameter_mm"] = np.sqrt(4 / np.pi * area / inscribed) * shrinkage
    measured["elongation"] = length / width
    measured["roundness"] = 4 * np.pi * area / np.maximum(abs(sides).sum(axis=1), 1e-3) ** 2

    middle = edges.mean(axis=1)[:, None, None]
    skin = middle + (edges[:, None, :: found.edge_points // 32] - middle) * _RINGS
    lightness, colour = _lab(found.balanced(sample(found.rgb, skin.reshape(len(edges), -1))))
    measured["lightness"], measured["chroma"] = lightness, abs(colour)
    measured["hue_deg"] = np.angle(colour, deg=True) % 360

    measured["lobes"] = 1
    if (long := length > _LONG * width).any():
        spine, across = _sections(edges[long])
        measured["lobes"][long] = _count_lobes(np.abs(across))
        stripes = spine[..., None] + across[..., None] * _STRIPES
        colours = found.balanced(sample(found.rgb, stripes.reshape(len(spine), -1)))
        measured["bare_tip"][long] = _pale_share(abs(_lab(colours.reshape(*stripes.shape, 3))[1]))
    return measured


def _lab(colours: Pixels) -> tuple[NDArray[np.float32], NDArray[np.complex64]]:
    """CIELAB's L and a + ib, of the mean of each row of colours."""
    mean = np.full(colours.shape[-2], 1 / 255 / colours.shape[-2], np.float32) @ colours
    lab = cv2.cvtColor(mean.reshape(1, -1, 3), cv2.COLOR_RGB2Lab).reshape(mean.shape)
    return lab[..., 0].astype(np.float32), (lab[..., 1] + 1j * lab[..., 2]).astype(np.complex64)


def _sections(edges: Points) -> tuple[Points, Points]:
    """Cuts across each item evenly along it: each cut's middle, and the step from side to side."""
    axis = describe_rows(edges).axis[:, None]
    lying = edges / axis
    items, points = lying.shape
    # Each outline is walked from its rearmost point, both ways round.
    order = lying.real.argmin(axis=1)[:, None] + np.arange(points) * _WAYS
    walks = lying[np.arange(items)[:, None], order % points]
    reached = np.maximum.accumulate(walks.real, axis=2)
    low, high = reached[0, :, :1], reached[0, :, -1:]
    stations = low + (high - low) * _STATION_SHARES
    apart = (high - low + 1).max() * np.arange(2 * items).reshape(
        2, items, 1
    ) - low  # to interpolate all at once
    one, other = np.interp(stations + apart, (reached + apart).ravel(), walks.imag.ravel())
    return (stations + 0.5j * (one + other)) * axis, 1j * (other - one) * axis


def _count_lobes(widths: Floats) -> NDArray[np.intp]:
    """One more than the waists: the stretches that are narrower than something on both sides of them."""
    rim = np.minimum(
        np.maximum.accumulate(widths, axis=1), np.maximum.accumulate(widths[:, ::-1], axis=1)[:, ::-1]
    )
    waist = widths < (1 - _LEAST_WAIST) * rim
    return np.asarray(1 + (waist[:, 1:] & ~waist[:, :-1]).sum(axis=1))


def _pale_share(chroma: NDArray[np.floating]) -> Floats:
    """The longer run, from either end, that is on the whole paler than the body."""
    body = np.sort(chroma, axis=1)[:, 3 * _STATIONS // 4, None]
    paleness = np.where(chroma < _PALE * body, 1, -3)  # so a run does not reach over to a pale wound
    runs = np.cumsum(np.array([paleness, paleness[:, ::-1]]), axis=2)
    return np.asarray(np.where(runs.max(axis=2) > 0, runs.argmax(axis=2) + 1, 0).max(axis=0) / _STATIONS)
