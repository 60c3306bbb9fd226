"""The pieces that the queries are built from."""

from dataclasses import fields
from typing import Any, TypeVar

import sqlalchemy as sa

from config.errors import InputError
from controller.log.filters import MAX_PAGE, Scope
from controller.log.schema import BLOCK_ITEMS, MINUTE_MS, audited, blocks, item_rows, labels, lots, sessions

Condition = sa.ColumnElement[bool]
R = TypeVar("R")

BLOCK_OF_ITEM = blocks.c.id == item_rows.c.id // BLOCK_ITEMS


def blocks_in(scope: Scope) -> list[Condition]:
    """Conditions on `blocks`. The times are widened to whole minutes."""
    where = []
    if scope.from_ms is not None:
        where.append(blocks.c.minute_ms > scope.from_ms - MINUTE_MS)
    if scope.to_ms is not None:
        where.append(blocks.c.minute_ms < scope.to_ms)
    if scope.line is not None:
        # Not as a list of sessions, which would tempt SQLite away from the index on time.
        where.append(
            sa.exists()
            .where(sessions.c.uid == blocks.c.session_uid, named(sessions.c.line, scope.line))
            .correlate(blocks)
        )
    if scope.lot_uid is not None:
        where.append(blocks.c.lot_uid == scope.lot_uid)
    if scope.lot is not None:
        where.append(blocks.c.lot_uid.in_(_lots_labelled(scope.lot)))
    return where


def lots_in(scope: Scope) -> list[Condition]:
    """Conditions on `lots`, if the scope names any."""
    where = [] if scope.lot_uid is None else [lots.c.uid == scope.lot_uid]
    return where if scope.lot is None else [*where, lots.c.uid.in_(_lots_labelled(scope.lot))]


def _lots_labelled(label: str) -> sa.Select[str]:
    return sa.select(lots.c.uid).where(named(lots.c.label, label)).correlate(None)


def overlapping(
    scope: Scope, line: sa.ColumnElement[str], start: sa.ColumnElement[int], end: sa.ColumnElement[int]
) -> list[Condition]:
    """Conditions on something that lasts a while. It has no end while it goes on."""
    where = [] if scope.line is None else [named(line, scope.line)]
    if scope.from_ms is not None:
        where.append(end.is_(None) | (end >= scope.from_ms))
    if scope.to_ms is not None:
        where.append(start < scope.to_ms)
    return where


def named(column: sa.ColumnElement[str], name: str) -> Condition:
    return sa.func.lower(column) == sa.func.lower(name.strip())


def in_block(item_id: sa.ColumnElement[int], block_id: Any) -> Condition:
    return item_id.between(block_id * BLOCK_ITEMS, block_id * BLOCK_ITEMS + (BLOCK_ITEMS - 1))


def within(item_id: sa.ColumnElement[int]) -> Condition:
    """For a query that is run with `bounds`."""
    return item_id.between(sa.bindparam("first"), sa.bindparam("last"))


def bounds(ids: range) -> dict[str, int]:
    return {"first": ids[0], "last": ids[-1]}


def is_labelled(item_id: sa.ColumnElement[int]) -> Condition:
    return sa.exists().where(labels.c.item_id == item_id, labels.c.classes.is_not(None))


def is_kept(item_id: sa.ColumnElement[int]) -> Condition:
    """QA has labelled the item or drawn it for an audit, so its row and picture are never deleted."""
    return is_labelled(item_id) | sa.exists().where(audited.c.item_id == item_id)


def by_id(connection: sa.Connection, table: sa.Table) -> dict[int, sa.Row[Any]]:
    """For the gradings, decisions and fates, which stay few."""
    return {row.id: row for row in connection.execute(sa.select(table))}


def records(kind: type[R], result: sa.Result[Any]) -> list[R]:
    """Fills each of a dataclass's fields from the column of the same name."""
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return [kind(**{name: row[name] for name in names}) for row in result.mappings()]


def limited(limit: int) -> int:
    if not 1 <= limit <= MAX_PAGE:
        raise InputError(f"A page holds from 1 to {MAX_PAGE} rows, not {limit}.")
    return limit


def valid_id(number: int) -> int:
    """A number that no database column could hold becomes one that matches nothing."""
    return number if 0 <= number < 2**62 else -1


def valid_key(text: str) -> str:
    """Likewise for text."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}").encode(errors="replace").decode()
