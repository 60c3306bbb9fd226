"""Finds out whether a line can run, without writing to its PLC or its log."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from config.camera import CameraSettings
from config.clock import now_ns
from config.errors import InputError
from config.line import load_line
from config.recipe import Recipe, load_recipe
from controller.budget import fullest_rate, margin_ms
from controller.channel import Unreachable
from controller.jobs import check_job
from controller.link.faults import FAULTS, alarm_code
from controller.log.database import Log, place_of
from controller.log.disk import days_left
from models.classifier import load_classifier
from plc.probe import probe
from plc.registers import Fault
from plc.setup import setup_for
from vision.cameras import Acquisition, open_camera
from vision.cameras.producers import survey
from vision.finder import Finder

_FRAMES = 15
_BUSIEST = 0.7  # of the one core that a camera's inspection can use
_OTHER_WORK_MS = 0.15  # for each view: cutting it, measuring and tracking
_FEWEST_DAYS = 7


@dataclass(frozen=True)
class Finding:
    subject: str
    good: bool
    text: str


class Checkup:
    """`items_per_s` is the rate to check for. By default, the belt is as full as it can be."""

    def __init__(self, line_file: Path, items_per_s: float | None, tell: Callable[[Finding], None]) -> None:
        line = load_line(line_file)
        self._file, self._line, self._tell = line_file, line, tell
        self._recipe: Recipe = load_recipe(line.recipe).recipe
        self._rate = items_per_s or fullest_rate(line, self._recipe.item)

    def run(self) -> None:
        with self._about(self._file.name) as say:
            say(True, f"It describes a {self._line.machine} with {len(self._line.outlets)} outlets.")
        beside = self._line.recipe.parent.glob("[!.]*.toml")
        for path in sorted({self._line.recipe, *(p for p in beside if p.resolve() != self._file.resolve())}):
            with self._about(f"recipe {path.name}") as say:
                job = check_job(load_recipe(path), self._line, simulated=False)
                say(True, f"It fits the line and {job.model_name or 'needs no model'}.")
        view_ms = 0.0
        with self._about("model") as say:
            view_ms = self._time_model(say)
        for camera in self._line.cameras:
            with self._about(camera.name) as say:
                self._check_camera(camera, view_ms, say)
        with self._about("PLC") as say:
            self._check_plc(say)
        with self._about("distances") as say:
            self._check_distances(say)
        with self._about("database") as say:
            self._check_database(say)

    @contextmanager
    def _about(self, subject: str) -> Iterator["_Say"]:
        try:
            yield lambda good, text: self._tell(Finding(subject, good, text))
        except (InputError, Unreachable, OSError) as error:
            self._tell(Finding(subject, False, str(error)))

    def _time_model(self, say: "_Say") -> float:
        if self._recipe.model is None:
            return 0
        model = load_classifier(self._recipe.model)
        crops = np.random.default_rng(0).integers(0, 256, (16, *model.crop_shape, 3), np.uint8)
        view_ms = median(_timed_ms(lambda: model.classify(crops)) for _ in range(7)) / len(crops)
        say(True, f"{model.name} takes {view_ms:.2f} ms a view.")
        return view_ms

    def _check_camera(self, camera: CameraSettings, view_ms: float, say: "_Say") -> None:
        found = survey(camera.producer)
        say(bool(found.cameras), str(found))
        if not found.cameras:
            return
        frames_per_s = self._line.belt.speed_mm_s / self._line.frame_travel_mm(camera)
        with closing(Acquisition(open_camera, camera, ring=_FRAMES)) as acquisition:
            first = acquisition.take(3)
            frames = [first, *filter(None, (acquisition.take(0.5) for _ in range(_FRAMES)))] if first else []
            trouble = acquisition.trouble
        if len(frames) < 2:
            waits = camera.trigger == "plc" and not trouble
            say(waits, "It is open, and waits for triggers." if waits else trouble or "It sends no frames.")
            return
        if camera.trigger == "free":
            given_per_s = (len(frames) - 1) * 1e9 / (frames[-1].exposed_ns - frames[0].exposed_ns)
            say(
                given_per_s > 0.9 * frames_per_s,
                f"It gives {given_per_s:.1f} frames/s of the {frames_per_s:g} set.",
            )
        finder = Finder(camera, self._recipe.item, self._line.belt.pocket_mm)
        if picture := finder.find(frames[0]).trouble:
            say(False, f"The picture is {picture}. Check the lamps, the lens and the exposure.")
        frame_ms = median(_timed_ms(lambda frame=frame: finder.find(frame)) for frame in frames[1:])  # type: ignore[misc]
        rate = self._rate / len(self._line.cameras)
        load = (frames_per_s * frame_ms + rate * self._recipe.views * (view_ms + _OTHER_WORK_MS)) / 1000
        say(load < _BUSIEST, f"Inspecting {rate:.0f} items/s would take about {load:.0%} of a core.")

    def _check_plc(self, say: "_Say") -> None:
        settings, outputs = self._line.plc, sum(bank.outputs for bank in setup_for(self._line).banks)
        plc = asyncio.run(probe(settings))
        in_use = " A PC is running it now." if plc.in_use else ""
        say(True, f"It has register map {plc.version}, and would drive {outputs} ejectors.{in_use}")
        for fault in plc.faults & ~Fault.PC_QUIET:  # which any PC leaves behind when it shuts down
            alarm = FAULTS[alarm_code(fault)]
            say(False, f"It holds a fault: {alarm.title}. {alarm.action}")
        agrees = abs(plc.scan_ms - settings.scan_ms) < 0.2 * settings.scan_ms
        say(agrees, f"It scans every {plc.scan_ms:.1f} ms, and plc.scan_ms is {settings.scan_ms:g}.")
        shaped = any(outlet.nozzles or outlet.paddles for outlet in self._line.outlets.values())
        carried = plc.items_per_s / (1 + shaped)
        say(
            carried > self._rate,
            f"It carries {carried:.0f} items/s, and {self._rate:.0f} are needed.",
        )

    def _check_distances(self, say: "_Say") -> None:
        for name, outlet in self._line.outlets.items():
            if outlet.is_belt_end:
                continue
            if (spare_ms := margin_ms(self._line, self._recipe.item, outlet)) > 0:
                say(True, f"A command for {name} has {spare_ms:.0f} ms to spare.")
            else:
                short_mm = -spare_ms * self._line.belt.speed_mm_s / 1000
                say(False, f"{name} is {short_mm:.0f} mm too close to the camera. Move it, or slow the belt.")

    def _check_database(self, say: "_Say") -> None:
        settings = self._line.database
        if (days := days_left(settings, self._rate)) is None:
            say(True, f"The disk of {settings.folder} holds all that is kept.")
        else:
            say(days > _FEWEST_DAYS, f"The disk of {settings.folder} has room for {days:,.0f} days.")
        if settings.plant:
            with Log(place_of(settings, True)) as plant, plant.read():
                say(True, "The plant's database answers.")


_Say = Callable[[bool, str], None]


def _timed_ms(work: Callable[[], object]) -> float:
    started_ns = now_ns()
    work()
    return (now_ns() - started_ns) / 1e6
