"""Follows how far each camera's rows reach along the belt, and logs any belt between stretches as a gap."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from controller.log.schema import gaps, states
from controller.log.transaction import Transaction
from controller.records import Covered, Session

_WRAP_COUNTS = 2**32
_CREEP_MM = 10_000
"""The belt may roll back, but not this far: it has gone forwards round the encoder's range."""
_ROUNDING_MM = 1e-3

_REACHES = """SELECT camera, session_uid, to_mm, time_ms, speed_mm_s, plc_boot, counts_per_mm
    FROM coverage JOIN sessions ON uid = session_uid"""
_SAVE = "REPLACE INTO coverage (camera, session_uid, to_mm, time_ms, speed_mm_s) VALUES (?, ?, ?, ?, ?)"


class _Reach(NamedTuple):
    camera: int
    session_uid: str
    to_mm: float
    time_ms: int
    speed_mm_s: float
    plc_boot: int | None
    counts_per_mm: float


def cover(transaction: Transaction, session: Session, stretches: Sequence[Covered]) -> None:
    if not stretches:
        return
    reaches = {row[0]: _Reach(*row) for row in transaction.sqlite.execute(_REACHES)}
    for stretch in stretches:
        to_mm = stretch.to_mm
        if last := reaches.get(stretch.camera):
            _log_any_gap(transaction, session, last, stretch)
            if last.session_uid == session.uid:
                to_mm = max(to_mm, last.to_mm)
        reach = (stretch.camera, session.uid, to_mm, stretch.time_ms, stretch.speed_mm_s)
        reaches[stretch.camera] = _Reach(*reach, session.plc_boot, session.counts_per_mm)
    transaction.sqlite.executemany(_SAVE, [reach[:5] for reach in reaches.values()])


def _log_any_gap(transaction: Transaction, session: Session, last: _Reach, stretch: Covered) -> None:
    timed_mm = max(last.speed_mm_s, stretch.speed_mm_s) * max(stretch.time_ms - last.time_ms, 0) / 1000
    if last.session_uid == session.uid:
        length_mm, estimated = stretch.from_mm - last.to_mm, False
    elif (last.plc_boot, last.counts_per_mm) == (session.plc_boot, session.counts_per_mm):
        wrap_mm = _WRAP_COUNTS / session.counts_per_mm
        length_mm = (stretch.from_mm - last.to_mm + _CREEP_MM) % wrap_mm - _CREEP_MM
        estimated = timed_mm > wrap_mm  # the encoder may have gone right round
    else:
        length_mm, estimated = 0 if _ended_stopped(transaction, last.session_uid) else timed_mm, True
    if length_mm > _ROUNDING_MM:
        gap = {
            "uid": uuid4().hex,
            "line": session.line,
            "camera": stretch.camera,
            "from_session": last.session_uid,
            "from_mm": last.to_mm,
            "from_ms": last.time_ms,
            "to_session": session.uid,
            "to_mm": stretch.from_mm,
            "to_ms": stretch.time_ms,
            "length_mm": length_mm,
            "estimated": estimated,
        }
        transaction.save(gaps, [gap])


def _ended_stopped(transaction: Transaction, session_uid: str) -> bool:
    last_state = (
        sa.select(states.c.state)
        .where(states.c.session_uid == session_uid, states.c.state != "Off")
        .order_by(states.c.uid.desc())
        .limit(1)
    )
    return bool(transaction.connection.scalar(last_state) == "Stopped")
