"""Items as people read them: names in place of ids, and measurements in their units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from config.outlets import OutletKind
from config.recipe import MEASURES
from controller.log.database import Log, NotFound
from controller.log.encoding import unpack_scores
from controller.log.filters import DoubtName, OutcomeName
from controller.log.queries import BLOCK_OF_ITEM, valid_id
from controller.log.schema import (
    SCALES,
    blocks,
    decisions,
    fates,
    gradings,
    item_rows,
    labels,
    lots,
    pictures,
    sessions,
)
from controller.rules import split_scores

_AS_STORED = (
    *item_rows.c["id", "time_ms", "lane"],
    (item_rows.c.camera + 1).label("camera"),
    sessions.c.line,
    blocks.c.lot_uid,
    lots.c.label.label("lot"),
    *decisions.c["classes", "doubt", "rule", "outlet", "outlet_kind"],
    *fates.c["outcome", "landed"],
    sa.exists().where(pictures.c.item_id == item_rows.c.id).label("has_picture"),
    labels.c.classes.label("label"),
)
_DETAILS = (
    *item_rows.c["views", "frame"],
    sessions.c.simulated,
    *gradings.c["recipe_name", "recipe_version", "recipe_text", "model_name", "model_version"],
    *labels.c["labelled_by", "labelled_ms"],
)
_ITEMS = (
    sa.select(*_AS_STORED, *(item_rows.c[name].label(name) for name in SCALES))
    .join_from(item_rows, blocks, BLOCK_OF_ITEM)
    .join(sessions, sessions.c.uid == blocks.c.session_uid)
    .join(decisions, decisions.c.id == item_rows.c.decision_id)
    .join(fates, fates.c.id == item_rows.c.fate_id)
    .outerjoin(lots, lots.c.uid == blocks.c.lot_uid)
    .outerjoin(labels, labels.c.item_id == item_rows.c.id)
)


@dataclass(frozen=True)
class Item:
    id: int
    time_ms: int
    line: str
    lot_uid: str | None
    lot: str | None
    camera: int
    """From 1, in the order of the line file."""
    lane: int
    classes: dict[str, str]
    """The likeliest class of each attribute; empty if the item was never classified."""
    confidence: float | None
    measures: dict[str, float | None]
    doubt: DoubtName | None
    rule: str | None
    outlet: str
    """Where it was sent."""
    outlet_kind: OutletKind
    outcome: OutcomeName
    landed: str | None
    """Where it went, if that is known."""
    has_picture: bool
    label: dict[str, str] | None


@dataclass(frozen=True)
class ItemDetail(Item):
    scores: dict[str, dict[str, float]]
    views: int
    frame: int
    position_mm: float
    across_mm: float
    simulated: bool
    recipe_name: str
    recipe_version: str
    recipe_text: str
    model_name: str | None
    model_version: str | None
    labelled_by: str | None
    labelled_ms: int | None


def items_by_id(connection: sa.Connection, ids: Sequence[int]) -> list[Item]:
    """In the order given."""
    rows = connection.execute(_ITEMS.where(item_rows.c.id.in_(ids))).mappings()
    found = {row["id"]: Item(**_fields(row)) for row in rows}
    return [found[id_] for id_ in ids if id_ in found]


def item(log: Log, item_id: int) -> ItemDetail:
    query = (
        _ITEMS.add_columns(*_DETAILS, item_rows.c.scores, gradings.c.attributes)
        .join(gradings, gradings.c.id == blocks.c.grading_id)
        .where(item_rows.c.id == valid_id(item_id))
    )
    with log.read() as connection:
        row = connection.execute(query).mappings().first()
    if row is None:
        raise NotFound(f"The log has no item {item_id}.")
    attributes = row["attributes"] if row["classes"] else {}
    scores = {
        name: {of: round(score, 4) for of, score in zip(attributes[name], columns[0].tolist(), strict=True)}
        for name, columns in split_scores(attributes, unpack_scores(row["scores"]))
    }
    return ItemDetail(
        **_fields(row),
        **{column.name: row[column.name] for column in _DETAILS},
        **{name: _unscaled(row, name) for name in ("position_mm", "across_mm")},
        scores=scores,
    )


def _fields(row: sa.RowMapping) -> dict[str, Any]:
    return {column.name: row[column.name] for column in _AS_STORED} | {
        "confidence": _unscaled(row, "confidence"),
        "measures": {name: _unscaled(row, name) for name in MEASURES},
    }


def _unscaled(row: sa.RowMapping, name: str) -> Any:
    return None if row[name] is None else row[name] / SCALES[name]
