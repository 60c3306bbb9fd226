"""Users and API tokens. The log holds only hashes, and the trail holds not even those."""

from dataclasses import dataclass

import sqlalchemy as sa

from config.errors import InputError
from controller.log import schema
from controller.log.changes import Change, Entry
from controller.log.database import Log, NotFound
from controller.log.queries import records, valid_key
from controller.log.transaction import Transaction


@dataclass(frozen=True)
class User:
    name: str
    role: str
    password_hash: str
    created_ms: int


@dataclass(frozen=True)
class Token:
    digest: str
    """A hash of the secret, which is never stored."""
    name: str
    role: str
    created_by: str
    created_ms: int
    expires_ms: int | None


def users(log: Log) -> list[User]:
    with log.read() as connection:
        return records(User, connection.execute(sa.select(schema.users).order_by("name")))


def user(log: Log, name: str) -> User | None:
    with log.read() as connection:
        found = records(User, connection.execute(sa.select(schema.users).filter_by(name=valid_key(name))))
    return next(iter(found), None)


def tokens(log: Log) -> list[Token]:
    with log.read() as connection:
        return records(Token, connection.execute(sa.select(schema.tokens).order_by("name")))


def token(log: Log, digest: str) -> Token | None:
    with log.read() as connection:
        found = records(
            Token, connection.execute(sa.select(schema.tokens).filter_by(digest=valid_key(digest)))
        )
    return next(iter(found), None)


@dataclass(frozen=True)
class SaveUser(Change):
    """Creates the user, or replaces their role and password."""

    name: str
    role: str
    password_hash: str

    def make(self, transaction: Transaction) -> Entry:
        old = transaction.execute(sa.select(schema.users).filter_by(name=self.name)).first()
        new = {"name": self.name, "role": self.role, "password_hash": self.password_hash}
        transaction.save(schema.users, [new | {"created_ms": old.created_ms if old else transaction.now_ms}])
        if old is None:
            return Entry("add user", self.name, after=self.role)
        password = "" if old.password_hash == self.password_hash else ", new password"
        return Entry("change user", self.name, old.role, self.role + password)


@dataclass(frozen=True)
class RemoveUser(Change):
    name: str

    def make(self, transaction: Transaction) -> Entry:
        return _remove(transaction, schema.users, "user", self.name)


@dataclass(frozen=True)
class AddToken(Change):
    digest: str
    name: str
    role: str
    expires_ms: int | None = None

    def make(self, transaction: Transaction) -> Entry:
        if transaction.execute(sa.select(schema.tokens).filter_by(name=self.name)).first():
            raise InputError(
                f"There is already a token named {self.name!r}. Remove it, or choose another name."
            )
        new = {"name": self.name, "digest": self.digest, "role": self.role, "expires_ms": self.expires_ms}
        transaction.save(schema.tokens, [new | {"created_by": self.by, "created_ms": transaction.now_ms}])
        return Entry("add token", self.name, after=self.role)


@dataclass(frozen=True)
class RemoveToken(Change):
    name: str

    def make(self, transaction: Transaction) -> Entry:
        return _remove(transaction, schema.tokens, "token", self.name)


def _remove(transaction: Transaction, table: sa.Table, what: str, name: str) -> Entry:
    role = transaction.connection.scalar(table.delete().filter_by(name=name).returning(table.c.role))
    if role is None:
        raise NotFound(f"There is no {what} named {name!r}.")
    return Entry(f"remove {what}", name, before=role)
