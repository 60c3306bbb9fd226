"""A simulated machine for the commands of a real line, which reach it only by GenTL and Modbus."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from config.line import load_line
from controller.log.dump import dump
from simulator.live import LiveLine
from simulator.scoring import score
from sortline.scenario import Options, build_scenario
from sortline.simulated import claims_of


class Site:
    """A machine, and a folder with an example line file, edited to suit it."""

    def __init__(self, folder, producer, slowed=True, **options):
        self.file = folder / "line.toml"
        self.scenario = build_scenario(Options(**options), folder)
        if slowed:
            self.edit("frames_per_s = 30", "frames_per_s = 15")
        self.edit("# producer = .*", f"producer = '{producer}'")
        self.edit("port = 8000", f"port = {self.scenario.line.service.port}")
        self.machine = LiveLine(load_line(self.file), self.scenario.produce, self.scenario.load)
        if slowed:
            self.machine.plant.belt.set_speed_mm_s = 500

    def edit(self, old, new, file=None):
        file = file or self.file
        text, count = re.subn(old, new, file.read_text(), count=1)
        assert count
        file.write_text(text)

    @contextmanager
    def powered(self):
        with self.machine:
            self.edit("port = 502", f"port = {self.machine.plc_settings.port}")
            yield

    @contextmanager
    def command(self, *words):
        environment = os.environ | {"FEED_PORTS": str(self.machine.cameras.servers[0].port)}
        arguments = [sys.executable, "-m", "sortline", words[0], str(self.file), *words[1:]]
        with psutil.Popen(
            arguments, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as program:
            try:
                yield program
            finally:
                kill_all(program)

    def feed_for(self, seconds):
        self.machine.submit(self.machine.start_line()).result(60)
        time.sleep(seconds)

    def score(self, since_ms=0):
        line = load_line(self.file)
        claims = claims_of(line, dump(line.database.folder), since_ms)
        return score(self.machine.plant, self.scenario.recipe.recipe, claims, [], 0)


def kill_all(program):
    with suppress(psutil.NoSuchProcess):
        for process in [program, *program.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    program.wait()


def stop(program):
    program.send_signal(signal.SIGTERM)
    assert program.wait(40) == 0
