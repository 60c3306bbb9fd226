"""Writes items' rows when they are decided."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from config.recipe import MEASURES
from controller.log.blocks import place
from controller.log.encoding import MISSING, Columns, Whole, pack_scores, to_whole
from controller.log.landings import PENDING
from controller.log.schema import SCALES, decisions, fates, gradings, item_rows, recipes
from controller.log.transaction import Transaction, content_id
from controller.records import Decided, Doubt, Grading
from controller.rules import split_scores

_ROUNDED_DOWN = (*MEASURES, "across_mm")
_ROUNDED_SCALES = np.array([[SCALES[name]] for name in _ROUNDED_DOWN])
_OF_GRADING = [column.key for column in gradings.c if column.key not in ("id", "revision")]
_KEYS = item_rows.c.keys()
_MARKS = ", ".join(f"nullif(?, {MISSING})" if column.nullable else "?" for column in item_rows.c)
_INSERT = f"INSERT INTO item_rows VALUES ({_MARKS})"


def add_rows(transaction: Transaction, session_uid: str, decided: Decided) -> list[Columns]:
    """Returns what the tallies must count."""
    items, grading = decided.items, decided.grading
    if not len(items):
        return []
    scores = pack_scores(grading.attributes, decided.scores)
    decision_ids, confidence = _decisions(transaction, decided, scores)
    whole = to_whole(np.stack([items[name] for name in _ROUNDED_DOWN]), _ROUNDED_SCALES)
    ones = np.ones(len(items), np.int64)
    columns: dict[str, Any] = {
        **dict(zip(_ROUNDED_DOWN, whole, strict=True)),
        **{name: items[name] for name in ("time_ms", "camera", "lane", "frame", "views")},
        "id": place(transaction, session_uid, grading.lot_uid, _grading_id(transaction, grading), items),
        "decision_id": decision_ids,
        "fate_id": ones * transaction.intern(fates, [PENDING])[0],
        "confidence": confidence,
        "position_mm": np.rint(items["position_mm"] * SCALES["position_mm"]).astype(np.int64),
        "revision": ones * transaction.revision,
    }
    blobs = list(map(bytearray, scores))  # the driver looks for an adapter for each `bytes`
    values = [blobs if key == "scores" else columns[key].tolist() for key in _KEYS]
    transaction.sqlite.executemany(_INSERT, zip(*values, strict=True))
    return [columns | {"kind": ones * 0, "sign": ones}]


def _decisions(transaction: Transaction, decided: Decided, scores: Any) -> tuple[Whole, Whole]:
    """Each item's decision id, and its confidence."""
    items, grading = decided.items, decided.grading
    heads = [columns for _, columns in split_scores(grading.attributes, scores)]
    classified = scores.any(axis=1)
    confidence = np.full(len(items), MISSING)
    if heads:
        confidence[classified] = np.min([head.max(axis=1) for head in heads], axis=0)[classified]
    fields = [items["doubt"], items["rule"], items["outlet"], classified, *(h.argmax(axis=1) for h in heads)]
    codes = list(zip(*(field.tolist() for field in fields), strict=True))
    distinct = list(set(codes))
    ids = transaction.intern(decisions, [_decision(grading, *code) for code in distinct])
    id_of = dict(zip(distinct, ids, strict=True))
    return np.array([id_of[code] for code in codes]), confidence


def _decision(
    grading: Grading, doubt: int, rule: int, outlet: int, classified: bool, *best: int
) -> dict[str, Any]:
    likeliest = zip(grading.attributes.items(), best, strict=True) if classified else ()
    classes = {attribute: names[index] for (attribute, names), index in likeliest}
    name, kind = list(grading.outlets.items())[outlet]
    return {
        "classes": classes,
        "class_name": " / ".join(classes.values()) or None,
        "doubt": Doubt(doubt).name.lower() if doubt else None,
        "rule": grading.rules[rule] if rule >= 0 else None,
        "outlet": name,
        "outlet_kind": kind,
    }


def _grading_id(transaction: Transaction, grading: Grading) -> int:
    """A recipe that was edited as a file joins the history when it first grades an item."""
    row = {key: getattr(grading, key) for key in _OF_GRADING}
    if (gradings, id_ := content_id(row)) not in transaction.interned:
        transaction.intern(gradings, [row])
        version = {"name": grading.recipe_name, "version": grading.recipe_version}
        if not transaction.execute(sa.select(recipes.c.id).filter_by(**version)).first():
            first_met = {"text": grading.recipe_text, "saved_ms": transaction.now_ms}
            transaction.execute(recipes.insert(), version | first_met)
    return id_
