"""Finds the items that pass a filter, block by block.

The tallies say which blocks can hold such an item, and between which places, so a rare value costs a few
short reads. No index on the items is needed, and no read lasts longer than a block takes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any

import sqlalchemy as sa

from config.errors import InputError
from controller.log.database import Log
from controller.log.encoding import MISSING
from controller.log.filters import Filter
from controller.log.queries import Condition, blocks_in, by_id, in_block, valid_id, within
from controller.log.schema import (
    BLOCK_ITEMS,
    SCALES,
    blocks,
    decisions,
    fates,
    item_rows,
    labels,
    pictures,
    tallies,
)
from controller.log.tallies import CONFIDENCE, DECISION, DIAMETER, FATE, LANE, LENGTH, Facet, holding

_FIRST_BLOCKS, _MOST_BLOCKS = 8, 512


@dataclass(frozen=True)
class Span:
    """The ids in one block that may pass. With none, `ids` is empty: the block was only ruled out."""

    block: sa.Row[Any]
    ids: range


class Walk:
    def __init__(self, log: Log, filter_: Filter, newest_first: bool = False) -> None:
        self._log = log
        self._newest_first = newest_first
        # A line's blocks are in the order written, whatever its clock did. Lines meet only in time.
        self._order = (blocks.c.minute_ms, blocks.c.id) if log.is_plant else (blocks.c.id,)
        self._in_scope = blocks_in(filter_)
        self._on_tallies: dict[Facet, Condition] = {}
        self._on_rows: list[Condition] = []
        self._attached = [
            table for table, on in ((labels, filter_.labelled), (pictures, filter_.has_picture)) if on
        ]
        if filter_.from_ms is not None:
            self._on_rows.append(item_rows.c.time_ms >= filter_.from_ms)
        if filter_.to_ms is not None:
            self._on_rows.append(item_rows.c.time_ms < filter_.to_ms)
        if filter_.labelled:
            self._on_rows.append(labels.c.classes.is_not(None))
        if filter_.lane is not None:
            self._among(LANE, [filter_.lane])
        self._between(CONFIDENCE, filter_.min_confidence, filter_.max_confidence)
        self._between(DIAMETER, filter_.min_diameter_mm, filter_.max_diameter_mm)
        self._between(LENGTH, filter_.min_length_mm, filter_.max_length_mm)
        self._named(DECISION, decisions, filter_, _DECISION_TESTS)
        self._named(FATE, fates, filter_, _FATE_TESTS)

    def select(self, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
        """The passing items of one span, in order. Run it with `bounds(span.ids)`."""
        tables = [*self._attached, item_rows]  # the sparsest leads
        key, *others = (next(iter(table.primary_key)) for table in tables)
        return (
            sa.select(*columns)
            .where(within(key))
            .where(*(other == key for other in others), *self._on_rows)
            .order_by(key.desc() if self._newest_first else key)
        )

    def spans(self, before_id: int | None = None) -> Iterator[Span]:
        """Every block of the scope. `before_id` goes on from an earlier walk, newest first."""
        position, count = sa.tuple_(*self._order), _FIRST_BLOCKS
        ordered = sa.select(blocks).where(*self._in_scope)
        ordered = ordered.order_by(*(key.desc() if self._newest_first else key for key in self._order))
        query = ordered if before_id is None else ordered.where(position <= self._position_of(before_id))
        while True:
            with self._log.read() as connection:
                chunk = connection.execute(query.limit(count)).all()
                narrowed = self._narrow(connection, chunk)
            for block in chunk:
                ids = narrowed.get(block.id, range(0))
                if before_id is not None and block.id == before_id // BLOCK_ITEMS:
                    ids = range(ids.start, min(ids.stop, before_id))
                yield Span(block, ids)
            if len(chunk) < count:
                return
            last = self._position(chunk[-1])
            query = ordered.where(position < last if self._newest_first else position > last)
            count = min(4 * count, _MOST_BLOCKS)

    def _narrow(self, connection: sa.Connection, chunk: Any) -> dict[int, range]:
        places = {block.id: (0, block.size - 1) for block in chunk}
        for table in self._attached:
            has_some = sa.exists().where(in_block(table.c.item_id, blocks.c.id))
            found = connection.scalars(sa.select(blocks.c.id).where(blocks.c.id.in_(places), has_some))
            places = {id_: places[id_] for id_ in found}
        for facet, where in self._on_tallies.items():
            held = connection.execute(
                sa.select(tallies.c.block_id, sa.func.min(tallies.c.first), sa.func.max(tallies.c.last))
                .where(
                    tallies.c.block_id.in_(places),
                    tallies.c.facet == facet.number,
                    tallies.c.total > 0,
                    where,
                )
                .group_by(tallies.c.block_id)
            )
            places = {
                id_: (max(first, places[id_][0]), min(last, places[id_][1])) for id_, first, last in held
            }
        return {
            id_: range(id_ * BLOCK_ITEMS + first, id_ * BLOCK_ITEMS + last + 1)
            for id_, (first, last) in places.items()
        }

    def _position(self, block: sa.Row[Any]) -> sa.Tuple:
        return sa.tuple_(*(sa.literal(getattr(block, key.name), sa.BigInteger) for key in self._order))

    def _position_of(self, item_id: int) -> sa.Tuple:
        with self._log.read() as connection:
            block = connection.execute(
                sa.select(blocks).filter_by(id=valid_id(item_id) // BLOCK_ITEMS)
            ).first()
        if block is None:
            raise InputError(f"The cursor {item_id} did not come from a search of this log.")
        return self._position(block)

    def _among(self, facet: Facet, values: list[int]) -> None:
        self._on_tallies[facet] = tallies.c.bin.in_(values)
        self._on_rows.append(item_rows.c[facet.column].in_(values))

    def _between(self, facet: Facet, low: float | None, high: float | None) -> None:
        if low is not None or high is not None:
            start, stop = (
                open_end if bound is None else ceil(round(bound * SCALES[facet.column], 6))
                for bound, open_end in ((low, MISSING), (high, -MISSING))
            )
            self._on_tallies[facet] = holding(facet, range(start, stop))
            self._on_rows.append(item_rows.c[facet.column].between(start, stop - 1))

    def _named(self, facet: Facet, table: sa.Table, filter_: Filter, tests: "_Tests") -> None:
        asked = [
            (test, value) for name, test in tests.items() if (value := getattr(filter_, name)) is not None
        ]
        if asked:
            with self._log.read() as connection:
                rows = by_id(connection, table).values()
            self._among(facet, [row.id for row in rows if all(test(row, value) for test, value in asked)])


def _same(stored: str | None, typed: str) -> bool:
    return stored is not None and stored.casefold() == typed.strip().casefold()


_Tests = dict[str, Callable[[sa.Row[Any], Any], bool]]
_DECISION_TESTS: _Tests = {
    "class_name": lambda row, name: any(_same(stored, name) for stored in row.classes.values()),
    "rule": lambda row, name: _same(row.rule, name),
    "doubt": lambda row, name: _same(row.doubt, name),
    "outlet": lambda row, name: _same(row.outlet, name),
    "rejected": lambda row, rejected: rejected == (row.outlet_kind != "saleable"),
}
_FATE_TESTS: _Tests = {
    "landed": lambda row, name: _same(row.landed, name),
    "outcome": lambda row, name: _same(row.outcome, name),
}
