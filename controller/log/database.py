"""Opens a line's SQLite file or the plant's PostgreSQL, to read or to write."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    InterfaceError,
    InternalError,
    OperationalError,
    ProgrammingError,
)

from config.errors import InputError
from config.storage import DatabaseSettings
from controller.channel import Unreachable
from controller.log.formats import FORMAT, FORMAT_TABLE, known_format
from controller.log.sqlite import FILE_NAME, connect, worded

_PLANT_TIMEOUT_S = 5


class NotFound(InputError):
    """The log has no such item, lot or user."""


class Log:
    """A log to read. `place` is a line's data folder, or the address of the plant's database."""

    def __init__(self, place: Path | str) -> None:
        if isinstance(place, Path):
            self.folder: Path | None = place
            self.name = str(place / FILE_NAME)
            self.engine = sqlite_engine(place / FILE_NAME, writes=False)
            self._reader = self.engine
        else:
            self.folder = None
            self.engine = _plant_engine(place)
            self.name = (
                f"PostgreSQL database {self.engine.url.database} on {self.engine.url.host or 'this PC'}"
            )
            self._reader = self.engine.execution_options(
                isolation_level="REPEATABLE READ", postgresql_readonly=True
            )

    @property
    def is_plant(self) -> bool:
        return self.folder is None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One snapshot. Keep it short: SQLite's write-ahead log cannot be recycled while it lasts."""
        with reachable(self.name), self._reader.connect() as connection:
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def place_of(settings: DatabaseSettings, plant: bool) -> Path | str:
    if not plant:
        return settings.folder
    if settings.plant is None:
        raise InputError("The line file names no plant database. Give its address as `database.plant`.")
    return settings.plant.get_secret_value()


def open_log(place: Path | str) -> Log:
    """Opens a log that exists and is in this release's format."""
    if isinstance(place, Path) and not (place / FILE_NAME).is_file():
        raise InputError(f"{place} holds no log ({FILE_NAME}). Run the line first, or check the folder.")
    log = Log(place)
    try:
        with log.read() as connection:
            found = stored_format(connection, log.name)
        if found is None:
            raise InputError(f"{log.name} holds no log yet. Run a line first.")
        if found != FORMAT:
            raise InputError(f"{log.name} is in an older format. Start a line on it once, to upgrade it.")
    except BaseException:
        log.close()
        raise
    return log


def stored_format(connection: sa.Connection, name: str) -> str | None:
    """None for an empty database. Refuses one from a newer release."""
    if not sa.inspect(connection).has_table(FORMAT_TABLE):
        return None
    return known_format(connection.exec_driver_sql(f"SELECT * FROM {FORMAT_TABLE}").scalar_one(), name)


@contextmanager
def reachable(name: str) -> Iterator[None]:
    """Words the database's failures for a user, without the statement or its values."""
    with worded(name):
        try:
            yield
        except DBAPIError as error:
            if isinstance(error.orig, sqlite3.Error):
                raise error.orig from None
            # The last two are a standby that takes no writes, and a role with no right to the tables.
            refusals = (OperationalError, InterfaceError, InternalError, ProgrammingError)
            if isinstance(error, refusals) or error.connection_invalidated:
                raise Unreachable(f"{name}: {' '.join(str(error.orig).split())}") from None
            raise


def sqlite_engine(file: Path, writes: bool) -> sa.Engine:
    engine = sa.create_engine(
        "sqlite://",
        creator=partial(connect, file, writes),
        poolclass=sa.QueuePool,
        max_overflow=-1,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:  # the driver would begin only at the first change
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _plant_engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (ArgumentError, ValueError):
        url = None
    # With a second @, part of the password would be taken for the host, and appear in errors.
    if url is None or url.drivername not in ("postgresql", "postgres") or address.count("@") > 1:
        raise InputError(
            "The plant database's address must look like postgresql://user:password@host/name. "
            "Write an @ in the password as %40."
        )
    options: dict[str, Any] = {
        "connect_timeout": _PLANT_TIMEOUT_S,
        "keepalives_idle": _PLANT_TIMEOUT_S,
        "tcp_user_timeout": 6000 * _PLANT_TIMEOUT_S,
        "client_encoding": "utf8",
    }
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args=options,
        pool_pre_ping=True,
        hide_parameters=True,
    )
