"""A whole run's rows and gaps, for scoring against what really happened on the belt."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from config.arrays import Table
from controller.log.database import open_log
from controller.log.history import Gap
from controller.log.queries import BLOCK_OF_ITEM, records
from controller.log.schema import SCALES, blocks, decisions, fates, gaps, item_rows, sessions
from controller.records import Doubt, Outcome, Session

ROW = np.dtype(
    [
        ("id", "i8"),
        ("session", "O"),  # its uid
        ("plc_boot", "i8"),
        ("camera", "u1"),
        ("lane", "u1"),
        ("position_mm", "f8"),
        ("across_mm", "f4"),
        ("frame", "i8"),
        ("views", "u1"),
        ("time_ms", "i8"),
        ("doubt", "u1"),  # a Doubt
        ("outlet", "O"),
        ("outcome", "u1"),  # an Outcome
        ("landed", "O"),  # None when it is not known
    ]
)


@dataclass(frozen=True)
class Dump:
    rows: Table
    """Of `ROW`, in the order that they were logged."""
    gaps: list[Gap]
    sessions: dict[str, Session]


def dump(folder: Path) -> Dump:
    row = item_rows.c
    query = (
        sa.select(
            row.id,
            blocks.c.session_uid,
            sa.func.coalesce(sessions.c.plc_boot, -1),
            row.camera,
            row.lane,
            *(row[name] / float(SCALES[name]) for name in ("position_mm", "across_mm")),
            row.frame,
            row.views,
            row.time_ms,
            sa.case(
                {d.name.lower(): d.value for d in Doubt}, value=decisions.c.doubt, else_=Doubt.NONE.value
            ),
            decisions.c.outlet,
            sa.case({o.name.lower(): o.value for o in Outcome}, value=fates.c.outcome),
            fates.c.landed,
        )
        .join_from(item_rows, blocks, BLOCK_OF_ITEM)
        .join(sessions, sessions.c.uid == blocks.c.session_uid)
        .join(decisions, decisions.c.id == row.decision_id)
        .join(fates, fates.c.id == row.fate_id)
        .order_by(row.id)
    )
    with open_log(folder) as log, log.read() as connection:
        return Dump(
            np.fromiter(map(tuple, connection.execute(query)), ROW),
            records(Gap, connection.execute(sa.select(gaps).order_by(gaps.c.revision))),
            {
                s.uid: s
                for s in records(Session, connection.execute(sa.select(sessions).order_by("started_ms")))
            },
        )
