"""Draws what was found on its picture."""

from collections.abc import Mapping
from io import BytesIO
from math import ceil

from PIL import Image, ImageDraw, ImageFont

from vision.found import Found
from vision.pixels import reduce
from vision.shapes import as_xy

_LONGEST_SIDE_PX = 2000
_SOUND, _DOUBTFUL = "#00e5ff", "#ff2bd6"


def annotate(found: Found, labels: Mapping[int, str]) -> bytes:
    """A JPEG with the items named outlined and labelled. A double or a partial item has its own colour."""
    step = min(ceil(max(found.rgb.shape) / _LONGEST_SIDE_PX), *found.rgb.shape[:2])
    picture = Image.fromarray(reduce(found.rgb, step, averaged=True))
    pen = ImageDraw.Draw(picture)
    font = ImageFont.load_default(max(12, max(picture.size) // 100))
    boxes = found.boxes[list(labels)]
    for edge, box in zip(found.edges(list(labels)), boxes, strict=True):
        colour = _SOUND if box["whole"] and not box["double"] else _DOUBTFUL
        points = as_xy(edge / step).ravel().tolist()
        pen.line(points + points[:2], colour, width=2)
    for label, box in zip(labels.values(), boxes, strict=True):
        centre = box["x_px"] / step, box["y_px"] / step
        pen.text(centre, label, "white", font, "mm", stroke_width=2, stroke_fill="black")
    picture.save(jpeg := BytesIO(), "JPEG", quality=90)
    return jpeg.getvalue()
