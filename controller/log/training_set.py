"""The labelled pictures, as the folder that training takes."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from config.errors import InputError
from controller.log.database import Log
from controller.log.labels import LABELLED, is_foreign, label_counts
from controller.log.schema import labels, pictures

_PICTURES_AT_ONCE = 200


def training_files(log: Log) -> Iterator[tuple[str, bytes]]:
    """Each labelled picture, as `CLASS/ID.jpg`; with several attributes, as `ATTRIBUTE/CLASS/ID.jpg`."""
    several = len(label_counts(log)) > 1
    spelling: dict[str, str] = {}  # Windows would put Good and good in one folder, and Linux in two
    query = (
        sa.select(labels.c.item_id, labels.c.classes, pictures.c.jpeg)
        .where(LABELLED, pictures.c.item_id == labels.c.item_id, labels.c.item_id > sa.bindparam("after"))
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
        for count, (name, jpeg) in enumerate(training_files(log), 1):
            archive.writestr(name, jpeg)
            if count % _PICTURES_AT_ONCE == 0:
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


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(self._written[-1])

    def drain(self) -> bytes:
        data, self._written = b"".join(self._written), []
        return data
