"""A recipe file: what the crop looks like, and which outlet each item goes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from config.files import BadKey, FilePath, Name, OneOrMore, Positive, Section, parse, read_text

MAX_RULES = 200
BUNDLED = "bundled:"

Attributes = Mapping[str, Sequence[str]]
"""A model's attributes, each with its classes. Scores are in this order, side by side."""

Names = Annotated[list[Name], OneOrMore]


class Range(Section):
    """From `min` up to, but not including, `max`, so that neighbouring grades leave no gap."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise BadKey("min", "or `max` must be given.")
        if self.low >= self.high:
            raise BadKey("min", f"is {self.low:g}, not below `max` ({self.high:g}), so nothing can match.")
        return self

    @property
    def low(self) -> float:
        return -inf if self.min is None else self.min

    @property
    def high(self) -> float:
        return inf if self.max is None else self.max


class Limits(Section):
    """A range for anything that is measured on an item."""

    length_mm: Range | None = None
    width_mm: Range | None = None
    diameter_mm: Range | None = None
    """Of the circle with the outline's area."""
    elongation: Range | None = None
    """Length over width."""
    roundness: Range | None = None
    """4π area over perimeter squared: 1 for a circle."""
    hue_deg: Range | None = None
    """CIELAB hue angle: about 35 for red, 90 for yellow, 130 for green."""
    chroma: Range | None = None
    lightness: Range | None = None
    lobes: Range | None = None
    """Bulges along the item: the kernels of a peanut pod."""
    bare_tip: Range | None = None
    """The share of the length that is pale tip: the bare cob of a corn ear."""


MEASURES: tuple[str, ...] = tuple(Limits.model_fields)


class Rule(Limits):
    name: Name
    outlet: Name
    classes: Names | None = Field(None, alias="class", min_length=1)
    """Short for `attributes.class`."""
    attributes: dict[Name, Annotated[Names, Field(min_length=1)]] = {}
    confidence: Range | None = None

    @model_validator(mode="after")
    def _check_confidence(self) -> Self:
        if self.confidence and not (self.confidence.low <= 1 and self.confidence.high > 0):
            raise BadKey("confidence", "runs from 0 to 1, so nothing can match. Write 90% as 0.9.")
        return self

    @property
    def wanted(self) -> dict[str, list[str]]:
        """The classes that match, by attribute."""
        return self.attributes | ({"class": self.classes} if self.classes else {})

    @property
    def limits(self) -> dict[str, Range]:
        return {name: limit for name in MEASURES if (limit := getattr(self, name))}


class ItemSize(Section):
    """Anything narrower is debris, and anything longer is more than one item."""

    min_width_mm: Positive
    max_length_mm: Positive
    height_ratio: float = Field(1, ge=0, le=3)
    """An item's height over its width."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min_width_mm >= self.max_length_mm:
            raise BadKey("min_width_mm", f"is {self.min_width_mm:g}, not below `max_length_mm`.")
        return self


class Recipe(Section):
    name: Name
    model: str | None = None
    """A model file, or `bundled:NAME`. With none, items are graded on their measurements alone."""
    fallback: Name
    views: int = Field(4, ge=1, le=16)
    min_confidence: float = Field(0.5, ge=0, le=1)
    condemn: Names = []
    """Classes that condemn an item when a single view shows them."""
    item: ItemSize
    rules: list[Rule] = Field(min_length=1, max_length=MAX_RULES)

    @field_validator("model")
    @classmethod
    def _beside_recipe(cls, model: str | None, info: ValidationInfo) -> str | None:
        if model is None or model.lower().startswith(BUNDLED):
            return model and model.lower()
        return str(_ModelPath.model_validate({"path": model}, context=info.context).path)

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        names = [rule.name for rule in self.rules]
        for number, name in enumerate(names, 1):
            if name in names[: number - 1]:
                raise BadKey(f"rules[{number}].name", f'is "{name}" again. Give each rule its own.')
        return self


class _ModelPath(Section):
    path: FilePath


@dataclass(frozen=True)
class RecipeFile:
    """A recipe with the text that it came from, which the log keeps."""

    path: Path
    text: str
    recipe: Recipe

    @property
    def version(self) -> str:
        return text_version(self.text)


def text_version(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]


def parse_recipe(text: str, path: Path) -> RecipeFile:
    return RecipeFile(path, text, parse(Recipe, text, path))


def load_recipe(path: Path) -> RecipeFile:
    return parse_recipe(read_text(path), path)
