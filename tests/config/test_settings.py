"""Line files and recipes, as people type them."""

import re
import sys
from pathlib import Path

import pytest

from config.errors import InputError
from config.files import MAX_FILE_BYTES, write_whole
from config.line import load_line
from config.matching import check_recipe
from config.recipe import MAX_RULES, load_recipe
from config.starters import EXAMPLES, example_files, write_files

CLASSES = {"class": ("good", "cracked", "deformed", "wrinkled")}


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, example_files(EXAMPLES["tomato"]))
    return tmp_path


def edited(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    return path


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=list(EXAMPLES))
def test_each_example_loads(tmp_path, example):
    write_files(tmp_path, example_files(example))
    line = load_line(tmp_path / "line.toml")
    assert line.database.folder == tmp_path / "data"
    assert line.outlets[load_recipe(line.recipe).recipe.fallback].kind != "saleable"


def test_examples_never_overwrite_a_users_files(folder):
    (folder / "line.toml").write_text("mine")
    with pytest.raises(InputError, match="already has"):
        write_files(folder, example_files(EXAMPLES["corn"]))
    assert (folder / "line.toml").read_text() == "mine"
    assert not (folder / "recipes/corn.toml").exists()


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("speed_mm_s", "Speed_MM_S").replace("[belt]", "[Belt]"),
        lambda text: text.replace('"grader"', '"Grader"').replace("BayerRG8", "bayerrg8"),
        lambda text: text.replace('"recipes/tomato.toml"', r"'recipes\tomato.toml'"),
    ],
)
def test_ordinary_variations_give_the_same_line(folder, retype):
    path = folder / "line.toml"
    clean = load_line(path)
    path.write_bytes(retype(path.read_text()).encode())
    assert load_line(path) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("speed_mm_s", "speed_mms", 'belt.speed_mms is not a setting. Did you mean "speed_mm_s"?'),
        (
            "distance_mm = 810",
            "distance_mm = 90",
            "outlets.small.distance_mm is 90, inside the camera's view",
        ),
        (
            "distance_mm = 1010",
            "distance_mm = 700",
            "outlets.recirculate.distance_mm is 700, but must be past",
        ),
        ("count = 8", "count = 9", "lanes puts lane 9 at 286.875 mm across the belt, in view of no camera"),
        ("frames_per_s = 30", "frames_per_s = 5", "cameras[1].frames_per_s lets the belt move 224 mm"),
        ('kind = "recirculating"', 'kind = "saleable"', "outlets.recirculate.kind is saleable"),
        ('"grader"', '"reject-sorter"', "needs exactly one outlet with a `gate`"),
        ("mm_per_px = 0.25", "mm_per_px = 0,25", "Numbers take a decimal point"),
        ("mm_per_px = 0.25", 'mm_per_px = "0,25"', "cameras[1].mm_per_px is '0,25'"),
        ("mm_per_px = 0.25", "mm_per_px = nan", "cameras[1].mm_per_px is nan"),
        ("[[cameras]]", "[cameras]", "Head each one [[cameras]]"),
        ("count = 8", "count = true", "lanes.count cannot be true or false"),
        ("counts_per_mm = 10", "", "encoder.counts_per_mm is missing"),
        ("recipes/tomato", r"recipes\tomato", "recipe has a control character in it"),
    ],
)
def test_a_mistake_in_the_line_file_is_named_with_its_file_and_key(folder, old, new, message):
    path = edited(folder / "line.toml", old, new)
    with pytest.raises(InputError, match=re.escape(message)) as error:
        load_line(path)
    assert str(error.value).startswith(str(path))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('class = "deformed"', 'class = "deformd"', 'Did you mean "deformed"?'),
        ('outlet = "large"', 'outlet = "larg"', 'rules[4].outlet names "larg", which is not an outlet'),
        ('fallback = "recirculate"', 'fallback = "small"', "Doubtful items must not ship"),
        ("diameter_mm = { min = 25 }", "", 'rules[5] ("small") can never match: "large" comes first'),
        ('class = "deformed"', 'class = "Cracked"', 'rules[2] ("misshapen") can never match'),
        ("{ min = 25 }", "{ min = 25, max = 20 }", "rules[4].diameter_mm.min is 25, not below"),
        ("hue_deg = { min = 65 }", "confidence = { min = 90 }", "Write 90% as 0.9"),
        ("hue_deg = { min = 65 }", "bare_tip = { min = 8 }", "can never match: it is always from 0 to 1."),
        ("hue_deg = { min = 65 }", "elongation = { max = 0.8 }", "it is always 1 or more."),
        ("{ min = 25 }", "{ min = 250 }", "rules[4].diameter_mm can never match: it is always from 0 to 36"),
        ('name = "small"', 'name = "large"', 'rules[5].name is "large" again'),
    ],
)
def test_a_mistake_in_a_recipe_is_named(folder, old, new, message):
    outlets = load_line(folder / "line.toml").outlet_kinds
    path = edited(folder / "recipes/tomato.toml", old, new)
    with pytest.raises(InputError, match=re.escape(message)):
        check_recipe(load_recipe(path), outlets, CLASSES)


def test_files_past_the_limits_are_refused(folder):
    path = folder / "recipes/tomato.toml"
    text = path.read_text()
    rules = "".join(f'[[rules]]\nname = "r{n}"\noutlet = "waste"\n' for n in range(MAX_RULES))
    for content, message in [
        (text + rules, "at most 200"),
        (text + "#" * MAX_FILE_BYTES, "too large"),
        ("a = " + "[" * 100_000, "too deeply"),
        ("a." * 2000 + "a = 1", "too deeply"),
        ("[" + "'a' . \"b\"." * 2000 + "c]", "too deeply"),
        ("a = " + "1" * 5000, "not valid TOML"),
        ("rules = [" + "{}," * 100 + "]", r"has \d+ more mistakes"),
    ]:
        path.write_text(content)
        with pytest.raises(InputError, match=message):
            load_recipe(path)
    with pytest.raises(InputError, match="cannot be read"):
        load_line(Path("nowhere.toml"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_rewritten_line_file_stays_private_and_stays_linked(folder):
    (folder / "line.toml").chmod(0o600)
    (folder / "link.toml").symlink_to("line.toml")
    write_whole(folder / "link.toml", b"new")
    assert (folder / "line.toml").read_bytes() == b"new"
    assert (folder / "line.toml").stat().st_mode & 0o777 == 0o600
