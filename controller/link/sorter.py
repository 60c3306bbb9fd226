"""Decides each item once, commands it once and logs it once, for as long as belt positions hold."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.line import Line
from controller.link.aiming import Aimer, seat_in_pockets
from controller.link.coverage import Coverage
from controller.link.flight import Flight
from controller.orders import Trial
from controller.records import ITEM, Covered, Decided, Doubt, Event, Grading, Outcome
from controller.reports import Report, Routed, Sighted, Stint
from controller.rules import grade
from plc.session import Session

_STINTS_KEPT = 16


class Sorter:
    """`first_command` is the PLC session's number for item 0: a PLC session can outlast a sorter."""

    def __init__(
        self,
        line: Line,
        uid: str,
        stint: Stint,
        plc: Session,
        first_command: int,
        log: Callable[[Event], None],
    ) -> None:
        self.uid = uid
        self.stints: tuple[Stint, ...] = (stint,)
        self.trial: Trial | None = None
        self.pocket_mm: float | None = None
        self.first_command = first_command
        self.decided = 0
        self._line, self._plc, self._log = line, plc, log
        self._aimer, self._flight = Aimer(line), Flight(line)
        self._finished: list[tuple[NDArray[np.int64], NDArray[np.uint8]]] = []
        self._coverage = Coverage(len(line.cameras))
        self._gradings = {stint.number: (stint.job.file.recipe, self._grading(stint))}
        self._random = np.random.default_rng()

    def begin_stint(self, stint: Stint, passed_mm: float) -> None:
        """Stints that ended before `passed_mm` have no items left to come."""
        ends_mm = [later.from_mm for later in (*self.stints[1:], stint)]
        self.stints = (
            *(old for old, end in zip(self.stints, ends_mm, strict=True) if end > passed_mm),
            stint,
        )[-_STINTS_KEPT:]
        # An inspection that is slow to load a new model goes on reporting under the old one.
        self._gradings[stint.number] = stint.job.file.recipe, self._grading(stint)
        self._gradings.pop(stint.number - 64 * _STINTS_KEPT, None)

    def take(self, report: Report, time_ms: int, speed_mm_s: float) -> list[Routed]:
        routed = [self._decide(sighted, time_ms) for sighted in report.sighted]
        for from_mm, to_mm in report.spans:
            self._log(Covered(report.camera, from_mm, to_mm, time_ms, speed_mm_s))
        gate_mm = self._line.outlets[self._line.safe_outlet].distance_mm
        for span in self._coverage.add(report.camera, report.spans):
            self._plc.release(
                *(round((at_mm + gate_mm) * self._line.encoder.counts_per_mm) for at_mm in span)
            )
        return routed

    def finish(self, commands: NDArray[np.int64], results: NDArray[np.uint8]) -> None:
        if len(commands):
            self._finished.append((commands, results))

    def log_landings(self) -> None:
        """Of all that has finished since the last call."""
        if not self._finished:
            return
        commands, results = map(np.concatenate, zip(*self._finished, strict=True))
        self._finished.clear()
        if (mine := commands >= self.first_command).any():
            self._log(self._flight.land(commands[mine] - self.first_command, results[mine]))

    def _decide(self, sighted: Sighted, time_ms: int) -> Routed:
        items, (recipe, grading) = sighted.items, self._gradings[sighted.stint]
        items["number"], items["time_ms"] = self.decided + np.arange(len(items)), time_ms
        self.decided += len(items)
        centres_mm = items["position_mm"]
        if self._line.belt.pocket_mm and self.pocket_mm is not None:
            centres_mm = seat_in_pockets(items, self._line.belt.pocket_mm, self.pocket_mm)
        grades = grade(recipe, grading.outlets, grading.attributes, sighted.scores, items)
        items["rule"], items["outlet"], items["doubt"] = grades.rule, grades.outlet, grades.doubt
        if self.trial:
            self._try_outlet(items, self.trial)

        commands = self._aimer.aim(items, centres_mm, self.trial.trim_mm if self.trial else 0)
        commands["number"] += self.first_command
        refused = self._plc.submit(commands)
        self._flight.add(items)
        self._log(Decided(grading, items[list(ITEM.names or ())].astype(ITEM), sighted.scores))
        self.finish(refused, np.full(len(refused), Outcome.UNKNOWN, np.uint8))

        keep = ~self._saleable[items["outlet"]]
        keep |= self._random.random(len(items)) < self._line.database.picture_sample
        if not grading.attributes:  # with no model yet, the line is collecting pictures to train one
            keep[:] = True
        return Routed(self.uid, items["track"], items["number"], items["outlet"], keep)

    def _try_outlet(self, items: Table, trial: Trial) -> None:
        """Every Nth item goes to the outlet on trial, and the rest to the safe one."""
        names = list(self._line.outlets)
        chosen = items["number"] % trial.every == 0
        items["outlet"] = np.where(
            chosen, names.index(str(trial.outlet)), names.index(self._line.safe_outlet)
        )
        items["rule"] = -1
        items["doubt"][~np.isin(items["doubt"], (Doubt.DOUBLE, Doubt.HALF_SEEN))] = Doubt.TEST

    @cached_property
    def _saleable(self) -> NDArray[np.bool_]:
        return np.array([outlet.kind == "saleable" for outlet in self._line.outlets.values()])

    def _grading(self, stint: Stint) -> Grading:
        job, recipe = stint.job, stint.job.file.recipe
        return Grading(
            lot_uid=stint.lot_uid,
            recipe_name=recipe.name,
            recipe_version=job.file.version,
            recipe_text=job.file.text,
            rules=tuple(rule.name for rule in recipe.rules),
            model_name=job.model_name,
            model_version=job.model_version,
            attributes=job.attributes,
            outlets=self._line.outlet_kinds,
        )
