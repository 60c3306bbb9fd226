"""Makes a model's input from a photo: its one item cut out, or else the whole picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from config.errors import InputError
from vision.ahead import map_ahead
from vision.crops import cut_crops
from vision.frames import Pixels
from vision.photos import load_photo
from vision.stills import main_item

_CENTRE_SHARE = 224 / 256


@dataclass(frozen=True)
class Sighting:
    crop: Pixels
    background: Pixels
    """The mean colour of the photo's outer patches."""


def whole_picture(rgb: Pixels, shape: tuple[int, int]) -> Pixels:
    """The middle of a photo, for a model trained with `--whole-image`."""
    scale = _CENTRE_SHARE * min(rgb.shape[0] / shape[0], rgb.shape[1] / shape[1])
    rows, columns = (max(1, round(side * scale)) for side in shape)
    top, left = (rgb.shape[0] - rows) // 2, (rgb.shape[1] - columns) // 2
    middle = rgb[top : top + rows, left : left + columns]
    method = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(middle, shape[::-1], interpolation=method), np.uint8)


def sight(path: Path, shape: tuple[int, int], whole_image: bool) -> Sighting:
    rgb = load_photo(path)
    patches = np.asarray(cv2.resize(rgb, (8, 8), interpolation=cv2.INTER_AREA), np.uint8)
    corners = patches[::7, ::7]
    if whole_image:
        return Sighting(whole_picture(rgb, shape), corners)
    if (item := main_item(rgb)) is None:
        raise InputError(f"{path} shows no item that stands out from its background.")
    return Sighting(cut_crops(item, [0], shape)[0], corners)


def sight_all(
    paths: Sequence[Path], shape: tuple[int, int], whole_image: bool
) -> Iterator[Sighting | InputError]:
    """For each photo in turn, its sighting, or why it has none."""

    def attempt(path: Path) -> Sighting | InputError:
        try:
            return sight(path, shape, whole_image)
        except InputError as error:
            return InputError(str(error))  # the original's traceback would keep the photo in memory

    return map_ahead(attempt, paths)
