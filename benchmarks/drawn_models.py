"""Measures the bundled models on drawn produce that they were not trained on, four views an item.

python -m benchmarks.drawn_models
"""

import numpy as np

from benchmarks.model_views import verdicts_on_belt
from models.attributes import columns_of
from models.classifier import load_classifier
from simulator.produce import CROPS, Produce, drawn, with_strays

VIEWS = 4
SEEDS = range(100, 104)
CONDEMN = ("cracked", "broken", "mouldy", "damaged")


def spread(items: int, rng: np.random.Generator) -> np.ndarray:
    return rng.random((items, 1)) + np.arange(VIEWS) / VIEWS


def every_crop(rng: np.random.Generator) -> None:
    print("| Model | Items | Every attribute right | Own crop `unknown` | Stones and leaves `unknown` |")
    print("|---|---|---|---|---|")
    for name, crop in CROPS.items():
        model = load_classifier(f"bundled:drawn-{name}")
        right, unknown, foreign = [], [], []
        for seed in SEEDS:
            produce = with_strays(drawn(name, seed), seed, foreign=0.15, debris=0)
            turns = spread(len(produce.specimens), rng)
            verdicts = verdicts_on_belt(model, produce, turns, condemn=CONDEMN, mm_per_px=crop.mm_per_px)
            spans = columns_of(model.attributes).items()
            for specimen, scores, strange in zip(
                produce.specimens, verdicts.scores, verdicts.unknown, strict=True
            ):
                (foreign if specimen.is_foreign else unknown).append(strange)
                called = {key: model.attributes[key][scores[span].argmax()] for key, span in spans}
                if not specimen.is_foreign:
                    right.append(called == specimen.classes)
        shares = " | ".join(f"{np.mean(each):.1%}" for each in (right, unknown, foreign))
        print(f"| `{model.name}` | {len(right)} | {shares} |")


def crack_in_one_view(rng: np.random.Generator, items: int = 400) -> None:
    """One view shows the crack, and the other three are of the far side, where it is hidden."""
    model = load_classifier("bundled:drawn-tomato")
    classes = model.attributes["class"]
    for kind in ("cracked", "good"):
        specimens = [CROPS["tomato"].draw(rng, {"class": kind}) for _ in range(items)]
        turns = spread(items, rng)
        for row, specimen in zip(turns, specimens, strict=True) if kind == "cracked" else ():
            showing = np.array(specimen.telling) / len(specimen.looks)
            far_side = np.angle(np.exp(2j * np.pi * showing).sum()) / (2 * np.pi) + 1.5
            row[:] = rng.choice(showing), far_side - 0.06, far_side, far_side + 0.06
        verdicts = verdicts_on_belt(model, Produce({}, specimens), turns, condemn=CONDEMN)
        called = verdicts.scores.argmax(axis=1)
        rejected = (called != classes.index("good")) | verdicts.unknown
        cracked = (called == classes.index("cracked")) & ~verdicts.unknown
        print(
            f"Of {items} {kind} tomatoes, {cracked.mean():.1%} called cracked, {rejected.mean():.1%} rejected"
        )


if __name__ == "__main__":
    every_crop(np.random.default_rng(0))
    crack_in_one_view(np.random.default_rng(1))
