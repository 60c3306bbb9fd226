"""The alarms, states and gaps of a period or a lot."""

from dataclasses import dataclass, replace
from typing import Literal

import sqlalchemy as sa

from controller.log import schema
from controller.log.database import Log
from controller.log.filters import Scope
from controller.log.queries import Condition, limited, lots_in, overlapping, records
from controller.records import Alarm, State

LoggedState = Literal[State, "Off"]
"""`Off` is time in which the controller was not running."""


@dataclass(frozen=True)
class StateSpan:
    line: str
    state: LoggedState
    reason: str
    from_ms: int
    to_ms: int


@dataclass(frozen=True)
class Gap:
    """Belt that a camera did not inspect, or whose rows were lost."""

    line: str
    camera: int
    """From 0."""
    from_session: str
    from_mm: float
    from_ms: int
    to_session: str
    to_mm: float
    to_ms: int
    length_mm: float
    estimated: bool
    """The encoder could not measure it, so the length is from time and speed."""


@dataclass(frozen=True, kw_only=True)
class LoggedAlarm(Alarm):
    line: str


def alarms(log: Log, scope: Scope, limit: int = 100) -> list[LoggedAlarm]:
    """Those that were active at some time in the scope, the last raised first.

    One fault often raises several at once. A page never ends among them, since the next starts before them.
    """
    alarm = schema.alarms.c
    during = _during(scope, alarm.line, alarm.raised_ms, alarm.cleared_ms)
    last = sa.select(alarm.raised_ms).where(*during).order_by(alarm.raised_ms.desc())
    with log.read() as connection:
        last_ms = connection.scalar(last.offset(limited(limit) - 1).limit(1)) or 0
        query = sa.select(schema.alarms).where(*during, alarm.raised_ms >= last_ms)
        return records(LoggedAlarm, connection.execute(query.order_by(alarm.raised_ms.desc(), alarm.uid)))


def gaps_in(connection: sa.Connection, scope: Scope) -> list[Gap]:
    gap = schema.gaps.c
    query = sa.select(schema.gaps).where(*_during(scope, gap.line, gap.from_ms, gap.to_ms))
    return records(Gap, connection.execute(query.order_by(gap.from_ms, gap.camera)))


def states_in(connection: sa.Connection, scope: Scope) -> list[StateSpan]:
    """In order, and cut to the scope's times. The present state lasts until the line was last heard."""
    state = schema.states.c
    until = sa.func.coalesce(state.to_ms, last_heard(state.line)).label("to_ms")
    query = (
        sa.select(*state["line", "state", "reason", "from_ms"], until)
        .where(*_during(scope, state.line, state.from_ms, state.to_ms))
        .order_by(state.from_ms, state.revision, state.uid)
    )
    cut = (
        replace(
            span,
            from_ms=max(span.from_ms, scope.from_ms or 0),
            to_ms=min(span.to_ms, scope.to_ms or span.to_ms),
        )
        for span in records(StateSpan, connection.execute(query))
    )
    return [span for span in cut if span.to_ms > span.from_ms]


def last_heard(line: sa.ColumnElement[str] | str) -> sa.ScalarSelect[int]:
    session = schema.sessions.c
    return (
        sa.select(sa.func.max(session.heard_ms)).where(session.line == line, ~session.ended).scalar_subquery()
    )


def _during(
    scope: Scope, line: sa.ColumnElement[str], start: sa.ColumnElement[int], end: sa.ColumnElement[int]
) -> list[Condition]:
    where = overlapping(scope, line, start, end)
    if chosen := lots_in(scope):
        lot = schema.lots.c
        within = (end.is_(None) | (end > lot.started_ms), lot.ended_ms.is_(None) | (start < lot.ended_ms))
        where.append(sa.exists().where(*chosen, lot.line == line, *within))
    return where
