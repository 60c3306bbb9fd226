"""QA's labels: which items to look at, and labelling one."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from config.errors import InputError
from controller.log.blocks import touch
from controller.log.changes import Change, Entry, as_text
from controller.log.database import Log, NotFound
from controller.log.filters import Scope
from controller.log.items import Item, items_by_id
from controller.log.queries import blocks_in, is_labelled, limited, valid_id
from controller.log.schema import BLOCK_ITEMS, blocks, item_rows, labels, pictures
from controller.log.transaction import Transaction

FOREIGN = "unknown"
"""The label of something that is not the crop. It is no class, so it is not trained on."""
MAX_ATTRIBUTES = 16
MAX_NAME = 80
_NO_FOLDER_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)
LABELLED = labels.c.classes.is_not(None)


@dataclass(frozen=True)
class SetLabel(Change):
    item_id: int
    classes: dict[str, str] | None
    """By attribute. None takes the label back."""

    def make(self, transaction: Transaction) -> Entry:
        if not transaction.execute(sa.select(item_rows.c.id).filter_by(id=valid_id(self.item_id))).first():
            raise NotFound(f"The log has no item {self.item_id}.")
        if len(self.classes or ()) > MAX_ATTRIBUTES:
            raise InputError(f"A label has at most {MAX_ATTRIBUTES} attributes.")
        classes = {
            _folder_name(key): _folder_name(name) for key, name in (self.classes or {}).items()
        } or None
        before = transaction.connection.scalar(sa.select(labels.c.classes).filter_by(item_id=self.item_id))
        label = {"classes": classes, "labelled_by": self.by, "labelled_ms": transaction.now_ms}
        transaction.save(labels, [label | {"item_id": self.item_id}])
        touch(transaction, [self.item_id])
        return Entry("label", f"item {self.item_id}", as_text(before), as_text(classes))


def least_certain(log: Log, scope: Scope, limit: int = 50) -> list[Item]:
    """Unlabelled items with a picture, by whole percent of confidence, and within that the newest first."""
    item_id, rank = pictures.c.item_id, pictures.c.review_rank
    ids: list[int] = []
    with log.read() as connection:
        query = sa.select(item_id).where(rank == sa.bindparam("rank"), ~is_labelled(item_id))
        if where := blocks_in(scope):
            first, last = connection.execute(
                sa.select(sa.func.min(blocks.c.id), sa.func.max(blocks.c.id)).where(*where)
            ).one()
            query = query.where(
                item_id.between((first or 0) * BLOCK_ITEMS, ((last or 0) + 1) * BLOCK_ITEMS),
                sa.exists().where(blocks.c.id == item_id // BLOCK_ITEMS, *where),
            )
        query = query.order_by(item_id.desc()).limit(limited(limit))
        next_rank = sa.select(sa.func.min(rank)).where(rank > sa.bindparam("rank"))
        at = {"rank": -1}
        while len(ids) < limit and (found := connection.scalar(next_rank, at)) is not None:
            at = {"rank": found}
            ids += connection.scalars(query, at)
        return items_by_id(connection, ids[:limit])


def label_counts(log: Log) -> dict[str, dict[str, int]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    text = labels.c.classes.cast(sa.Text)
    with log.read() as connection:
        for classes, count in connection.execute(
            sa.select(text, sa.func.count()).where(LABELLED).group_by(text)
        ):
            for attribute, name in json.loads(classes).items():
                counts[attribute][name] += count
    return {attribute: dict(sorted(names.items())) for attribute, names in sorted(counts.items())}


def is_foreign(classes: dict[str, str]) -> bool:
    return any(name.casefold() == FOREIGN for name in classes.values())


def _folder_name(typed: str) -> str:
    name = unicodedata.normalize("NFC", typed.strip())
    if not 0 < len(name) <= MAX_NAME or _NO_FOLDER_NAME.search(name) or len(name.encode()) > 255:
        raise InputError(
            f"The label {typed!r} cannot name a folder. Use up to {MAX_NAME} characters, with no dot at "
            'either end and none of < > : " / \\ | ? *.'
        )
    return name
