"""Orders to the line. Each that is carried out is noted in the audit trail."""

import contextlib
from typing import Annotated, Literal
from uuid import uuid4

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from config.clock import utc_ms
from controller.channel import Unreachable
from controller.jobs import Job
from controller.log.changes import Entry
from controller.orders import Acknowledge, Change, Operate, Pulse, Trial
from controller.records import Lot
from controller.service.access import VIEWER, Engineer, Operator
from controller.service.changeover import outlets_changed
from controller.service.fields import Body, Key, Word
from controller.service.routes.lots import LotWords, describe_lot
from controller.service.site import LiveIn

router = APIRouter(prefix="/api", tags=["Line"])


class ChosenRecipe(Body):
    name: Word
    empty_first: bool = False
    """Hold the feed until the belt has run empty, then wait for a start, so that the bins can be changed."""


class NewLot(LotWords):
    recipe: Word | None = None
    """Change to this recipe at the same place on the belt."""
    empty_first: bool = False


class Changeover(BaseModel):
    outlets: list[str] = Field(description="Those that would hold something else.")
    recirculates: bool = Field(description="Items of the present lot may come round again.")


class Ejector(Body):
    outlet: Word
    ejector: int = Field(ge=1, le=255)
    """A lane, or a nozzle."""


class TrialRun(Body):
    outlet: Word
    every: int = Field(10, ge=1, le=10_000)
    trim_mm: float = Field(0, ge=-200, le=200)


@router.post("/lots", status_code=201)
def start_lot(body: NewLot, caller: Operator, live: LiveIn) -> Lot:
    """Items already on the belt stay with the lot that they came in under."""
    with live.changing:
        before = live.status()
        job = live.prepare(live.shelf.load(body.recipe)) if body.recipe else None
        lot = Lot(uuid4().hex, body.label, body.grower, body.note, utc_ms())
        entries = [Entry("start lot", lot.label, describe_lot(before.lot), describe_lot(lot))]
        if job:
            entries.append(_recipe_changed(live, before.job, job))
        live.order(Change(lot, job, body.empty_first), caller.name, *entries)
    return lot


@router.get("/line/changeover", dependencies=[VIEWER])
def changeover(live: LiveIn, recipe: Annotated[Word | None, Query()] = None) -> Changeover:
    """Reasons to run the belt empty before a new lot, or before changing to `recipe`."""
    before = live.status().job.file.recipe
    after = live.shelf.load(recipe).recipe if recipe else before
    return Changeover(
        outlets=outlets_changed(live.line.outlets, before, after),
        recirculates="recirculating" in live.line.outlet_kinds.values(),
    )


@router.put("/line/recipe", status_code=204)
def change_recipe(body: ChosenRecipe, caller: Operator, live: LiveIn) -> None:
    """Runs a recipe as it is now saved, without stopping."""
    with live.changing:
        before = live.status().job
        job = live.prepare(live.shelf.load(body.name))
        live.order(
            Change(job=job, empty_first=body.empty_first), caller.name, _recipe_changed(live, before, job)
        )


@router.post("/line/orders/{action}", status_code=204)
def operate(action: Literal["start", "stop", "hold", "reset"], caller: Operator, live: LiveIn) -> None:
    """The state follows once the PLC has acted. This is not an emergency stop."""
    before = None
    with contextlib.suppress(Unreachable):  # a stop must be tried all the same
        before = live.status().state
    live.order(Operate(action), caller.name, Entry(f"{action} line", live.line.name, before, action))


@router.post("/alarms/{uid}/acknowledge", status_code=204)
def acknowledge(uid: Key, caller: Operator, live: LiveIn) -> None:
    title = next((alarm.title for alarm in live.status().alarms if alarm.uid == uid), uid)
    live.order(
        Acknowledge(uid, caller.name),
        caller.name,
        Entry("acknowledge alarm", title, "unacknowledged", "acknowledged"),
    )


@router.post("/line/pulse", status_code=204)
def pulse_ejector(body: Ejector, caller: Engineer, live: LiveIn) -> None:
    """Fires one ejector once, only while the line is stopped."""
    live.order(
        Pulse(body.outlet, body.ejector), caller.name, Entry("pulse ejector", f"{body.outlet} {body.ejector}")
    )


@router.put("/line/trial", status_code=204)
def start_trial(body: TrialRun, caller: Engineer, live: LiveIn) -> None:
    """Sends every Nth item to an outlet, whose distance is trimmed for those items alone."""
    _set_trial(Trial(body.outlet, body.every, body.trim_mm), caller, live)


@router.delete("/line/trial", status_code=204)
def end_trial(caller: Engineer, live: LiveIn) -> None:
    _set_trial(Trial(None), caller, live)


def _set_trial(trial: Trial, caller: Engineer, live: LiveIn) -> None:
    def describe(trial: Trial | None) -> str:
        if not (trial and trial.outlet):
            return "off"
        return f"1 in {trial.every} to {trial.outlet}, trimmed {trial.trim_mm:+g} mm"

    before = live.status().trial
    live.order(trial, caller.name, Entry("set trial", live.line.name, describe(before), describe(trial)))


def _recipe_changed(live: LiveIn, *jobs: Job) -> Entry:
    return Entry(
        "change recipe", live.line.name, *(f"{job.file.path.stem} {job.file.version}" for job in jobs)
    )
