"""What an operator's orders do to a running line."""

import psutil
import pytest

from config.errors import InputError
from config.recipe import parse_recipe
from controller import resume
from controller.channel import ask
from controller.jobs import prepare_job
from controller.log.dump import dump
from controller.orders import Change, Operate, Pulse
from controller.records import Lot
from tests.line.rig import SIZES_ONLY, gentle_line, status_when


def test_a_shift_of_orders(tmp_path):
    with gentle_line(tmp_path) as rig:
        plan, plant = rig.plan, rig.machine.plant
        status_when(plan, lambda status: status.items_per_s > 40)
        with pytest.raises(InputError, match="only while the line is stopped"):
            ask(plan.link, Pulse("waste", 1))

        all_waste = SIZES_ONLY.replace('"large"', '"waste"').replace('outlet = "small"', 'outlet = "waste"')
        job = prepare_job(parse_recipe(all_waste, plan.line.recipe), plan.line, simulated=True)
        before_mm = plant.encoder.read(plant.belt.position_mm) / 10
        ask(plan.link, Change(Lot("uid", "L-7", "", "", 0), job))
        after_mm = plant.encoder.read(plant.belt.position_mm) / 10
        status_when(plan, lambda _: plant.encoder.read(plant.belt.position_mm) / 10 > after_mm + 500)

        plant.inputs.outlet_full = True
        assert "outlet-full" in [a.code for a in status_when(plan, lambda s: s.state == "Suspended").alarms]
        plant.inputs.outlet_full = False
        status_when(plan, lambda status: status.state == "Execute")

        psutil.Process(rig.supervisor.pids()["link"]).kill()
        status = status_when(plan, lambda status: any(alarm.code == "restarted" for alarm in status.alarms))
        assert (status.job.file.text, status.lot.label) == (all_waste, "L-7")
        status_when(plan, lambda status: status.link.connected and status.state != "Stopped")
        rig.start_line()
        status_when(plan, lambda status: status.state == "Execute")

        ask(plan.link, Change(Lot("next", "L-8", "", "", 0), empty_first=True))
        with pytest.raises(InputError, match="still running empty"):
            ask(plan.link, Operate("start"))
        status = status_when(plan, lambda status: status.belt_mm_s == 0 and status.lot.label == "L-8")
        assert status.state == "Held"

        ask(plan.link, Operate("stop"))
        plant.inputs.remote = False
        status_when(plan, lambda status: not status.remote)
        with pytest.raises(InputError, match="switch is on local"):
            ask(plan.link, Operate("start"))
        plant.inputs.remote = True
        status_when(plan, lambda status: status.remote)
        pulses = len(plant.history.pulses)
        ask(plan.link, Pulse("second", 3))
        status_when(plan, lambda _: len(plant.history.pulses) > pulses)
        assert plant.history.pulses.table()[pulses:, 0].tolist() == [10]

    rows = dump(plan.line.database.folder).rows
    rows = rows[rows["session"] == rows["session"][0]]
    assert set(rows["outlet"][rows["position_mm"] > after_mm]) == {"waste"}
    in_view_then = (rows["position_mm"] > before_mm - 250) & (rows["position_mm"] < before_mm - 50)
    assert {"small", "large"} <= set(rows["outlet"][in_view_then])


def test_a_change_that_waits_for_an_empty_belt_outlives_the_link(tmp_path):
    with gentle_line(tmp_path) as rig:
        plan = rig.plan
        status_when(plan, lambda status: status.items_per_s > 40)
        ask(plan.link, Change(Lot("next", "L-8", "", "", 0), empty_first=True))
        status_when(plan, lambda _: resume.recall(plan)[1])
        psutil.Process(rig.supervisor.pids()["link"]).kill()
        status = status_when(plan, lambda status: any(alarm.code == "restarted" for alarm in status.alarms))
        assert status.lot is None
        status_when(plan, lambda status: status.lot and status.lot.label == "L-8")
