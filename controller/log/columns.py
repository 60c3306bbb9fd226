"""Reads many rows as arrays.

The database joins each column into one text, which numpy parses. That takes half the time of a tuple for
each row, and little of it holds Python's lock, so the service goes on answering meanwhile.
"""

from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from controller.log.encoding import MISSING


def fetch_columns(
    connection: sa.Connection, query: sa.Select[Any], values: dict[str, int] | None = None
) -> list[NDArray[Any]]:
    """In the order of the first column. NULL becomes `MISSING`, and blobs, all of one size, rows of bytes."""
    columns, on_sqlite = query.selected_columns, connection.dialect.name == "sqlite"
    joined = query.with_only_columns(*(_joined(column, on_sqlite) for column in columns)).order_by(None)
    texts = connection.execute(joined, values).one()
    first = _numbers(texts[0])
    order = np.argsort(first, kind="stable")
    return [
        (_blobs(text, len(first)) if _is_blob(column) else _numbers(text))[order]
        for column, text in zip(columns, texts, strict=True)
    ]


def _joined(column: sa.ColumnElement[Any], on_sqlite: bool) -> sa.ColumnElement[str]:
    if _is_blob(column):
        return sa.func.aggregate_strings(
            sa.func.hex(column) if on_sqlite else sa.func.encode(column, "hex"), ""
        )
    if getattr(column, "nullable", False):
        column = sa.func.coalesce(column, sa.literal_column(str(MISSING)))
    return sa.func.group_concat(column) if on_sqlite else sa.func.string_agg(column.cast(sa.Text), ",")


def _is_blob(column: sa.ColumnElement[Any]) -> bool:
    return isinstance(column.type, sa.LargeBinary)


def _numbers(text: str | None) -> NDArray[np.int64]:
    return np.fromstring(text or "", np.int64, sep=",")


def _blobs(text: str | None, count: int) -> NDArray[np.uint8]:
    data = np.frombuffer(bytes.fromhex(text or ""), np.uint8)
    return data.reshape(count, len(data) // max(count, 1))
