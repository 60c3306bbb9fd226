"""Counts for dashboards and reports, read from the tallies and never from the rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from config.errors import InputError
from config.outlets import OutletKind
from controller.log.database import Log
from controller.log.filters import OutcomeName, Scope
from controller.log.queries import blocks_in, by_id
from controller.log.schema import MINUTE_MS, blocks, decisions, fates, tallies
from controller.log.tallies import COUNTS, DECISION, DIAMETER, FATE, LANE, LENGTH, Facet

MAX_POINTS = 2000
NOTHING = (0, 0, 0, 0)
Sums = tuple[int, int, int, int]


@dataclass(frozen=True)
class Counts:
    """Items, and the kind of outlet that they landed in. The rest are pending or unknown."""

    items: int
    saleable: int
    waste: int
    recirculated: int


@dataclass(frozen=True)
class TrendPoint(Counts):
    from_ms: int
    to_ms: int


@dataclass(frozen=True)
class LaneCounts(Counts):
    lane: int


@dataclass(frozen=True)
class SizeCounts(Counts):
    from_mm: int
    """Each bin is one millimetre wide."""


@dataclass(frozen=True)
class ReasonCounts(Counts):
    name: str


@dataclass(frozen=True)
class OutletShare:
    outlet: str
    kind: OutletKind
    items: int
    share: float | None
    """Of the pack-out. None for a recirculating outlet, whose items come round again."""


@dataclass(frozen=True)
class Totals:
    counts: Counts
    outlets: list[OutletShare]
    """The pack-out, by where items landed."""
    outcomes: dict[OutcomeName, int]
    rules: list[ReasonCounts]
    """By rule or doubt, most waste first: the defect Pareto."""
    classes: list[ReasonCounts]
    lanes: list[LaneCounts]
    diameters: list[SizeCounts]
    lengths: list[SizeCounts]


def sums_by(
    connection: sa.Connection, key: Any, *where: sa.ColumnElement[bool], facet: Facet = FATE
) -> dict[Any, Sums]:
    """The four counts for each value of `key`. Every item is in exactly one bin of the fate's facet."""
    query = (
        sa.select(key.label("key"), *(sa.func.sum(tallies.c[name]) for name in COUNTS))
        .join_from(blocks, tallies, tallies.c.block_id == blocks.c.id)
        # Given as a list, or SQLite reads every tally when a range of time has only one end.
        .where(tallies.c.block_id.in_(sa.select(blocks.c.id).where(*where).correlate(None)))
        .where(tallies.c.facet == facet.number)
        .group_by("key")
        .order_by("key")
    )
    return {row[0]: tuple(row[1:]) for row in connection.execute(query) if row[1]}


def totals(log: Log, scope: Scope) -> Totals:
    with log.read() as connection:
        return totals_in(connection, scope)


def totals_in(connection: sa.Connection, scope: Scope) -> Totals:
    def bins(facet: Facet) -> dict[int, Sums]:
        return sums_by(connection, tallies.c.bin, *blocks_in(scope), facet=facet)

    fate_of, decision_of = by_id(connection, fates), by_id(connection, decisions)
    by_fate = [(fate_of[id_], sums) for id_, sums in bins(FATE).items()]
    by_decision = [(decision_of[id_], sums) for id_, sums in bins(DECISION).items()]
    landed: Counter[tuple[str, OutletKind]] = Counter()
    outcomes: Counter[Any] = Counter()
    for fate, (items, *_) in by_fate:
        outcomes[fate.outcome] += items
        if fate.landed is not None:
            landed[fate.landed, fate.landed_kind] += items
    return Totals(
        counts=Counts(*_added(sums for _, sums in by_fate)),
        outlets=pack_out(landed),
        outcomes=dict(outcomes.most_common()),
        rules=_pareto((d.rule or d.doubt.replace("_", " "), sums) for d, sums in by_decision),
        classes=_pareto((d.class_name, sums) for d, sums in by_decision if d.class_name),
        lanes=[LaneCounts(*sums, lane) for lane, sums in bins(LANE).items()],
        diameters=[SizeCounts(*sums, mm) for mm, sums in bins(DIAMETER).items()],
        lengths=[SizeCounts(*sums, mm) for mm, sums in bins(LENGTH).items()],
    )


def trend(log: Log, scope: Scope, step_ms: int) -> list[TrendPoint]:
    """A point for every step from the scope's start, the empty ones too."""
    if scope.from_ms is None or scope.to_ms is None:
        raise InputError("A trend needs a start and an end.")
    if step_ms <= 0 or step_ms % MINUTE_MS:
        raise InputError(f"A trend's step is a whole number of minutes, not {step_ms} ms.")
    starts = range(scope.from_ms // MINUTE_MS * MINUTE_MS, scope.to_ms, step_ms)
    if len(starts) > MAX_POINTS:
        raise InputError(f"That trend has {len(starts):,} points, over {MAX_POINTS:,}. Use a longer step.")
    if not starts:
        return []
    with log.read() as connection:
        sums = sums_by_step(connection, scope, starts.start, min(step_ms, starts.stop - starts.start))
    return [
        TrendPoint(*sums.get(index, NOTHING), start, min(start + step_ms, scope.to_ms))
        for index, start in enumerate(starts)
    ]


def sums_by_step(connection: sa.Connection, scope: Scope, from_ms: int, step_ms: int) -> dict[int, Sums]:
    return sums_by(connection, (blocks.c.minute_ms - from_ms) // step_ms, *blocks_in(scope))


def pack_out(items: Mapping[tuple[str, OutletKind], int]) -> list[OutletShare]:
    """The fullest first. Recirculated items come round again, so they would be counted twice."""
    packed = sum(count for (_, kind), count in items.items() if kind != "recirculating")
    return [
        OutletShare(name, kind, count, None if kind == "recirculating" else count / packed)
        for (name, kind), count in sorted(items.items(), key=lambda entry: (-entry[1], entry[0]))
    ]


def _added(sums: Iterable[Sums]) -> Sums:
    items, saleable, waste, recirculated = map(sum, zip(NOTHING, *sums, strict=True))
    return items, saleable, waste, recirculated


def _pareto(named: Iterable[tuple[str, Sums]]) -> list[ReasonCounts]:
    groups = defaultdict(list)
    for name, sums in named:
        groups[name].append(sums)
    reasons = [ReasonCounts(*_added(group), name) for name, group in groups.items()]
    return sorted(reasons, key=lambda reason: (-reason.waste, -reason.items, reason.name))
