"""Lays out columns of numbers as lines of CSV, with no step of Python for a row.

A column becomes a list of pieces. Each is an array of byte strings, one for each row, or bytes for all rows.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from controller.log.encoding import MISSING, Whole

Pieces = list[NDArray[np.bytes_] | bytes]

_GROUP = 10_000


def lines(columns: Sequence[Pieces], count: int) -> bytes:
    pieces = [np.asarray(piece) for column in columns for piece in (*column, b",")]
    pieces[-1] = np.asarray(b"\r\n")
    table: Any = np.empty(count, [("", piece.dtype) for piece in pieces])
    for name, piece in zip(table.dtype.names, pieces, strict=True):
        table[name] = piece
    return bytes(
        table.view(np.uint8).tobytes().translate(None, b"\0")
    )  # numpy pads each string to the longest


def worded(values: Whole, word: Callable[[int], str]) -> Pieces:
    """For a column with few distinct values."""
    distinct, which = np.unique(values, return_inverse=True)
    return [np.array([word(value).encode() for value in distinct.tolist()])[which]]


def decimals(values: Whole, scale: int = 1) -> Pieces:
    """Each value over its scale, with a decimal for each of the scale's zeros. `MISSING` is left empty."""
    known = values != MISSING
    whole, fraction = np.divmod(np.abs(values) * known, scale)
    pieces = _digits(whole)
    if scale > 1:
        pieces.append(_table(f".%0{len(str(scale)) - 1}d", scale)[fraction])
    if values.min() < 0:
        return [np.where(known, piece, b"") for piece in (np.where(values < 0, b"-", b""), *pieces)]
    return [*pieces]


def times(times_ms: Whole) -> Pieces:
    minutes, within_ms = np.divmod(times_ms, 60_000)
    seconds, milliseconds = np.divmod(within_ms, 1000)
    return [
        *worded(minutes, lambda minute: str(np.datetime64(minute, "m"))),
        _table(":%02d", 60)[seconds],
        _table(".%03dZ", 1000)[milliseconds],
    ]


def _digits(values: Whole) -> list[NDArray[np.bytes_]]:
    if values.max() < _GROUP:
        return [_table("%d", _GROUP)[values]]
    high, low = np.divmod(values, _GROUP)
    last = np.where(high > 0, _table("%04d", _GROUP)[low], _table("%d", _GROUP)[low])
    return [*(np.where(high > 0, piece, b"") for piece in _digits(high)), last]


@cache
def _table(pattern: str, size: int) -> NDArray[np.bytes_]:
    return np.array([pattern % number for number in range(size)], np.bytes_)
