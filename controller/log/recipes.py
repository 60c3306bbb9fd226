"""The history of each recipe's text."""

from dataclasses import dataclass

import sqlalchemy as sa

from controller.log.changes import Change, Entry
from controller.log.database import Log
from controller.log.queries import limited, records, valid_key
from controller.log.schema import recipes
from controller.log.transaction import Transaction

_NEWEST_FIRST = sa.select(recipes).order_by(recipes.c.id.desc())


@dataclass(frozen=True)
class RecipeVersion:
    name: str
    version: str
    text: str
    saved_ms: int
    saved_by: str | None
    """None when the line first met it as a file."""


def recipe_versions(log: Log, name: str | None = None, limit: int = 100) -> list[RecipeVersion]:
    query = _NEWEST_FIRST if name is None else _NEWEST_FIRST.filter_by(name=valid_key(name))
    with log.read() as connection:
        return records(RecipeVersion, connection.execute(query.limit(limited(limit))))


@dataclass(frozen=True)
class SaveRecipe(Change):
    name: str
    version: str
    text: str

    def make(self, transaction: Transaction) -> Entry | None:
        last = transaction.execute(_NEWEST_FIRST.filter_by(name=self.name).limit(1)).first()
        if last and last.version == self.version:
            return None
        saved = {"saved_ms": transaction.now_ms, "saved_by": self.by}
        transaction.execute(
            recipes.insert(), saved | {"name": self.name, "version": self.version, "text": self.text}
        )
        return Entry("save recipe", self.name, last.version if last else None, self.version)
