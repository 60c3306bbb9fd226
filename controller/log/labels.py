"""QA's labels: which items to look at, labelling one, and the folder that training takes."""

import io
import re
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from config.errors import InputError
from controller.log.blocks import touch
from controller.log.changes import Change, Entry, as_text
from controller.log.database import Log, NotFound
from controller.log.filters import Scope
from controller.log.items import items_by_id
from controller.log.queries import blocks_in, is_labelled, limited, valid_id
from controller.log.results import Item
from controller.log.schema import BLOCK_ITEMS, blocks, item_rows, labels, pictures
from controller.log.transaction import Transaction

FOREIGN = "unknown"
"""The label of something that is not the crop. It is no class, so it is not trained on."""
MAX_ATTRIBUTES = 16
MAX_NAME = 80
_NO_FOLDER_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^\.|\.$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)
_PICTURES_AT_ONCE = 200
_LABELLED = labels.c.classes.is_not(None)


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
    with log.read() as connection:
        for classes in connection.scalars(sa.select(labels.c.classes).where(_LABELLED)):
            for attribute, name in classes.items():
                counts[attribute][name] += 1
    return {attribute: dict(sorted(names.items())) for attribute, names in sorted(counts.items())}


def training_files(log: Log) -> Iterator[tuple[str, bytes]]:
    """Each labelled picture, as `CLASS/ID.jpg`; with several attributes, as `ATTRIBUTE/CLASS/ID.jpg`."""
    several = len(label_counts(log)) > 1
    spelling: dict[str, str] = {}  # Windows would put Good and good in one folder, and Linux in two
    query = (
        sa.select(labels.c.item_id, labels.c.classes, pictures.c.jpeg)
        .where(_LABELLED, pictures.c.item_id == labels.c.item_id, labels.c.item_id > sa.bindparam("after"))
        .order_by(labels.c.item_id)
        .limit(_PICTURES_AT_ONCE)
    )
    after = 0
    while True:
        with log.read() as connection:
            rows = connection.execute(query, {"after": after}).all()
        if not rows:
            return
        for after, classes, jpeg in rows:
            if not is_foreign(classes):
                for attribute, name in classes.items():
                    folder = f"{attribute}/{name}" if several else name
                    yield f"{spelling.setdefault(folder.casefold(), folder)}/{after}.jpg", bytes(jpeg)


def training_zip(log: Log) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, jpeg in training_files(log):
            archive.writestr(name, jpeg)
            yield pipe.drain()
    yield pipe.drain()


def write_training_folder(log: Log, folder: Path) -> int:
    """Returns how many files it wrote."""
    written = 0
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(
                f"{folder} is not empty. A relabelled picture would be there under both classes."
            )
        for name, jpeg in training_files(log):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(jpeg)
            written += 1
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None
    if not written:
        raise InputError("No picture has been labelled with a class yet.")
    return written


def is_foreign(classes: dict[str, str]) -> bool:
    return any(name.casefold() == FOREIGN for name in classes.values())


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(self._written[-1])

    def drain(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data


def _folder_name(typed: str) -> str:
    name = unicodedata.normalize("NFC", typed.strip())
    if not 0 < len(name) <= MAX_NAME or _NO_FOLDER_NAME.search(name):
        raise InputError(
            f"The label {typed!r} cannot name a folder. Use up to {MAX_NAME} characters, with no dot at "
            'either end and none of < > : " / \\ | ? *.'
        )
    return name
