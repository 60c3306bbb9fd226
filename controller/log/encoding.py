"""How measurements and scores become whole numbers, and come back.

Values are rounded down, in the arithmetic of the rules. So a stored item falls on the same side of a
recipe's limit as the live one did, whenever the limit has no more decimals than are stored.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from config.recipe import Attributes
from controller.log.schema import SCALES
from controller.rules import split_scores

Whole = NDArray[np.int64]
Columns = Mapping[str, Whole]

MISSING = -(2**31) + 1
"""Stands for SQL's NULL in an array."""
SCORE = np.dtype("<u2")
_SCORE_SCALE = SCALES["confidence"]


def to_whole(values: NDArray[np.float32], scale: Any) -> Whole:
    known = np.abs(values) < -MISSING / 2 / scale  # false for NaN too
    nearest = np.rint(np.where(known, values, 0).astype(np.float64) * scale)
    whole = nearest - ((nearest / scale).astype(np.float32) > values)
    return np.where(known, whole, MISSING).astype(np.int64)


def from_whole(whole: NDArray[np.integer], scale: int) -> NDArray[np.float32]:
    return np.where(whole == np.int64(MISSING), np.nan, whole / scale).astype(np.float32)


def pack_scores(attributes: Attributes, scores: NDArray[np.float32]) -> NDArray[np.uint16]:
    """Rounding never changes which class is the likeliest."""
    packed = to_whole(scores, _SCORE_SCALE).clip(0, _SCORE_SCALE)
    parts: Any = packed
    for (_, exact), (_, rounded) in zip(
        split_scores(attributes, scores), split_scores(attributes, parts), strict=True
    ):
        before_best = np.arange(exact.shape[1]) < exact.argmax(axis=1)[:, None]
        rounded -= before_best & (rounded == rounded.max(axis=1, keepdims=True)) & (rounded > 0)
    return packed.astype(SCORE)


def unpack_scores(packed: NDArray[np.uint8] | bytes) -> NDArray[np.float32]:
    """Items by classes, from one item's blob, or from a row of bytes for each item."""
    rows = np.frombuffer(packed, np.uint8)[None] if isinstance(packed, bytes) else packed
    return from_whole(rows.view(SCORE), _SCORE_SCALE)
