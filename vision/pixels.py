"""Turns a frame of any pixel format into RGB, at full size or reduced."""

from dataclasses import replace
from itertools import product
from typing import cast

import cv2
import numpy as np

from vision.frames import Frame, Pixels

# OpenCV's two-letter Bayer names count from the second row and column, so only the four-letter ones are safe.
_TO_RGB = {
    "Mono8": cv2.COLOR_GRAY2RGB,
    "BGR8": cv2.COLOR_BGR2RGB,
    "BayerRG8": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR8": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB8": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG8": cv2.COLOR_BayerBGGR2RGB,
}
SITES = {"BayerRG8": "RGGB", "BayerGR8": "GRBG", "BayerGB8": "GBRG", "BayerBG8": "BGGR"}
"""The colours of a mosaic's cell, row by row."""


def to_rgb(frame: Frame) -> Pixels:
    if frame.pixel_format == "RGB8":
        return frame.pixels
    return cast(Pixels, cv2.cvtColor(frame.pixels, _TO_RGB[frame.pixel_format]))


def glance(frame: Frame, step: int) -> Pixels:
    """The frame in RGB, reduced by `step`. Of a mosaic it reads only the cell in the middle of each block."""
    if not frame.pixel_format.startswith("Bayer"):
        return to_rgb(replace(frame, pixels=reduce(frame.pixels, step)))
    if step == 1:
        return to_rgb(frame)
    sites = SITES[frame.pixel_format]
    small = np.empty((frame.pixels.shape[0] // step, frame.pixels.shape[1] // step, 3), np.uint8)
    period = 1 + step % 2  # blocks, until the mosaic repeats
    for row, column, channel in product(range(period), range(period), range(3)):
        top, left = row * step + (step - 1) // 2, column * step + (step - 1) // 2
        down, right = divmod(sites.index("RGB"[channel]), 2)
        part = small[row::period, column::period, channel]
        plane = frame.pixels[
            top + (top + down) % 2 :: period * step, left + (left + right) % 2 :: period * step
        ]
        part[:] = plane[: part.shape[0], : part.shape[1]]
    return small


def reduce(rgb: Pixels, step: int, *, averaged: bool = False) -> Pixels:
    """A pixel for each `step` by `step` block: its middle, which is quick, or else its mean."""
    if step == 1:
        return rgb
    rows, columns = rgb.shape[0] // step, rgb.shape[1] // step
    how = cv2.INTER_AREA if averaged else cv2.INTER_LINEAR
    return cast(Pixels, cv2.resize(rgb[: rows * step, : columns * step], (columns, rows), interpolation=how))
