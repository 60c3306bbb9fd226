"""When items are viewed: rendered frames through the inspector, with no clock."""

from collections import defaultdict

import numpy as np
import pytest

from controller.inspection.inspector import Inspector
from controller.jobs import check_job
from controller.reports import Stint
from simulator.render import Renderer
from sortline.scenario import Options, build_scenario
from vision.frames import Frame

PLACES_MM = 60 + 47.0 * np.arange(8)


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return build_scenario(Options(), tmp_path_factory.mktemp("line"))


def watch(scenario, positions_mm, start_mm=0):
    """The items that were reported, the belt's position at each one's views, and the belt inspected."""
    line = scenario.line
    stint = Stint(0, -np.inf, check_job(scenario.recipe, line, simulated=True), None)
    inspector = Inspector(line, 0, [stint], lambda job: None)
    renderer = Renderer(line.cameras[0], scenario.produce)
    across_mm = np.array([line.lanes.centre_mm(lane) for lane in range(1, 9)])
    items, viewed_mm, spans = [], defaultdict(list), []
    for number, position_mm in enumerate(positions_mm):
        pixels = renderer.render(np.arange(8), position_mm - PLACES_MM, across_mm, 0, position_mm)
        findings = inspector.inspect(Frame(pixels, "BayerRG8", number, 0, 0), start_mm + position_mm)
        items += [item for sighted in findings.sighted for item in sighted.items]
        spans += findings.spans
        for track in inspector.tracker.tracks:
            if track["views"] > len(viewed_mm[track["id"]]):
                viewed_mm[track["id"]].append(position_mm)
    return sorted(items, key=lambda item: item["lane"]), np.array(list(viewed_mm.values())), spans


@pytest.mark.parametrize("step_mm", [11, 37.3, 60])
def test_each_item_has_all_its_views_spread_over_the_picture(scenario, step_mm):
    items, viewed_mm, spans = watch(scenario, np.arange(0, 900, step_mm))
    assert [item["views"] for item in items] == [4] * 8
    truth_mm = [specimen.measures["diameter_mm"] for specimen in scenario.produce.specimens[:8]]
    assert [item["diameter_mm"] for item in items] == pytest.approx(truth_mm, abs=0.3)
    assert np.diff(viewed_mm).min() >= min(37, step_mm * 5)
    assert np.ptp(viewed_mm, axis=1).min() >= 180
    assert spans[-1][1] > 900 - 360 / 2, "the empty belt behind them is reported too"


def test_views_keep_their_spacing_late_in_a_shift_on_a_belt_whose_speed_wavers(scenario):
    steps_mm = np.random.default_rng(0).normal(15, 0.3, 60)
    _, viewed_mm, _ = watch(scenario, steps_mm.cumsum(), start_mm=2e7)
    assert np.diff(viewed_mm) == pytest.approx(77, abs=16)


def test_a_belt_that_rocks_where_it_stands_gives_no_second_view_of_the_same_side(scenario):
    rocking_mm = [at_mm + back_mm for at_mm in np.arange(0, 480, 20) for back_mm in (0, -20, 0)]
    _, viewed_mm, _ = watch(scenario, [*rocking_mm, *np.arange(480, 800, 20)])
    assert np.diff(viewed_mm).min() >= 40
