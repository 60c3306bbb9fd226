"""Regrades a past lot under another recipe, with the rule code that runs live."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from config.errors import InputError
from config.matching import check_recipe
from config.outlets import OutletKind
from config.recipe import RecipeFile, parse_recipe
from controller.log.columns import fetch_columns
from controller.log.database import Log
from controller.log.encoding import from_whole, unpack_scores
from controller.log.lots import scope_of
from controller.log.queries import bounds, by_id, within
from controller.log.schema import BLOCK_ITEMS, SCALES, blocks, decisions, gradings, item_rows
from controller.log.totals import OutletShare, pack_out
from controller.records import ITEM, Doubt
from controller.rules import grade

Outlet = tuple[str, OutletKind]

_FROM_THE_RULES = (None, "uncertain", "no_rule")
_OVERRULED = ("too_close", "test")
"""The link chose these items' outlets, whatever the recipe said."""
_ACT_ON_PICTURES = ("model", "views", "condemn", "item")


@dataclass(frozen=True)
class Move:
    from_outlet: str
    to_outlet: str
    items: int


@dataclass(frozen=True)
class WhatIf:
    """Both sides count where items are sent, so an unchanged recipe moves nothing."""

    items: int
    before: list[OutletShare]
    after: list[OutletShare]
    moves: list[Move]
    not_replayed: list[str]
    """Edited keys that act on pictures, so that stored scores cannot show their effect."""


def what_if(log: Log, lot_uid: str, edited: RecipeFile) -> WhatIf:
    with log.read() as connection:
        scope_of(connection, lot_uid)
        of_lot = blocks.c.lot_uid == lot_uid
        lot_blocks = connection.execute(sa.select(blocks).where(of_lot)).all()
        used = sa.select(gradings).where(gradings.c.id.in_(sa.select(blocks.c.grading_id).where(of_lot)))
        grading_of = {grading.id: grading for grading in connection.execute(used)}
        decision_of = by_id(connection, decisions)
    if any(block.pruned for block in lot_blocks):
        raise InputError("This lot is past `database.keep_days`, so it has totals but no rows to regrade.")
    for grading in grading_of.values():
        check_recipe(edited, grading.outlets, grading.attributes if edited.recipe.model else {})

    measures = sorted({name for rule in edited.recipe.rules for name in rule.limits})
    query = sa.select(*item_rows.c[("id", "decision_id", "scores", *measures)])
    query = query.where(within(item_rows.c.id))
    moved: Counter[tuple[Outlet, Outlet]] = Counter()
    for block in lot_blocks:
        ids = range(block.id * BLOCK_ITEMS, block.id * BLOCK_ITEMS + block.size)  # as it was at the start
        with log.read() as connection:
            columns = fetch_columns(connection, query, bounds(ids))
        if len(columns[0]):
            moved += _regrade(edited, grading_of[block.grading_id], decision_of, measures, columns)

    before: Counter[Outlet] = Counter()
    after: Counter[Outlet] = Counter()
    for (was, now), count in moved.items():
        before[was] += count
        after[now] += count
    return WhatIf(
        moved.total(),
        pack_out(before),
        pack_out(after),
        [Move(was[0], now[0], count) for (was, now), count in moved.most_common() if was != now],
        _not_replayed(edited, (grading.recipe_text for grading in grading_of.values())),
    )


def _regrade(
    edited: RecipeFile,
    grading: sa.Row[Any],
    decision_of: dict[int, sa.Row[Any]],
    measures: list[str],
    columns: list[NDArray[Any]],
) -> Counter[tuple[Outlet, Outlet]]:
    _, decision_ids, blobs, *measured = columns
    distinct, which = np.unique(decision_ids, return_inverse=True)
    decided = [decision_of[id_] for id_ in distinct.tolist()]
    items = np.zeros(len(blobs), ITEM)
    items["doubt"] = np.array([0 if d.doubt in _FROM_THE_RULES else Doubt[d.doubt.upper()] for d in decided])[
        which
    ]
    for name, values in zip(measures, measured, strict=True):
        items[name] = from_whole(values, SCALES[name])
    attributes = grading.attributes if edited.recipe.model else {}
    grades = grade(edited.recipe, grading.outlets, attributes, unpack_scores(blobs), items)

    outlets: list[Outlet] = list(grading.outlets.items())
    moved: Counter[tuple[Outlet, Outlet]] = Counter()
    pairs, counts = np.unique(which * len(outlets) + grades.outlet, return_counts=True)
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        decision = decided[pair // len(outlets)]
        was = (decision.outlet, decision.outlet_kind)
        moved[was, was if decision.doubt in _OVERRULED else outlets[pair % len(outlets)]] += count
    return moved


def _not_replayed(edited: RecipeFile, texts: Iterable[str]) -> list[str]:
    used = [parse_recipe(text, edited.path).recipe for text in texts]
    return [
        key for key in _ACT_ON_PICTURES if any(getattr(r, key) != getattr(edited.recipe, key) for r in used)
    ]
