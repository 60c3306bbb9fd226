"""Turns a frame of any pixel format into RGB, at full size or reduced."""

from typing import cast

import cv2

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
_LEAST_STEP = 4  # a whole cell is averaged each way, or fringes of false colour would narrow a pod's waist


def to_rgb(frame: Frame) -> Pixels:
    if frame.pixel_format == "RGB8":
        return frame.pixels
    return cast(Pixels, cv2.cvtColor(frame.pixels, _TO_RGB[frame.pixel_format]))


def glance(frame: Frame, step: int) -> Pixels:
    """The frame in RGB, reduced by `step`. A mosaic's colours are reduced apart, and never demosaiced."""
    sites = SITES.get(frame.pixel_format)
    rows, columns = (side // step for side in frame.pixels.shape[:2])
    if not sites or step < _LEAST_STEP:
        return reduce(to_rgb(frame), step)
    cells = frame.pixels[: rows * step // 2 * 2, : columns * step // 2 * 2]
    planes = [plane for row in (0, 1) for plane in cv2.split(cells[row::2].reshape(len(cells) // 2, -1, 2))]
    return cast(
        Pixels, cv2.merge([cv2.resize(planes[sites.index(colour)], (columns, rows)) for colour in "RGB"])
    )


def reduce(rgb: Pixels, step: int, *, averaged: bool = False) -> Pixels:
    """A pixel for each `step` by `step` block: its middle, which is quick, or else its mean."""
    if step == 1:
        return rgb
    rows, columns = rgb.shape[0] // step, rgb.shape[1] // step
    how = cv2.INTER_AREA if averaged else cv2.INTER_LINEAR
    return cast(Pixels, cv2.resize(rgb[: rows * step, : columns * step], (columns, rows), interpolation=how))
