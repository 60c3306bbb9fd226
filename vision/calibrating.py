"""Calibrates one camera of a line file, from pictures of the target and of the empty belt."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from config.arrays import Floats
from config.camera import CameraSettings
from config.editing import edited_line
from config.errors import InputError
from config.files import write_whole
from config.line import load_line
from vision.background import STANDS_OUT, Background, learn_background
from vision.calibration import Calibration, load_calibration, save_calibration
from vision.cameras.sources import open_camera
from vision.frames import CameraError, Pixels
from vision.health import exposure_trouble
from vision.pixels import reduce, to_rgb
from vision.shapes import without_specks
from vision.target import sight_target, solve_ruler

Picture = tuple[str, Pixels]
"""With what to call it in a message."""

_MOST_LITTER = 0.002  # the share of an empty belt that may stand out
_NEUTRAL = 1.25  # a belt whose colours differ by more is not white or grey
_LEAST_WHITE = 60
_FRAME_WAIT_S = 5


def take_picture(settings: CameraSettings) -> Pixels:
    """Free-running, since the PLC sends no trigger while the belt stands."""
    try:
        with closing(open_camera(settings.changed(trigger="free"))) as camera:
            frame = camera.read(_FRAME_WAIT_S)
    except CameraError as error:
        raise ConnectionError(f"{error} If the line is running, stop it first.") from None
    if frame is None:
        raise ConnectionError(f"{settings.name} sent no frame in {_FRAME_WAIT_S} s.")
    return to_rgb(frame)


def calibrate_camera(
    line_path: Path, camera: CameraSettings, empty: Picture, targets: Sequence[Picture], square_mm: float
) -> dict[str, Any]:
    """Writes the camera's calibration file, and its scale and flow in the line file. Gives what it found.

    With no `targets`, only the belt is learned again.
    """
    for name, rgb in (empty, *targets):
        if rgb.shape[:2] != (camera.height_px, camera.width_px):
            raise InputError(
                f"{name} is {rgb.shape[1]} by {rgb.shape[0]} pixels, but {camera.name} gives "
                f"{camera.width_px} by {camera.height_px}. Use pictures from that camera."
            )
    if len(targets) == 1:
        raise InputError("The belt's direction needs two pictures of the target, with the belt run between.")
    file_name = "".join(letter if letter.isalnum() else "-" for letter in camera.name)
    path = camera.calibration or line_path.parent / "calibration" / f"{file_name}.toml"
    keys: dict[str, Any] = {} if camera.calibration else {"calibration": f"calibration/{path.name}"}
    line = load_line(line_path)
    # Rollers are learned as the line runs.
    learned: dict[str, Any] = {} if line.belt.pocket_mm else {"belt": _learn_belt(*empty)}
    before = load_calibration(path) if path.exists() and not targets else Calibration()

    white = np.median(empty[1][::8, ::8], axis=(0, 1))
    is_neutral = white.min() > _LEAST_WHITE and white.max() < _NEUTRAL * white.min()
    if targets:
        sightings = [sight_target(rgb, name) for name, rgb in targets]
        ruler = solve_ruler(sightings, camera.width_px, camera.height_px, square_mm)
        keys |= {"mm_per_px": float(f"{ruler.mm_per_px:.5g}"), "flow": ruler.flow}
        learned |= {"distortion": round(ruler.distortion, 5), "skew_deg": round(ruler.skew_deg, 2)}
    # The paper is known to be white, and a belt only seems so. A clipped colour says nothing.
    if targets and (paper := np.mean([seen.paper for seen in sightings], axis=0)).max() < 250:
        learned["white_balance"] = _balance(paper)
    elif is_neutral:
        learned["white_balance"] = _balance(white)

    calibration = before.changed(**learned)
    index = line.cameras.index(camera)
    edited = edited_line(line_path, {("cameras", index, key): value for key, value in keys.items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    save_calibration(calibration, path)
    write_whole(line_path, edited)
    return keys | {"calibration": str(path)} | calibration.model_dump(exclude={"version", "belt"})


def _balance(white: Floats) -> tuple[float, ...]:
    return tuple((white.mean() / np.maximum(white, 1)).clip(0.2, 5).round(3).tolist())


def _learn_belt(name: str, rgb: Pixels) -> Background:
    small = reduce(rgb, max(1, max(rgb.shape) // 360))
    if trouble := exposure_trouble(cast(Pixels, cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))):
        raise InputError(f"{name} is {trouble}. Check the lamps, the aperture and `exposure_us`.")
    belt = learn_background(small)
    litter = float(without_specks((belt.contrast(small) > STANDS_OUT).view(np.uint8)).mean())
    if litter > _MOST_LITTER:
        raise InputError(
            f"{litter:.1%} of {name} is not belt, and would be taken for items. Clear and clean the belt, "
            "and set the camera's region to leave out the machine's frame."
        )
    return belt
