"""`sortline calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError


def calibrate(
    line: Annotated[Path | None, typer.Argument(help="The line file.")] = None,
    print_target: Annotated[Path | None, typer.Option(help="Write the target to this PDF, and stop.")] = None,
    camera: Annotated[str | None, typer.Option(help="The camera's name, if the line has several.")] = None,
    belt_only: Annotated[bool, typer.Option("--belt-only", help="Learn only the empty belt again.")] = False,
    empty: Annotated[
        Path | None, typer.Option(help="A photo of the empty belt, in place of the camera.")
    ] = None,
    target: Annotated[
        list[Path] | None, typer.Option(help="With --empty: a photo of the target. Give two, upstream first.")
    ] = None,
    square_mm: Annotated[float, typer.Option(min=1, max=500, help="The side of a square, as printed.")] = 20,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure a camera's scale, direction, distortion, white balance and belt colour.

    It asks you to lay the target on the belt, takes the pictures, and updates the line file.

    Print the target first, with --print-target target.pdf.

    Example: sortline calibrate line.toml
    """
    from config.line import load_line, pick_camera
    from vision.calibrating import Picture, calibrate_camera, take_picture
    from vision.photos import load_photo
    from vision.target import write_target

    if print_target:
        write_target(print_target)
        typer.echo(f"Wrote {print_target}. Print it at 100%, on matt paper.", err=True)
        return
    if line is None:
        raise InputError("Give a line file, or --print-target FILE.pdf to make the target first.")
    if target and (belt_only or not empty):
        raise InputError("--target goes with --empty, a photo of the empty belt, and without --belt-only.")
    settings = pick_camera(load_line(line), camera)

    def ask(name: str, instruction: str) -> Picture:
        typer.prompt(f"{instruction}, then press Enter", "", show_default=False, err=True)
        return name, take_picture(settings)

    targets = [(str(path), load_photo(path)) for path in target or []]
    if not (empty or belt_only):
        targets = [
            ask("The first picture", "Tape the target flat on the belt, in the upstream half of the view"),
            ask("The second picture", "Run the belt until the target is in the downstream half, and stop it"),
        ]
    belt = (str(empty), load_photo(empty)) if empty else ask("the picture of the belt", "Clear the belt")
    found = calibrate_camera(line, settings, belt, targets, square_mm)
    print(json.dumps(found) if as_json else "\n".join(f"{key} = {value}" for key, value in found.items()))
