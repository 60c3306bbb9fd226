"""A folder as people have it gives what a clean one gives, in every command that reads photos."""

import json

import cv2
import numpy as np
import pytest
from PIL import Image

from models.inputs import sight_all
from models.labelled import examples_of, read_shelves
from tests.vision.rig import photo, sortline

MODEL = "bundled:drawn-tomato"


def sideways(rgb, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(rgb)).save(path, exif=exif)


def sixteen_bits(rgb, path):
    path.write_bytes(cv2.imencode(path.suffix, rgb[..., ::-1] * np.uint16(257))[1])


KINDS = {
    "0 番茄.BMP": lambda rgb, path: Image.fromarray(rgb).save(path),
    "1 été.WebP": lambda rgb, path: Image.fromarray(rgb).save(path, lossless=True),
    "2.png": lambda rgb, path: Image.fromarray(rgb).convert("RGBA").save(path),
    "3.TIFF": sideways,
    "4.tif": sixteen_bits,
    "5.PNG": lambda rgb, path: Image.fromarray(rgb[..., 0]).save(path),
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    clean, messy = (tmp_path_factory.mktemp(name) for name in ("clean", "messy"))
    for label, red in (("good", 200), ("cracked", 150)):
        (clean / label).mkdir()
        (nested := messy / "Test" / label / "día 1").mkdir(parents=True)
        for number, (name, save) in enumerate(KINDS.items()):
            colour = (60, 60, 60) if name == "5.PNG" else (red, 40, 30)
            rgb = photo([(90, 70, 100, 70 + 4 * number, 20 * number, colour)], (200, 150), (225, 225, 225))
            Image.fromarray(rgb).save(clean / label / f"{number}.png")
            save(rgb, nested / name)
        for stray in ("Thumbs.db", "._0.jpg", "../desktop.ini", "../../.DS_Store"):
            (nested / stray).write_bytes(b"\0")
    return clean, messy


def test_inspect_gives_the_same_rows(folders):
    results = [sortline("inspect", folder, "--model", MODEL, "--json") for folder in folders]
    clean, messy = (
        [json.loads(row) | {"file": ""} for row in result.stdout.splitlines()] for result in results
    )
    assert [result.exit_code for result in results] == [0, 0]
    assert len(clean) == 12
    assert messy == clean


def test_evaluate_gives_the_same_score(folders):
    clean, messy = (json.loads(sortline("evaluate", MODEL, folder, "--json").stdout) for folder in folders)
    assert (messy["photos"], messy["unusable"]) == (12, [])
    assert messy["attributes"] == clean["attributes"]


def test_training_is_given_the_same_crops(folders):
    def crops(folder):
        examples = examples_of(read_shelves([folder], "test"))
        sightings = sight_all([example.path for example in examples], (96, 64), False)
        return [
            (example.label, seen.crop.tobytes()) for example, seen in zip(examples, sightings, strict=True)
        ]

    clean, messy = map(crops, folders)
    assert len(set(clean)) == 12
    assert messy == clean
