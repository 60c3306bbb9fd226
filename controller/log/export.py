"""Streams a search as CSV, oldest first, a little at a time."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from config.recipe import MEASURES
from controller.log.cells import text_cell
from controller.log.columns import fetch_columns
from controller.log.csv_lines import Pieces, decimals, lines, times, worded
from controller.log.database import Log
from controller.log.encoding import Whole
from controller.log.files import new_file
from controller.log.filters import Filter
from controller.log.queries import bounds, within
from controller.log.schema import (
    SCALES,
    blocks,
    decisions,
    fates,
    gradings,
    item_rows,
    labels,
    lots,
    sessions,
)
from controller.log.walk import Walk

_ROWS_AT_ONCE = 5000
_NUMBERS = ("confidence", *MEASURES)
_NUMBER_SCALES = [SCALES[name] for name in _NUMBERS]
_OF_BLOCK = (
    sessions.c.line,
    lots.c.label.label("lot"),
    lots.c.grower,
    *gradings.c["recipe_name", "recipe_version", "model_name", "model_version"],
)
HEADER = (
    *("id", "time_utc", *(column.name for column in _OF_BLOCK), "camera", "lane"),
    *("class", "doubt", "rule", "outlet", "outcome", "landed", *_NUMBERS, "label"),
)
_BLOCK = (
    sa.select(*_OF_BLOCK)
    .join_from(blocks, sessions, sessions.c.uid == blocks.c.session_uid)
    .join(gradings, gradings.c.id == blocks.c.grading_id)
    .outerjoin(lots, lots.c.uid == blocks.c.lot_uid)
    .where(blocks.c.id == sa.bindparam("block"))
)
_LABELS = sa.select(labels).where(within(labels.c.item_id))


def csv_chunks(log: Log, filter_: Filter) -> Iterator[bytes]:
    return (chunk for chunk, _ in _counted_chunks(log, filter_))


def write_csv(log: Log, filter_: Filter, target: Path, progress: Callable[[int], None]) -> int:
    """Returns how many items it wrote. The file takes its name only once it is whole."""
    written = 0
    with new_file(target) as partial, partial.open("wb") as file:
        for chunk, count in _counted_chunks(log, filter_):
            file.write(chunk)
            progress(written := written + count)
    return written


def _counted_chunks(log: Log, filter_: Filter) -> Iterator[tuple[bytes, int]]:
    """UTF-8 with a byte-order mark, without which Excel garbles accents."""
    walk = Walk(log, filter_)
    query = walk.select(
        *item_rows.c[("id", "time_ms", "camera", "lane", "decision_id", "fate_id", *_NUMBERS)]
    )
    decision = _named(log, decisions, "class_name", "doubt", "rule", "outlet")
    fate = _named(log, fates, "outcome", "landed")
    yield (",".join(HEADER) + "\r\n").encode("utf-8-sig"), 0
    for span in walk.spans():
        if not span.ids:
            continue
        with log.read() as connection:
            shared = _texts(*connection.execute(_BLOCK, {"block": span.block.id}).one()).encode()
            labelled = connection.execute(_LABELS, bounds(span.ids))
            label_of = {row.item_id: " / ".join(row.classes.values()) for row in labelled if row.classes}
        for start in range(0, len(span.ids), _ROWS_AT_ONCE):
            with log.read() as connection:
                found = fetch_columns(connection, query, bounds(span.ids[start : start + _ROWS_AT_ONCE]))
            ids, times_ms, cameras, lanes, decision_ids, fate_ids, *numbers = found
            if len(ids):
                columns: list[Pieces] = [
                    decimals(ids),
                    times(times_ms),
                    [shared],
                    decimals(cameras + 1),
                    decimals(lanes),
                    worded(decision_ids, decision),
                    worded(fate_ids, fate),
                    *map(decimals, numbers, _NUMBER_SCALES),
                    _labels(ids, label_of),
                ]
                yield lines(columns, len(ids)), len(ids)


def _named(log: Log, table: sa.Table, *columns: str) -> Callable[[int], str]:
    @cache
    def look_up(id_: int) -> str:
        with log.read() as connection:
            return _texts(*connection.execute(sa.select(*table.c[columns]).filter_by(id=id_)).one())

    return look_up


def _labels(ids: Whole, label_of: dict[int, str]) -> Pieces:
    return worded(ids * np.isin(ids, list(label_of)), lambda id_: text_cell(label_of.get(id_)))


def _texts(*texts: str | None) -> str:
    return ",".join(map(text_cell, texts))
