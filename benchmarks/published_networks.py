"""Trains the five published networks, ResNet-18 and the default on their stand-in sets, and prints a table.

    python -m benchmarks.published_networks PHOTOS MODELS [--full]

PHOTOS holds tomato/, pistachio/, dates/ and wilting/, each with train/ and test/. Models are kept in MODELS,
and those already there are not trained again, so an interrupted run resumes. Without --full, the large
networks get a schedule that a processor can finish: 8 epochs, on crops of about the default's size.
"""

import argparse
from pathlib import Path

from models.classifier import load_classifier
from models.evaluation.scoring import evaluate
from models.progress import progress_bars
from models.training.trainer import Request, train

RESNET = "resnet18.tv_in1k"
PAPERS = {
    "tomato": ["tomato-inception"],
    "pistachio": ["peanut-alexnet"],
    "dates": ["corn-nasnet", "jujube-resnet"],
    "wilting": ["flax-resnet"],
}
SHORT_EPOCHS = 8


def shortened(crop: str, architecture: str) -> dict[str, str]:
    height, width = (80, 80) if crop == "wilting" else (96, 64)
    if architecture == "tomato-inception":
        height = width = 139  # at 96 its last modules see a single pixel, and it does not learn
    precision = "float32" if architecture == "corn-nasnet" else "bfloat16"  # slower on depthwise layers
    return {
        "epochs": str(SHORT_EPOCHS),
        "height_px": str(height),
        "width_px": str(width),
        "precision": precision,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--full", action="store_true", help="use the papers' own schedules")
    options = parser.parse_args()
    files = {
        (crop, name): options.models / f"{crop}-{name}{'-full' * options.full}.onnx"
        for crop, papers in PAPERS.items()
        for name in (*papers, RESNET, "default")
    }
    for (crop, name), file in sorted(files.items(), key=lambda entry: entry[0][1] == "default"):
        if not file.exists():
            switches = {} if options.full or name == "default" else shortened(crop, name)
            with progress_bars() as progress:
                request = Request(
                    [options.photos / crop], file, name, switches, whole_image=crop == "wilting"
                )
                if train(request, progress).training.interrupted:
                    file.unlink()
                    return

    rows = [
        "| Set | Network | Input | Epochs | Accuracy (95% interval) | Parameters | ms a view |",
        "|---" * 7 + "|",
    ]
    for (crop, name), file in files.items():
        model = load_classifier(file)
        with progress_bars() as progress:
            evaluation = evaluate(model, [options.photos / crop], progress)
        outcomes, training = evaluation.outcomes["class"], model.card.training
        low, high = outcomes.interval()
        rows.append(
            f"| {crop} | `{name}` | {'x'.join(map(str, model.crop_shape))} | {len(training.epochs)} "
            f"| {outcomes.right / len(outcomes.truth):.1%} ({100 * low:.0f} to {100 * high:.0f}) "
            f"| {training.parameters / 1e6:.2f} M | {evaluation.ms_per_view:.2f} |"
        )
    print("\n".join(rows))


if __name__ == "__main__":
    main()
