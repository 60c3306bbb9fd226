"""The vision's CPU time for one frame of the reference camera, and `sortline inspect` from launch to exit.

python -m benchmarks.vision_speed PHOTOS
"""

import shutil
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from PIL import Image

from benchmarks.command import timed
from config.camera import CameraSettings
from config.recipe import ItemSize
from simulator.produce import drawn, from_photos
from simulator.render import Renderer
from vision.crops import cut_crops
from vision.finder import Finder
from vision.frames import Frame
from vision.measures import measure
from vision.photos import list_photos, load_photo
from vision.pixels import to_rgb

CAMERA = CameraSettings(width_px=1440, height_px=1080, mm_per_px=0.25)
FRAMES, VIEWS, MEASURED = 120, 34, 13
PITCH_MM = 35
LANES_MM = 33.75 * (np.arange(8) + 0.5)
PHOTOS, VIDEO_FRAMES = 5000, 300


def frames(touching: float):
    produce, rng = drawn("tomato"), np.random.default_rng(0)
    renderer = Renderer(CAMERA, produce)
    reach = np.array([specimen.along_mm for specimen in produce.specimens])
    for number in range(FRAMES):
        chosen = rng.integers(len(reach), size=(8, 12))
        along = np.tile(PITCH_MM * np.arange(12.0) - rng.uniform(0, PITCH_MM), (8, 1))
        snug = along[:, ::2] + reach[chosen[:, ::2], 1] - reach[chosen[:, 1::2], 0] - 0.3
        along[:, 1::2] = np.where(rng.random(snug.shape) < touching, snug, along[:, 1::2])
        across = np.repeat(LANES_MM, 12)
        yield Frame(
            renderer.render(chosen.ravel(), along.ravel(), across, 0, 37 * number), "BayerRG8", number, 0, 0
        )


def live(touching: float) -> None:
    finder, times = Finder(CAMERA, ItemSize(min_width_mm=10, max_length_mm=36)), []
    for frame in frames(touching):
        start = process_time()
        found = finder.find(frame)
        after_find = process_time()
        whole = np.flatnonzero(found.boxes["whole"])
        cut_crops(found, whole[:VIEWS])
        after_crops = process_time()
        measure(found, whole[:MEASURED])
        times.append(np.diff([start, after_find, after_crops, process_time()]))
    find, crops, measures = 1000 * np.mean(times[1:], axis=0)
    print(
        f"{touching:.0%} touching, ms a frame: find {find:.2f}, "
        f"{VIEWS} crops {crops:.2f}, {MEASURED} measured {measures:.2f}"
    )


def folder_of_photos(photos: Path, folder: Path) -> Path:
    """Three crops, with some photos twice to make up the number."""
    folder.mkdir()
    paths = list_photos(photos / crop for crop in ("tomato", "dates", "pistachio"))
    for number, path in enumerate(islice(cycle(paths), PHOTOS)):
        shutil.copyfile(path, folder / f"{number}{path.suffix}")
    return folder


def scan(photos: Path, path: Path) -> Path:
    """A scan of sorghum seeds, enlarged to 24 megapixels. The noise gives the decoder a real scan's work."""
    rgb = cv2.resize(load_photo(photos / "sorghum/4567.jpg"), (4840, 4960), interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).integers(0, 6, rgb.shape, np.uint8)
    Image.fromarray(cv2.add(rgb, noise)).save(path, quality=92)
    return path


def video(photos: Path, path: Path) -> tuple[Path, int]:
    """The reference line, loaded with the tomatoes' test photos. Also gives how many pass the camera."""
    produce, travel_mm = from_photos(photos / "tomato/test"), 1120 / CAMERA.frames_per_s
    renderer = Renderer(CAMERA, produce)
    places_mm = np.arange(CAMERA.view_length_mm - 25, 20 - travel_mm * (VIDEO_FRAMES - 1), -PITCH_MM)
    along, across = (grid.ravel() for grid in np.meshgrid(places_mm, LANES_MM))
    chosen = np.random.default_rng(0).integers(len(produce.specimens), size=len(along))
    size = CAMERA.width_px, CAMERA.height_px
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), CAMERA.frames_per_s, size)
    for number in range(VIDEO_FRAMES):
        now = along + number * travel_mm
        near = (now > -PITCH_MM) & (now < CAMERA.view_length_mm + PITCH_MM)
        pixels = renderer.render(chosen[near], now[near], across[near], 0, number * travel_mm)
        writer.write(to_rgb(Frame(pixels, "BayerRG8", number, 0, 0))[..., ::-1])
    writer.release()
    return path, len(along)


def inspect(title: str, path: Path, runs: int = 1) -> None:
    timed(title, "inspect", path, "--model", "bundled:tomato", "--json", runs=runs)


def through_the_command(photos: Path, scratch: Path) -> None:
    inspect("1 photo", list_photos([photos / "tomato/test"])[0], runs=5)
    inspect(f"{PHOTOS:,} photos", folder_of_photos(photos, scratch / "photos"))
    inspect("A 24-megapixel scan", scan(photos, scratch / "scan.jpg"), runs=5)
    path, items = video(photos, scratch / "belt.mp4")
    inspect(f"{VIDEO_FRAMES} frames of video, with {items:,} items", path)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    live(0)
    live(0.2)
    with TemporaryDirectory() as scratch:
        through_the_command(Path(sys.argv[1]), Path(scratch))
