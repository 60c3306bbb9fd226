"""`sortline record`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError
from sortline.commands.options import LineFile
from sortline.progress import progress_bar


def record(
    line_file: LineFile,
    out: Annotated[Path, typer.Option(help="A new or empty folder.")],
    seconds: Annotated[float, typer.Option(help="How long to record. Ctrl-C ends it sooner.")] = 30,
    camera: Annotated[str | None, typer.Option(help="The camera's name, if the line has several.")] = None,
) -> None:
    """Save a camera's frames with their belt positions, for `sortline replay`.

    It only reads from the PLC, and sorts nothing. Run the belt from the drive's own controls.

    Example: sortline record my-line/line.toml --out monday --seconds 20
    """
    from config.line import load_line, pick_camera
    from controller.recording import recorder
    from sortline.stopping import stop_signal
    from vision.cameras import open_camera

    if not 0 < seconds <= 3600:
        raise InputError(f"--seconds is {seconds:g}. It must be above 0, and at most 3600.")
    line = load_line(line_file)
    settings = pick_camera(line, camera)
    print(f"Recording {settings.name} for {seconds:g} s, while the belt moves.", file=sys.stderr)
    with stop_signal() as stop, progress_bar("Recording", seconds) as show:
        recorded = recorder.record(line, settings, open_camera, out, seconds, stop, show)
    print(
        f"Saved {recorded.frames} frames of {recorded.travel_mm / 1000:.1f} m of belt in {out}, and missed "
        f"{recorded.missed}. Sort them with: sortline replay {line_file} {out}"
    )
