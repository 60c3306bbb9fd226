from typing import get_args

import numpy as np
import pytest

from config.camera import PixelFormat
from vision.frames import Frame
from vision.pixels import SITES, glance, reduce, to_rgb


@pytest.mark.parametrize("pixel_format", get_args(PixelFormat))
@pytest.mark.parametrize("step", [1, 2, 3, 4, 5])
def test_a_glance_shows_what_the_whole_frame_would_once_reduced(pixel_format, step):
    rows, columns = np.mgrid[:62, :82]
    pixels = rgb = np.dstack([10 + columns, 100 + rows, 250 - rows - columns]).astype(np.uint8)
    if pixel_format in SITES or pixel_format == "Mono8":
        sites = np.reshape(["RGB".index(colour) for colour in SITES.get(pixel_format, "GGGG")], (2, 2))
        pixels = rgb[rows, columns, sites[rows % 2, columns % 2]]
    frame = Frame(pixels, pixel_format, 0, 0, 0)
    assert glance(frame, step) == pytest.approx(reduce(to_rgb(frame), step).astype(int), abs=3)
