"""The printed calibration target: draws it, and works out a camera's geometry from pictures of it."""

from cmath import phase
from collections.abc import Sequence
from dataclasses import dataclass
from math import degrees
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from config.arrays import Floats
from config.errors import InputError
from vision.edges import sample
from vision.frames import Pixels
from vision.ruler import Flow, Ruler
from vision.shapes import Points

SQUARE_MM = 20.0
_SQUARES = 13, 9  # fits both A4 and Letter
_PAGE_MM, _PRINT_PX_PER_MM = (279, 210), 20
_LEAST_CORNERS = 12
_LEAST_TRAVEL_MM = 20
_WORST_FIT = 0.02  # of a square
_FLOWS: tuple[Flow, ...] = ("right", "down", "left", "up")


def _board() -> cv2.aruco.CharucoBoard:
    """Its markers name each corner, so a camera need see only part of it."""
    return cv2.aruco.CharucoBoard(_SQUARES, 1, 0.7, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100))


def draw_target() -> Image.Image:
    """The page, at 20 pixels a millimetre."""
    scale = _PRINT_PX_PER_MM
    board = _board().generateImage([int(count * SQUARE_MM * scale) for count in _SQUARES])
    page = Image.new("L", (_PAGE_MM[0] * scale, _PAGE_MM[1] * scale), "white")
    left, top = (page.width - board.shape[1]) // 2, 10 * scale
    page.paste(Image.fromarray(board), (left, top))
    caption = f"sortline target. Print at 100%: ten squares must measure {10 * SQUARE_MM:g} mm. Lay it flat."
    ImageDraw.Draw(page).text(
        (left, top + len(board) + 5 * scale), caption, "black", ImageFont.load_default(4 * scale)
    )
    return page


def write_target(path: Path) -> None:
    if path.suffix.lower() != ".pdf":
        raise InputError(f"{path} must end in .pdf, so that it prints at its true size.")
    draw_target().convert("1", dither=Image.Dither.NONE).save(path, resolution=25.4 * _PRINT_PX_PER_MM)


@dataclass(frozen=True)
class Sighted:
    """The target's corners in one picture."""

    pixels: Points
    squares: Points
    """Where each lies on the page."""
    paper: Floats
    """The colour of the page's white."""


def sight_target(rgb: Pixels, name: str) -> Sighted:
    board = _board()
    corners, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    if ids is None or len(ids) < _LEAST_CORNERS:
        raise InputError(
            f"{name} shows too little of the target. At least 5 by 4 squares must be in view and in focus. "
            "For a small view, print it smaller and give --square-mm."
        )
    pixels = corners.reshape(-1, 2) @ np.array([1, 1j])
    squares = np.asarray(board.getChessboardCorners())[ids.ravel().astype(np.intp), :2] @ np.array([1, 1j])
    # Just inside the four squares at a corner, two are black and two are bare paper.
    beside = np.polyfit(squares, pixels, 1)[0] * 0.075 * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
    colours = sample(rgb, pixels[:, None] + beside)
    return Sighted(pixels, squares, np.median(colours.max(axis=1), axis=0))


def solve_ruler(sightings: Sequence[Sighted], width_px: int, height_px: int, square_mm: float) -> Ruler:
    """From pictures in the order taken, with the belt run forward between the first and the last."""
    middle = complex(width_px - 1, height_px - 1) / 2
    offsets = [seen.pixels - middle for seen in sightings]
    bulges = [offset * (abs(offset) / abs(middle + 0.5 + 0.5j)) ** 2 for offset in offsets]

    # Each picture fits: offset + distortion * bulge = turn * square + origin.
    def unexplained(values: Sequence[Points]) -> Points:
        pairs = zip(sightings, values, strict=True)
        return np.concatenate([v - np.polyval(np.polyfit(s.squares, v, 1), s.squares) for s, v in pairs])

    error, effect = unexplained(offsets), unexplained(bulges)
    distortion = float(-np.vdot(effect, error).real / np.vdot(effect, effect).real)
    straight = [offset + distortion * bulge for offset, bulge in zip(offsets, bulges, strict=True)]
    fits = np.array([np.polyfit(s.squares, places, 1) for s, places in zip(sightings, straight, strict=True)])
    square_px = float(abs(fits[:, 0]).mean())
    misfit = float(np.sqrt(np.mean(abs(unexplained(straight)) ** 2))) / square_px
    if misfit > _WORST_FIT or abs(distortion) > 0.5:
        raise InputError(
            f"The target's corners are {misfit * square_mm:.1f} mm from a square grid. Tape it flat, and "
            "point the camera straight down at the belt."
        )

    centre = complex(*_SQUARES) / 2
    travel = cast(complex, np.polyval(fits[-1] - fits[0], centre))
    if abs(travel) / square_px * square_mm < _LEAST_TRAVEL_MM:
        raise InputError(
            f"The target moved under {_LEAST_TRAVEL_MM} mm between its first and last pictures. Run the belt "
            "forward between them, so that its direction shows."
        )
    flow = _FLOWS[round(degrees(phase(travel)) / 90) % 4]
    start, end = Ruler(width_px, height_px, flow=flow).on_belt(np.array([0, travel]))
    skew_deg = degrees(phase(end - start))
    return Ruler(width_px, height_px, square_mm / square_px, flow, distortion=distortion, skew_deg=skew_deg)
