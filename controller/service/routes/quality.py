"""QA's work on the log: what-if, audits, and labels to train from."""

import threading
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from config.recipe import parse_recipe
from controller.log import audits, labels, rates, training_set, whatif
from controller.log.audits import Audit
from controller.log.changes import submit
from controller.log.filters import MAX_PAGE, Scope
from controller.log.items import Item
from controller.log.rates import LotAudit
from controller.log.whatif import WhatIf
from controller.service.access import QA, VIEWER, Qa
from controller.service.download import Download
from controller.service.fields import Body, Id, Key, ListQuery, RecipeText, Word
from controller.service.problems import TooOften
from controller.service.site import LogIn, SiteIn

router = APIRouter(prefix="/api", tags=["Quality"])
_regrading = threading.Semaphore(2)  # more would take the threads that an operator's orders need


class OtherRecipe(Body):
    text: RecipeText


class Sample(Body):
    outlet: Word
    size: int = Field(50, ge=1, le=MAX_PAGE)


class Label(Body):
    classes: dict[Word, Word] = Field(min_length=1, max_length=16)
    """By attribute. A model from plain folders has one, `class`. A foreign object is `unknown`."""


class Zip(Download):
    media_type = "application/zip"


@router.post("/lots/{uid}/what-if", dependencies=[QA])
def what_if(uid: Key, body: OtherRecipe, log: LogIn) -> WhatIf:
    """Regrades the lot's logged scores and measurements. The recipe's model is not run."""
    if not _regrading.acquire(blocking=False):
        raise TooOften("Two what-ifs are running already. Try again in a moment.")
    try:
        return whatif.what_if(log, uid, parse_recipe(body.text, Path("recipe")))
    finally:
        _regrading.release()


@router.post("/lots/{uid}/audits", status_code=201)
def draw_sample(uid: Key, body: Sample, caller: Qa, log: LogIn) -> Audit:
    """Draws at random from the pictures of what the lot sent to an outlet."""
    return audits.draw_audit(log, caller.name, uid, body.outlet, body.size)


@router.get("/lots/{uid}/audits", dependencies=[VIEWER])
def audit_rates(uid: Key, log: LogIn) -> LotAudit:
    """Escape and false-reject rates, with 95% intervals."""
    return rates.lot_audit(log, uid)


@router.get("/audits/{uid}/items", dependencies=[VIEWER])
def sample_items(uid: Key, log: LogIn) -> list[Item]:
    return audits.audit_items(log, uid)


@router.get("/review", dependencies=[VIEWER])
def least_certain(query: Annotated[ListQuery, Query()], site: SiteIn) -> list[Item]:
    """Items with a picture and no label, the least certain first."""
    return labels.least_certain(site.log, query.read_as(Scope, site.settings.zone), query.limit)


@router.put("/items/{id}/label", status_code=204)
def set_label(id: Id, body: Label, caller: Qa, log: LogIn) -> None:
    submit(log, labels.SetLabel(caller.name, id, body.classes))


@router.delete("/items/{id}/label", status_code=204)
def remove_label(id: Id, caller: Qa, log: LogIn) -> None:
    submit(log, labels.SetLabel(caller.name, id, None))


@router.get("/labels", dependencies=[VIEWER])
def count_labels(log: LogIn) -> dict[str, dict[str, int]]:
    """Labelled pictures, by attribute and class."""
    return labels.label_counts(log)


@router.get("/labels.zip", response_class=Zip, dependencies=[QA])
def export_labels(log: LogIn) -> Response:
    """The labelled pictures, in the folders that `sortline train` takes."""
    return Zip(training_set.training_zip(log), "labelled.zip")
