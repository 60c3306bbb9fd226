"""Turns the options of `demo` and `simulate` into a line, a recipe and produce to feed."""

import socket
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from config.editing import with_values
from config.errors import InputError
from config.line import MAX_OUTLETS, Line, load_line
from config.matching import check_recipe
from config.outlets import Outlet
from config.recipe import BUNDLED, RecipeFile, load_recipe, parse_recipe
from config.service import ServiceSettings
from config.starters import example_files, example_named, write_files
from controller.reach import longest_reach_mm
from models.classifier import load_classifier
from simulator.feeder import Load
from simulator.produce import CROPS, Produce, drawn, from_photos, with_strays
from sortline.progress import progress_bar

_WASTE_CLASSES = ("reject", "waste")
_SMALLEST_PITCH_MM = 35.0
_POCKET_FILL = 0.85
_STREWN_MM2 = 3000.0  # of belt for each item, where there are no lanes


@dataclass(frozen=True)
class Options:
    line: Path | None = None
    crop: str | None = None
    photos: Path | None = None
    model: str | None = None
    cameras: int = 1
    rate: float | None = None
    touching: float = 0
    strays: float = 0
    seed: int = 0
    port: int | None = None
    data: Path | None = None


@dataclass(frozen=True)
class Scenario:
    line: Line
    recipe: RecipeFile
    produce: Produce
    load: Load
    seed: int


def build_scenario(options: Options, scratch: Path) -> Scenario:
    """Its files go in `scratch`. A user's line file lends its geometry, and none of its addresses."""
    example = example_named(options.crop or "tomato")
    if options.line is None:
        write_files(scratch, example_files(example))
    line = load_line(options.line or scratch / "line.toml")
    recipe = load_recipe(line.recipe)
    bundled_crop = (recipe.recipe.model or "").removeprefix(f"{BUNDLED}drawn-")
    crop = bundled_crop if options.crop is None and bundled_crop in CROPS else example.crop

    if options.model:
        line, recipe = _with_model(line, recipe, options.model, keep_rules=options.line is not None)
    elif options.photos and options.line is None:
        recipe = _rewritten(
            recipe,
            None,
            [
                {"name": "large", "diameter_mm": {"min": 22}, "outlet": "large"},
                {"name": "small", "outlet": "small"},
            ],
        )
    if options.line is None:
        recipe.path.write_text(recipe.text, encoding="utf-8")

    if options.photos:
        with progress_bar("Cutting out the photos") as show:
            produce = from_photos(options.photos, options.seed, show)
    else:
        produce = drawn(crop, options.seed)
    if options.strays:
        produce = with_strays(produce, options.seed, foreign=options.strays / 2, debris=options.strays / 2)
    line = _side_by_side(line, options.cameras).changed(
        database=line.database.changed(folder=options.data or scratch / "data", plant=None),
        service=ServiceSettings(
            port=options.port or _free_port(), time_zone=line.service.time_zone, shifts=line.service.shifts
        ),
    )
    return Scenario(
        line, recipe, produce, Load(_pitch_mm(line, produce, options.rate), options.touching), options.seed
    )


def _with_model(line: Line, recipe: RecipeFile, model: str, keep_rules: bool) -> tuple[Line, RecipeFile]:
    """The recipe's own rules if they fit the model, and otherwise an outlet for each class."""
    attributes = load_classifier(model).attributes
    model = model if model.lower().startswith(BUNDLED) else str(Path(model).absolute())
    swapped = _rewritten(recipe, model, None)
    try:
        check_recipe(swapped, line.outlet_kinds, attributes)
    except InputError:
        if keep_rules:
            raise
    else:
        return line, swapped

    attribute, classes = next(iter(attributes.items()))
    first, end = next(iter(line.outlets.values())), line.outlets[line.end_outlet]
    if line.machine != "grader":
        raise InputError(
            f"{model} has other classes than the recipe for this reject sorter. Give a line file."
        )
    names = ["waste", *(name for name in classes if name.casefold() not in _WASTE_CLASSES)]
    if len(names) > MAX_OUTLETS - 2 or line.end_outlet in map(str.casefold, names):
        raise InputError(f"The classes of {model} cannot each have an outlet. Give a line file and a recipe.")
    step_mm = list(line.outlets.values())[1].distance_mm - first.distance_mm
    outlets: dict[str, Outlet] = {
        name: first.changed(kind="saleable" if n else "waste", distance_mm=first.distance_mm + n * step_mm)
        for n, name in enumerate(names)
    }
    outlets[line.end_outlet] = end.changed(distance_mm=first.distance_mm + len(names) * step_mm)
    rules: list[dict[str, object]] = [
        {"name": name, "attributes": {attribute: name}, "outlet": name if name in names else "waste"}
        for name in classes
    ]
    return line.changed(outlets=outlets), _rewritten(recipe, model, rules)


def _rewritten(file: RecipeFile, model: str | None, rules: list[dict[str, object]] | None) -> RecipeFile:
    text, recipe = file.text, file.recipe
    if rules is not None:
        kept = {"fallback": recipe.fallback, "views": recipe.views, "item": recipe.item.model_dump()}
        text = tomlkit.dumps({"name": "by-class" if model else "by-size", **kept, "rules": rules})
    return parse_recipe(with_values(text, {("model",): model}) if model else text, file.path)


def _side_by_side(line: Line, copies: int) -> Line:
    """The line's cameras and lanes, repeated across a wider belt."""
    cameras = [camera.changed(calibration=None, producer=None, serial=camera.name) for camera in line.cameras]
    if copies == 1:
        return line.changed(cameras=cameras)
    if line.lanes is None or len(cameras) > 1:
        raise InputError("--cameras repeats the one camera of a line with lanes, and this line is not one.")
    width_mm = line.lanes.count * line.lanes.pitch_mm
    return line.changed(
        lanes=line.lanes.changed(count=line.lanes.count * copies),
        cameras=[
            cameras[0].changed(
                name=f"camera-{n + 1}", serial=str(n), across_mm=cameras[0].across_mm + n * width_mm
            )
            for n in range(copies)
        ],
    )


def _pitch_mm(line: Line, produce: Produce, items_per_s: float | None) -> float:
    longest_mm = max(specimen.along_mm[1] - specimen.along_mm[0] for specimen in produce.specimens)
    if line.lanes is None:
        usual_mm = _STREWN_MM2 / line.cameras[0].view_width_mm
        least_mm = usual_mm / 2
    elif line.belt.pocket_mm:
        usual_mm, least_mm = line.belt.pocket_mm / _POCKET_FILL, line.belt.pocket_mm
    else:
        least_mm = longest_mm + 2
        usual_mm = max(_SMALLEST_PITCH_MM, least_mm, 0.55 * longest_mm + longest_reach_mm(line) + 3)
    if items_per_s is None:
        return usual_mm
    belt_mm_s = line.belt.speed_mm_s * (line.lanes.count if line.lanes else 1)
    if belt_mm_s / items_per_s < least_mm:
        raise InputError(
            f"--rate is {items_per_s:g}, but only {belt_mm_s / least_mm:.0f} items/s fit on this belt."
        )
    return belt_mm_s / items_per_s


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
