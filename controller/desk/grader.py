"""Turns the items of a photo or a video into rows: measured, classified and given an outlet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from config.errors import InputError
from config.matching import check_recipe
from config.outlets import OutletKind
from config.recipe import MEASURES, load_recipe
from controller.records import ITEM, Doubt
from controller.rules import grade, split_scores
from models.classifier import load_classifier
from models.fusion import Verdicts, fuse
from models.inputs import whole_picture
from vision.annotation import annotate
from vision.found import locate
from vision.frames import Pixels
from vision.measures import MEASURED
from vision.photos import load_photo
from vision.ruler import Flow, Ruler
from vision.survey import Item, Look, OnProgress, Options, View, survey

Row = dict[str, Any]


@dataclass(frozen=True)
class Request:
    model: str | None = None
    """Replaces the recipe's own. With neither, items are only found and measured."""
    recipe: Path | None = None
    mm_per_px: float | None = None
    speed: float | None = None
    flow: Flow = "right"
    annotated: bool = False

    def __post_init__(self) -> None:
        if self.mm_per_px is not None and not 1e-4 <= self.mm_per_px <= 100:
            raise InputError(f"--mm-per-px is {self.mm_per_px:g}. It must be from 0.0001 to 100.")
        if self.speed is not None and not 0 <= self.speed < np.inf:
            raise InputError(
                f"--speed is {self.speed:g}. It must be 0 or more, and --flow gives the direction."
            )


@dataclass(frozen=True)
class Graded:
    """The items that one picture completes."""

    frame: int | None
    rows: list[Row]
    crops: list[Pixels]
    """The deciding view of each."""
    annotated: bytes | None
    """A JPEG, if one was asked for. Of a video, only the key frames have one."""


class Grader:
    def __init__(self, request: Request) -> None:
        self.request = request
        recipe, mm_per_px = request.recipe, request.mm_per_px
        file = load_recipe(recipe) if recipe else None
        self._recipe = file.recipe if file else None
        model = request.model or (file.recipe.model if file else None)
        self._model = load_classifier(model) if model else None
        self._attributes = self._model.attributes if self._model else {}
        self._unit = "px" if mm_per_px is None else "mm"
        if file:
            check_recipe(file, None, self._attributes)
            sized = [rule.name for rule in file.recipe.rules if any(n.endswith("_mm") for n in rule.limits)]
            if sized and mm_per_px is None:
                raise InputError(f'{recipe}: the rule "{sized[0]}" is in millimetres. Give --mm-per-px.')
        shape = self._model.crop_shape if self._model else Options.crop_shape
        self._options = Options(
            mm_per_px or 1, shape, file.recipe.views if file else Options.views, request.speed, request.flow
        )

    def grade(self, path: Path, on_progress: OnProgress = lambda _: None) -> Iterator[Graded]:
        whole_image = self._model is not None and self._model.whole_image
        for look in [self._as_one_item(path)] if whole_image else survey(path, self._options, on_progress):
            verdicts = self._classify(look.items)
            deciding = [item.views[at] for item, at in zip(look.items, verdicts.deciding_view, strict=True)]
            rows = [self._describe(path, *pair) for pair in zip(look.items, deciding, strict=True)]
            if self._model:
                self._add_classes(rows, verdicts)
            if self._recipe:
                self._add_outlets(rows, look.items, verdicts)
            picture = (
                annotate(look.found, _labels(look, rows)) if self.request.annotated and look.is_key else None
            )
            yield Graded(look.frame, rows, [view.crop for view in deciding], picture)

    def _as_one_item(self, path: Path) -> Look:
        rgb = load_photo(path)
        rows, columns = rgb.shape[:2]
        view = View(None, columns / 2, rows / 2, whole_picture(rgb, self._options.crop_shape))
        unmeasured = np.full(1, np.nan, MEASURED)[0]
        return Look(
            None, locate(rgb, 1, [], Ruler(columns, rows)), {}, [Item(1, [view], unmeasured, True, False)]
        )

    def _classify(self, items: Sequence[Item]) -> Verdicts:
        counts = np.array([len(item.views) for item in items], np.intp)
        classes = sum(map(len, self._attributes.values()))
        if not (self._model and items):
            return Verdicts(np.zeros((len(items), classes), np.float32), counts < 0, counts // 2)
        views = self._model.classify(np.stack([view.crop for item in items for view in item.views]))
        seen = np.arange(counts.max()) < counts[:, None]
        scores, strangeness = np.zeros((*seen.shape, classes), np.float32), np.zeros(seen.shape, np.float32)
        scores[seen], strangeness[seen] = views.scores, views.strangeness
        return fuse(
            self._attributes, self._recipe.condemn if self._recipe else (), scores, strangeness, counts
        )

    def _describe(self, path: Path, item: Item, view: View) -> Row:
        measures = {name.removesuffix("_mm"): float(item.measures[name]) for name in MEASURES}
        return {
            "file": str(path),
            "item": item.number,
            "frame": view.frame,
            "x": round(view.x_px, 1),
            "y": round(view.y_px, 1),
            "unit": self._unit,
            **{name: None if np.isnan(value) else round(value, 2) for name, value in measures.items()},
            "views": len(item.views),
            "whole": item.whole,
            "double": item.double,
        }

    def _add_classes(self, rows: list[Row], verdicts: Verdicts) -> None:
        heads = dict(split_scores(self._attributes, verdicts.scores))
        for at, row in enumerate(rows):
            named = {
                name: "unknown" if verdicts.unknown[at] else self._attributes[name][scores[at].argmax()]
                for name, scores in heads.items()
            }
            row["class"] = "unknown" if verdicts.unknown[at] else "/".join(named.values())
            row["confidence"] = round(min(float(scores[at].max()) for scores in heads.values()), 4)
            if len(named) > 1:
                row["attributes"] = named

    def _add_outlets(self, rows: list[Row], items: Sequence[Item], verdicts: Verdicts) -> None:
        recipe = self._recipe
        assert recipe
        table = np.zeros(len(items), ITEM)
        for name in MEASURES:
            table[name] = [item.measures[name] for item in items]
        table["doubt"][verdicts.unknown] = Doubt.UNKNOWN
        if self._unit == "mm":
            table["doubt"][table["length_mm"] > recipe.item.max_length_mm] = Doubt.DOUBLE
        table["doubt"][np.array([item.double for item in items], bool)] = Doubt.DOUBLE
        table["doubt"][np.array([not item.whole for item in items], bool)] = Doubt.HALF_SEEN
        # With no line file, an outlet is only a name.
        outlets: dict[str, OutletKind] = {rule.outlet: "saleable" for rule in recipe.rules}
        outlets[recipe.fallback] = "recirculating"
        grades = grade(recipe, outlets, self._attributes, verdicts.scores, table)
        for row, rule, outlet, doubt in zip(rows, grades.rule, grades.outlet, grades.doubt, strict=True):
            row["outlet"] = list(outlets)[outlet]
            row["rule"] = recipe.rules[rule].name if rule >= 0 else None
            row["doubt"] = Doubt(doubt).name.lower() if doubt else None


def _labels(look: Look, rows: list[Row]) -> dict[int, str]:
    """The built-in font has only Latin letters, and the CSV has every name."""
    names = {row["item"]: row.get("class", "") for row in rows if look.frame is None}
    shown = {number: name for number, name in names.items() if name.isascii()}
    return {index: f"{number} {shown.get(number, '')}".strip() for index, number in look.numbers.items()}
