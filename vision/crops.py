"""Makes the model's input. A training photo and a live frame both come through here."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vision.found import Found
from vision.frames import Pixels
from vision.shapes import as_xy, describe_rows, outward

CROP_SHAPE = 96, 64
_INSET_PX = 1.2  # of the crop: the rim is part background, and would tell the model where the photo was taken
_MOST_SKIPPED = 2  # source pixels to a crop pixel, beyond which interpolation aliases
_AVERAGED_TO = 1.4


def cut_crops(found: Found, indices: ArrayLike, shape: tuple[int, int] = CROP_SHAPE) -> Pixels:
    """Each item on black, its long axis upright, as large as fits `shape` with its proportions kept."""
    edges = found.edges(indices)
    rows, columns = shape
    crops = np.zeros((len(edges), rows, columns, 3), np.uint8)
    if not len(edges):
        return crops

    turn = describe_rows(edges).axis * -1j
    upright = edges / turn[:, None]
    low = upright.real.min(axis=1) + 1j * upright.imag.min(axis=1)
    high = upright.real.max(axis=1) + 1j * upright.imag.max(axis=1)
    scale = np.maximum(np.maximum((high - low).real / columns, (high - low).imag / rows), 1e-3)
    # A crop's pixel z lies at origin + stride * z in the picture.
    stride = turn * scale
    origin = turn * (low + high) / 2 - stride * complex(columns - 1, rows - 1) / 2
    outlines = (edges - origin[:, None]) / stride[:, None]
    outlines -= _INSET_PX * outward(outlines)
    polygons = np.rint(as_xy(outlines) * 16).astype(np.int32)
    warps = np.array([stride, 1j * stride, origin])
    matrices = np.array([warps.real, warps.imag]).transpose(2, 0, 1).copy()

    masks = np.zeros((len(edges), rows, columns), np.uint8)
    for crop, mask, polygon, matrix, edge, skipped in zip(
        crops, masks, polygons, matrices, edges, scale.tolist(), strict=True
    ):
        source = found.rgb
        if skipped > _MOST_SKIPPED:
            left, top, width, height = cv2.boundingRect(as_xy(edge))
            corner = np.maximum([left, top], 0)
            patch = source[corner[1] : top + height + 1, corner[0] : left + width + 1]
            size = np.maximum(np.rint(np.array(patch.shape[1::-1]) * _AVERAGED_TO / skipped), 1)
            source = cv2.resize(patch, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)  # type: ignore[assignment]
            matrix[:, 2] += 0.5 - corner
            matrix *= (size / patch.shape[1::-1])[:, None]
            matrix[:, 2] -= 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cv2.fillPoly(mask, [polygon], 1, shift=4)
        cv2.copyTo(cv2.warpAffine(source, matrix, (columns, rows), flags=flags), mask, crop)
    return found.balanced(crops)
