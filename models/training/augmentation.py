"""Makes a training crop differ as two sightings of one item differ: in pose, light, lens and sensor."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import cos, radians, sin

import cv2
import numpy as np

from config.arrays import Floats32
from vision.frames import Pixels


@dataclass(frozen=True)
class Variation:
    """The most that each thing changes, either way. Shares are of 1."""

    turn_deg: float = 0
    shift: float = 0
    shear: float = 0
    zoom: float = 0
    upside_down: bool = True
    light: float = 0
    tint: float = 0
    contrast: float = 0
    hue_deg: float = 0
    camera: float = 0
    """The share of crops that pass through a coarser, noisy, Bayer camera."""


LINE = Variation(turn_deg=6, shift=0.02, zoom=0.04, light=0.27, tint=0.02, camera=0.5)
"""What lies between a photo and the same item on a belt."""


def vary(crops: Iterable[Pixels], variation: Variation, random: np.random.Generator) -> Pixels:
    return np.stack([_vary_one(crop, variation, random) for crop in crops])


def blend(crops: Pixels, share: float, random: np.random.Generator) -> tuple[Pixels, Floats32]:
    """Mixup: fades up to half of the crop before into a `share` of the crops. Also gives how much."""
    amounts = ((random.random(len(crops)) < share) * random.random(len(crops)) ** 2 / 2).astype(np.float32)
    blended = [
        cv2.addWeighted(crop, 1 - amount, before, amount, 0)
        for crop, before, amount in zip(crops, np.roll(crops, 1, axis=0), amounts.tolist(), strict=True)
    ]
    return np.stack(blended), amounts


def _vary_one(crop: Pixels, most: Variation, random: np.random.Generator) -> cv2.typing.MatLike:
    turn, right, down, shear, zoom, light, contrast, hue, mirror, flip, *tint = random.uniform(-1, 1, 13)
    picture: cv2.typing.MatLike = crop
    if random.random() < most.camera:
        picture = _through_camera(crop, random)

    angle = radians(turn * most.turn_deg)
    pose = np.array([[cos(angle), -sin(angle)], [sin(angle), cos(angle)]]) @ [[1, shear * most.shear], [0, 1]]
    pose *= (1 + zoom * most.zoom) * np.where([mirror < 0, most.upside_down and flip < 0], -1, 1)
    size = np.array(crop.shape[1::-1])
    offset = (size - 1) / 2 - pose @ ((size - 1) / 2) + most.shift * size * (right, down)
    # Nearest neighbour for some, or the model would never see a crop as sharp as those that it will judge.
    flags = cv2.INTER_LINEAR if random.random() < 0.5 else cv2.INTER_NEAREST
    picture = cv2.warpAffine(picture, np.column_stack([pose, offset]), size.tolist(), flags=flags)

    if most.hue_deg:
        hsv = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV_FULL)
        hsv[..., 0] += np.uint8(round(hue * most.hue_deg * 256 / 360) % 256)
        picture = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)
    gains = (1 + light * most.light) * (1 + np.array(tint) * most.tint)
    steeper = contrast * most.contrast
    offsets = -steeper * gains * (np.mean(picture) if steeper else 0)
    return cv2.transform(picture, np.column_stack([np.diag(gains * (1 + steeper)), offsets]))


def _through_camera(crop: Pixels, random: np.random.Generator) -> cv2.typing.MatLike:
    """The crop as a line's camera would give it, if the item spanned about as many pixels as the crop."""
    scale = 2 ** random.uniform(-0.6, 0.8)
    sensed = cv2.resize(crop, None, fx=scale, fy=scale)
    mosaic = sensed[..., 1].astype(np.float32)
    mosaic[::2, ::2], mosaic[1::2, 1::2] = sensed[::2, ::2, 0], sensed[1::2, 1::2, 2]
    mosaic += random.standard_normal(mosaic.shape, np.float32) * random.uniform(0, 3)
    developed = cv2.cvtColor(mosaic.clip(0, 255).round().astype(np.uint8), cv2.COLOR_BayerRGGB2RGB)
    item = (cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) > 0).view(np.uint8)
    return cv2.copyTo(cv2.resize(developed, crop.shape[1::-1]), item)
