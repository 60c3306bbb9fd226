"""Totals and reports."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from config.clock import utc_ms
from controller.log import reports, totals
from controller.log.filters import Scope, Text
from controller.log.reports import Report
from controller.log.totals import Totals, TrendPoint
from controller.service.access import VIEWER
from controller.service.fields import Key, Options, ScopeQuery
from controller.service.plant_time import shift_span
from controller.service.site import LogIn, SiteIn

HOUR_MS = 3_600_000

router = APIRouter(prefix="/api", tags=["Lots and reports"])


class TrendQuery(ScopeQuery):
    step_minutes: int = Field(1, ge=1, le=31 * 24 * 60)


class ShiftQuery(Options):
    shift: Text | None = None
    line: Text | None = None


@router.get("/totals", dependencies=[VIEWER])
def read_totals(query: Annotated[ScopeQuery, Query()], site: SiteIn) -> Totals:
    """Times round out to whole minutes."""
    return totals.totals(site.log, query.read_as(Scope, site.settings.zone))


@router.get("/throughput", dependencies=[VIEWER])
def throughput(query: Annotated[TrendQuery, Query()], site: SiteIn) -> list[TrendPoint]:
    """Items in each step of time; by default, of the last hour."""
    scope = query.read_as(Scope, site.settings.zone)
    to_ms = utc_ms() if scope.to_ms is None else scope.to_ms
    from_ms = max(0, to_ms - HOUR_MS) if scope.from_ms is None else scope.from_ms
    scope = scope.model_copy(update={"from_ms": from_ms, "to_ms": to_ms})
    return totals.trend(site.log, scope, query.step_minutes * 60_000)


@router.get("/lots/{uid}/report", dependencies=[VIEWER])
def lot_report(uid: Key, log: LogIn) -> Report:
    return reports.lot_report(log, uid)


@router.get("/shifts/{day}/report", dependencies=[VIEWER])
def shift_report(day: date, query: Annotated[ShiftQuery, Query()], site: SiteIn) -> Report:
    """A shift that starts on `day` by the plant's clock. With no `shift`, all that start on it."""
    from_ms, to_ms = shift_span(day, query.shift, site.settings.shifts, site.settings.zone)
    return reports.period_report(site.log, from_ms, to_ms, query.line)
