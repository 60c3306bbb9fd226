"""Gives items their ids in blocks, finds them again by number, and marks them for the forwarder."""

import json
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.outlets import OutletKind
from controller.log.encoding import Whole
from controller.log.schema import BLOCK_ITEMS, MINUTE_MS
from controller.log.transaction import Transaction

_LAST = """SELECT id, first_number, size, session_uid, lot_uid, grading_id, minute_ms, pruned
    FROM blocks ORDER BY id DESC LIMIT 1"""
_SAVE = """INSERT INTO blocks
    (id, first_number, size, session_uid, lot_uid, grading_id, minute_ms, pruned, revision)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET size = excluded.size, revision = excluded.revision"""
_OF_NUMBERS = f"""SELECT b.id, first_number, size, outlets FROM blocks b JOIN gradings g ON g.id = grading_id
    WHERE session_uid = :session AND first_number BETWEEN :lowest - {BLOCK_ITEMS} AND :highest
    AND first_number + size > :lowest"""
_TOUCH = "UPDATE {} SET revision = :revision WHERE id = :id AND revision < :revision"


class Located(NamedTuple):
    among: NDArray[np.bool_]
    """Which of the numbers are in this block."""
    ids: Whole
    outlets: dict[str, OutletKind]


def place(
    transaction: Transaction, session_uid: str, lot_uid: str | None, grading_id: int, items: Table
) -> Whole:
    """The items' ids: in the last block while they belong there, and then in new ones."""
    numbers, minutes = items["number"], items["time_ms"] // MINUTE_MS * MINUTE_MS
    breaks = np.flatnonzero((np.diff(numbers) != 1) | (np.diff(minutes) != 0)) + 1
    block_id, first, size, *shared = transaction.sqlite.execute(_LAST).fetchone() or (0, 0, 0)
    ids = np.empty(len(numbers), np.int64)
    for start, end in pairwise([0, *breaks.tolist(), len(numbers)]):
        while start < end:
            wanted = [session_uid, lot_uid, grading_id, int(minutes[start]), False]
            if shared != wanted or first + size != numbers[start] or size == BLOCK_ITEMS:
                block_id, first, size, shared = block_id + 1, int(numbers[start]), 0, wanted
            taken = min(end - start, BLOCK_ITEMS - size)
            ids[start : start + taken] = block_id * BLOCK_ITEMS + size + np.arange(taken)
            start, size = start + taken, size + taken
            transaction.sqlite.execute(_SAVE, (block_id, first, size, *shared, transaction.revision))
    return ids


def locate(transaction: Transaction, session_uid: str, numbers: Whole) -> list[Located]:
    """One entry for each block that holds some of these item numbers."""
    if not len(numbers):
        return []
    wanted = {"session": session_uid, "lowest": int(numbers.min()), "highest": int(numbers.max())}
    found = []
    for block_id, first, size, outlets in transaction.sqlite.execute(_OF_NUMBERS, wanted):
        places = numbers - first
        if (among := (places >= 0) & (places < size)).any():
            found.append(Located(among, block_id * BLOCK_ITEMS + places[among], json.loads(outlets)))
    return found


def touch(transaction: Transaction, ids: Collection[int]) -> None:
    """Has the forwarder send these items again, with their pictures and labels."""
    # At the plant, a block's revision is its line's, and says how much of it has arrived.
    if transaction.connection.dialect.name == "sqlite":
        _stamp(transaction, "item_rows", ids)
        touch_blocks(transaction, {id_ // BLOCK_ITEMS for id_ in ids})


def touch_blocks(transaction: Transaction, block_ids: Collection[int]) -> None:
    _stamp(transaction, "blocks", block_ids)


def _stamp(transaction: Transaction, table: str, ids: Collection[int]) -> None:
    revision = transaction.revision
    transaction.sqlite.executemany(_TOUCH.format(table), [{"id": id_, "revision": revision} for id_ in ids])
