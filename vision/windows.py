"""Stacks small windows of a frame into one picture, which stays in the processor's cache."""

from dataclasses import replace

import cv2
import numpy as np

from vision.frames import Frame
from vision.shapes import Points

_MOST_ROWS = 32_000  # cv2.remap takes no more


def stack_windows(frame: Frame, low: Points, high: Points) -> tuple[Frame, Points]:
    """The stack, and what to add to a place in the frame to find it there, for each window.

    Each holds the pixels from `low` to `high`. Where they would be more than the frame, it is the frame.
    """
    rows, columns = frame.pixels.shape[:2]
    # In whole cells of a mosaic, whose pattern a reflection at the frame's edge keeps too.
    lefts, tops, rights, bottoms = 2 * (
        np.array([low.real, low.imag, high.real + 2, high.imag + 2]) // 2
    ).astype(int)
    width, heights = int((rights - lefts).max()), bottoms - tops
    starts, height = heights.cumsum() - heights, int(heights.sum())
    if height * width >= rows * columns or height > _MOST_ROWS:
        return frame, np.zeros_like(low)

    stack = np.empty((height, width, *frame.pixels.shape[2:]), np.uint8)
    for left, top, bottom, start in zip(*np.array([lefts, tops, bottoms, starts]).tolist(), strict=True):
        seen = frame.pixels[max(top, 0) : bottom, max(left, 0) : left + width]
        beyond = max(-top, 0), max(bottom - rows, 0), max(-left, 0), max(left + width - columns, 0)
        cv2.copyMakeBorder(seen, *beyond, cv2.BORDER_REFLECT_101, stack[start : start + bottom - top])
    return replace(frame, pixels=stack), 1j * (starts - tops) - lefts
