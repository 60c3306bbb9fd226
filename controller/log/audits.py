"""Random samples of a grade, for QA to label."""

import random
from dataclasses import dataclass

import sqlalchemy as sa

from config.errors import InputError
from config.outlets import OutletKind
from controller.log.blocks import touch
from controller.log.changes import Change, Entry, submit
from controller.log.columns import fetch_columns
from controller.log.database import Log, NotFound
from controller.log.filters import MAX_PAGE, Filter, typed
from controller.log.items import Item, items_by_id
from controller.log.lots import scope_of
from controller.log.queries import bounds, is_kept, is_labelled, records, valid_key
from controller.log.schema import (
    audited,
    audits,
    decisions,
    item_rows,
    pictures,
)
from controller.log.transaction import Transaction
from controller.log.walk import Walk

_members = sa.select(sa.func.count()).where(audited.c.audit_uid == audits.c.uid)
_AUDITS = sa.select(
    audits,
    _members.scalar_subquery().label("size"),
    _members.where(is_labelled(audited.c.item_id)).scalar_subquery().label("labelled"),
).order_by(audits.c.drawn_ms)


@dataclass(frozen=True)
class Audit:
    uid: str
    lot_uid: str
    outlet: str
    kind: OutletKind
    drawn_by: str
    drawn_ms: int
    size: int
    labelled: int


@dataclass(frozen=True)
class _Draw(Change):
    lot_uid: str
    item_ids: tuple[int, ...]

    def make(self, transaction: Transaction) -> Entry:
        outlet, kind = transaction.execute(
            sa.select(decisions.c.outlet, decisions.c.outlet_kind).where(
                decisions.c.id == item_rows.c.decision_id, item_rows.c.id == self.item_ids[0]
            )
        ).one()
        drawn = {"uid": self.uid, "drawn_by": self.by, "drawn_ms": transaction.now_ms}
        transaction.save(audits, [drawn | {"lot_uid": self.lot_uid, "outlet": outlet, "kind": kind}])
        transaction.save(
            audited, [{"item_id": id_, "audit_uid": self.uid} for id_ in self.item_ids], replace=False
        )
        touch(transaction, self.item_ids)
        return Entry("draw audit", outlet, after=f"{len(self.item_ids)} items of lot {self.lot_uid}")


def draw_audit(log: Log, by: str, lot_uid: str, outlet: str, size: int) -> Audit:
    """Draws from the pictured items that the lot sent to the outlet, and that no audit has drawn yet."""
    if not 1 <= size <= MAX_PAGE:
        raise InputError(f"An audit draws from 1 to {MAX_PAGE} items, not {size}.")
    with log.read() as connection:
        scope_of(connection, lot_uid)
    walk = Walk(log, typed(Filter, {"lot_uid": lot_uid, "outlet": outlet, "has_picture": True}))
    item_id = pictures.c.item_id
    query = walk.select(item_id, is_kept(item_id).cast(sa.Integer)).where(
        ~sa.exists().where(audited.c.item_id == item_id)
    )
    candidates: list[int] = []
    for span in walk.spans():
        if span.ids:
            with log.read() as connection:
                ids, kept = fetch_columns(connection, query, bounds(span.ids))
            # Where only labelled pictures have outlived the others, they are no random sample.
            if candidates or not kept.all():
                candidates += ids.tolist()
    if not candidates:
        raise InputError(
            f"This lot has no pictures left to draw from the outlet {outlet!r}. Raise "
            "`database.picture_sample` or `database.pictures_gb` to keep more."
        )
    draw = _Draw(by, lot_uid, tuple(random.sample(candidates, min(size, len(candidates)))))
    submit(log, draw)
    with log.read() as connection:
        return audits_of(connection, audits.c.uid == draw.uid)[0]


def audit_items(log: Log, uid: str) -> list[Item]:
    with log.read() as connection:
        members = sa.select(audited.c.item_id).filter_by(audit_uid=valid_key(uid)).order_by(audited.c.item_id)
        if not (ids := connection.scalars(members).all()):
            raise NotFound(f"The log has no audit {uid!r}.")
        return items_by_id(connection, ids)


def audits_of(connection: sa.Connection, where: sa.ColumnElement[bool]) -> list[Audit]:
    return records(Audit, connection.execute(_AUDITS.where(where)))
