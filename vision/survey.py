"""Finds, measures and cuts out each item of a photo or a video, once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from config.errors import InputError
from vision.ahead import map_ahead
from vision.crops import CROP_SHAPE, cut_crops
from vision.found import Found
from vision.frames import Pixels
from vision.measures import MEASURED, measure
from vision.motion import AmbiguousMotion, Glimpse, Track, belt_travel, follow
from vision.photos import load_photo
from vision.ruler import Flow
from vision.stills import Scene, find_in_photo, learn_scene
from vision.videos import Video, is_video

_DIRECTIONS = {"right": 1, "left": -1, "down": 1j, "up": -1j}
_SCENE_FRAMES = 24
_SIZE_NOISE, _COLOUR_NOISE = 0.025, 4  # between frames: a share of the width, and CIELAB units


@dataclass(frozen=True)
class Options:
    mm_per_px: float = 1
    crop_shape: tuple[int, int] = CROP_SHAPE
    views: int = 4
    speed: float | None = None
    """Of a video's belt, in the scale's unit a second."""
    flow: Flow = "right"


@dataclass(frozen=True)
class View:
    frame: int | None
    x_px: float
    y_px: float
    crop: Pixels


@dataclass(frozen=True)
class Item:
    number: int
    views: list[View]
    measures: np.void
    whole: bool
    double: bool


@dataclass(frozen=True)
class Look:
    """One picture, with the items that it completes."""

    frame: int | None
    found: Found
    numbers: Mapping[int, int]
    """The item that each of `found` is."""
    items: list[Item]
    is_key: bool = True
    """A video's key frames show every item between them."""


OnProgress = Callable[[float], object]
"""Told what share of a video is done."""
_Taken = tuple[View, np.void, bool]  # a view, its measures, and whether it is a double


def survey(path: Path, options: Options, on_progress: OnProgress) -> Iterator[Look]:
    if is_video(path):
        with closing(Video(path)) as video:
            yield from _survey_video(video, options, on_progress)
        return
    found = find_in_photo(load_photo(path), options.mm_per_px)
    found = found.only(np.lexsort((found.boxes["x_px"], found.boxes["y_px"])))
    every = list(range(len(found)))
    views = _views(found, every, None, options)
    items = [
        Item(index + 1, [views[index]], measured, bool(box["whole"]), bool(box["double"]))
        for index, measured, box in zip(every, measure(found, every), found.boxes, strict=True)
    ]
    yield Look(None, found, {index: index + 1 for index in every}, items)


def _views(found: Found, indices: list[int], frame: int | None, options: Options) -> list[View]:
    crops = cut_crops(found, indices, options.crop_shape)
    boxes = found.boxes[indices]
    return [
        View(frame, float(box["x_px"]), float(box["y_px"]), crop)
        for box, crop in zip(boxes, crops, strict=True)
    ]


def _survey_video(video: Video, options: Options, on_progress: OnProgress) -> Iterator[Look]:
    """Follows the items through the whole video, and then reads it again for views spread over each."""
    if (scene := _learn(video)) is None:
        return
    numbers: dict[int, dict[int, int]] = defaultdict(dict)
    chosen: dict[int, list[int]] = defaultdict(list)
    wanted = {}
    for number, track in enumerate(_tracks(video, scene, options, on_progress), 1):
        wanted[number] = min(options.views, len(track))
        for frame, index in track:
            numbers[frame][index] = number
        for turn in range(wanted[number]):
            frame, index = track[int((turn + 0.5) * len(track) / wanted[number])]
            chosen[frame].append(index)

    def take(numbered: tuple[int, Pixels]) -> tuple[int, Found, list[_Taken]]:
        frame, rgb = numbered
        found, indices = _whole_items(scene, rgb, options.mm_per_px), chosen[frame]
        views, doubles = _views(found, indices, frame, options), found.boxes["double"][indices].tolist()
        return frame, found, list(zip(views, measure(found, indices), doubles, strict=True))

    taken: dict[int, list[_Taken]] = defaultdict(list)
    shown: set[int] = set()
    for frame, found, takes in map_ahead(take, video.frames(chosen.__contains__)):
        on_progress(0.5 + video.share_at(frame) / 2)
        items = []
        for index, each in zip(chosen[frame], takes, strict=True):
            number = numbers[frame][index]
            taken[number].append(each)
            if len(taken[number]) == wanted[number]:
                items.append(_pooled(number, taken.pop(number)))
        if is_key := any(item.number not in shown for item in items):
            shown.update(numbers[frame].values())
        yield Look(frame, found, numbers[frame], items, is_key)


def _learn(video: Video) -> Scene | None:
    """From the frame with most on the belt, of some spread over the video."""

    def learn(numbered: tuple[int, Pixels]) -> tuple[float, Scene | None]:
        if (scene := learn_scene(numbered[1])) is None:
            return 0, None
        boxes = _whole_items(scene, numbered[1], 1).boxes
        return float(boxes["length_mm"] @ boxes["width_mm"]), scene

    every = max(1, video.frame_count // _SCENE_FRAMES)
    scenes = map_ahead(learn, video.frames(lambda frame: frame % every == 0))
    covered, best = max(scenes, key=lambda pair: pair[0])
    return best if covered else None


def _tracks(video: Video, scene: Scene, options: Options, on_progress: OnProgress) -> list[Track]:
    width = scene.usual.width * scene.step
    glimpses = []
    for glimpse in map_ahead(lambda each: _glimpse(_whole_items(scene, each[1], 1), width), video.frames()):
        glimpses.append(glimpse)
        on_progress(video.share_at(len(glimpses)) / 2)
    step = None
    if options.speed is not None:
        step = complex(_DIRECTIONS[options.flow] * options.speed / options.mm_per_px / video.frames_per_s)
    try:
        travel = belt_travel(glimpses, video.size, width, step)
    except AmbiguousMotion:
        raise InputError(
            f"{video.path}: the items are too alike and too evenly spaced to tell how far the belt moves. "
            "Give --speed and --flow."
        ) from None
    return follow(glimpses, travel, video.size, width)


def _whole_items(scene: Scene, rgb: Pixels, mm_per_px: float) -> Found:
    found = scene.find(rgb, mm_per_px)
    return found.only(np.flatnonzero(found.boxes["whole"]))


def _glimpse(found: Found, width: float) -> Glimpse:
    measured = measure(found, range(len(found)))
    colour = measured["chroma"] * np.exp(1j * np.radians(measured["hue_deg"])) / _COLOUR_NOISE
    sizes = [measured[name] / (_SIZE_NOISE * width) for name in ("length_mm", "width_mm")]
    looks = np.stack([*sizes, colour.real, colour.imag, measured["lightness"] / _COLOUR_NOISE], axis=1)
    return Glimpse((found.boxes["x_px"] + 1j * found.boxes["y_px"]).astype(complex), looks)


def _pooled(number: int, taken: list[_Taken]) -> Item:
    """Each measure is the views' middle one, never a mean: hue goes round, and lobes are counted."""
    views, measures, doubles = zip(*taken, strict=True)
    middle = tuple(
        sorted(values)[len(values) // 2] for values in zip(*(m.item() for m in measures), strict=True)
    )
    return Item(number, list(views), np.array([middle], MEASURED)[0], True, 2 * sum(doubles) >= len(doubles))
