"""`sortline serve`."""

from pathlib import Path
from typing import Annotated

import typer

Source = Annotated[
    str, typer.Argument(metavar="LOG", help="A line file, a data folder, or a postgresql:// address.")
]
Plant = Annotated[bool, typer.Option("--plant", help="Use the plant database that the line file names.")]


def serve(
    source: Source,
    plant: Plant = False,
    host: Annotated[str | None, typer.Option(help="Any but a loopback address needs users.")] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535)] = None,
    time_zone: Annotated[str | None, typer.Option(help="The plant's, such as Europe/Madrid.")] = None,
    tls_certificate: Annotated[Path | None, typer.Option(help="A PEM file.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="A PEM file.")] = None,
) -> None:
    """Serve QA's screens and the API over a log, with no line running.

    Options take the place of a line file's [service] settings.

    Example: sortline serve line.toml --port 8001
    """
    from controller.log import accounts
    from controller.log.database import open_log
    from controller.service import process
    from controller.service.source import find_log, overridden
    from controller.service.welcome import welcome_to_log
    from sortline.stopping import stop_signal

    place, settings = find_log(source, plant)
    settings = overridden(
        settings, host=host, port=port, time_zone=time_zone, tls_certificate=tls_certificate, tls_key=tls_key
    )
    with open_log(place) as log:
        has_users = bool(accounts.users(log))
    named = "LOG" if "://" in source else source + " --plant" * plant  # an address may hold a password
    with stop_signal() as stop:
        print(welcome_to_log(has_users, settings, named), flush=True)
        process.serve(place, settings, stop)
