"""`sortline demo`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from sortline.commands.options import Crop, Data, Model, Photos, Rate


def demo(
    crop: Crop = None,
    photos: Photos = None,
    model: Model = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="For the screens, on this PC only.")] = 8000,
    rate: Rate = None,
    data: Data = None,
) -> None:
    """Run a simulated line with its live screens, until Ctrl-C.

    Example: sortline demo --crop corn
    """
    import logging

    from controller.service.welcome import welcome
    from sortline.rig import running
    from sortline.scenario import Options, build_scenario
    from sortline.stopping import stop_signal, wait_for

    with TemporaryDirectory(prefix="sortline-") as scratch:
        scenario = build_scenario(
            Options(None, crop, photos, model, rate=rate, port=port, data=data), Path(scratch)
        )
        with (
            stop_signal() as stop,
            running(
                scenario,
                remember=False,
                greet=lambda plan: print(welcome(plan), flush=True),
                log_level=logging.INFO,
            ) as rig,
        ):
            rig.machine.submit(rig.machine.start_line())
            wait_for(stop)
