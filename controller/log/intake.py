"""Applies each of the link's batches exactly once."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby

import sqlalchemy as sa

from controller.log import tallies
from controller.log.changes import leave_note
from controller.log.coverage import cover
from controller.log.encoding import Columns
from controller.log.joining import join_rows
from controller.log.landings import give_up_pending, land
from controller.log.rows import add_rows
from controller.log.schema import alarms, lots, sessions, states
from controller.log.transaction import Transaction
from controller.records import (
    Alarm,
    Batch,
    Covered,
    Decided,
    Event,
    Landed,
    Lot,
    Note,
    Session,
    StateChanged,
    Stored,
)

_OFF_AFTER_MS = 2000
"""A running link is heard every second."""

_SESSION = "SELECT last_batch, ended FROM sessions WHERE uid = ?"
_HEARD = "UPDATE sessions SET last_batch = ?, heard_ms = ?, revision = ? WHERE uid = ?"


def take(transaction: Transaction, batches: Iterable[Batch]) -> list[Stored | None]:
    """The answer to each batch, to send once the transaction commits. None for one that skips a number."""
    answers: list[Stored | None] = []
    for session, run in groupby(batches, lambda batch: batch.session):
        before, ended = transaction.sqlite.execute(_SESSION, [session.uid]).fetchone() or (0, False)
        last = before
        events: list[Event] = []
        for batch in run:
            if batch.number == last + 1:
                last += 1
                events += batch.events
            answers.append(Stored(session.uid, last) if batch.number <= last else None)
        if last > before:
            if not before:
                _begin(transaction, session)
            _apply(transaction, Batch(session, last, tuple(join_rows(events))), ended)
    return answers


def _apply(transaction: Transaction, batch: Batch, ended: bool) -> None:
    """A dead link's last batches can be read after its successor's. Then its session has `ended`."""
    session = batch.session
    counted: list[Columns] = []
    for index, event in enumerate(batch.events):
        match event:
            case Decided():
                counted += add_rows(transaction, session.uid, event)
            case Landed():
                counted += land(transaction, session.uid, event)
            case Lot():
                _start_lot(transaction, session.line, event)
            case Note():
                leave_note(transaction, event)
            case Alarm():
                closed = {"cleared_ms": event.cleared_ms or transaction.now_ms} if ended else {}
                transaction.save(alarms, [asdict(event) | {"line": session.line} | closed])
            case StateChanged() if not ended:
                uid = f"{session.uid}/{batch.number:012}/{index:06}"
                _enter_state(transaction, uid, session, event.state, event.reason, event.time_ms)
    tallies.count(transaction, counted)
    if ended:
        tallies.count(transaction, give_up_pending(transaction, session.uid))
    else:
        cover(transaction, session, [event for event in batch.events if isinstance(event, Covered)])
    transaction.sqlite.execute(_HEARD, (batch.number, transaction.now_ms, transaction.revision, session.uid))


def _begin(transaction: Transaction, session: Session) -> None:
    for earlier in transaction.execute(sa.select(sessions).where(~sessions.c.ended)).all():
        tallies.count(transaction, give_up_pending(transaction, earlier.uid))
        transaction.update(sessions, sessions.c.uid == earlier.uid, ended=True)
        ended_ms = min(earlier.heard_ms, session.started_ms)
        transaction.update(alarms, alarms.c.cleared_ms.is_(None), cleared_ms=ended_ms)
        if session.started_ms - earlier.heard_ms > _OFF_AFTER_MS:
            _enter_state(transaction, f"{session.uid}/0", session, "Off", "", ended_ms)
    fresh = {"heard_ms": transaction.now_ms, "ended": False, "last_batch": 0}
    transaction.save(sessions, [asdict(session) | fresh])


def _enter_state(
    transaction: Transaction, uid: str, session: Session, state: str, reason: str, time_ms: int
) -> None:
    transaction.update(states, states.c.to_ms.is_(None), to_ms=time_ms)
    span = {"uid": uid, "line": session.line, "session_uid": session.uid, "from_ms": time_ms}
    transaction.save(states, [span | {"state": state, "reason": reason}])


def _start_lot(transaction: Transaction, line: str, lot: Lot) -> None:
    """A lot that the log already has is being corrected, or resumed after a restart."""
    if not transaction.execute(sa.select(lots.c.uid).where(lots.c.uid == lot.uid)).first():
        transaction.update(lots, lots.c.ended_ms.is_(None), ended_ms=lot.started_ms)
    transaction.save(lots, [asdict(lot) | {"line": line}])
