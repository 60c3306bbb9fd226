"""Areas, centres and axes of many outlines at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats
from vision.frames import Pixels

Contour = NDArray[np.int32]
"""The pixels round a blob, as OpenCV gives them: n by 1 by (x, y)."""
Points = NDArray[np.complex128]
"""Places in a picture as x + iy, so that a turn is a product."""


@dataclass(frozen=True)
class Shapes:
    """Each outline's area and the ellipse with the same second moments."""

    area: Floats
    centre: Points
    axis: Points
    """A unit step along the long axis."""
    length: Floats
    width: Floats

    @property
    def fullness(self) -> Floats:
        """1 for an ellipse, 0.95 for a rectangle, and 0.89 for two discs that touch."""
        return self.area / np.maximum(np.pi / 4 * self.length * self.width, 1e-9)


def without_specks(mask: Pixels) -> Pixels:
    """Takes away dust and silks, and thins the contacts between items."""
    return cast(Pixels, cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)))


def blobs_in(mask: Pixels) -> list[Contour]:
    return cast(list[Contour], list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]))


def join(contours: Sequence[Contour]) -> tuple[Points, NDArray[np.intp]]:
    """All the points end to end, and where each contour starts."""
    if not contours:
        return np.zeros(0, complex), np.zeros(0, np.intp)
    counts = np.fromiter(map(len, contours), np.intp, len(contours))
    return np.concatenate(contours).astype(float).view(complex).ravel(), counts.cumsum() - counts


def describe(points: Points, starts: NDArray[np.intp]) -> Shapes:
    """By Green's theorem, over closed outlines that lie end to end."""
    firsts = points[starts]
    here = points - firsts.repeat(_ends(points, starts) - starts)
    after = np.zeros_like(here)  # each outline starts at 0, so this closes them all
    after[:-1] = here[1:]
    cross, both = (here.conj() * after).imag, here + after
    twice_area = np.add.reduceat(cross, starts)
    divisor = np.where(twice_area == 0, np.inf, twice_area)
    centre = np.add.reduceat(cross * both, starts) / (3 * divisor)
    spread = np.add.reduceat(cross * (both * both.conj() - here * after.conj()).real, starts) / (6 * divisor)
    stretch = np.add.reduceat(cross * (both * both - here * after), starts) / (6 * divisor) - centre**2
    spread -= abs(centre) ** 2
    return Shapes(
        area=abs(twice_area) / 2,
        centre=centre + firsts,
        axis=np.exp(0.5j * np.angle(stretch)),
        length=np.sqrt(8 * np.maximum(spread + abs(stretch), 0)),
        width=np.sqrt(8 * np.maximum(spread - abs(stretch), 0)),
    )


def describe_rows(outlines: Points) -> Shapes:
    """For outlines of equal length, one a row."""
    return describe(outlines.ravel(), np.arange(len(outlines)) * outlines.shape[1])


def walk(contours: Sequence[Contour]) -> tuple[Points, Floats, Floats, Floats]:
    """Once round each contour and back to its start: the points, the distance so far at each, and the
    distances at which each contour starts and ends."""
    points, starts = join([part for contour in contours for part in (contour, contour[:1])])
    walked = np.zeros(len(points))
    (abs(points[1:] - points[:-1]) + 1e-9).cumsum(out=walked[1:])
    return points, walked, walked[starts[::2]], walked[starts[1::2]]


def outward(outlines: Points) -> Points:
    """A unit step out of each row's outline, at each of its points."""
    before, after = neighbours(outlines)
    tangent = after - before
    return 1j * tangent / np.maximum(abs(tangent), 1e-9)


def neighbours(outlines: Points) -> tuple[Points, Points]:
    """The point before each of a row's, and the point after."""
    wrapped = np.concatenate([outlines[:, -1:], outlines, outlines[:, :1]], axis=1)
    return wrapped[:, :-2], wrapped[:, 2:]


def _ends(points: Points, starts: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.concatenate([starts, [len(points)]])[1:]


def as_xy(points: Points) -> NDArray[np.float32]:
    """With a last axis of (x, y), for OpenCV."""
    return points.astype(np.complex64, order="C")[..., None].view(np.float32)
