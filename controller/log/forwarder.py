"""Copies a line's log to the plant's PostgreSQL, exactly once.

A block goes across in one transaction, with its changed items and its tallies, under a key that every copy of
it shares. Sending it again changes nothing, so after any failure the forwarder simply goes back a little.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from config.clock import now_ns, utc_ms
from config.errors import InputError
from config.storage import DatabaseSettings
from controller.channel import Unreachable, ask
from controller.log import plant
from controller.log.changes import Change, submit
from controller.log.database import Log, open_log, reachable
from controller.log.health import FORWARDER_TELLS_MS, Forwarding
from controller.log.schema import blocks, counters, metadata
from controller.log.transaction import Transaction, counter
from controller.plan import Plan

_logger = logging.getLogger(__name__)
_PAUSE_S = 1
_MARK_EVERY_NS = 30_000_000_000
_AS_THEY_ARE = [
    metadata.tables[name]
    for name in ("sessions", "lots", "gradings", "decisions", "fates", "gaps", "states", "alarms", "audits")
]


def run_forwarder(plan: Plan, stop: threading.Event) -> None:
    told, due_ns = None, 0
    for trouble in forward(plan.line.name, plan.line.database, stop):
        if trouble != told or now_ns() > due_ns:
            with suppress(Unreachable):  # the writer passes it on to the link, which raises the alarm
                ask(plan.writer, Forwarding(trouble))
                told, due_ns = trouble, now_ns() + FORWARDER_TELLS_MS * 1_000_000


def forward(line: str, settings: DatabaseSettings, stop: threading.Event) -> Iterator[str | None]:
    """Goes on until `stop`. After each try it yields why that failed, or None."""
    assert settings.plant is not None
    with open_log(settings.folder) as log, Log(settings.plant.get_secret_value()) as plant_log:
        forwarder, trouble = None, None
        while not stop.is_set():
            try:
                forwarder = forwarder or Forwarder(line, settings, log, plant_log)
                behind = forwarder.step()
            except (Unreachable, InputError) as error:
                if str(error) != trouble:
                    _logger.warning("Rows wait on this PC until they can be forwarded: %s", error)
                forwarder, trouble, behind = None, str(error), False
            else:
                if trouble:
                    _logger.info("Forwarding to %s again", plant_log.name)
                trouble = None
            yield trouble
            if not behind:
                stop.wait(_PAUSE_S)


@dataclass(frozen=True)
class _Forwarded(Change):
    """Retention deletes no row beyond this mark."""

    revision: int

    def make(self, transaction: Transaction) -> None:
        transaction.save(counters, [{"name": "forwarded", "value": self.revision}])


class Forwarder:
    """Lasts until its first failure. A new one finds out where to go on from."""

    def __init__(self, line: str, settings: DatabaseSettings, log: Log, plant_log: Log) -> None:
        self._log, self._plant = log, plant_log
        self._mark_name = f"forwarded:{line}"
        plant.create(plant_log)
        with reachable(plant_log.name), plant_log.engine.begin() as there:
            budget = {"name": plant.BUDGET + line, "value": int(settings.pictures_gb * 1e9)}
            Transaction(there, utc_ms()).save(counters, [budget])
            plant_mark = counter(there, self._mark_name)
        with log.read() as here:
            # Either side may have been restored from a backup, so go by the one that remembers less.
            self._mark = self._sent = min(plant_mark, counter(here, "forwarded"))
        self._last_block = (self._mark + 1, 0)
        self._marked_ns: int | None = None

    def step(self) -> bool:
        """Sends the block that changed longest ago. Returns whether more are waiting."""
        order = (blocks.c.revision, blocks.c.id)
        changed = sa.select(blocks).where(sa.tuple_(*order) > self._last_block).order_by(*order).limit(2)
        with self._log.read() as here:
            head, waiting = counter(here, "revision"), here.execute(changed).all()
        if head == self._sent and not waiting:
            return False
        mark = waiting[1].revision - 1 if len(waiting) > 1 else head
        with reachable(self._plant.name), self._plant.engine.begin() as there:
            transaction = self._take_turn(there)
            copy = plant.copy_of(there, waiting[0]) if waiting else None
            with self._log.read() as here:  # read first, so that a slow network holds no snapshot open
                sent = counter(here, "revision")
                rows = {
                    t: plant.rows_of(here, sa.select(t).where(t.c.revision > self._sent))
                    for t in _AS_THEY_ARE
                }
                parcel = plant.pack(here, waiting[0].id, copy) if waiting else None
            for table in rows:
                transaction.save(table, rows[table])
            if parcel:
                plant.unpack(transaction, parcel, copy)
            transaction.save(counters, [{"name": self._mark_name, "value": mark}])
        self._sent, self._mark = sent, mark
        if waiting:
            self._last_block = (waiting[0].revision, waiting[0].id)
        if self._marked_ns is None or now_ns() - self._marked_ns > _MARK_EVERY_NS:
            submit(self._log, _Forwarded("forwarder", mark))
            self._marked_ns = now_ns()
        return len(waiting) > 1

    def _take_turn(self, there: sa.Connection) -> Transaction:
        # A line that is cut off in its turn must not keep the others waiting.
        there.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30s'")
        transaction = Transaction(there, utc_ms())
        _ = transaction.revision  # its row stays locked until the commit
        if counter(there, self._mark_name) < self._mark:
            raise Unreachable(f"{self._plant.name} was restored from a backup, or two lines share a name")
        return transaction
