from itertools import product
from typing import get_args

import cv2
import numpy as np
import pytest

from config.camera import PixelFormat
from config.recipe import ItemSize
from simulator.produce import with_strays
from simulator.render import Renderer
from tests.vision.rig import CAMERA, LOADED, RED, SIZES, Bench, grid, nearest, noisy, photo, produce
from vision.crops import cut_crops
from vision.finder import Finder
from vision.frames import Frame
from vision.measures import measure
from vision.stills import main_item

RGB_CAMERA = CAMERA.changed(pixel_format="RGB8")
CORN_CAMERA = CAMERA.changed(mm_per_px=0.5)


def errors(bench, found, places, name, first=0):
    truth = [specimen.measures[name] for specimen in bench.specimens[first : first + len(places)]]
    return measure(found, nearest(found, places))[name] - truth


@pytest.mark.parametrize("belt", ["white", "black", "blue", "glossy"])
def test_a_crowded_first_frame_is_measured_to_a_tenth_of_a_millimetre(belt):
    bench = Bench(belt=belt)
    found = bench.find(LOADED)
    assert len(found) == len(LOADED)
    assert found.boxes["whole"].all()
    assert not found.boxes["double"].any()
    for name in ("length_mm", "width_mm", "diameter_mm"):
        assert abs(errors(bench, found, LOADED, name)).mean() < 0.1
    assert np.median(abs(errors(bench, found, LOADED, "hue_deg"))) < 2


@pytest.mark.parametrize(
    ("pixel_format", "flow"),
    list(zip(get_args(PixelFormat), ["right", "left", "down", "up"] * 2, strict=False)),
)
def test_places_are_on_the_belt_for_every_format_and_flow(pixel_format, flow):
    bench = Bench(camera=CAMERA.changed(pixel_format=pixel_format, flow=flow, across_mm=300))
    places = grid([30, 90], [325, 370])
    found = bench.find(places)
    boxes = found.boxes[nearest(found, places)]
    assert len(found) == len(places)
    assert abs(boxes["along_mm"] + 1j * boxes["across_mm"] - places).max() < 0.7
    noses = [specimen.along_mm[1] for specimen in bench.specimens[:4]] + places.real
    assert boxes["along_max_mm"] == pytest.approx(noses, abs=1.2)
    if pixel_format != "Mono8":
        assert abs(errors(bench, found, places, "hue_deg")).max() < 8


def test_sizes_and_places_allow_for_height_above_the_belt():
    bench = Bench(camera=CAMERA.changed(lens_height_mm=400))
    places = grid([25, 120, 215], [30, 100])
    frame = bench.frame(places)
    found = bench.finder.find(frame)
    assert abs(errors(bench, found, places, "diameter_mm")).max() < 0.1
    assert found.boxes["along_mm"][nearest(found, places)] == pytest.approx(places.real, abs=0.6)
    assert errors(bench, Finder(CAMERA, SIZES["tomato"]).find(frame), places, "diameter_mm").min() > 0.5


def test_a_sliver_at_the_edge_is_reported_as_not_whole():
    bench = Bench()
    found = bench.find([3 - bench.specimens[0].along_mm[1] + 60j])
    assert found.boxes["whole"].tolist() == [False]


def touching(one, other, degrees):
    """The step from one specimen to another that presses lightly on it."""
    way = np.exp(1j * np.radians(degrees))
    fixed, moving = one.outline_mm.astype(np.float32), other.outline_mm[::3] @ [1, 1j]
    for apart in np.arange(np.ptp(fixed) + np.ptp(other.outline_mm), 0, -0.3):
        points = moving + apart * way
        close = points[
            (abs(points.real) < fixed[:, 0].max() + 2) & (abs(points.imag) < fixed[:, 1].max() + 2)
        ]
        if any(cv2.pointPolygonTest(fixed, (p.real, p.imag), False) > 0 for p in close):
            return apart * way
    raise AssertionError


@pytest.mark.parametrize(
    ("crop", "camera", "angles"),
    [
        ("tomato", CAMERA, range(0, 180, 20)),
        ("peanut", CAMERA, range(0, 360, 20)),
        ("corn", CORN_CAMERA, [70, 90, 100]),
    ],
)
def test_touching_items_are_found_one_by_one(crop, camera, angles):
    bench = Bench(crop, "blue", camera)
    for first, degrees in enumerate(angles):
        step = touching(*bench.specimens[first : first + 2], degrees)
        places = complex(camera.view_length_mm, camera.view_width_mm) / 2 + np.array([-step, step]) / 2
        found = bench.find(places, first)
        assert found.boxes["double"].tolist() == [False, False]
        assert abs(errors(bench, found, places, "diameter_mm", first)).max() < 0.06 * abs(step)


def test_what_cannot_be_separated_or_is_too_long_is_a_double():
    heap = [(200 + x, 270 + y, 100, 100, 0, RED) for x, y in ((0, 0), (60, 5), (30, 55), (85, 60))]
    found = Finder(RGB_CAMERA, SIZES["tomato"]).find(
        noisy(photo([*heap, (700, 270, 170, 90, 30, RED)], (960, 544)))
    )
    assert found.boxes["double"].tolist() == [True, True]


def test_a_pod_is_not_split_at_its_waist_and_its_kernels_are_counted():
    bench = Bench("peanut", "blue")
    places = grid([30, 90, 150, 210], [35, 100])
    for first in range(0, 64, 8):
        found = bench.find(places, first)
        assert len(found) == len(places)
        assert not errors(bench, found, places, "lobes", first).any()
    assert {specimen.measures["lobes"] for specimen in bench.specimens[:64]} >= {1, 2}


@pytest.mark.parametrize("mm_per_px", [0.25, 0.3, 0.4])
def test_no_pod_of_the_pool_is_split_wherever_it_lies_on_the_mosaic(mm_per_px):
    bench = Bench("peanut", "blue", CAMERA.changed(width_px=1440, height_px=1080, mm_per_px=mm_per_px))
    bench.finder.item = ItemSize(min_width_mm=8, max_length_mm=50)
    places = grid(range(30, 280, 60), range(30, 250, 52))
    for first, shift in product(range(0, 250, 25), 2 * mm_per_px * grid(range(3), range(3))):
        assert len(bench.find(places + shift, first)) == len(places)


def test_an_ear_is_measured_whole_with_its_bare_tip():
    bench = Bench("corn", "blue", CORN_CAMERA)
    places = grid([240], [50, 135, 220])
    tips = []
    for first in range(0, 18, 3):
        found = bench.find(places, first)
        assert abs(errors(bench, found, places, "length_mm", first)).max() < 2
        tips += errors(bench, found, places, "bare_tip", first).tolist()
    assert np.quantile(np.abs(tips), 0.9) < 0.04
    assert max(specimen.measures["bare_tip"] for specimen in bench.specimens[:18]) > 0.1


def test_loose_kernels_and_silks_are_not_items_but_stones_and_leaves_are():
    pool = with_strays(produce("corn"), 0, foreign=0.1, debris=0.2)
    renderer, finder = Renderer(CORN_CAMERA, pool, "blue"), Finder(CORN_CAMERA, SIZES["corn"])
    strays = [(i, s.is_foreign) for i, s in enumerate(pool.specimens) if s.is_foreign or s.is_debris]
    assert {is_foreign for _, is_foreign in strays} == {True, False}
    for index, is_foreign in strays:
        assert (
            len(finder.find(Frame(renderer.render([index], [240], [135], 0, 0), "BayerRG8", 0, 0, 0)))
            == is_foreign
        )


def test_a_new_item_size_applies_to_the_next_frame():
    bench = Bench()
    assert len(bench.find(LOADED)) == len(LOADED)
    bench.finder.item = ItemSize(min_width_mm=32, max_length_mm=90)
    assert len(bench.find(LOADED)) == 0


def test_a_large_photo_and_a_live_frame_give_the_same_crop():
    def scene(zoom, x, y, size, backdrop):
        spots = [
            (x + zoom * dx, y + zoom * dy, 14 * zoom, 9 * zoom, 0, (240, 200, 90))
            for dx, dy in ((20, 5), (-25, -18))
        ]
        rgb = photo([(x, y, 120 * zoom, 90 * zoom, 25, RED), *spots], size, backdrop)
        if zoom > 1:  # detail that the live camera could not resolve must not alias into the crop
            rgb[::2] = (rgb[::2] * 0.85).astype(np.uint8)
            rgb[1::2] = (rgb[1::2] * 1.15).clip(0, 255).astype(np.uint8)
        return rgb

    live = Finder(RGB_CAMERA, SIZES["tomato"]).find(noisy(scene(1, 301, 203, (960, 544), (30, 80, 170))))
    still = main_item(scene(5, 500, 400, (1000, 800), (200, 200, 200)))
    one, other = (cut_crops(found, [0])[0].astype(int) for found in (live, still))
    assert abs(one - other).mean() < 4
    assert one[..., 2].max() < 120, "the blue belt leaked into the crop"
    assert one[:, 32].any(axis=1).sum() > one[48].any(axis=1).sum() > 58


def test_a_rotten_spot_at_the_rim_stays_in_the_item():
    dark = (25, 25, 25)
    found = main_item(photo([(320, 240, 220, 200, 0, RED), (405, 240, 70, 50, 0, dark)], backdrop=dark))
    assert found.mask(0)[240, 405]


@pytest.mark.parametrize("seed", range(4))
def test_any_picture_at_all_gives_finite_results(seed):
    rng = np.random.default_rng(seed)
    blotches = (
        cv2.resize(rng.random((10 * 2**seed, 18 * 2**seed)), (960, 544), interpolation=cv2.INTER_CUBIC) > 0.7
    )
    rgb = np.where(blotches[..., None], np.uint8(RED), np.uint8(220))
    found = Finder(RGB_CAMERA, ItemSize(min_width_mm=2, max_length_mm=30)).find(noisy(rgb))
    every = range(len(found))
    assert len(cut_crops(found, every)) == len(found) > 0
    assert np.isfinite(measure(found, every).view(np.float32)).all()
