"""The plant's side of forwarding: creating its database, and taking in one block of a line's log."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from config.errors import InputError
from controller.log import pictures, schema
from controller.log.database import Log, reachable, stored_format
from controller.log.formats import FORMAT
from controller.log.queries import in_block
from controller.log.schema import BLOCK_ITEMS, audited, blocks, counters, item_rows, labels, tallies
from controller.log.transaction import Transaction, counter

BUDGET = "picture_budget:"
"""With a line's name, the counter that holds its share of the plant's disk for pictures."""
_CREATION_LOCK = int.from_bytes(b"sort")

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Parcel:
    """A block as it is on its line, with what has changed in it since the plant's copy."""

    block: dict[str, Any]
    rows: dict[sa.Table, Rows]
    jpegs: dict[int, bytes]


def create(plant: Log) -> None:
    """Creates the plant's database, or upgrades it once it is backed up. Refuses one from a newer release."""
    with reachable(plant.name), plant.engine.begin() as connection:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
        found = stored_format(connection, plant.name)
        if found == FORMAT:
            return
        # It may hold years of many lines, which no line PC has the room to copy.
        if found and not counter(connection, consent := f"backed up for {FORMAT}"):
            raise InputError(
                f"{plant.name} is in format {found}, and must be upgraded to {FORMAT}. Back it up with "
                "pg_dump, then allow the upgrade by running this in it: "
                f"INSERT INTO counters VALUES ('{consent}', 1);"
            )
        from controller.log.migrations import migrate

        migrate(connection)


def copy_of(connection: sa.Connection, block: sa.Row[Any]) -> sa.Row[Any] | None:
    same = sa.select(blocks).filter_by(session_uid=block.session_uid, first_number=block.first_number)
    return connection.execute(same).first()


def pack(line: sa.Connection, block_id: int, copy: sa.Row[Any] | None) -> Parcel | None:
    """None when the plant knows as much, or more: the line may have been restored from a backup."""
    (block,) = rows_of(line, sa.select(blocks).filter_by(id=block_id))
    if copy and (copy.revision >= block["revision"] or copy.size > block["size"]):
        return None
    since = copy.revision if copy else 0
    rows = {tallies: rows_of(line, sa.select(tallies).filter_by(block_id=block_id))}
    for table in (item_rows, labels, audited):
        changed = (in_block(next(iter(table.primary_key)), block_id), table.c.revision > since)
        rows[table] = rows_of(line, sa.select(table).where(*changed))
    jpegs = sa.select(*schema.pictures.c["item_id", "jpeg"]).where(
        schema.pictures.c.item_id.in_(
            sa.select(item_rows.c.id).where(in_block(item_rows.c.id, block_id), item_rows.c.revision > since)
        )
    )
    return Parcel(block, rows, dict(line.execute(jpegs).all()))


def unpack(transaction: Transaction, parcel: Parcel, copy: sa.Row[Any] | None) -> None:
    """The plant numbers blocks for itself, so ids shift by whole blocks."""
    if copy:
        placed = {"id": copy.id, "pruned": copy.pruned}
    else:
        placed = {"id": (transaction.connection.scalar(sa.select(sa.func.max(blocks.c.id))) or 0) + 1}
    shift = placed["id"] - parcel.block["id"]
    transaction.save(blocks, [parcel.block | placed])
    transaction.execute(tallies.delete().filter_by(block_id=placed["id"]))
    for table, rows in parcel.rows.items():
        key, step = next(iter(table.primary_key)).key, 1 if table is tallies else BLOCK_ITEMS
        transaction.save(table, [row | {key: row[key] + shift * step} for row in rows])
    if parcel.jpegs:
        pictures.insert(transaction, {id_ + shift * BLOCK_ITEMS: jpeg for id_, jpeg in parcel.jpegs.items()})
        budgets = sa.select(counters.c.value).where(counters.c.name.startswith(BUDGET))
        budget, done, to = sum(transaction.connection.scalars(budgets)), -1, 0
        while to > done:
            done, to = to, pictures.evict(transaction, budget, to)


def rows_of(connection: sa.Connection, query: sa.Select[Any]) -> Rows:
    keys = query.selected_columns.keys()
    return [dict(zip(keys, row, strict=True)) for row in connection.execute(query)]
