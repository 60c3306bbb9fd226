"""A line's SQLite file, through the driver alone: a line starts without waiting for SQLAlchemy to load."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from config.errors import InputError
from controller.channel import Unreachable

FILE_NAME = "sortline.db"
PAGE_BYTES = 8192
WAL_BYTES = 32_000_000
_VAGUE_CODES = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def uri_of(file: Path) -> str:
    """SQLite takes a Windows share's server as part of the path, and not as the URI's host."""
    return re.sub("^file://(?!/)", "file:////", file.absolute().as_uri())


def connect(file: Path, writes: bool) -> sqlite3.Connection:
    uri = f"{uri_of(file)}?mode={'rwc' if writes else 'ro'}"
    connection = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    connection.create_function("lower", 1, str.lower, deterministic=True)  # SQLite's own knows only A to Z
    try:
        if writes:
            connection.executescript(
                f"PRAGMA page_size={PAGE_BYTES}; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                f"PRAGMA journal_size_limit={WAL_BYTES}; PRAGMA secure_delete=FAST; PRAGMA busy_timeout=500"
            )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def opened(folder: Path, writes: bool = False) -> Iterator[sqlite3.Connection]:
    with worded(str(folder / FILE_NAME)), closing(connect(folder / FILE_NAME, writes)) as connection:
        yield connection


@contextmanager
def worded(name: str) -> Iterator[None]:
    """Words SQLite's failures for a user."""
    try:
        yield
    except sqlite3.OperationalError as error:
        hint = ". Its disk may be full or read-only." * (
            getattr(error, "sqlite_errorcode", 0) & 0xFF in _VAGUE_CODES
        )
        raise Unreachable(f"{name}: {error}{hint}") from None
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:  # a fault of ours, and not of the file
            raise
        raise InputError(f"{name} is damaged or is not a log: {error}. Restore a backup.") from None
