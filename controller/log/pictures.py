"""Keeps items' pictures, within a budget of disk."""

import sqlalchemy as sa

from controller.log.database import Log, NotFound
from controller.log.queries import is_kept, valid_id
from controller.log.schema import decisions, item_rows, pictures
from controller.log.sqlite import PAGE_BYTES
from controller.log.tallies import CONFIDENCE
from controller.log.transaction import Transaction, counter

_EVICTED_AT_ONCE = 2000
_ROW_BYTES = 32
_LAST_RANK = 101

# Least certain first, and so first of all with no model. Pictures that no one could label come last.
_RANK = sa.case(
    (decisions.c.doubt.in_(["double", "half_seen"]), _LAST_RANK),
    else_=sa.func.coalesce(item_rows.c.confidence, 0) // CONFIDENCE.bin_width,
)
_RANKS = (
    sa.select(item_rows.c.id, _RANK)
    .join(decisions, decisions.c.id == item_rows.c.decision_id)
    .where(
        item_rows.c.id.in_(sa.bindparam("ids", expanding=True)),
        ~sa.exists().where(pictures.c.item_id == item_rows.c.id),
    )
)


def picture(log: Log, item_id: int) -> bytes:
    with log.read() as connection:
        jpeg = connection.scalar(sa.select(pictures.c.jpeg).where(pictures.c.item_id == valid_id(item_id)))
    if jpeg is None:
        raise NotFound(f"Item {item_id} has no picture: none was taken, or it has made way for newer ones.")
    return bytes(jpeg)


def excess(transaction: Transaction, budget_bytes: float) -> float:
    return counter(transaction.connection, "picture_bytes") - budget_bytes


def evict(transaction: Transaction, budget_bytes: float, after_id: int = 0) -> int:
    """Deletes the oldest pictures until the rest fit. Returns an id before which only kept ones remain."""
    if (over := excess(transaction, budget_bytes)) <= 0:
        return after_id
    oldest = (
        sa.select(pictures.c.item_id, sa.func.length(pictures.c.jpeg))
        .where(pictures.c.item_id > after_id, ~is_kept(pictures.c.item_id))
        .order_by(pictures.c.item_id)
        .limit(_EVICTED_AT_ONCE)
    )
    last_id = after_id
    with transaction.execute(oldest) as candidates:
        for last_id, length in candidates:  # noqa: B007
            if (over := over - _disk_bytes(length)) <= 0:
                break
    delete(transaction, pictures.c.item_id.between(after_id, last_id))
    return last_id


def delete(transaction: Transaction, where: sa.ColumnElement[bool]) -> None:
    """Spares those that QA has labelled or drawn."""
    chosen = (where, ~is_kept(pictures.c.item_id))
    lengths = transaction.connection.scalars(sa.select(sa.func.length(pictures.c.jpeg)).where(*chosen))
    transaction.add_to("picture_bytes", -sum(map(_disk_bytes, lengths)))
    transaction.execute(pictures.delete().where(*chosen))


def insert(transaction: Transaction, jpegs: dict[int, bytes]) -> None:
    """By item id. An item that has a picture keeps it."""
    ranks = sorted(transaction.execute(_RANKS, {"ids": list(jpegs)}).all())
    if ranks:
        rows = [{"item_id": id_, "review_rank": rank, "jpeg": jpegs[id_]} for id_, rank in ranks]
        transaction.execute(pictures.insert(), rows)
        transaction.add_to("picture_bytes", sum(_disk_bytes(len(jpegs[id_])) for id_, _ in ranks))


def _disk_bytes(length: int) -> int:
    """A picture's share of SQLite's pages, with the room that its neighbours cannot use."""
    size = length + _ROW_BYTES
    if size > PAGE_BYTES:
        return -(-size // PAGE_BYTES) * PAGE_BYTES
    return PAGE_BYTES // (PAGE_BYTES // size) + _ROW_BYTES
