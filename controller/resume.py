"""The job and the lot in force, kept for a restarted link, and the recipe for the next run."""

import json
import pickle
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from config.files import write_whole
from config.line import Line
from controller.jobs import Job
from controller.plan import Plan
from controller.records import Lot

_CHOICE = "recipe.json"


@dataclass(frozen=True)
class InForce:
    job: Job
    lot: Lot | None


def keep(plan: Plan, in_force: InForce, waiting: InForce | None = None) -> None:
    """`waiting` takes over once the belt has run empty."""
    write_whole(plan.sockets / "in-force", pickle.dumps((in_force, waiting)))
    if not plan.simulated:
        choice = {"line_names": plan.line.recipe.name, "chosen": in_force.job.file.path.name}
        write_whole(plan.line.database.folder / _CHOICE, json.dumps(choice).encode())


def recall(plan: Plan) -> tuple[InForce, InForce | None]:
    in_force, waiting = pickle.loads((plan.sockets / "in-force").read_bytes())  # our own, in a private folder
    return in_force, waiting


def starting_recipe(line: Line) -> Path:
    """The one last chosen on the screen, so that a power cut does not change the grading of a lot.

    It gives way when the line file comes to name another recipe, or when its own file has gone.
    """
    with suppress(FileNotFoundError):
        choice = json.loads((line.database.folder / _CHOICE).read_bytes())
        if (
            choice["line_names"] == line.recipe.name
            and (path := line.recipe.with_name(choice["chosen"])).is_file()
        ):
            return path
    return line.recipe
