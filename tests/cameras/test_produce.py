"""Drawn produce, produce cut from photos, and the truth about both."""

from collections import Counter
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from config.errors import InputError
from config.recipe import MEASURES
from simulator.produce import CROPS, drawn, from_photos, with_strays
from simulator.produce.crops import training_stream
from simulator.produce.paint import grid
from simulator.produce.specimen import specimen_of
from sortline.main import app
from vision.photos import labelled_photos, load_photo
from vision.stills import main_item

pool = cache(drawn)


@pytest.mark.parametrize("seed", range(10))
def test_the_truth_about_an_ellipse_is_its_geometry(seed):
    rng = np.random.default_rng(seed)
    length_mm, width_mm, angle = rng.uniform(25, 45), rng.uniform(12, 22), rng.uniform(0, 6)
    x, y = grid(length_mm, width_mm, angle, 0.25)
    inside = 1 - (2 * x / length_mm) ** 2 - (2 * y / width_mm) ** 2
    specimen = specimen_of({}, np.full((1, *x.shape, 3), (255, 0, 0), np.uint8), inside, 0.25)
    truth = {"length_mm": length_mm, "width_mm": width_mm, "diameter_mm": (length_mm * width_mm) ** 0.5}
    assert {name: specimen.measures[name] for name in truth} == pytest.approx(truth, abs=0.02)
    reach_mm = np.hypot(length_mm * np.cos(angle), width_mm * np.sin(angle)) / 2
    assert specimen.along_mm == pytest.approx((-reach_mm, reach_mm), abs=0.02)
    assert specimen.measures["hue_deg"] == pytest.approx(40, abs=0.1)  # of sRGB's red


@pytest.mark.parametrize(
    ("crop", "low_mm", "high_mm"), [("tomato", 22, 28), ("peanut", 22, 45), ("corn", 140, 220)]
)
def test_a_pool_has_every_class_in_its_share_and_sizes_in_range(crop, low_mm, high_mm):
    specimens = pool(crop).specimens
    for attribute, shares in CROPS[crop].shares.items():
        counts = Counter(specimen.classes[attribute] for specimen in specimens)
        assert {name: count / len(specimens) for name, count in counts.items()} == pytest.approx(
            shares, abs=0.01
        )
    assert all(low_mm - 0.3 < specimen.measures["length_mm"] < high_mm + 0.3 for specimen in specimens)


@pytest.mark.parametrize("crop", CROPS)
def test_each_look_is_whole_and_covers_the_area_that_the_truth_says(crop):
    for specimen in with_strays(pool(crop), foreign=0.1, debris=0.1).specimens:
        assert specimen.measures.keys() <= set(MEASURES)
        alpha = specimen.looks[0, ..., 3]
        assert not alpha[[0, -1]].any()
        assert not alpha[:, [0, -1]].any()
        diameter_mm = 2 * np.sqrt(alpha.sum() / 255 / np.pi) * specimen.mm_per_px
        if not specimen.is_debris:  # whose size is never scored
            assert diameter_mm == pytest.approx(specimen.measures["diameter_mm"], abs=0.05)


def test_a_crack_shows_in_its_telling_looks_and_not_from_the_other_side():
    def flesh_px(look):
        red, green, blue, _ = look[look[..., 3] == 255].T.astype(int)
        tan = (green > 0.6 * red) & (green < 0.88 * red) & (blue > 0.45 * green) & (blue < 0.8 * green)
        return np.count_nonzero(tan & (red < 240))  # a glint on an orange shoulder is tan too, but bright

    cracked = [specimen for specimen in pool("tomato").specimens if specimen.classes["class"] == "cracked"]
    for specimen in (each for each in cracked if each.measures["hue_deg"] < 60):
        assert 2 <= len(specimen.telling) <= 3, "so that one of four even views always shows it"
        for look in specimen.telling:
            assert flesh_px(specimen.looks[look]) > 50 + flesh_px(specimen.looks[(look + 4) % 8])


def test_a_pod_has_a_waist_only_if_it_has_two_kernels():
    for specimen in pool("peanut").specimens:
        outline = specimen.outline_mm.astype(np.float32)
        hull = cv2.convexHull(outline)
        waist_mm = max(cv2.pointPolygonTest(hull, point, True) for point in outline.tolist())
        assert (waist_mm > 0.6) == (specimen.measures["lobes"] == 2)


def test_an_ear_is_pale_for_the_share_of_its_length_that_the_truth_says():
    for specimen in (each for each in pool("corn").specimens if each.classes["condition"] == "sound"):
        red, _, blue, alpha = np.moveaxis(specimen.looks[0].astype(int), 2, 0)
        pale = ((blue > 0.75 * red) & (alpha > 127)).sum(axis=0) > (alpha > 127).sum(axis=0) / 2
        share = pale.sum() * specimen.mm_per_px / specimen.measures["length_mm"]
        assert share == pytest.approx(specimen.measures["bare_tip"], abs=0.012)


def test_strays_take_their_share_and_debris_is_far_smaller_than_any_item():
    specimens = with_strays(pool("corn"), foreign=0.1, debris=0.2).specimens
    assert np.mean([each.is_foreign for each in specimens]) == pytest.approx(0.1, abs=0.01)
    assert np.mean([each.is_debris for each in specimens]) == pytest.approx(0.2, abs=0.01)
    assert all((each.measures["diameter_mm"] < 15) == each.is_debris for each in specimens)


def test_a_seed_gives_the_same_pool_and_never_one_that_training_saw():
    fed = [specimen.measures["length_mm"] for specimen in pool("corn").specimens]
    assert fed == [specimen.measures["length_mm"] for specimen in drawn("Corn", 0).specimens]
    rng, classes = training_stream(0), {"variety": "dent", "condition": "sound"}
    assert not {CROPS["corn"].draw(rng, classes).measures["length_mm"] for _ in range(20)} & set(fed)


def test_a_misspelt_crop_is_named():
    with pytest.raises(InputError, match='Did you mean "tomato"'):
        drawn("tomatos")


def draw(crop, folder):
    CliRunner().invoke(app, ["draw", crop, "--out", str(folder), "--count", "2"], catch_exceptions=False)


@pytest.mark.parametrize("crop", CROPS)
def test_draw_writes_marked_class_folders_of_whole_items(crop, tmp_path):
    draw(crop, tmp_path)
    assert (tmp_path / "DRAWN.txt").is_file()
    for attribute, shares in CROPS[crop].shares.items():
        photos = labelled_photos(tmp_path if attribute == "class" else tmp_path / attribute)
        assert {name: len(paths) for name, paths in photos.items()} == dict.fromkeys(shares, 2)
        assert all(main_item(load_photo(paths[0])).boxes["whole"][0] for paths in photos.values())


def test_draw_keeps_out_of_a_folder_of_real_photos(tmp_path):
    (tmp_path / "good").mkdir()
    with pytest.raises(InputError, match="is not empty"):
        draw("tomato", tmp_path)


def photograph(path, colour, side_px=400):
    rgb = np.full((side_px, side_px, 3), 235, np.uint8)
    cv2.ellipse(rgb, ((side_px / 2, side_px / 2), (side_px * 0.6, side_px * 0.4), 30), colour, cv2.FILLED)
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(rgb).save(path)


@pytest.mark.parametrize("side_px", [100, 400, 1500])
def test_photos_are_cut_out_and_scaled_with_their_shape_and_colour(tmp_path, side_px):
    colours = {"ripe": (200, 30, 30), "unripe": (90, 160, 50)}
    for name, colour in colours.items():
        photograph(tmp_path / name / "1.png", colour, side_px)
    produce = from_photos(tmp_path, seed=1)
    assert produce.attributes == {"class": ("ripe", "unripe")}
    for specimen in produce.specimens:
        assert 21.8 < specimen.measures["length_mm"] < 28.2
        assert specimen.measures["elongation"] == pytest.approx(1.5, abs=0.05)
        skin = specimen.looks[0][specimen.looks[0, ..., 3] == 255, :3]
        assert skin.mean(axis=0) == pytest.approx(colours[specimen.classes["class"]], abs=6)


def test_a_photo_with_no_item_is_fed_and_named_and_an_unreadable_one_is_refused(tmp_path):
    photograph(tmp_path / "ripe" / "1.png", (200, 30, 30))
    photograph(blank := tmp_path / "ripe" / "2.png", (235, 235, 235))
    produce = from_photos(tmp_path)
    assert (len(produce.specimens), produce.uncut) == (2, (blank,))
    (tmp_path / "ripe" / "3.jpg").write_text("not a photo")
    with pytest.raises(InputError, match=r"3\.jpg"):
        from_photos(tmp_path)
