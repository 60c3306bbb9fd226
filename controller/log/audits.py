"""Random samples of a grade, and the rates of error that their labels show."""

import random
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from config.errors import InputError
from config.outlets import OutletKind
from config.recipe import MEASURES, Recipe, parse_recipe
from controller.log.blocks import touch
from controller.log.changes import Change, Entry, submit
from controller.log.database import Log, NotFound
from controller.log.encoding import from_whole, unpack_scores
from controller.log.filters import MAX_PAGE, typed_filter
from controller.log.items import items_by_id
from controller.log.labels import is_foreign
from controller.log.lots import scope_of
from controller.log.queries import (
    BLOCK_OF_ITEM,
    by_id,
    fetch_columns,
    is_kept,
    is_labelled,
    or_missing,
    records,
    valid_key,
)
from controller.log.results import Audit, Item, LotAudit, OutletAudit, Rate
from controller.log.schema import (
    SCALES,
    audited,
    audits,
    blocks,
    decisions,
    gradings,
    item_rows,
    labels,
    pictures,
    tallies,
)
from controller.log.tallies import DECISION
from controller.log.totals import sums_by
from controller.log.transaction import Transaction
from controller.log.walk import Walk, bounds
from controller.records import ITEM, Doubt
from controller.rules import grade, split_scores

_Z = 1.959964
"""For 95%."""
_members = sa.select(sa.func.count()).where(audited.c.audit_uid == audits.c.uid)
_AUDITS = sa.select(
    audits,
    _members.scalar_subquery().label("size"),
    _members.where(is_labelled(audited.c.item_id)).scalar_subquery().label("labelled"),
).order_by(audits.c.drawn_ms)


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
    walk = Walk(log, typed_filter({"lot_uid": lot_uid, "outlet": outlet, "has_picture": True}))
    item_id = pictures.c.item_id
    query = walk.select(item_id, is_kept(item_id)).where(~sa.exists().where(audited.c.item_id == item_id))
    candidates: list[int] = []
    for span in walk.spans():
        if span.ids:
            with log.read() as connection:
                ids, kept = fetch_columns(connection, query, bounds(span.ids)) or ([], [])
            # Where only labelled pictures have outlived the others, they are no random sample.
            if candidates or not all(kept):
                candidates += ids
    if not candidates:
        raise InputError(
            f"This lot has no pictures left to draw from the outlet {outlet!r}. Raise "
            "`database.picture_sample` or `database.pictures_gb` to keep more."
        )
    draw = _Draw(by, lot_uid, tuple(random.sample(candidates, min(size, len(candidates)))))
    submit(log, draw)
    with log.read() as connection:
        return records(Audit, connection.execute(_AUDITS.where(audits.c.uid == draw.uid)))[0]


def audit_items(log: Log, uid: str) -> list[Item]:
    with log.read() as connection:
        members = sa.select(audited.c.item_id).filter_by(audit_uid=valid_key(uid)).order_by(audited.c.item_id)
        if not (ids := connection.scalars(members).all()):
            raise NotFound(f"The log has no audit {uid!r}.")
        return items_by_id(connection, ids)


def lot_audit(log: Log, lot_uid: str) -> LotAudit:
    """Only drawn items count. Labels from reviewing the least certain would overstate the rates."""
    with log.read() as connection:
        scope_of(connection, lot_uid)
        drawn = records(Audit, connection.execute(_AUDITS.where(audits.c.lot_uid == lot_uid)))
        decision_of, grading_of = by_id(connection, decisions), by_id(connection, gradings)
        sent = sums_by(connection, tallies.c.bin, blocks.c.lot_uid == lot_uid, facet=DECISION)
        rows = connection.execute(
            sa.select(audits.c.outlet, labels.c.classes, blocks.c.grading_id, item_rows.c.scores)
            .add_columns(*(or_missing(name).label(name) for name in MEASURES))
            .join_from(audits, audited, audited.c.audit_uid == audits.c.uid)
            .join(labels, labels.c.item_id == audited.c.item_id)
            .join(item_rows, item_rows.c.id == audited.c.item_id)
            .join(blocks, BLOCK_OF_ITEM)
            .where(audits.c.lot_uid == lot_uid, labels.c.classes.is_not(None))
        ).all()
    used = {row.grading_id for row in rows}
    recipe_of = {id_: parse_recipe(grading_of[id_].recipe_text, Path("recipe.toml")).recipe for id_ in used}
    outlets = []
    strata: dict[OutletKind, list[tuple[int, int, int]]] = {"saleable": [], "waste": [], "recirculating": []}
    for outlet, kind in dict.fromkeys((audit.outlet, audit.kind) for audit in drawn):
        items = sum(sums[0] for id_, sums in sent.items() if decision_of[id_].outlet == outlet)
        verdicts = [
            _belongs(row, grading_of[row.grading_id], recipe_of[row.grading_id])
            for row in rows
            if row.outlet == outlet
        ]
        judged = [verdict for verdict in verdicts if verdict]
        misgraded = sum(name != outlet for name, _ in judged)
        crossed = sum((its == "saleable") != (kind == "saleable") for _, its in judged)
        strata[kind].append((items, len(judged), crossed))
        outlets.append(
            OutletAudit(outlet, kind, items, rate([(items, len(judged), misgraded)]), verdicts.count(None))
        )
    return LotAudit(drawn, outlets, rate(strata["saleable"]), rate(strata["waste"]))


def rate(strata: list[tuple[int, int, int]]) -> Rate | None:
    """From each outlet's items, judged and wrong: Wilson's interval, on Kish's effective sample size."""
    strata = [stratum for stratum in strata if stratum[1]]
    if not strata:
        return None
    items, judged, wrong = np.array(strata).T
    weights = items / items.sum()
    share, size = float(weights @ (wrong / judged)), float(1 / (weights**2 / judged).sum())
    share = min(share, 1)
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    reach = _Z * sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    low, high = (centre - reach if share > 0 else 0), (centre + reach if share < 1 else 1)
    return Rate(share, low, high, int(judged.sum()), int(wrong.sum()))


def _belongs(row: sa.Row[Any], grading: sa.Row[Any], recipe: Recipe) -> tuple[str, OutletKind] | None:
    """The outlet that the item's own recipe gives its label. None if the model has no such class."""
    scores, item = unpack_scores([row.scores]), np.zeros(1, ITEM)
    for name in MEASURES:
        item[name] = from_whole(np.array(getattr(row, name)), SCALES[name])
    if is_foreign(row.classes):
        item["doubt"] = Doubt.UNKNOWN
    else:
        unmatched = {(attribute.casefold(), name.casefold()) for attribute, name in row.classes.items()}
        for attribute, columns in split_scores(grading.attributes, scores):
            pairs = [(attribute.casefold(), name.casefold()) for name in grading.attributes[attribute]]
            if unmatched.intersection(pairs):
                columns[0] = [pair in unmatched for pair in pairs]
                unmatched.difference_update(pairs)
        if unmatched:
            return None
    outlets: list[tuple[str, OutletKind]] = list(grading.outlets.items())
    return outlets[int(grade(recipe, grading.outlets, grading.attributes, scores, item).outlet[0])]
