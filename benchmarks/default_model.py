"""Measures the default model on real photos: as they are, on the simulated belt, and as foreign objects.

    python -m benchmarks.default_model PHOTOS MODELS [--seeds 3]

PHOTOS holds tomato/, dates/ and pistachio/, each with train/ and test/. Models are kept in MODELS, and those
already there are not trained again.
"""

import argparse
from pathlib import Path

import numpy as np
from rich.progress import Progress

from benchmarks.model_views import verdicts_on_belt
from models.classifier import Classifier, load_classifier
from models.evaluation.scoring import evaluate
from models.inputs import Sighting, sight_all
from models.progress import progress_bars
from models.training.trainer import Request, train
from simulator.produce import Produce, from_photos
from vision.photos import list_photos

SETS = ("tomato", "dates", "pistachio")
LIGHTS = (1, 0.8, 1.2)


def measure(model: Classifier, photos: Path, produce: Produce, others: list[np.ndarray]) -> dict[str, float]:
    evaluation = evaluate(model, [photos], Progress(disable=True))
    outcomes = evaluation.outcomes["class"]
    figures = {"Right, photos": outcomes.right / len(outcomes.truth)}
    truth = [outcomes.classes.index(each.classes["class"]) for each in produce.specimens]
    unknown = []
    for light in LIGHTS:
        verdicts = verdicts_on_belt(model, produce, np.zeros((len(truth), 1)), light=light)
        right = (verdicts.scores.argmax(axis=1) == truth) & (verdicts.scores.std(axis=1) > 0)
        figures[f"Right, on the belt at {light:.0%} light"] = right.mean()
        unknown.append(verdicts.unknown.mean())
    figures["Gap between confidence and accuracy"] = outcomes.calibration_error()
    figures["Own crop `unknown`, photos"] = outcomes.unknown / len(outcomes.truth)
    figures["Own crop `unknown`, on the belt in the worst light"] = max(unknown)
    figures["Other crops `unknown`, the worse of the two"] = min(
        (model.classify(crops).strangeness > 1).mean() for crops in others
    )
    return figures


def crops_of(folder: Path, shape: tuple[int, int]) -> np.ndarray:
    sightings = sight_all(list_photos([folder]), shape, whole_image=False)
    return np.stack([each.crop for each in sightings if isinstance(each, Sighting)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    models: dict[str, list[Classifier]] = {name: [] for name in SETS}
    for seed in range(options.seeds):
        for name in SETS:
            file = options.models / f"{name}-{seed}.onnx"
            if not file.exists():
                with progress_bars() as progress:
                    if train(
                        Request([options.photos / name], file, seed=seed), progress
                    ).training.interrupted:
                        file.unlink()
                        return
            models[name].append(load_classifier(file))

    crops = {name: crops_of(options.photos / name / "test", models[name][0].crop_shape) for name in SETS}
    runs = {}
    for name in SETS:
        folder, others = options.photos / name / "test", [crops[other] for other in SETS if other != name]
        runs[name] = [
            measure(model, folder, from_photos(folder, seed), others)
            for seed, model in enumerate(models[name])
        ]
    print(f"| Percent: mean (least to most) | {' | '.join(SETS)} |\n|---|---|---|---|")
    for figure in runs[SETS[0]][0]:
        values = ([100 * run[figure] for run in runs[name]] for name in SETS)
        print(
            f"| {figure} | {' | '.join(f'{np.mean(v):.1f} ({min(v):.1f} to {max(v):.1f})' for v in values)} |"
        )


if __name__ == "__main__":
    main()
