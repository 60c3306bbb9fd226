"""The writer process: the one connection that writes to a line's log."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from config.clock import now_ns, utc_ms
from config.errors import InputError
from config.storage import DatabaseSettings
from controller import channel
from controller.log import changes, intake
from controller.log.database import reachable, sqlite_engine
from controller.log.folder import write_lock
from controller.log.health import Forwarding, Health
from controller.log.sqlite import FILE_NAME, WAL_BYTES
from controller.log.transaction import Interned, Transaction
from controller.log.upkeep import Upkeep
from controller.log.waiting import WaitingRoom
from controller.plan import Plan
from controller.records import Batch, Covered, Decided, Landed, Pictures

_logger = logging.getLogger(__name__)
_GATHER_S, _GATHER_BATCHES = 1, 150
"""Batches that come within this, up to so many, share a commit, which spares the disk and the CPU."""
_MOST_CHANGES = 256
_UPKEEP_MS = 5000
_ROUTINE = (Decided, Landed, Covered)
_DISK_TROUBLE = (channel.Unreachable, InputError, OSError)


def run_writer(plan: Plan, stop: threading.Event) -> None:
    """The supervisor has prepared the log."""
    folder = plan.line.database.folder
    with write_lock(folder), contextlib.closing(Writer(plan.line.database)) as writer:
        channel.listen(plan.writer, writer.receive)
        with changes.published(folder, plan.writer):
            threading.Thread(target=_pass_on, args=(stop, writer.urgent), daemon=True).start()
            while not stop.is_set():
                writer.urgent.wait(_GATHER_S)
                writer.write()
            writer.write(last=True)


class Writer:
    """`receive` runs on the peers' threads and never touches the disk. `write` runs on one thread."""

    def __init__(self, settings: DatabaseSettings) -> None:
        self.urgent = threading.Event()
        """Set while somebody waits for a change or to see one, or the link is catching up."""
        self._file = settings.folder / FILE_NAME
        self._engine = sqlite_engine(self._file, writes=True)
        self._interned: Interned = set()
        self._unstored: dict[tuple[str, int], tuple[Batch, channel.Peer]] = {}
        """Bounded by the link, which sends only so many batches ahead of the answers."""
        self._changes: deque[tuple[changes.Change, channel.Peer]] = deque()
        self._pictures = WaitingRoom()
        self._health = Health(bool(settings.plant), _steady_ms())
        self._upkeep, self._upkeep_ms = Upkeep(settings), 0

    def receive(self, message: Any, peer: channel.Peer) -> None:
        match message:
            case Batch():
                self._unstored[message.session.uid, message.number] = (message, peer)
                is_news = not all(isinstance(event, _ROUTINE) for event in message.events)
                if not self._health.trouble and (is_news or len(self._unstored) >= _GATHER_BATCHES):
                    self.urgent.set()
                if report := self._health.report(self._upkeep.days_left, _steady_ms()):
                    peer.send(report)
            case Pictures():
                self._pictures.add(message, _steady_ms())
            case Forwarding():
                self._health.hear(message, _steady_ms())
                peer.send(None)
            case changes.Change() if len(self._changes) >= _MOST_CHANGES:
                peer.send(channel.Unreachable(f"{self._file} is busy"))
            case changes.Change():
                self._changes.append((message, peer))
                self.urgent.set()

    def write(self, last: bool = False) -> None:
        """Writes all that has been received. Batches that fail are not answered, and are tried again."""
        self.urgent.clear()
        if self._unstored or (last and self._pictures):
            self._store()
        for _ in range(len(self._changes)):
            change, peer = self._changes.popleft()
            if not peer.closed.is_set():
                peer.send(self._change(change))
        if last or _steady_ms() >= self._upkeep_ms:
            with contextlib.suppress(*_DISK_TROUBLE):  # the next batch meets it too, and tells the link
                self._tidy()

    def close(self) -> None:
        self._engine.dispose()

    def _store(self) -> None:
        taken = self._unstored.copy()
        try:
            with self._transaction() as transaction:
                answers = intake.take(transaction, [batch for batch, _ in taken.values()])
                # What little room a full disk has goes to the rows.
                pictured = [] if self._health.trouble else self._pictures.store(transaction)
        except _DISK_TROUBLE as error:
            if str(error) != self._health.trouble:
                _logger.error("Rows cannot be written: %s", error)
            self._health.trouble = str(error)
            self._engine.dispose()  # a file that was opened read-only stays so
            return
        self._health.trouble = None
        self._pictures.release(pictured)
        for key in taken:
            del self._unstored[key]
        newest = {(p, a.session_uid): a for (_, p), a in zip(taken.values(), answers, strict=True) if a}
        for (peer, _), answer in newest.items():
            peer.send(answer)

    def _change(self, change: changes.Change) -> Exception | None:
        try:
            with self._transaction() as transaction:
                changes.apply(transaction, change)
        except (channel.Unreachable, InputError) as error:
            return error
        except Exception as error:  # nothing that a person asks for may stop the rows
            _logger.exception("%s failed", type(change).__name__)
            return RuntimeError(f"{type(change).__name__} failed with {type(error).__name__}")
        return None

    def _tidy(self) -> None:
        if dropped := self._pictures.take_dropped():
            _logger.warning("%d pictures found no room or no row, and were dropped", dropped)
        with self._transaction() as transaction:
            behind = self._upkeep.work(transaction, _steady_ms())
        self._upkeep_ms = 0 if behind else _steady_ms() + _UPKEEP_MS
        # Readers that always overlap would keep SQLite from ever starting its write-ahead log again.
        if Path(f"{self._file}-wal").stat().st_size > WAL_BYTES:
            with reachable(str(self._file)), contextlib.closing(self._engine.raw_connection()) as raw:
                raw.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        self._health.busy_since_ms = _steady_ms()
        try:
            with reachable(str(self._file)), self._engine.begin() as connection:
                yield Transaction(connection, utc_ms(), self._interned)
        except BaseException:
            self._interned.clear()  # some may have been rolled back
            raise
        finally:
            self._health.busy_since_ms = None


def _pass_on(stop: threading.Event, urgent: threading.Event) -> None:
    stop.wait()
    urgent.set()


def _steady_ms() -> int:
    return now_ns() // 1_000_000
