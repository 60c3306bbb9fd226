"""Keeps each block's counts, by decision, fate, lane, size and confidence, in step with its rows."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sqlalchemy as sa

from controller.log.encoding import MISSING, Columns
from controller.log.schema import BLOCK_ITEMS, SCALES, tallies
from controller.log.transaction import Transaction, insert_into


@dataclass(frozen=True)
class Facet:
    number: int
    """Stored."""
    column: str
    bin_width: int = 1


DECISION = Facet(0, "decision_id")
FATE = Facet(1, "fate_id")
LANE = Facet(2, "lane")
DIAMETER = Facet(3, "diameter_mm", SCALES["diameter_mm"])
LENGTH = Facet(4, "length_mm", SCALES["length_mm"])
CONFIDENCE = Facet(5, "confidence", SCALES["confidence"] // 100)
FACETS = (DECISION, FATE, LANE, DIAMETER, LENGTH, CONFIDENCE)

COUNTS = ("total", "saleable", "waste", "recirculated")
KIND_CODES = {None: 0, "saleable": 1, "waste": 2, "recirculating": 3}
"""Which of the counts, besides the total, an item adds to once it has landed in that kind of outlet."""
_SEEN, _SEEN_BITS = ("seen_low", "seen_high"), 50


def count(transaction: Transaction, parts: list[Columns]) -> None:
    """Each part has `id`, the facets' columns, `kind`, and `sign`: 1 adds a row and -1 takes it away."""
    if not parts:
        return

    def stacked(*names: str) -> Any:
        return np.concatenate([part[name] for name in names for part in parts])

    ids, kinds, signs = (np.tile(stacked(name), len(FACETS)) for name in ("id", "kind", "sign"))
    rows = len(ids) // len(FACETS)
    values = stacked(*(facet.column for facet in FACETS))
    facets = np.repeat([facet.number for facet in FACETS], rows)
    bins, within = np.divmod(values, np.repeat([facet.bin_width for facet in FACETS], rows))
    block_ids, places = np.divmod(ids, BLOCK_ITEMS)

    order = np.lexsort((bins, facets, block_ids))
    order = order[values[order] != MISSING]
    keys = np.stack([block_ids, facets, bins])[:, order]
    starts = np.flatnonzero(np.r_[True, np.diff(keys).any(axis=0)])
    kinds, signs, places = kinds[order], signs[order], places[order]
    words, bits = np.divmod(within[order], _SEEN_BITS)
    changes = [
        *keys[:, starts],
        np.add.reduceat(signs, starts),
        *(np.add.reduceat(signs * (kinds == code), starts) for code in range(1, len(COUNTS))),
        *(np.bitwise_or.reduceat((words == word) * (1 << bits), starts) for word in range(len(_SEEN))),
        np.minimum.reduceat(places, starts),
        np.maximum.reduceat(places, starts),
    ]
    transaction.sqlite.executemany(_addition(), zip(*(c.tolist() for c in changes), strict=True))


def holding(facet: Facet, values: range) -> sa.ColumnElement[bool]:
    """The bins in which one of these values occurs."""
    if not values:
        return sa.false()
    first, last = values[0] // facet.bin_width, values[-1] // facet.bin_width
    inside: list[sa.ColumnElement[bool]] = [tallies.c.bin.between(first + 1, last - 1)]
    for edge in (first, last):
        for word, name in enumerate(_SEEN):
            start = edge * facet.bin_width + word * _SEEN_BITS
            wanted = sum(1 << bit for bit in range(_SEEN_BITS) if start + bit in values)
            inside.append((tallies.c.bin == edge) & (tallies.c[name].bitwise_and(wanted) != 0))
    return tallies.c.bin.between(first, last) & sa.or_(*inside)


@cache
def _addition() -> str:
    insert = insert_into("sqlite", tallies)
    merged = (
        {name: tallies.c[name] + insert.excluded[name] for name in COUNTS}
        | {name: tallies.c[name].bitwise_or(insert.excluded[name]) for name in _SEEN}
        | {"first": sa.func.min(tallies.c.first, insert.excluded.first)}
        | {"last": sa.func.max(tallies.c.last, insert.excluded.last)}
    )
    return str(insert.on_conflict_do_update(index_elements=tallies.primary_key, set_=merged))
