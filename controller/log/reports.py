"""Lot and shift reports. Each is read from one snapshot, so its parts agree while the line runs."""

from collections import Counter
from dataclasses import dataclass
from math import ceil

import numpy as np
import sqlalchemy as sa

from config.errors import InputError
from controller.log.database import Log
from controller.log.filters import MAX_PAGE, MAX_TIME_MS, Scope, typed
from controller.log.history import Gap, LoggedState, StateSpan, gaps_in, last_heard, states_in
from controller.log.lots import LotSummary, scope_of, summaries
from controller.log.queries import blocks_in
from controller.log.schema import MINUTE_MS, blocks, sessions
from controller.log.totals import Totals, sums_by_step, totals_in

_CHART_POINTS = 120
_MOVING_RANGE_PER_SIGMA = 1.128


@dataclass(frozen=True)
class ControlPoint:
    """The share of the pack-out that was waste, with three-sigma limits."""

    from_ms: int
    items: int
    rate: float
    centre: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Report(Totals):
    from_ms: int
    to_ms: int
    lots: list[LotSummary]
    simulated: bool
    """Some of its items came from a simulated line."""
    control_chart: list[ControlPoint]
    state_ms: dict[LoggedState, int]
    downtime: list[StateSpan]
    gaps: list[Gap]


def lot_report(log: Log, lot_uid: str) -> Report:
    with log.read() as connection:
        scope = scope_of(connection, lot_uid)
        (lot,) = summaries(connection, scope, 1)
        ended_ms = lot.ended_ms or connection.scalar(sa.select(last_heard(lot.line))) or 0
        period = Scope(line=lot.line, from_ms=lot.started_ms, to_ms=max(ended_ms, lot.started_ms))
        return _report(connection, scope, period, [lot])


def period_report(log: Log, from_ms: int, to_ms: int, line: str | None = None) -> Report:
    """The period is widened to whole minutes, and the report says so in its own times."""
    if not 0 <= from_ms < to_ms <= MAX_TIME_MS:
        raise InputError("A report's period must start before it ends, between the years 1970 and 9998.")
    period = typed(
        Scope, {"line": line, "from_ms": from_ms - from_ms % MINUTE_MS, "to_ms": to_ms + -to_ms % MINUTE_MS}
    )
    with log.read() as connection:
        return _report(connection, period, period, summaries(connection, period, MAX_PAGE))


def _report(connection: sa.Connection, items: Scope, period: Scope, lots: list[LotSummary]) -> Report:
    spans = states_in(connection, period)
    state_ms: Counter[LoggedState] = Counter()
    for span in spans:
        state_ms[span.state] += span.to_ms - span.from_ms
    simulated = sa.exists().where(
        sessions.c.simulated, sessions.c.uid == blocks.c.session_uid, *blocks_in(items)
    )
    return Report(
        **vars(totals_in(connection, items)),
        from_ms=period.from_ms or 0,
        to_ms=period.to_ms or 0,
        lots=lots,
        simulated=bool(connection.scalar(sa.select(simulated))),
        control_chart=_control_chart(connection, items),
        state_ms=dict(state_ms),
        downtime=[span for span in spans if span.state != "Execute"],
        gaps=gaps_in(connection, period),
    )


def _control_chart(connection: sa.Connection, scope: Scope) -> list[ControlPoint]:
    """Laney's p' chart. With thousands of items a point, binomial limits alone would flag every ripple."""
    minute = blocks.c.minute_ms
    first_ms, last_ms = connection.execute(
        sa.select(sa.func.min(minute), sa.func.max(minute)).where(*blocks_in(scope))
    ).one()
    if first_ms is None:
        return []
    step_ms = ceil((last_ms - first_ms + 1) / MINUTE_MS / _CHART_POINTS) * MINUTE_MS
    points = [
        (first_ms + step * step_ms, saleable + waste, waste)
        for step, (_, saleable, waste, _) in sums_by_step(connection, scope, first_ms, step_ms).items()
        if saleable + waste
    ]
    if not points:
        return []
    times, packed, wasted = np.array(points).T
    rates, centre = wasted / packed, float(wasted.sum() / packed.sum())
    sigmas = np.sqrt(centre * (1 - centre) / packed)
    if len(points) > 1 and 0 < centre < 1:
        sigmas *= max(1, np.abs(np.diff((rates - centre) / sigmas)).mean() / _MOVING_RANGE_PER_SIGMA)
    return [
        ControlPoint(time_ms, items, rate, centre, max(centre - 3 * sigma, 0), min(centre + 3 * sigma, 1))
        for time_ms, items, rate, sigma in zip(
            *(a.tolist() for a in (times, packed, rates, sigmas)), strict=True
        )
    ]
