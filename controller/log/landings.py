"""Completes items' rows with their outcomes. Each function returns what the tallies must count."""

from itertools import repeat
from typing import Any

import numpy as np
import sqlalchemy as sa

from controller.log import schema
from controller.log.blocks import locate, touch_blocks
from controller.log.encoding import MISSING, Columns, Whole
from controller.log.queries import in_block
from controller.log.schema import BLOCK_ITEMS, blocks, fates, item_rows
from controller.log.tallies import FACETS, FATE, KIND_CODES
from controller.log.transaction import Transaction, content_id
from controller.records import Landed, Outcome

PENDING = {"outcome": "pending", "landed": None, "landed_kind": None}
_UNKNOWN = PENDING | {"outcome": "unknown"}

_TALLIED = [facet.column for facet in FACETS]
_VALUES = ", ".join(f"coalesce({item_rows.c[name].name}, {MISSING})" for name in _TALLIED)
_KINDS = " ".join(f"WHEN '{kind}' THEN {code}" for kind, code in KIND_CODES.items() if kind)
_OLD_ROWS = f"""SELECT r.id, {_VALUES}, CASE landed_kind {_KINDS} ELSE 0 END
    FROM item_rows r JOIN fates f ON f.id = fate_id WHERE r.id BETWEEN ? AND ?"""
_SET_FATE = "UPDATE item_rows SET fate_id = ?, revision = ? WHERE id = ?"


def land(transaction: Transaction, session_uid: str, landed: Landed) -> list[Columns]:
    counted = []
    for among, ids, kinds in locate(transaction, session_uid, landed.numbers):
        outlets: list[Any] = [*kinds.items(), (None, None)]  # so that -1 is nowhere known
        said = list(zip(landed.outcomes[among].tolist(), landed.outlets[among].tolist(), strict=True))
        distinct = list(set(said))
        named = [
            dict(zip(PENDING, (Outcome(outcome).name.lower(), *outlets[outlet]), strict=True))
            for outcome, outlet in distinct
        ]
        which = np.array(list(map(distinct.index, said)))
        fate_ids = np.array(transaction.intern(fates, named))
        kind_codes = np.array([KIND_CODES[fate["landed_kind"]] for fate in named])
        counted += _set_fates(transaction, ids, fate_ids[which], kind_codes[which])
    return counted


def give_up_pending(transaction: Transaction, session_uid: str) -> list[Columns]:
    """Nobody is left to report this session's outcomes. The tallies must be in step with its rows."""
    tally, pending = schema.tallies.c, content_id(PENDING)
    has_some = sa.exists().where(
        tally.block_id == blocks.c.id, tally.facet == FATE.number, tally.bin == pending, tally.total > 0
    )
    counted = []
    of_session = sa.select(blocks.c.id).where(blocks.c.session_uid == session_uid, has_some)
    for block_id in transaction.connection.scalars(of_session).all():
        rows = sa.select(item_rows.c.id).where(in_block(item_rows.c.id, block_id))
        if ids := transaction.connection.scalars(rows.filter_by(fate_id=pending)).all():
            unknown = np.full(len(ids), transaction.intern(fates, [_UNKNOWN])[0])
            counted += _set_fates(transaction, np.array(ids), unknown, unknown * 0)
    return counted


def _set_fates(transaction: Transaction, ids: Whole, fate_ids: Whole, kinds: Whole) -> list[Columns]:
    """The items are of one block. Of two fates for one item, the later holds."""
    found = transaction.sqlite.execute(_OLD_ROWS, (int(ids.min()), int(ids.max()))).fetchall()
    rows = np.array(found, np.int64).reshape(-1, len(_TALLIED) + 2)
    _, there, latest = np.intersect1d(rows[:, 0], ids[::-1], return_indices=True)
    if not len(there):
        return []
    old = dict(zip(("id", *_TALLIED, "kind"), rows[there].T, strict=True))
    new = {"fate_id": fate_ids[::-1][latest], "kind": kinds[::-1][latest], "sign": np.ones_like(there)}
    changes = zip(new["fate_id"].tolist(), repeat(transaction.revision), old["id"].tolist())
    transaction.sqlite.executemany(_SET_FATE, changes)
    touch_blocks(transaction, [int(ids[0]) // BLOCK_ITEMS])
    return [old | {"sign": -new["sign"]}, old | new]
