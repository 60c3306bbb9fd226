"""`sortline replay`."""

import json
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from sortline.commands.options import LineFile
from sortline.progress import progress_bar


def replay(
    line_file: LineFile,
    folder: Annotated[Path, typer.Argument(help="A recording, from `sortline record`.")],
    recipe: Annotated[Path | None, typer.Option(help="A recipe to try, in place of the line's.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each item.")] = False,
) -> None:
    """Sort a recording as the line would, with no camera and no PLC. Nothing is fired or logged.

    Example: sortline replay my-line/line.toml monday --recipe stricter.toml
    """
    from config.line import load_line, pick_camera
    from config.recipe import load_recipe
    from controller.recording import replay as replaying
    from controller.reports import Trouble
    from controller.resume import starting_recipe
    from vision.cameras.recording import Recording, recorded_camera

    line = load_line(line_file)
    camera = pick_camera(line, recorded_camera(folder) if len(line.cameras) > 1 else None)
    file = load_recipe(recipe or starting_recipe(line))
    split: Counter[tuple[str, str]] = Counter()
    troubles: Counter[str] = Counter()
    with closing(Recording(folder, camera)) as recording, progress_bar("Sorting", len(recording)) as show:
        for event in replaying.replay(line, line.cameras.index(camera), file, recording, show):
            if isinstance(event, Trouble):
                troubles[event.detail or event.code] += 1
                continue
            for row in replaying.as_rows(event):
                split[row["outlet"], row["rule"] or row["doubt"]] += 1
                if as_json:
                    print(json.dumps(row))
    if not as_json:
        for (outlet, reason), count in sorted(split.items()):
            print(f"{count:7} {count / split.total():6.1%}  {outlet} ({reason})")
    print(f"Items: {split.total()}. Frames: {len(recording)}.", file=sys.stderr)
    for trouble, count in troubles.items():
        print(f"Frames that could not be inspected ({trouble}): {count}.", file=sys.stderr)
