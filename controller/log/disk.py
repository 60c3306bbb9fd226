"""How long the disk will last, and the retention of rows."""

import sqlalchemy as sa

from config.storage import DatabaseSettings
from controller.log import pictures, schema
from controller.log.database import open_log
from controller.log.files import free_bytes
from controller.log.queries import in_block, is_kept
from controller.log.schema import MINUTE_MS, blocks, item_rows
from controller.log.sqlite import FILE_NAME, PAGE_BYTES
from controller.log.transaction import Transaction, counter

DAY_MS = 86_400_000
ITEM_BYTES = 120
"""A little more than a row and its share of the tallies take."""
RESERVE_BYTES = 500_000_000
"""Pictures give way to rows when the disk has less than this free."""
_RECENT_MS = 7 * DAY_MS


def days_left(settings: DatabaseSettings, items_per_s: float | None = None) -> float | None:
    """At the last week's rate, or at `items_per_s` all day long if the line has not run yet.

    None when there is no rate to go by, or when retention stops the log growing before the disk is full.
    """
    rate = (items_per_s or 0) * DAY_MS / 1000
    if not (settings.folder / FILE_NAME).is_file():
        return _forecast(settings, free_bytes(settings.folder), 0, rate)
    with open_log(settings.folder) as log, log.read() as connection:
        return forecast(connection, settings, rate)


def forecast(connection: sa.Connection, settings: DatabaseSettings, items_per_day: float = 0) -> float | None:
    if (
        newest := connection.scalar(sa.select(blocks.c.minute_ms).order_by(blocks.c.id.desc()).limit(1))
    ) is not None:
        items, oldest = connection.execute(
            sa.select(sa.func.sum(blocks.c.size), sa.func.min(blocks.c.minute_ms)).where(
                blocks.c.minute_ms.between(newest - _RECENT_MS, newest)
            )
        ).one()
        items_per_day = items * DAY_MS / (newest + MINUTE_MS - oldest)
    room = _room_bytes(connection, settings) + counter(connection, "picture_bytes")
    file_bytes = (settings.folder / FILE_NAME).stat().st_size
    rows_bytes = file_bytes - (room - free_bytes(settings.folder))
    return _forecast(settings, room, rows_bytes, items_per_day)


def picture_budget(connection: sa.Connection, settings: DatabaseSettings) -> float:
    spare = _room_bytes(connection, settings) - RESERVE_BYTES
    return min(settings.pictures_gb * 1e9, counter(connection, "picture_bytes") + spare)


def expired_blocks(connection: sa.Connection, settings: DatabaseSettings) -> list[int]:
    """Days are counted in the log, so that a wrong clock or a long shutdown deletes nothing."""
    if settings.keep_days is None:
        return []
    began = sa.func.min(blocks.c.id)
    by_day = sa.select(began).group_by(blocks.c.minute_ms // DAY_MS).order_by(began.desc())
    # The newest day is not over, so it does not count.
    first_kept = connection.scalar(by_day.offset(settings.keep_days).limit(1)) or 0
    expired = sa.select(blocks.c.id).where(blocks.c.id < first_kept, ~blocks.c.pruned)
    if settings.plant:
        expired = expired.where(blocks.c.revision <= counter(connection, "forwarded"))
    return list(connection.scalars(expired.order_by(blocks.c.id)))


def prune(transaction: Transaction, block_id: int) -> None:
    """Deletes a block's rows and pictures, but not its tallies or what QA has labelled."""
    pictures.delete(transaction, in_block(schema.pictures.c.item_id, block_id))
    transaction.execute(
        item_rows.delete().where(in_block(item_rows.c.id, block_id), ~is_kept(item_rows.c.id))
    )
    transaction.execute(blocks.update().where(blocks.c.id == block_id).values(pruned=True))


def _room_bytes(connection: sa.Connection, settings: DatabaseSettings) -> int:
    free_pages: int = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
    return free_bytes(settings.folder) + free_pages * PAGE_BYTES


def _forecast(settings: DatabaseSettings, room: int, rows_bytes: int, items_per_day: float) -> float | None:
    day_bytes = items_per_day * ITEM_BYTES
    if not day_bytes or (settings.keep_days and (settings.keep_days + 1) * day_bytes < room + rows_bytes):
        return None
    return room / day_bytes
