"""`sortline inspect`."""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from config.errors import InputError
from sortline.progress import progress_bar


def inspect(
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos, or folders of them.")],
    model: Annotated[str | None, typer.Option(help="A model file, or bundled:NAME.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="A recipe, to show each item's outlet.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for a CSV, pictures and crops.")] = None,
    mm_per_px: Annotated[float | None, typer.Option(help="The scale. Without it, sizes are pixels.")] = None,
    speed: Annotated[
        float | None, typer.Option(help="A video's rough belt speed: mm/s with a scale, or else pixels/s.")
    ] = None,
    flow: Annotated[
        Literal["right", "left", "down", "up"], typer.Option(help="With --speed: the way that items move.")
    ] = "right",
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each item.")] = False,
) -> None:
    """Find, measure and classify the items in photos and videos.

    A file that cannot be read is named, the rest are inspected, and the exit code is 2.

    Example: sortline inspect photos/ --model tomato.onnx --out results/
    """
    from controller.desk.batch import grade_files
    from controller.desk.grader import Grader, Request
    from controller.desk.output import Folder, as_line
    from vision.photos import list_photos
    from vision.videos import VIDEO_SUFFIXES

    if not (files := list_photos(paths, also=VIDEO_SUFFIXES)):
        raise InputError(f"There is no photo or video in {', '.join(map(str, paths))}.")
    grader = Grader(Request(model, recipe, mm_per_px, speed, flow, annotated=out is not None))
    folder = Folder(out) if out else None
    items = failed = 0
    with progress_bar("Inspecting", len(files)) as show, closing(grade_files(grader, files, show)) as results:
        for file, result in zip(files, results, strict=True):
            before = items
            try:
                for graded in result:
                    items += len(graded.rows)
                    for row in graded.rows:
                        print(json.dumps(row) if as_json else as_line(row))
                    if folder:
                        folder.add(file, graded)
                if items == before:
                    print(f"{file} shows no item that stands out from its background.", file=sys.stderr)
            except InputError as error:
                failed += 1
                print(f"Error: {error}", file=sys.stderr)
    print(f"Items: {items}. Files inspected: {len(files) - failed} of {len(files)}.", file=sys.stderr)
    if failed:
        raise typer.Exit(2)
