"""`sortline export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from config.errors import InputError
from sortline.commands.serve import Plant, Source

_TIME = "Year first, like 2027-03-14T06:00. With no offset, on the plant's clock."
AtLeast = Annotated[float | None, typer.Option(help="At least this.")]
Below = Annotated[float | None, typer.Option(help="Below this.")]


def export(
    context: typer.Context,
    source: Source,
    out: Annotated[Path | None, typer.Option(help="A new CSV file. By default, standard output.")] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Write the labelled pictures to this folder instead, for `train`.")
    ] = None,
    plant: Plant = False,
    start: Annotated[str | None, typer.Option("--from", help=_TIME)] = None,
    end: Annotated[str | None, typer.Option("--to", help="Up to, but not including, this time.")] = None,
    line: Annotated[str | None, typer.Option(help="A line's name.")] = None,
    lot: Annotated[str | None, typer.Option(help="A lot's id.")] = None,
    class_name: Annotated[str | None, typer.Option("--class", help="A class of any attribute.")] = None,
    rule: Annotated[str | None, typer.Option(help="The rule that matched.")] = None,
    doubt: Annotated[str | None, typer.Option(help="Why no rule was followed, such as uncertain.")] = None,
    outlet: Annotated[str | None, typer.Option(help="Where items were sent.")] = None,
    rejected: Annotated[bool | None, typer.Option("--rejected/--saleable", help="By that outlet.")] = None,
    landed: Annotated[str | None, typer.Option(help="Where items went.")] = None,
    outcome: Annotated[str | None, typer.Option(help="What the PLC reported, such as late.")] = None,
    lane: Annotated[int | None, typer.Option(help="From 1.")] = None,
    min_confidence: Annotated[float | None, typer.Option(help="At least this, from 0 to 1.")] = None,
    max_confidence: Below = None,
    min_diameter_mm: AtLeast = None,
    max_diameter_mm: Below = None,
    min_length_mm: AtLeast = None,
    max_length_mm: Below = None,
    has_picture: Annotated[bool | None, typer.Option("--has-picture", help="Only items with one.")] = None,
    labelled: Annotated[bool | None, typer.Option("--labelled", help="Only items that QA labelled.")] = None,
) -> None:
    """Write logged items as CSV, or the labelled pictures as a folder to train on.

    Example: sortline export line.toml --lot A-113 --class cracked --out cracked.csv
    """
    from rich.console import Console

    from controller.log.database import open_log
    from controller.log.export import csv_chunks, write_csv
    from controller.log.filters import Filter, typed
    from controller.log.labels import label_counts
    from controller.log.training_set import write_training_folder
    from controller.service.plant_time import parse_time
    from controller.service.source import find_log

    place, settings = find_log(source, plant)
    asked = {
        name: context.params[name] for name in Filter.model_fields if context.params.get(name) is not None
    }
    for name, text in (("from_ms", start), ("to_ms", end)):
        if text is not None:
            asked[name] = parse_time(text, settings.zone)
    if labels and (asked or out):
        raise InputError("--labels writes every labelled picture, so it takes no filter and no --out.")
    filter_ = typed(Filter, asked)
    with open_log(place) as log:
        if labels:
            written = write_training_folder(log, labels)
            attributes = label_counts(log)
            parts = [labels / name for name in attributes] if len(attributes) > 1 else [labels]
            command = f"sortline train {' '.join(map(str, parts))} --out MODEL.onnx"
            print(f"Wrote {written} pictures. Train on them with: {command}")
        elif out:
            with Console(stderr=True).status("Exporting") as status:
                count = write_csv(log, filter_, out, lambda done: status.update(f"Exporting: {done:,} items"))
            print(f"Wrote {count:,} items to {out}.")
        else:
            sys.stdout.buffer.writelines(csv_chunks(log, filter_))
