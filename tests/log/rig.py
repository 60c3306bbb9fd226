"""Made-up items and batches, as a link would send them, and a log to put them in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from config.recipe import MEASURES, parse_recipe
from config.storage import DatabaseSettings
from controller.log import intake
from controller.log.database import Log, open_log, sqlite_engine
from controller.log.folder import prepare
from controller.log.forwarder import Forwarder
from controller.log.sqlite import FILE_NAME
from controller.log.transaction import Transaction
from controller.log.waiting import WaitingRoom
from controller.records import ITEM, Batch, Decided, Doubt, Event, Grading, Landed, Outcome, Pictures, Session
from controller.rules import grade

START_MS = 1_780_272_000_000
"""Midnight UTC on 1 June 2026."""
RECIPE = parse_recipe(
    """
name = "tomato"
model = "tomato.onnx"
fallback = "again"
item = { min_width_mm = 10, max_length_mm = 36 }
rules = [
    { name = "defect", class = ["cracked", "wrinkled"], outlet = "waste" },
    { name = "misshapen", class = "deformed", outlet = "second" },
    { name = "large", diameter_mm = { min = 25 }, outlet = "large" },
    { name = "small", outlet = "small" },
]
""",
    Path("tomato.toml"),
)
GRADING = Grading(
    lot_uid=None,
    recipe_name="tomato",
    recipe_version=RECIPE.version,
    recipe_text=RECIPE.text,
    rules=tuple(rule.name for rule in RECIPE.recipe.rules),
    model_name="tomato.onnx",
    model_version="0123456789ab",
    attributes={"class": ("good", "cracked", "deformed", "wrinkled")},
    outlets={
        "waste": "waste",
        "second": "saleable",
        "small": "saleable",
        "large": "saleable",
        "again": "recirculating",
    },
)
AGAIN = 4


class MadeUpLink:
    """One session of the reference line: 256 items a second in 8 lanes."""

    def __init__(self, uid: str = "s1", seed: int = 0, time_ms: int = START_MS, **session: Any) -> None:
        self.session = replace(Session(uid, "line-1", True, time_ms, 7, 10.0), **session)
        self.grading = GRADING
        self.time_ms = float(time_ms)
        self.item_ms = 1000 / 256
        self.numbered = self.batches = 0
        self.random = np.random.default_rng(seed)

    def batch(self, *events: Event) -> Batch:
        self.batches += 1
        return Batch(self.session, self.batches, events)

    def decide(self, count: int, **fields: Any) -> Decided:
        items = np.zeros(count, ITEM)
        items["number"] = numbers = self.numbered + np.arange(count)
        items["time_ms"] = self.time_ms + np.arange(count) * self.item_ms
        self.numbered += count
        self.time_ms += count * self.item_ms
        items["lane"] = numbers % 8 + 1
        items["position_mm"] = numbers * 4.375
        items["across_mm"] = items["lane"] * 33.75 - self.random.uniform(14, 20, count)
        items["frame"], items["views"] = numbers // 8, 4
        typical = (25.8, 24.2, 25, 1.2, 0.8, 40, 50, 45, 1, 0.05)
        for name, value in zip(MEASURES, typical, strict=True):
            items[name] = value * self.random.normal(1, 0.07, count)
        items["doubt"] = np.where(self.random.random(count) < 0.004, Doubt.DOUBLE, Doubt.NONE)
        for name, value in fields.items():
            items[name] = value
        heads = [np.zeros((count, 0))]
        for classes in self.grading.attributes.values():
            odds = np.exp(3 * self.random.normal(size=(count, len(classes))) + 5 * np.eye(len(classes))[0])
            heads.append(odds / odds.sum(axis=1, keepdims=True))
        scores = np.hstack(heads).astype(np.float32)
        recipe = parse_recipe(self.grading.recipe_text, RECIPE.path).recipe
        grades = grade(recipe, self.grading.outlets, self.grading.attributes, scores, items)
        items["doubt"], items["rule"], items["outlet"] = grades.doubt, grades.rule, grades.outlet
        return Decided(self.grading, items, scores)

    def land(self, decided: Decided, late: float = 0.002) -> Landed:
        items = decided.items
        is_late = self.random.random(len(items)) < late
        outcomes = np.select(
            [items["outlet"] == AGAIN, is_late], [Outcome.PASSED, Outcome.LATE], Outcome.FIRED
        )
        outlets = np.where(is_late, AGAIN, items["outlet"])
        return Landed(items["number"].copy(), outcomes.astype(np.uint8), outlets.astype(np.int8))

    def run(self, count: int, *events: Event, **fields: Any) -> Batch:
        """A batch in which items are decided and also land."""
        decided = self.decide(count, **fields)
        return self.batch(*events, decided, self.land(decided))

    def pictures(self, numbers: Any, size: int = 40) -> Pictures:
        numbers = tuple(map(int, numbers))
        return Pictures(self.session.uid, numbers, tuple(jpeg_of(n).ljust(size, b".") for n in numbers))


@dataclass(frozen=True)
class Shift:
    """A log, and what was put in it, in order."""

    log: Log
    items: Any
    scores: Any
    outcomes: Any
    landings: Any


def jpeg_of(number: int) -> bytes:
    return f"picture of {number};".encode()


@contextmanager
def writing(folder: Path, now_ms: int = START_MS) -> Iterator[Transaction]:
    if not (folder / FILE_NAME).exists():
        prepare(folder)
    engine = sqlite_engine(folder / FILE_NAME, writes=True)
    try:
        with engine.begin() as connection:
            yield Transaction(connection, now_ms)
    finally:
        engine.dispose()


def store(folder: Path, *messages: Batch | Pictures, now_ms: int = START_MS) -> list[Any]:
    """Writes as the writer would, in one transaction, and returns its answers."""
    room = WaitingRoom()
    for message in messages:
        if isinstance(message, Pictures):
            room.add(message, 0)
    with writing(folder, now_ms) as transaction:
        answers = intake.take(transaction, [message for message in messages if isinstance(message, Batch)])
        room.store(transaction)
    return answers


def forward_all(folder: Path, address: str, line: str = "line-1", **settings: Any) -> None:
    with open_log(folder) as log, Log(address) as plant:
        forwarder = Forwarder(line, DatabaseSettings(folder=folder, **settings), log, plant)
        while forwarder.step():
            pass


def sql(log: Log, statement: str) -> list[tuple[Any, ...]]:
    with log.read() as connection:
        return [tuple(row) for row in connection.execute(sa.text(statement))]


def tallies_unlike_rows(log: Log) -> int:
    """Recounts every tally from the rows, in SQL that shares nothing with the writer."""
    bins = ("decision_id", "fate_id", "lane", "diameter_mm_x100 / 100", "length_mm_x100 / 100")
    kinds = ", ".join(
        f"sum(CASE WHEN landed_kind = '{kind}' THEN 1 ELSE 0 END)"
        for kind in ("saleable", "waste", "recirculating")
    )
    recount = " UNION ALL ".join(
        f"SELECT r.id / 20000, {facet}, {bin_}, count(*), {kinds} FROM item_rows r "
        f"JOIN fates f ON f.id = fate_id WHERE {bin_} IS NOT NULL GROUP BY 1, 3"
        for facet, bin_ in enumerate((*bins, "confidence_x10000 / 100"))
    )
    kept = "SELECT block_id, facet, bin, total, saleable, waste, recirculated FROM tallies WHERE total <> 0"
    with log.read() as connection:
        counted, stored = ({tuple(row) for row in connection.execute(sa.text(q))} for q in (recount, kept))
    return len(counted ^ stored)
