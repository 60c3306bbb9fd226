"""Reads many rows as arrays.

The database joins each column into one text, which numpy parses. That takes half the time of a tuple for
each row, and little of it holds Python's lock, so the service goes on answering meanwhile.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from controller.log.encoding import MISSING


def fetch_columns(
    connection: sa.Connection, query: sa.Select[Any], values: dict[str, int]
) -> list[NDArray[Any]]:
    """In the order of the first column. NULL becomes `MISSING`, and blobs, all of one size, rows of bytes."""
    texts = connection.execute(_aggregated(query, connection.dialect.name == "sqlite"), values).one()
    first = _numbers(texts[0])
    order = np.argsort(first, kind="stable")
    return [
        (_blobs(text, len(first)) if _is_blob(column) else _numbers(text))[order]
        for column, text in zip(query.selected_columns, texts, strict=True)
    ]


@lru_cache(maxsize=8)
def _aggregated(query: sa.Select[Any], on_sqlite: bool) -> sa.Executable:
    columns = (_joined(column, on_sqlite) for column in query.selected_columns)
    return query.with_only_columns(*columns).order_by(None)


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
