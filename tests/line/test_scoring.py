"""A simulated line sorts what it is fed, and its score shows it when it does not."""

from dataclasses import replace

import numpy as np
import pytest

from controller.log.dump import dump
from simulator.scoring import NEVER, score
from sortline.rig import running
from sortline.simulated import claims_of, simulate
from tests.line.rig import gentle


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scenario = gentle(tmp_path_factory.mktemp("line"))
    with running(scenario) as rig:
        rig.start_line()
        rig.machine.submit(rig.machine.shift(3, [], rig.supervisor.pids)).result()
    claims = claims_of(scenario.line, dump(scenario.line.database.folder), 0)
    return claims.rows, lambda rows: score(
        rig.machine.plant, scenario.recipe.recipe, replace(claims, rows=rows), [], 0
    )


def wrongs(result):
    return {key: result[key] for key in (*NEVER, "missed", "late") if result[key]}


def test_every_item_is_logged_once_and_lands_where_its_row_says(run):
    rows, score_of = run
    result = score_of(rows)
    assert wrongs(result) == {}
    assert result["logged"] == result["fed"] > 250
    assert result["graded_right"] > 0.95 * result["fed"]
    assert result["views_per_item"] > 3.5
    assert 0 < result["latency_ms"]["p50"] < result["margin_ms"]


def shipped_row(rows):
    return np.flatnonzero(rows["landed"] == 2)[20]


def test_a_dropped_row_shows_as_a_missed_item_that_shipped_uninspected(run):
    rows, score_of = run
    result = score_of(np.delete(rows, shipped_row(rows)))
    assert wrongs(result) == {"missed": 1, "missed_outside_gaps": 1, "uninspected_shipped": 1}


def test_a_repeated_row_shows_as_a_duplicate(run):
    rows, score_of = run
    assert wrongs(score_of(np.concatenate([rows, rows[50:51]]))) == {"duplicated": 1}


def test_a_row_that_claims_the_waste_bin_for_a_shipped_item_shows_as_a_shipped_reject(run):
    rows, score_of = run
    false = rows.copy()
    false["outlet"][shipped_row(rows)] = false["landed"][shipped_row(rows)] = 0
    assert wrongs(score_of(false)) == {"misrouted": 1, "rejects_shipped": 1}


def test_an_outlet_that_is_not_where_the_line_file_says_shows_as_misrouted_items(tmp_path):
    scenario = gentle(tmp_path)
    outlets = scenario.line.outlets
    truth = scenario.line.changed(outlets=outlets | {"large": outlets["large"].changed(distance_mm=925)})
    result = simulate(scenario, 2, truth=truth)
    assert result["misrouted"] > 0.1 * result["fed"]
    assert result["missed"] == 0
