"""`sortline train` and `sortline evaluate`, from launch to exit, on a small set and a large one.

python -m benchmarks.training_speed PHOTOS [--epochs N]

The large set is every photo of three crops, repeated to make up the number. `--epochs` shortens only its run.
"""

import argparse
import shutil
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import timed
from vision.photos import list_photos


def shelved(paths, folder):
    for number, path in enumerate(paths):
        (shelf := folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, shelf / f"{number}{path.suffix}")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--epochs")
    options = parser.parse_args()
    every = list_photos(options.photos / crop for crop in ("tomato", "dates", "pistachio"))
    with TemporaryDirectory() as scratch:
        few = shelved(list_photos([options.photos / "tomato/train"])[::9][-100:], Path(scratch, "few"))
        many = shelved(islice(cycle(every), 10_000), Path(scratch, "many"))
        model, test = Path(scratch, "model.onnx"), options.photos / "tomato/test"
        timed("train on 100 photos", "train", few, "--out", model)
        timed("evaluate on the tomatoes' test photos", "evaluate", model, test)
        timed("the same, with a report", "evaluate", model, test, "--report", Path(scratch, "report"))
        epochs = ("--epochs", options.epochs) if options.epochs else ()
        timed("train on 10,000 photos", "train", many, "--out", model, *epochs)


if __name__ == "__main__":
    main()
