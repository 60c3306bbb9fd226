"""Scores the finding of items on real photos, and sizes on drawn produce, with the default settings.

    python -m benchmarks.vision_accuracy PHOTOS

PHOTOS holds the folders kernels, sorghum, tomato, dates, pistachio and ears.
"""

import json
import sys
from pathlib import Path

import cv2
import numpy as np

from config.camera import CameraSettings
from config.recipe import ItemSize
from simulator.produce import drawn
from simulator.render import Renderer
from vision.finder import Finder
from vision.frames import Frame
from vision.measures import measure
from vision.photos import list_photos, load_photo
from vision.stills import find_in_photo

# These two sets have no split of their own. Settings were chosen on the photos named here.
DEVELOPED_ON = {"a1", "a2", "a3", "a4", "a5", "1101", "1103"}


def report(title: str, by_photo: dict[Path, float]) -> None:
    unseen = [value for path, value in by_photo.items() if path.stem.split("_")[0] not in DEVELOPED_ON]
    print(
        f"{title}: {np.mean(list(by_photo.values())):.2%} on all {len(by_photo)}, "
        f"{np.mean(unseen):.2%} on the {len(unseen)} held out"
    )


def kernels(folder: Path) -> None:
    counts = {path: len(find_in_photo(load_photo(path))) for path in list_photos([folder])}
    errors = {path: abs(count / int(path.stem.split("_")[1]) - 1) for path, count in counts.items()}
    report("kernels, count error", errors)
    for series in range(1, 12):
        paths = [folder / f"a{series}_{named}_2.jpg" for named in range(50, 101, 10)]
        found = " ".join(f"{counts[path]:3}" for path in paths)
        print(
            f"  a{series:<2} named 50 to 100, found {found}: {np.mean([errors[path] for path in paths]):.1%}"
        )


def sorghum(folder: Path) -> None:
    errors, scores = {}, {}
    for path in list_photos([folder]):
        found = find_in_photo(load_photo(path))
        seeds = json.loads(path.with_suffix(".json").read_text())
        truth = np.zeros(found.rgb.shape[:2], np.int32)
        for number, outline in enumerate(seeds, 1):
            cv2.fillPoly(
                truth, [np.rint(np.reshape(outline, (-1, 2)) * 16).astype(np.int32)], number, shift=4
            )
        areas = np.bincount(truth.ravel(), minlength=len(seeds) + 1)
        matched = set()
        for index in range(len(found)):
            shared = np.bincount(truth[found.mask(index)], minlength=len(areas))
            matched.update(np.flatnonzero((shared / (areas + shared.sum() - shared))[1:] >= 0.5))
        errors[path] = abs(len(found) / len(seeds) - 1)
        scores[path] = 2 * len(matched) / (len(found) + len(seeds))
    report("sorghum, count error", errors)
    report("sorghum, F1 at IoU 0.5", scores)


def one_item(folder: Path) -> None:
    boxes = [find_in_photo(load_photo(path)).boxes for path in list_photos([folder])]
    right = sum(len(box) == 1 and box["whole"][0] and not box["double"][0] for box in boxes)
    print(
        f"{folder.parent.name}/{folder.name}, one whole item: "
        f"{right} of {len(boxes)}, {right / len(boxes):.2%}"
    )


def ears(folder: Path) -> None:
    for path in list_photos([folder]):
        found = find_in_photo(load_photo(path))
        each = [
            f"{m['length_mm']:.0f} px, {m['bare_tip']:.0%} bare" for m in measure(found, range(len(found)))
        ]
        print(f"ears/{path.name}, {found.boxes['whole'].sum()} whole items: {'; '.join(each)}")


def sizes(crop: str, belt: str, item: ItemSize) -> None:
    camera, produce = CameraSettings(width_px=1440, height_px=1080, mm_per_px=0.25), drawn(crop, seed=7)
    renderer, finder = Renderer(camera, produce, belt), Finder(camera, item)
    names, errors = ("length_mm", "width_mm", "diameter_mm"), []
    for index, specimen in enumerate(produce.specimens):
        pixels = renderer.render([index], [170 + index % 7 / 2], [130 + index % 5 / 2], 0, 37 * index)
        found = finder.find(Frame(pixels, "BayerRG8", index, 0, 0))
        measured = measure(found, [found.boxes["length_mm"].argmax()])[0]
        errors.append([abs(measured[name] - specimen.measures[name]) for name in names])
    means = ", ".join(
        f"{name} {error:.3f}" for name, error in zip(names, np.mean(errors, axis=0), strict=True)
    )
    print(f"{len(errors)} drawn {crop} on {belt}, mean error: {means}")


if __name__ == "__main__":
    photos = Path(sys.argv[1])
    kernels(photos / "kernels")
    sorghum(photos / "sorghum")
    for name in ("tomato", "dates", "pistachio"):
        one_item(photos / name / "test")
    ears(photos / "ears")
    for colour in ("white", "blue", "black", "glossy"):
        sizes("tomato", colour, ItemSize(min_width_mm=10, max_length_mm=36))
    sizes("peanut", "blue", ItemSize(min_width_mm=7, max_length_mm=52))
    sizes("corn", "blue", ItemSize(min_width_mm=25, max_length_mm=260))
