"""A page of a search, in bounded time."""

from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa

from config.clock import now_ns
from controller.log.database import Log
from controller.log.filters import DoubtName, Filter, OutcomeName
from controller.log.items import Item, items_by_id
from controller.log.queries import bounds, by_id, limited
from controller.log.schema import BLOCK_ITEMS, MINUTE_MS, decisions, gradings, item_rows, sessions
from controller.log.walk import Walk

SEARCH_MS = 120
"""A search stops after about this long, and returns what it has with a cursor."""


@dataclass(frozen=True)
class Page:
    items: list[Item]
    """The newest first."""
    cursor: int | None
    """Pass it back to go on; None when there is no more."""
    finished: bool
    """False when time ran out before the page was full. The cursor goes on from there."""
    searched_from_ms: int | None
    searched_to_ms: int | None


@dataclass(frozen=True)
class Choices:
    """The values that searches can ask for."""

    lines: list[str]
    attributes: dict[str, list[str]]
    rules: list[str]
    outlets: list[str]
    outcomes: tuple[OutcomeName, ...] = get_args(OutcomeName)
    doubts: tuple[DoubtName, ...] = get_args(DoubtName)


def search(
    log: Log, filter_: Filter, limit: int = 50, cursor: int | None = None, within_ms: float = SEARCH_MS
) -> Page:
    deadline_ns = now_ns() + within_ms * 1e6
    limited(limit)
    walk = Walk(log, filter_, newest_first=True)
    query = walk.select(item_rows.c.id).limit(sa.bindparam("wanted"))
    ids: list[int] = []
    minutes: list[int] = []
    next_cursor, finished = None, True
    for span in walk.spans(cursor):
        minutes.append(span.block.minute_ms)
        if span.ids:
            with log.read() as connection:
                ids += connection.scalars(query, bounds(span.ids) | {"wanted": limit - len(ids)})
        if len(ids) == limit:
            next_cursor = ids[-1]
            break
        if now_ns() > deadline_ns and span.block.id * BLOCK_ITEMS != cursor:  # always move on a little
            next_cursor, finished = span.block.id * BLOCK_ITEMS, False
            break
    with log.read() as connection:
        found = items_by_id(connection, ids)
    if not minutes:
        return Page(found, next_cursor, finished, None, None)
    return Page(found, next_cursor, finished, min(minutes), max(minutes) + MINUTE_MS)


def choices(log: Log) -> Choices:
    with log.read() as connection:
        lines = set(connection.scalars(sa.select(sessions.c.line).distinct()))
        rules = {decision.rule for decision in by_id(connection, decisions).values() if decision.rule}
        graded = connection.execute(sa.select(gradings.c.attributes, gradings.c.outlets)).all()
    attributes: dict[str, set[str]] = {}
    for grading in graded:
        for name, classes in grading.attributes.items():
            attributes.setdefault(name, set()).update(classes)
    return Choices(
        sorted(lines),
        {name: sorted(classes) for name, classes in sorted(attributes.items())},
        sorted(rules),
        sorted({name for grading in graded for name in grading.outlets}),
    )
