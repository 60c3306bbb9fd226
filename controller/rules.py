"""Which outlet each item goes to: one pure function, for the line, `inspect` and what-if."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.outlets import OutletKind
from config.recipe import Attributes, Range, Recipe, Rule
from controller.records import Doubt


@dataclass(frozen=True)
class Grades:
    rule: NDArray[np.int16]
    """Index into the recipe's rules, or -1 with a doubt."""
    outlet: NDArray[np.uint8]
    """Index into the outlets."""
    doubt: NDArray[np.uint8]


def split_scores(
    attributes: Attributes, scores: NDArray[np.float32]
) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """Each attribute with its own columns of the scores."""
    start = 0
    for name, classes in attributes.items():
        yield name, scores[:, start : start + len(classes)]
        start += len(classes)


def grade(
    recipe: Recipe,
    outlets: Mapping[str, OutletKind],
    attributes: Attributes,
    scores: NDArray[np.float32],
    items: Table,
) -> Grades:
    """Applies the first matching rule to each item.

    `items` has a field for each measure, and `doubt`: what vision made of it. The recipe must have passed
    `config.matching.check_recipe` against these outlets and attributes.
    """
    count = len(items)
    likeliest, confidence = {}, {}
    for name, columns in split_scores(attributes, scores):
        likeliest[name.casefold()] = columns.argmax(axis=1)
        confidence[name.casefold()] = columns.max(axis=1)
    classes = {name.casefold(): names for name, names in attributes.items()}
    overall = np.min([np.ones(count, np.float32), *confidence.values()], axis=0)

    def matches(rule: Rule) -> NDArray[np.bool_]:
        match = np.ones(count, bool)
        for name, wanted in rule.wanted.items():
            match &= _among(classes[name.casefold()], wanted)[likeliest[name.casefold()]]
        if rule.confidence:
            named = [confidence[name.casefold()] for name in rule.wanted]
            match &= _within(np.min(named, axis=0) if named else overall, rule.confidence)
        for name, limit in rule.limits.items():
            match &= _within(items[name], limit)
        return match

    rule = np.full(count, -1, np.int16)
    for index in reversed(range(len(recipe.rules))):
        rule[matches(recipe.rules[index])] = index

    doubt = items["doubt"].astype(np.uint8)
    doubt[(doubt == Doubt.NONE) & (overall < recipe.min_confidence)] = Doubt.UNCERTAIN
    doubt[(doubt == Doubt.NONE) & (rule < 0)] = Doubt.NO_RULE
    rule[doubt != Doubt.NONE] = -1

    index_of = {name.casefold(): index for index, name in enumerate(outlets)}
    targets = [*(rule.outlet for rule in recipe.rules), recipe.fallback]  # so that rule -1 is the fallback
    outlet = np.array([index_of[name.casefold()] for name in targets], np.uint8)[rule]
    kinds = list(outlets.values())
    if "waste" in kinds and kinds[index_of[recipe.fallback.casefold()]] == "recirculating":
        outlet[doubt == Doubt.UNKNOWN] = kinds.index("waste")  # a stone must not circle for ever
    return Grades(rule, outlet, doubt)


def _among(classes: Sequence[str], wanted: Sequence[str]) -> NDArray[np.bool_]:
    folded = {name.casefold() for name in wanted}
    return np.array([name.casefold() in folded for name in classes])


def _within(values: NDArray[np.float32], limit: Range) -> NDArray[np.bool_]:
    return (values >= np.float32(limit.low)) & (values < np.float32(limit.high))
