"""Lots, and correcting one."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query

from controller.log import lots
from controller.log.changes import Entry, submit
from controller.log.filters import Scope
from controller.log.lots import LotSummary
from controller.orders import Change
from controller.records import Lot
from controller.service.access import VIEWER, Operator
from controller.service.fields import Body, Key, ListQuery, Remark, Word
from controller.service.site import LogIn, SiteIn

router = APIRouter(prefix="/api", tags=["Lots and reports"])


class LotWords(Body):
    label: Word
    """The lot's id."""
    grower: Remark = ""
    note: Remark = ""


@router.get("/lots", dependencies=[VIEWER])
def list_lots(query: Annotated[ListQuery, Query()], site: SiteIn) -> list[LotSummary]:
    """The newest first. For more, pass the last one's `started_ms` as `to_ms`."""
    return lots.lots(site.log, query.read_as(Scope, site.settings.zone), query.limit)


@router.get("/lots/{uid}", dependencies=[VIEWER])
def read_lot(uid: Key, log: LogIn) -> LotSummary:
    return lots.lot(log, uid)


@router.put("/lots/{uid}", status_code=204)
def correct_lot(uid: Key, body: LotWords, caller: Operator, site: SiteIn) -> None:
    """Its items stay with it."""
    if live := site.live:
        with live.changing:
            before = live.status().lot
            if before and before.uid == uid:
                after = replace(before, **dict(body))
                entry = Entry("correct lot", after.label, describe_lot(before), describe_lot(after))
                live.order(Change(after), caller.name, entry)
                return
    submit(site.log, lots.CorrectLot(caller.name, uid, body.label, body.grower, body.note))


def describe_lot(lot: Lot | None) -> str | None:
    return ", ".join(filter(None, (lot.label, lot.grower, lot.note))) if lot else None
