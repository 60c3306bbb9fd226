"""`sortline simulate`."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from sortline.commands.options import Crop, Data, Json, Model, Photos, Rate
from sortline.progress import progress_bar


def simulate(
    line: Annotated[
        Path | None, typer.Argument(metavar="[LINE.toml]", help="Default: the crop's example.")
    ] = None,
    crop: Crop = None,
    photos: Photos = None,
    model: Model = None,
    cameras: Annotated[int, typer.Option(min=1, max=16, help="Repeat the camera and its lanes.")] = 1,
    seconds: Annotated[
        float, typer.Option(min=0.5, max=7200, help="Feed this long; longer if faults need it.")
    ] = 10,
    fault: Annotated[
        list[str] | None, typer.Option(help="Such as link-drop or kill-writer. Repeat for more.")
    ] = None,
    rate: Rate = None,
    touching: Annotated[float, typer.Option(min=0, max=1, help="The share of items that touch another.")] = 0,
    strays: Annotated[
        float, typer.Option(min=0, max=0.5, help="The share of stones, leaves and debris.")
    ] = 0,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the produce and its places.")] = 0,
    data: Data = None,
    as_json: Json = False,
) -> None:
    """Run a simulated line in real time, and score its log against what really happened.

    Example: sortline simulate --crop peanut --seconds 30 --fault link-drop
    """
    from simulator.faults import check_faults
    from sortline import simulated
    from sortline.scenario import Options, build_scenario

    faults = check_faults(fault or [])
    options = Options(line, crop, photos, model, cameras, rate, touching, strays, seed, data=data)
    with TemporaryDirectory(prefix="sortline-") as scratch:
        scenario = build_scenario(options, Path(scratch))
        for path in scenario.produce.uncut:
            print(f"No item was found in {path}, so its middle is fed.", file=sys.stderr)
        with progress_bar("Sorting") as show:
            result = simulated.simulate(scenario, seconds, faults, on_progress=show)
    print(json.dumps(result) if as_json else _as_text(result))


def _as_text(result: dict[str, Any]) -> str:
    def words(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key.replace('_', ' ')} {each}" for key, each in value.items())
        if isinstance(value, list):
            return f"\n{'':23}".join(map(words, value)) or "none"
        return "not known" if value is None else f"{value:,}"

    return "\n".join(f"{key.replace('_', ' '):22} {words(value)}" for key, value in result.items())
