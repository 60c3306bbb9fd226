"""Sorts recorded frames with the line's own inspection and decisions, but with no clock and no PLC."""

from collections.abc import Callable, Iterable, Iterator
from math import inf, isnan
from typing import Any

from config.line import Line
from config.recipe import MEASURES, RecipeFile
from controller.inspection.inspector import Inspector
from controller.jobs import check_job
from controller.link.sorter import Sorter
from controller.records import Decided, Doubt, Event
from controller.reports import Report, Stint, Trouble
from controller.rules import split_scores
from models.classifier import load_classifier
from plc.session import Session
from plc.setup import setup_for
from vision.frames import Frame


def replay(
    line: Line,
    camera: int,
    recipe: RecipeFile,
    frames: Iterable[Frame],
    on_frame: Callable[[int], None] = lambda done: None,
) -> Iterator[Decided | Trouble]:
    """The decisions in order, and the trouble of each frame that could not be inspected."""
    stint = Stint(0, -inf, check_job(recipe, line, simulated=True), None)  # any model is harmless here
    model = load_classifier(recipe.recipe.model) if recipe.recipe.model else None
    inspector = Inspector(line, camera, [stint], lambda _: model)
    events: list[Event] = []
    # A session that has no connection refuses every command.
    sorter = Sorter(line, "replay", stint, Session(setup_for(line)), 0, events.append)
    for done, frame in enumerate(frames):
        on_frame(done)
        if frame.position_mm is None:
            yield Trouble("position")
            continue
        findings = inspector.inspect(frame, frame.position_mm)
        if findings.trouble:
            yield findings.trouble
        sorter.pocket_mm = frame.pocket_mm
        sorter.take(Report(camera, sorter.uid, None, 0, 0, sighted=findings.sighted), 0, line.belt.speed_mm_s)
        sorter.log_landings()
        yield from (event for event in events if isinstance(event, Decided))
        events.clear()


def as_rows(decided: Decided) -> Iterator[dict[str, Any]]:
    grading = decided.grading
    heads = dict(split_scores(grading.attributes, decided.scores))
    for index, item in enumerate(decided.items):
        sizes = {name: float(item[name]) for name in ("position_mm", "across_mm", *MEASURES)}
        yield {
            **{name: int(item[name]) for name in ("number", "lane", "frame", "views")},
            **{name: None if isnan(size) else round(size, 2) for name, size in sizes.items()},
            "scores": {
                name: {
                    of_class: round(score, 4)
                    for of_class, score in zip(grading.attributes[name], scores[index].tolist(), strict=True)
                }
                for name, scores in heads.items()
            },
            "outlet": list(grading.outlets)[item["outlet"]],
            "rule": grading.rules[item["rule"]] if item["rule"] >= 0 else None,
            "doubt": Doubt(item["doubt"]).name.lower() if item["doubt"] else None,
        }
