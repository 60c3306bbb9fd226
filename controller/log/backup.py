"""Copies a line's log to one file, while the line runs."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from config.errors import InputError
from controller.log.files import free_bytes, new_file
from controller.log.sqlite import FILE_NAME, connect, uri_of


def back_up(folder: Path, target: Path) -> None:
    """The copy is of one moment, and takes its name only once it is whole and checked."""
    source = folder / FILE_NAME
    if not source.is_file():
        raise InputError(f"{folder} holds no log ({FILE_NAME}), so there is nothing to back up.")
    if (needed := source.stat().st_size) > (free := free_bytes(target.parent)):
        raise InputError(
            f"The backup needs {needed / 1e9:.1f} GB, and {target.parent} has {free / 1e9:.1f} GB free."
        )
    try:
        with new_file(target) as partial:
            _copy(source, partial)
    except sqlite3.Error as error:
        raise InputError(f"{source} could not be copied to {target}: {error}.") from None


def _copy(source: Path, target: Path) -> None:
    target.touch(source.stat().st_mode & 0o777)  # it holds password hashes, so no wider than the log
    with (
        _reading(source) as log,
        closing(sqlite3.connect(target)) as copy,
    ):
        log.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")  # one file, which opens from read-only media too
        (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise InputError(f"{source} is damaged, so no backup was made: {verdict}")
    with target.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _reading(source: Path) -> Iterator[sqlite3.Connection]:
    """A full or read-only disk, which most needs a backup, has no room for the files that readers share."""
    with closing(connect(source, writes=False)) as log:
        try:
            log.execute("PRAGMA schema_version").fetchall()
        except sqlite3.OperationalError:
            if (ahead := Path(f"{source}-wal")).exists() and ahead.stat().st_size:
                raise
        else:
            yield log
            return
    changed_ns = source.stat().st_mtime_ns
    with closing(sqlite3.connect(f"{uri_of(source)}?immutable=1", uri=True)) as log:
        yield log
    if source.stat().st_mtime_ns != changed_ns:
        raise InputError(f"{source} changed while it was copied without a lock. Try again.")
