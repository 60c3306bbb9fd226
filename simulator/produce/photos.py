"""Cuts real produce out of photos, to ride on the simulated belt."""

from collections.abc import Callable
from math import ceil
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from config.errors import InputError
from simulator.produce.belts import BELTS
from simulator.produce.specimen import Produce, Specimen, specimen_of
from vision.ahead import map_ahead
from vision.frames import Pixels
from vision.photos import labelled_photos, load_photo
from vision.stills import main_item

_MM_PER_PX = 0.25
_LENGTH_MM = 22, 28


def from_photos(
    folder: Path, seed: int = 0, on_progress: Callable[[float], None] = lambda share: None
) -> Produce:
    """A specimen for every photo in a folder of class folders, each at a random size and angle."""
    by_class = labelled_photos(folder, prefer="test")
    names = [name for name, paths in by_class.items() for _ in paths]
    paths = [path for paths in by_class.values() for path in paths]
    rng = np.random.default_rng(seed)
    lengths_mm, angles_deg = rng.uniform(*_LENGTH_MM, len(paths)), rng.uniform(0, 360, len(paths))
    cuts = []
    for cut in map_ahead(lambda each: _cut(*each), zip(paths, names, lengths_mm, angles_deg, strict=True)):
        cuts.append(cut)
        on_progress(len(cuts) / len(paths))
    specimens, found = zip(*cuts, strict=True)
    uncut = tuple(path for path, was_found in zip(paths, found, strict=True) if not was_found)
    return Produce({"class": tuple(by_class)}, specimens, _belt_for(specimens), uncut)


def _cut(path: Path, name: str, length_mm: float, angle_deg: float) -> tuple[Specimen, bool]:
    rgb = load_photo(path)
    item = main_item(rgb)
    mask = item.mask(0).view(np.uint8) if item else np.zeros(rgb.shape[:2], np.uint8)
    if not (found := bool(mask.any())):
        # Leaving the photo out would flatter the score, so its middle rides the belt in the item's place.
        rows, columns = mask.shape
        cv2.ellipse(mask, ((columns / 2, rows / 2), (columns * 0.8, rows * 0.8), 0), 1, cv2.FILLED)
    rgba = _to_scale(rgb, mask, length_mm / _MM_PER_PX, angle_deg)
    inside = np.asarray(cv2.GaussianBlur(rgba[..., 3].astype(np.float32), (0, 0), 0.7) - 127.5, np.float32)
    if inside.max() <= 0:
        raise InputError(f"{path} shows nothing wide enough to be an item. Remove it.")
    return specimen_of({"class": name}, rgba[None, ..., :3].copy(), inside, _MM_PER_PX), found


def _to_scale(rgb: Pixels, mask: NDArray[np.uint8], length_px: float, angle_deg: float) -> Pixels:
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[top : top + height, left : left + width]
    hull = cv2.convexHull(cv2.findNonZero(mask[box]))[:, 0]
    zoom = length_px / (np.linalg.norm(hull[:, None] - hull, axis=2).max() + 1)
    patch = cv2.merge([rgb[box], mask[box] * 255])
    # Turning a picture blurs it, so that is done at twice the final size, and averaged down after.
    if zoom < 0.5:
        size = max(1, round(2 * zoom * width)), max(1, round(2 * zoom * height))
        patch, zoom = cv2.resize(patch, size, interpolation=cv2.INTER_AREA), 0.5
    side = ceil(np.hypot(width, height) / max(width, height) * length_px) + 8
    middle = np.array(patch.shape[1::-1]) / 2
    warp = cv2.getRotationMatrix2D(middle.tolist(), angle_deg, 2 * zoom)
    warp[:, 2] += side - middle
    turned = cv2.warpAffine(patch, warp, (2 * side, 2 * side), flags=cv2.INTER_CUBIC)
    rgba = np.asarray(cv2.resize(turned, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    left, top, width, height = cv2.boundingRect(rgba[..., 3].copy())
    return rgba[max(top - 3, 0) : top + height + 3, max(left - 3, 0) : left + width + 3]


def _belt_for(specimens: tuple[Specimen, ...]) -> str:
    """The belt that even the least favourable patches of skin stand out on."""
    sample = np.concatenate([specimen.looks[0, ::8, ::8].reshape(-1, 4) for specimen in specimens])
    skin = sample[sample[:, 3] > 127, :3].astype(np.float32)
    return max(
        ("white", "black", "blue"),
        key=lambda belt: float(np.percentile(np.linalg.norm(skin - BELTS[belt], axis=1), 2)),
    )
