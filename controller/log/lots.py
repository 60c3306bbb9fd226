"""Lots, with their totals, and correcting one afterwards."""

from dataclasses import dataclass

import sqlalchemy as sa

from controller.log import schema
from controller.log.changes import Change, Entry, as_text
from controller.log.database import Log, NotFound
from controller.log.filters import Scope
from controller.log.queries import limited, lots_in, overlapping, valid_key
from controller.log.totals import NOTHING, Counts, sums_by
from controller.log.transaction import Transaction

_lot = schema.lots.c


@dataclass(frozen=True)
class LotSummary:
    uid: str
    line: str
    label: str
    grower: str
    note: str
    started_ms: int
    ended_ms: int | None
    """When the line's next lot started."""
    counts: Counts


def lots(log: Log, scope: Scope, limit: int = 100) -> list[LotSummary]:
    """Those that ran at some time in the scope, the newest first. The counts are of the whole lot."""
    with log.read() as connection:
        return summaries(connection, scope, limited(limit))


def lot(log: Log, uid: str) -> LotSummary:
    with log.read() as connection:
        return summaries(connection, scope_of(connection, uid), 1)[0]


def scope_of(connection: sa.Connection, uid: str) -> Scope:
    if not connection.execute(sa.select(_lot.uid).where(_lot.uid == valid_key(uid))).first():
        raise NotFound(f"The log has no lot {uid!r}.")
    return Scope(lot_uid=uid)


def summaries(connection: sa.Connection, scope: Scope, limit: int) -> list[LotSummary]:
    found = connection.execute(
        sa.select(*_lot["uid", "line", "label", "grower", "note", "started_ms", "ended_ms"])
        .where(*lots_in(scope), *overlapping(scope, _lot.line, _lot.started_ms, _lot.ended_ms))
        .order_by(_lot.started_ms.desc())
        .limit(limit)
    ).all()
    of_block = schema.blocks.c.lot_uid
    sums = sums_by(connection, of_block, of_block.in_([row.uid for row in found]))
    return [LotSummary(**row._asdict(), counts=Counts(*sums.get(row.uid, NOTHING))) for row in found]


@dataclass(frozen=True)
class CorrectLot(Change):
    lot_uid: str
    label: str
    grower: str
    note: str

    def make(self, transaction: Transaction) -> Entry:
        scope_of(transaction.connection, self.lot_uid)
        new = {"label": self.label, "grower": self.grower, "note": self.note}
        old = transaction.execute(sa.select(*_lot[tuple(new)]).where(_lot.uid == self.lot_uid)).one()
        transaction.update(schema.lots, _lot.uid == self.lot_uid, **new)
        return Entry("correct lot", self.label, as_text(old._asdict()), as_text(new))
