"""Changes that people make, how they reach the one connection that writes, and the trail that they leave."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import sqlalchemy as sa
from filelock import Timeout

from config.clock import utc_ms
from config.errors import InputError
from controller import channel
from controller.log import schema
from controller.log.database import Log, reachable, sqlite_engine
from controller.log.folder import write_lock
from controller.log.queries import limited, records, valid_id
from controller.log.sqlite import FILE_NAME
from controller.log.transaction import Transaction
from controller.records import Note

_ADDRESS_FILE = "writer.address"
_TIMEOUT_S = 5
_ATTEMPTS = 40


@dataclass(frozen=True)
class TrailEntry(Note):
    id: int


@dataclass(frozen=True)
class Entry:
    """What a change writes in the trail."""

    action: str
    subject: str
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True)
class Change:
    by: str
    uid: str = field(default_factory=lambda: uuid4().hex, kw_only=True)
    """A change that is submitted again is made only once."""
    time_ms: int = field(default_factory=utc_ms, kw_only=True)

    def make(self, transaction: Transaction) -> Entry | None:
        raise NotImplementedError


@dataclass(frozen=True)
class Mention(Change):
    """Only the entry, for something done outside the log."""

    entry: Entry

    def make(self, transaction: Transaction) -> Entry:
        return self.entry


def submit(log: Log, change: Change) -> None:
    """Returns once the change is on the disk. It goes through the line's writer, if that is running."""
    _check_text(change)
    if log.folder is None:
        _make_directly(log.engine, log.name, change)
        return
    for _ in range(_ATTEMPTS):
        if address := _writer_address(log.folder):
            try:
                channel.ask(address, change, _TIMEOUT_S)
                return
            except channel.Unreachable:
                if _try_without_writer(log.folder, change):  # it was killed, and left its address
                    return
                raise
        if _try_without_writer(log.folder, change):
            return
    raise channel.Unreachable(f"{log.name} is busy")


def apply(transaction: Transaction, change: Change) -> None:
    _ = transaction.revision  # taking it makes changes to the plant database wait their turn
    if transaction.execute(sa.select(schema.trail.c.id).filter_by(uid=change.uid)).first():
        return
    if entry := change.make(transaction):
        leave_note(transaction, Note(change.uid, change.time_ms, change.by, **vars(entry)))


def leave_note(transaction: Transaction, note: Note) -> None:
    transaction.execute(schema.trail.insert(), vars(note))


def trail(log: Log, limit: int = 100, cursor: int | None = None) -> list[TrailEntry]:
    """The newest first. The last one's id is the cursor for the next page."""
    query = sa.select(schema.trail).order_by(schema.trail.c.id.desc()).limit(limited(limit))
    if cursor is not None:
        query = query.where(schema.trail.c.id < valid_id(cursor))
    with log.read() as connection:
        return records(TrailEntry, connection.execute(query))


def as_text(value: object) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False)


@contextmanager
def published(folder: Path, address: channel.Address) -> Iterator[None]:
    """Tells commands where the running writer is. The file holds the run's key, so it is private."""
    file = folder / _ADDRESS_FILE
    with suppress(OSError):  # on a full disk the link must still be told so
        file.unlink(missing_ok=True)
        file.touch(0o600, exist_ok=False)
        file.write_text(json.dumps([address.name, address.key.hex()]), encoding="utf-8")
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()


def _writer_address(folder: Path) -> channel.Address | None:
    try:
        name, key = json.loads((folder / _ADDRESS_FILE).read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):  # no writer, or one that is just starting
        return None
    except PermissionError:
        raise InputError(f"Only the account that runs the line may change the log in {folder}.") from None
    return channel.Address(name, bytes.fromhex(key))


def _try_without_writer(folder: Path, change: Change) -> bool:
    try:
        with write_lock(folder, _TIMEOUT_S / _ATTEMPTS):
            engine = sqlite_engine(folder / FILE_NAME, writes=True)
            try:
                _make_directly(engine, str(folder / FILE_NAME), change)
            finally:
                engine.dispose()
    except Timeout:
        return False
    except OSError as error:
        raise InputError(f"The log in {folder} cannot be changed: {error.strerror}.") from None
    return True


def _make_directly(engine: sa.Engine, name: str, change: Change) -> None:
    with reachable(name), engine.begin() as connection:
        apply(Transaction(connection, utc_ms()), change)


def _check_text(change: Change) -> None:
    """A database takes neither a NUL nor half of a surrogate pair."""
    for name, value in vars(change).items():
        if isinstance(value, str) and ("\0" in value or value.encode(errors="replace").decode() != value):
            raise InputError(f"The {name} holds a character that is not text.")
