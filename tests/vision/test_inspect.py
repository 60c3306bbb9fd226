import csv
import json
from importlib.resources import files

import cv2
import numpy as np
import pytest
from PIL import Image

from config.errors import InputError
from tests.vision.rig import CAMERA, LOADED, RED, Bench, photo, sortline

RECIPE = files("config") / "examples/tomato/recipes/tomato.toml"


def rows_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    bench = Bench(camera=CAMERA.changed(pixel_format="RGB8"))
    Image.fromarray(bench.frame(LOADED).pixels).save(path := tmp_path_factory.mktemp("scan") / "扫描.png")
    return path, bench.specimens


def test_with_no_settings_it_finds_and_measures_in_pixels(scan):
    rows = rows_of(sortline("inspect", scan[0].parent, "--json"))
    assert len(rows) == len(LOADED)
    assert {row["unit"] for row in rows} == {"px"}
    assert "class" not in rows[0]


def test_a_recipe_gives_each_item_its_class_size_and_outlet(scan):
    path, specimens = scan
    rows = rows_of(sortline("inspect", path, "--recipe", RECIPE, "--mm-per-px", 0.25, "--json"))
    truth = [specimens[abs(LOADED - complex(row["x"], row["y"]) / 4).argmin()] for row in rows]
    assert [row["length"] for row in rows] == pytest.approx([s.measures["length_mm"] for s in truth], abs=0.2)
    assert np.mean([row["class"] == s.classes["class"] for row, s in zip(rows, truth, strict=True)]) > 0.75
    assert {row["outlet"] for row in rows if row["class"] == "wrinkled"} == {"waste"}
    assert all(row["diameter"] >= 25 for row in rows if row["outlet"] == "large")


def test_millimetre_rules_are_never_applied_to_pixels(scan):
    with pytest.raises(InputError, match="--mm-per-px"):
        sortline("inspect", scan[0], "--recipe", RECIPE)


def test_files_of_one_name_keep_their_own_results_and_a_bad_one_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("=a", "b"):
        (tmp_path / folder).mkdir()
        Image.fromarray(photo([(300, 200, 150, 100, 0, RED)])).save(f"{folder}/1.jpg")
    (tmp_path / "=a/0.jpg").write_text("not a photo")
    result = sortline("inspect", "=a", "b", "--out", "out")
    assert result.exit_code == 2
    assert "0.jpg is not a JPEG" in result.stderr
    rows = list(csv.DictReader((tmp_path / "out/items.csv").read_text("utf-8-sig").splitlines()))
    assert [row["file"][:3] for row in rows] == ["'=a", "b/1"]
    assert len({row["crop"] for row in rows if (tmp_path / "out" / row["crop"]).exists()}) == 2
    assert len(list(tmp_path.glob("out/annotated/*.jpg"))) == 2
    with pytest.raises(InputError, match="not empty"):
        sortline("inspect", "b", "--out", "out")


def test_many_photos_shared_among_processes_give_the_same_results_in_order(tmp_path, monkeypatch):
    (photos := tmp_path / "photos").mkdir()
    for number in range(20):
        Image.fromarray(photo([(80, 60, 60 + number, 50, 0, RED)], (160, 120))).save(
            photos / f"{number:02}.png"
        )
    (photos / "07.png").write_text("not a photo")
    results = []
    for least in (1000, 1):
        monkeypatch.setattr("controller.desk.batch._WORTH_PROCESSES", least)
        result = sortline(
            "inspect", photos, "--model", "bundled:tomato", "--out", out := tmp_path / str(least)
        )
        written = {path.name: path.read_bytes() for path in out.rglob("*.*")}
        results.append((result.exit_code, result.stdout, result.stderr, written))
    assert results[0] == results[1]
    assert "07.png is not a JPEG" in result.stderr
    assert len(written) == 2 * 19 + 1


def film(path, alike, travels, pitch=70):
    """Two lanes of evenly spaced items. Gives the lengths of those that are ever whole."""
    rng = np.random.default_rng(1)
    items = [
        (
            x,
            y,
            *(
                (46, 40, 0, RED)
                if alike
                else (*rng.uniform((42, 34), (54, 42)), 0, (200, int(rng.integers(30, 150)), 30))
            ),
        )
        for x in range(-pitch * 40, pitch * 40, pitch)
        for y in (45, 115)
    ]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (480, 160))
    for travel in travels:
        writer.write(
            photo([(x + travel, *rest) for x, *rest in items if -50 < x + travel < 530], (480, 160))[
                ..., ::-1
            ]
        )
    writer.release()
    margins = [
        max(min(x + travel, 479 - x - travel) for travel in travels) - length / 2
        for x, _, length, *_ in items
    ]
    assert not any(0 < margin < 3 for margin in margins), "an item is too near the edge to call"
    return sorted(item[2] for item, margin in zip(items, margins, strict=True) if margin > 0)


@pytest.mark.parametrize(
    "steps",
    [[70] * 14, [-64] * 14, [30, 40, 50, 60, 70, 140, 70, 0, 0, 35, 70, 65]],
    ids=["one pitch", "left", "uneven"],
)
def test_evenly_spaced_items_in_a_video_are_counted_once(tmp_path, steps):
    lengths = film(tmp_path / "belt.avi", False, np.cumsum([-8, *steps]))
    rows = rows_of(sortline("inspect", tmp_path, "--json", "--out", tmp_path / "out"))
    assert sorted(row["length"] for row in rows) == pytest.approx(lengths, abs=1.5)
    assert max(row["views"] for row in rows) == 4


def test_identical_items_need_the_belt_speed(tmp_path):
    lengths = film(path := tmp_path / "belt.avi", True, -8 + 60 * np.arange(15))
    refused = sortline("inspect", path, "--json")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert "--speed" in refused.stderr
    assert len(rows_of(sortline("inspect", path, "--json", "--speed", 1700))) == len(lengths)


def test_a_file_that_is_no_video_is_named(tmp_path):
    (tmp_path / "a.mp4").write_text("nothing")
    assert "a.mp4 is not a video" in sortline("inspect", tmp_path).stderr
