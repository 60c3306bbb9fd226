"""The rates of error that the labels of a lot's audits show."""

from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from config.outlets import OutletKind
from config.recipe import MEASURES, Recipe, parse_recipe
from controller.log.audits import Audit, audits_of
from controller.log.database import Log
from controller.log.encoding import MISSING, from_whole, unpack_scores
from controller.log.labels import is_foreign
from controller.log.lots import scope_of
from controller.log.queries import BLOCK_OF_ITEM, by_id
from controller.log.schema import (
    SCALES,
    audited,
    audits,
    blocks,
    decisions,
    gradings,
    item_rows,
    labels,
    tallies,
)
from controller.log.tallies import DECISION
from controller.log.totals import sums_by
from controller.records import ITEM, Doubt
from controller.rules import grade, split_scores

_Z = 1.959964
"""For 95%."""


@dataclass(frozen=True)
class Rate:
    """A share, with its 95% interval."""

    rate: float
    low: float
    high: float
    judged: int
    wrong: int


@dataclass(frozen=True)
class OutletAudit:
    outlet: str
    kind: OutletKind
    items: int
    """All that the lot sent there."""
    misgraded: Rate | None
    """Items whose label belongs in any other outlet."""
    unjudged: int
    """Labelled with a class that the lot's model does not have."""


@dataclass(frozen=True)
class LotAudit:
    audits: list[Audit]
    outlets: list[OutletAudit]
    escapes: Rate | None
    """The share of the audited saleable outlets that should not have shipped."""
    false_rejects: Rate | None
    """The share of the audited waste outlets that should have shipped."""


def lot_audit(log: Log, lot_uid: str) -> LotAudit:
    """Only drawn items count. Labels from reviewing the least certain would overstate the rates."""
    with log.read() as connection:
        scope_of(connection, lot_uid)
        drawn = audits_of(connection, audits.c.lot_uid == lot_uid)
        decision_of, grading_of = by_id(connection, decisions), by_id(connection, gradings)
        sent = sums_by(connection, tallies.c.bin, blocks.c.lot_uid == lot_uid, facet=DECISION)
        rows = connection.execute(
            sa.select(audits.c.outlet, labels.c.classes, blocks.c.grading_id, item_rows.c.scores)
            .add_columns(*(item_rows.c[name].label(name) for name in MEASURES))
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
    scores, item = unpack_scores(row.scores), np.zeros(1, ITEM)
    for name in MEASURES:
        whole = getattr(row, name)
        item[name] = from_whole(np.array(MISSING if whole is None else whole), SCALES[name])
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
