"""Checks that a recipe fits a line's outlets and a model's classes, and that each rule can match."""

from collections.abc import Iterable, Mapping
from math import inf

from config.errors import InputError, suggest
from config.files import BadKey
from config.outlets import OutletKind
from config.recipe import Attributes, Range, Recipe, RecipeFile, Rule

_SCALES = {
    "elongation": (1, inf),
    "roundness": (0, 1),
    "hue_deg": (0, 360),
    "chroma": (0, inf),
    "lightness": (0, 100),
    "lobes": (1, inf),
    "bare_tip": (0, 1),
}


def check_recipe(file: RecipeFile, outlets: Mapping[str, OutletKind] | None, attributes: Attributes) -> None:
    """With no `outlets`, as when only photos are inspected, any outlet name will do."""
    try:
        if outlets is not None:
            _check_outlets(file.recipe, outlets)
        _check_classes(file.recipe, attributes)
        _check_scales(file.recipe)
        _check_order(file.recipe)
    except BadKey as error:
        raise InputError(f"{file.path}: {error.key} {error}") from None


def _find(typed: str, names: Iterable[str], key: str, what: str) -> str:
    for name in names:
        if name.casefold() == typed.casefold():
            return name
    raise BadKey(key, f'names "{typed}", which is not {what}. {suggest(typed, names)}')


def _check_outlets(recipe: Recipe, outlets: Mapping[str, OutletKind]) -> None:
    fallback = _find(recipe.fallback, outlets, "fallback", "an outlet of the line")
    if outlets[fallback] == "saleable":
        raise BadKey("fallback", f'is "{fallback}", a saleable outlet. Doubtful items must not ship.')
    for number, rule in enumerate(recipe.rules, 1):
        _find(rule.outlet, outlets, f"rules[{number}].outlet", "an outlet of the line")


def _check_classes(recipe: Recipe, attributes: Attributes) -> None:
    every_class = [name for classes in attributes.values() for name in classes]
    for typed in recipe.condemn:
        _find(typed, every_class, "condemn", "a class of the model")
    for number, rule in enumerate(recipe.rules, 1):
        key = f"rules[{number}]"
        if (rule.wanted or rule.confidence) and not attributes:
            raise BadKey(key, "asks for a class or a confidence, but the recipe has no `model`.")
        for typed, wanted in rule.wanted.items():
            attribute = _find(typed, attributes, key, "an attribute of the model")
            for name in wanted:
                _find(name, attributes[attribute], f"{key}.{typed}", "a class of the model")
        if rule.confidence and rule.confidence.high <= recipe.min_confidence:
            raise BadKey(
                f"{key}.confidence",
                f"can never match: below `min_confidence` ({recipe.min_confidence:g}) an item is uncertain.",
            )


def _check_scales(recipe: Recipe) -> None:
    """A share typed as a percentage would otherwise let every item past its rule, unnoticed."""
    for number, rule in enumerate(recipe.rules, 1):
        for name, limit in rule.limits.items():
            least, most = _SCALES.get(name, (0, recipe.item.max_length_mm))
            if limit.high <= least or limit.low > most:
                scale = f"{least:g} or more" if most == inf else f"from {least:g} to {most:g}"
                why = "" if name in _SCALES else ", since anything over `item.max_length_mm` is a double"
                raise BadKey(f"rules[{number}].{name}", f"can never match: it is always {scale}{why}.")


def _check_order(recipe: Recipe) -> None:
    for number, rule in enumerate(recipe.rules, 1):
        for earlier in recipe.rules[: number - 1]:
            if _covers(earlier, rule):
                raise BadKey(
                    f"rules[{number}]",
                    f'("{rule.name}") can never match: "{earlier.name}" comes first and takes all of its '
                    "items. Move it above that rule.",
                )


def _covers(wide: Rule, narrow: Rule) -> bool:
    wide_classes, narrow_classes = _folded(wide), _folded(narrow)
    same_confidence = wide_classes.keys() == narrow_classes.keys()
    return (
        all(name in narrow_classes and narrow_classes[name] <= names for name, names in wide_classes.items())
        and all(_contains(limit, narrow.limits.get(name)) for name, limit in wide.limits.items())
        and (not wide.confidence or (same_confidence and _contains(wide.confidence, narrow.confidence)))
    )


def _folded(rule: Rule) -> dict[str, set[str]]:
    return {key.casefold(): {name.casefold() for name in names} for key, names in rule.wanted.items()}


def _contains(wide: Range, narrow: Range | None) -> bool:
    return narrow is not None and wide.low <= narrow.low and narrow.high <= wide.high
