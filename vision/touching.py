"""Separates the items that touch on a belt, where the recipe says how large an item is."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats
from vision.frames import Pixels
from vision.shapes import Contour, blobs_in, describe, join, walk
from vision.splitting import by_waist, split

_LOOKS_SINGLE = 0.98  # a blob that fills this much of its own ellipse is not looked at again
_SHARP_DEG = 112  # two items meet in a wedge, and the waist of one item is blunter
_PLAIN = 0.9  # the fullness of a piece that can be one item


def separate(mask: Pixels, narrowest: float) -> tuple[list[Contour], list[Contour]]:
    """The single items, and the clumps that would not come apart. `narrowest` is in the mask's pixels."""
    singles, joined = _sift(blobs_in(mask), narrowest)
    parted, snug = _sift(split(mask, joined, by_waist), narrowest)
    singles += parted
    clumps = []
    while snug:
        pieces = _cut_at_notches(blob := snug.pop(), narrowest)
        if pieces is None:
            clumps.append(blob)
        elif len(pieces) == 1:
            singles.append(blob)
        else:
            parted, still_joined = _sift(pieces, narrowest)
            singles += parted
            snug += still_joined
    return singles, clumps


def look_joined(blobs: Sequence[Contour], narrowest: float) -> NDArray[np.bool_]:
    """Which blobs have the sharp notch that two items leave where they meet."""
    shapes = describe(*join(blobs))
    joined = np.asarray((shapes.fullness < _LOOKS_SINGLE) & (shapes.length > 1.5 * narrowest))
    if odd := list(compress(blobs, joined)):
        joined[joined] = np.minimum.reduceat(_openings_deg(odd, narrowest), join(odd)[1]) < _SHARP_DEG
    return joined


def _sift(blobs: list[Contour], narrowest: float) -> tuple[list[Contour], list[Contour]]:
    if not blobs:
        return [], []
    joined = look_joined(blobs, narrowest)
    return list(compress(blobs, ~joined)), list(compress(blobs, joined))


def _openings_deg(blobs: list[Contour], narrowest: float) -> Floats:
    """The angle of belt round each point of each contour: 180 on a straight side, and less in a notch."""
    points, walked, first, last = walk(blobs)
    counts = [len(blob) + 1 for blob in blobs]
    start, length = np.repeat(first, counts), np.repeat(last - first, counts)
    reach = (walked - start + np.array([[-0.6], [0.6]]) * narrowest) % length + start
    before, after = np.interp(reach, walked, points) - points
    return np.delete(np.angle(before * after.conj(), deg=True) % 360, np.cumsum(counts) - 1)


def _cut_at_notches(blob: Contour, narrowest: float) -> list[Contour] | None:
    """Items side by side leave no neck, but a notch at each end of their contact. None for a clump."""
    opening = _openings_deg([blob], narrowest)
    _, walked, _, length = walk([blob])
    sharpest = int(opening.argmin())
    apart = abs(walked[:-1] - walked[sharpest])
    others = np.where(np.minimum(apart, length - apart) > 2 * narrowest, opening, 360)
    if (opening[sharpest] + others.min()) / 2 > _SHARP_DEG:
        return [blob]

    first, last = sorted((sharpest, int(others.argmin())))
    pieces = [blob[first : last + 1], np.concatenate([blob[last:], blob[: first + 1]])]
    shapes = describe(*join(pieces))
    if shapes.width.min() < 0.8 * narrowest:
        return [blob]
    return pieces if shapes.fullness.min() > _PLAIN else None
