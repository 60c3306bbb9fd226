"""`sortline backup`."""

from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError


def backup(
    line: Annotated[str, typer.Argument(help="The line file, or its data folder.")],
    out: Annotated[Path, typer.Option(help="A new file.")],
) -> None:
    """Copy the log to one checked file, even while the line runs.

    Example: sortline backup line.toml --out backups/2027-01-31.db
    """
    from rich.console import Console

    from controller.log.backup import back_up
    from controller.service.source import find_log

    folder, _ = find_log(line)
    if isinstance(folder, str):
        raise InputError("This copies a line's own log. Back the plant's database up with pg_dump.")
    with Console(stderr=True).status("Copying and checking"):
        back_up(folder, out)
    print(f"Wrote {out}. To restore it, copy it into an empty data folder as sortline.db.")
