"""The commands for a real line, as separate programs that reach the machine only by GenTL and Modbus."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pytest

from config.clock import now_ns, utc_ms
from config.line import load_line
from simulator.ejectors import land
from simulator.history import History
from simulator.scoring import NEVER
from tests.gentl.camera import gentl_producer  # noqa: F401
from tests.line.rig import SIZES_ONLY
from tests.line.site import Site, stop

PHOTOS = Path(__file__).parents[3] / "shared/data/tomato/test"


@pytest.fixture
def site(tmp_path, gentl_producer):  # noqa: F811
    site = Site(tmp_path, gentl_producer)
    (tmp_path / "recipes/tomato.toml").write_text(SIZES_ONLY)
    return site


@pytest.mark.skipif(not PHOTOS.is_dir(), reason="needs the tomato photos in ../shared/data")
def test_run_sorts_real_photos_and_finishes_the_belt_when_told_to_stop(tmp_path, gentl_producer):  # noqa: F811
    site = Site(tmp_path, gentl_producer, photos=PHOTOS, model="bundled:tomato")
    site.edit(r"outlets\.second", "outlets.ripe")
    site.edit(r"outlets\.small", "outlets.unripe")
    site.machine.plant.truth = load_line(site.file)
    with site.powered(), site.command("run") as program:
        site.feed_for(4)
        status = httpx.get(f"{site.scenario.line.service.url}/api/status").json()
        stop(program)
    result = site.score()
    assert (status["state"], status["simulated"]) == ("Execute", False)
    assert status["items_per_s"] > 50
    assert {key: result[key] for key in (*NEVER, "missed", "late", "unknown_outcomes") if result[key]} == {}
    assert result["graded_right"] > 0.75 * result["fed"] > 300


def test_after_a_kill_of_every_process_no_row_is_false_and_what_was_lost_is_a_gap(site):
    with site.powered():
        with site.command("run"):
            site.feed_for(2.5)
        time.sleep(1.5)
        assert not site.machine.plant.plc.feed
        with site.command("run") as program:
            site.feed_for(1.5)
            stop(program)
    result = site.score()
    # Rows that were on their way to the disk are lost, though their items were inspected and ejected.
    assert {key: result[key] for key in NEVER if result[key] and key != "uninspected_shipped"} == {}
    assert result["missed"] > 0
    assert result["unknown_outcomes"] > 0


def test_run_refuses_a_model_trained_on_drawings(tmp_path):
    subprocess.run([sys.executable, "-m", "sortline", "init", tmp_path], check=True)
    run = subprocess.run(
        [sys.executable, "-m", "sortline", "run", tmp_path / "line.toml"], capture_output=True, text=True
    )
    assert run.returncode == 2
    assert "trained on drawings" in run.stderr


def test_check_probes_the_machine_without_writing_to_it_and_fails_an_outlet_that_is_too_close(site):
    site.edit("distance_mm = 610", "distance_mm = 400")
    site.machine.plant.inputs.estop_ok = False
    with site.powered(), site.command("check", "--json", "--rate", "100") as program:
        findings = json.loads(program.stdout.read())
        assert program.wait() == 1
    stopped, too_close = (finding["text"] for finding in findings if not finding["good"])
    assert "Emergency stop" in stopped
    assert too_close.startswith("waste is")
    assert {"camera-1", "PLC", "database"} <= {finding["subject"] for finding in findings}
    assert not any(site.machine.plant.plc.command[1:])


class Engineer:
    """Types at the prompt, turns the drive's speed knob, and counts what falls into a bin."""

    def __init__(self, site, program):
        self.plant, self.program = site.machine.plant, program
        self.say(None)

    def say(self, command):
        if command:
            print(command, file=self.program.stdin, flush=True)
        answer = ""
        while not answer.endswith("commission> "):
            answer += self.program.stdout.read(1) or pytest.fail(f"the prompt ended after: {answer}")
        assert "Error" not in answer
        return answer

    def let_belt_run(self, length_mm):
        until_mm, give_up_ns = self.plant.belt.position_mm + length_mm, now_ns() + 20e9
        while self.plant.belt.position_mm < until_mm:
            assert now_ns() < give_up_ns, self.say("status")
            time.sleep(0.01)

    def best_trim(self, speed_mm_s, trims_mm):
        """The middle of the trims at which the test items drop into the first bin."""
        self.plant.belt.set_speed_mm_s = speed_mm_s
        self.let_belt_run(300)
        changes_mm = []
        for trim_mm in trims_mm:
            self.say(f"trim {trim_mm}")
            changes_mm.append(self.plant.belt.position_mm)
            self.let_belt_run(150)
        self.let_belt_run(400)
        items = land(self.plant.truth, self.plant.produce, self.plant.history, 0)
        # An item is decided about 250 mm into the picture, under the trim that is in force then.
        edges_mm = np.array([*changes_mm, changes_mm[-1] + 150]) - 250
        in_bin = np.histogram(items["position_mm"][items["landed"] == 0], edges_mm)[0]
        hits = np.where(in_bin > in_bin.max() / 2, in_bin, 0)
        return round(float(np.average(trims_mm, weights=hits)), 1)


def test_an_engineer_commissions_a_line_whose_file_is_wrong(site):
    site.edit("counts_per_mm = 10", "counts_per_mm = 10.3")
    site.edit("distance_mm = 610\nvalves = { delay_ms = 8", "distance_mm = 595\nvalves = { delay_ms = 18")
    comments = re.findall("#.*", site.file.read_text())
    plant = site.machine.plant
    plant.belt.set_speed_mm_s = 1000
    with site.powered():
        with site.command("commission") as program:
            engineer = Engineer(site, program)
            engineer.say("start")
            engineer.let_belt_run(2500)
            engineer.say("encoder")
            engineer.say("start")
            engineer.say("test waste 2")
            for speed_mm_s in (400, 1100):
                engineer.say(f"trim {engineer.best_trim(speed_mm_s, np.arange(4, 44, 3))}")
                engineer.say("keep")
            engineer.say("solve")
            print("quit", file=program.stdin, flush=True)
            assert program.wait(40) == 0

        site.edit('outlet = "small"', 'outlet = "waste"', load_line(site.file).recipe)
        plant.belt.set_speed_mm_s, plant.history.items, since_ms = 750, History(0, 0).items, utc_ms()
        with site.command("run") as program:
            site.feed_for(2)
            stop(program)
    line, result = load_line(site.file), site.score(since_ms)
    assert line.encoder.counts_per_mm == pytest.approx(10, rel=0.002)
    assert line.outlets["waste"].distance_mm == pytest.approx(610, abs=4)
    assert line.outlets["waste"].valves.delay_ms == pytest.approx(8, abs=5)
    assert (result["misrouted"], result["missed"]) == (0, 0)
    assert result["landed"]["waste"] > 100 < result["landed"]["large"]
    assert re.findall("#.*", site.file.read_text()) == comments
