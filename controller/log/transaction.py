"""One transaction that writes, and the few statements that all writing shares."""

import sqlite3
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from hashlib import sha256
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from controller.log.schema import counters

Values = Mapping[str, Any]
Interned = set[tuple[sa.Table, int]]


class Transaction:
    def __init__(self, connection: sa.Connection, now_ms: int, interned: Interned | None = None) -> None:
        """`interned` carries over what earlier transactions have committed, to spare storing it again."""
        self.interned = set() if interned is None else interned
        self.connection = connection
        self.execute = connection.execute
        self.now_ms = now_ms

    @cached_property
    def sqlite(self) -> sqlite3.Connection:
        """For statements that run every second on a line, where SQLAlchemy's share would be the larger."""
        driver = self.connection.connection.driver_connection
        assert isinstance(driver, sqlite3.Connection)
        return driver

    @cached_property
    def revision(self) -> int:
        return self.add_to("revision", 1)

    def add_to(self, counter: str, amount: int) -> int:
        statement = _adder(self.connection.dialect.name)
        return int(self.execute(statement, {"name": counter, "value": amount}).scalar_one())

    def save(self, table: sa.Table, rows: Sequence[Values], replace: bool = True) -> None:
        """Inserts rows. One whose key exists replaces the columns that it gives, or else is left out."""
        if rows:
            if "revision" in table.c and "revision" not in rows[0]:
                rows = [{**row, "revision": self.revision} for row in rows]
            replaced = tuple(rows[0]) if replace else ()
            self.execute(_saver(self.connection.dialect.name, table, replaced), rows)

    def intern(self, table: sa.Table, rows: Sequence[Values]) -> list[int]:
        """Stores each row once, under an id made from its content."""
        ids = [content_id(row) for row in rows]
        new = [
            {**row, "id": id_}
            for row, id_ in zip(rows, ids, strict=True)
            if (table, id_) not in self.interned
        ]
        self.save(table, new, replace=False)
        self.interned.update((table, row["id"]) for row in new)
        return ids

    def update(self, table: sa.Table, *where: sa.ColumnElement[bool], **values: Any) -> None:
        self.execute(table.update().where(*where).values(revision=self.revision, **values))


def content_id(row: Values) -> int:
    """47 bits: six bytes in SQLite, and exact in JavaScript."""
    return int.from_bytes(sha256(ascii(list(row.values())).encode()).digest()[:6]) >> 1


def counter(connection: sa.Connection, name: str) -> int:
    return connection.scalar(sa.select(counters.c.value).where(counters.c.name == name)) or 0


def insert_into(dialect: str, table: sa.Table) -> Any:
    """An INSERT that can take ON CONFLICT, which SQLAlchemy offers only dialect by dialect."""
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


@cache
def _saver(dialect: str, table: sa.Table, replaced: tuple[str, ...]) -> Any:
    insert = insert_into(dialect, table)
    changes = {name: insert.excluded[name] for name in replaced if not table.c[name].primary_key}
    if not changes:
        return insert.on_conflict_do_nothing()
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)


@cache
def _adder(dialect: str) -> Any:
    insert = insert_into(dialect, counters)
    added = {"value": counters.c.value + insert.excluded.value}
    return insert.on_conflict_do_update(index_elements=["name"], set_=added).returning(counters.c.value)
