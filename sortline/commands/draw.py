"""`sortline draw`."""

from pathlib import Path
from typing import Annotated

import typer

from sortline.progress import progress_bar


def draw(
    crop: Annotated[str, typer.Argument(help="tomato, peanut or corn.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    count: Annotated[int, typer.Option(min=1, max=99_999, help="Photos of each class.")] = 200,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same photos.")] = 0,
) -> None:
    """Draw photos of simulated produce to train on, one folder per class.

    Example: sortline draw tomato --out drawn-tomatoes --count 300
    """
    from simulator.produce.album import photos_in_album, write_album

    with progress_bar("Drawing", photos_in_album(crop, count)) as show:
        for written, _ in enumerate(write_album(crop, out, count, seed), 1):
            show(written)
    print(f"Wrote {written} photos to {out}. Train on them with: sortline train {out} --out MODEL.onnx")
