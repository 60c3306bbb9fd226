"""What has happened: alarms, and who changed what."""

from typing import Annotated

from fastapi import APIRouter, Query

from controller.log import changes, history
from controller.log.changes import TrailEntry
from controller.log.filters import Scope
from controller.log.history import LoggedAlarm
from controller.service.access import QA, VIEWER
from controller.service.fields import Id, Limit, ListQuery, Options
from controller.service.site import LogIn, SiteIn

router = APIRouter(prefix="/api", tags=["History"])


class TrailQuery(Options):
    limit: Limit = 100
    cursor: Id | None = None


@router.get("/alarms", dependencies=[VIEWER])
def alarm_history(query: Annotated[ListQuery, Query()], site: SiteIn) -> list[LoggedAlarm]:
    """The newest first. For more, pass the last one's `raised_ms` as `to_ms`.

    A page goes past `limit` to take in any others that were raised in the same millisecond as its last.
    """
    return history.alarms(site.log, query.read_as(Scope, site.settings.zone), query.limit)


@router.get("/changes", dependencies=[QA])
def audit_trail(query: Annotated[TrailQuery, Query()], log: LogIn) -> list[TrailEntry]:
    """The newest first. For more, pass the last one's `id` as `cursor`."""
    return changes.trail(log, query.limit, query.cursor)
