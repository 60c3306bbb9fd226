"""Joins the simulator to the controller. They meet only over sockets."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass

from config.line import Line
from controller.plan import Plan
from controller.supervisor import Supervisor, prepare
from simulator.live import LiveLine
from sortline.scenario import Scenario

_START_S = 60


@dataclass(frozen=True)
class Rig:
    machine: LiveLine
    plan: Plan
    supervisor: Supervisor

    def start_line(self) -> None:
        if not wait([self.machine.submit(self.machine.start_line())], _START_S).done:
            raise TimeoutError(f"The line did not start within {_START_S} s. The alarms above say why.")


@contextmanager
def running(
    scenario: Scenario,
    truth: Line | None = None,
    *,
    remember: bool = True,
    greet: Callable[[Plan], None] | None = None,
    log_level: int = logging.WARNING,
) -> Iterator[Rig]:
    """`truth` is how the machine is really built, where that is not as the line file says."""
    with LiveLine(
        truth or scenario.line, scenario.produce, scenario.load, scenario.seed, remember
    ) as machine:
        line = scenario.line.changed(plc=machine.plc_settings)
        with prepare(line, scenario.recipe, simulated=True) as plan:
            if greet:
                greet(plan)
            with Supervisor(
                plan, [server.opener for server in machine.cameras.servers], log_level
            ) as supervisor:
                yield Rig(machine, plan, supervisor)
