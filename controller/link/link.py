"""Runs the line: gathers its conditions, keeps its state and alarms, and carries out orders."""

import logging
from contextlib import suppress

from config import clock
from config.clock import utc_ms
from config.errors import InputError, suggest
from controller import orders
from controller.link.alarms import AlarmBook
from controller.link.faults import FAULTS, alarm_code
from controller.link.floor import Floor, new_session
from controller.link.outbox import Outbox
from controller.link.states import Action, Conditions, LineState
from controller.plan import Plan
from controller.records import DiskHealth, StateChanged
from controller.resume import InForce
from plc.messages import Report, Standing
from plc.modbus import Poller
from plc.registers import Fault, Flag
from plc.session import Session
from plc.setup import setup_for

log = logging.getLogger(__name__)

_SLOW_WRITER_NS, _STARTING_WRITER_NS = 4_000_000_000, 15_000_000_000
_FORECAST_DAYS = 7


class Link:
    def __init__(self, plan: Plan, in_force: InForce, waiting: InForce | None, now_ns: int) -> None:
        self.outbox = Outbox(new_session(plan, None))
        self.plc = Session(setup_for(plan.line))
        self.poller = Poller(plan.line.plc, self.plc, lambda report: self.take_plc(report, clock.now_ns()))
        self.floor = Floor(plan, self.plc, self.outbox, in_force)
        self.waiting = waiting
        """Comes into force once the belt has run empty."""
        self.state = LineState()
        self.state.emptying = waiting is not None
        self.disk = DiskHealth(None, None)
        self.closing = False
        self.unkept: str | None = None
        """Why the job and the lot in force could not be saved for a restart."""
        self.alarms = AlarmBook(self.outbox.add)
        self._logged_state: str | None = None
        self._product: dict[str, str] = {}
        self._product_ns = now_ns

    def take_plc(self, report: Report, now_ns: int) -> None:
        before = self.floor.sorter
        if self.floor.take_plc(report, now_ns):
            self._logged_state = None
            self.alarms.record_again()
            if lot := self.floor.in_force.lot:
                self.outbox.add(lot)
        if report.began:
            if before:
                self.alarms.raise_alarm("plc-restarted", "", now_ns, utc_ms())
            self.state.adopt(Flag.DRIVE in report.status.flags, now_ns)
        if report.pulsed is False:
            self.alarms.raise_alarm("pulse-refused", "", now_ns, utc_ms())
        for button in report.pressed:
            with suppress(InputError):  # the alarms say why
                self._operate(button, "at the machine", now_ns)
            if button == "stop":  # the PLC has stopped the belt already
                self.state.drive = False
        if report.began or report.pressed:
            self.tick(now_ns)

    def tick(self, now_ns: int) -> None:
        floor = self.floor
        if self.plc.status and Flag.FEED in self.plc.status.flags:
            floor.loaded_mm = floor.position_mm
        faults = self._faults(now_ns)
        conditions = self._conditions(faults, now_ns)
        self.state.update(conditions, now_ns)
        if self.waiting and floor.sorter and conditions.belt_empty:
            self._bring_in(self.waiting, now_ns)
        self.plc.controls = self.state.controls
        if self.state.state != self._logged_state:
            self._logged_state = self.state.state
            self.outbox.add(StateChanged(self.state.state, utc_ms(), self.state.reason))
            log.info("%s: %s", self.state.state, self.state.reason)
        floor.tally.expire(now_ns)
        if now_ns - self._product_ns > 1e9:
            self._product, self._product_ns = floor.tally.conditions(), now_ns
        self.alarms.update(faults | self._product, now_ns, utc_ms())

    def obey(self, order: object, now_ns: int) -> None:
        """Raises InputError to refuse."""
        match order:
            case orders.Noted(given, notes):
                self.obey(given, now_ns)
                for note in notes:
                    self.outbox.add(note)
            case orders.Operate("start") if not self.has(Flag.REMOTE) and self.plc.alive(now_ns):
                raise InputError("The machine's switch is on local. Turn it to remote, or start it there.")
            case orders.Operate(action):
                self._operate(action, "from the screen", now_ns)
            case orders.Change():
                self._change(order, now_ns)
            case orders.Acknowledge(alarm_uid, by):
                self.alarms.acknowledge(alarm_uid, by, utc_ms())
            case orders.Pulse(outlet, ejector):
                self._pulse(outlet, ejector, now_ns)
            case orders.Trial():
                self._try(order)
            case orders.Restarted(process, exit_code):
                self.alarms.raise_alarm(
                    "restarted", f"{process} ended with code {exit_code}.", now_ns, utc_ms()
                )
        self.tick(now_ns)

    def close(self, now_ns: int) -> None:
        """Stops the feed. The belt runs on until it is empty."""
        if self.state.state not in ("Stopped", "Aborted"):
            self._operate("stop", "to shut down", now_ns)
        self.closing = True

    def is_at_rest(self, now_ns: int) -> bool:
        return not self.plc.alive(now_ns) or not (self.state.drive or self.has(Flag.DRIVE | Flag.MOVING))

    @property
    def _writer_patience_ns(self) -> int:
        return _SLOW_WRITER_NS if self.outbox.answered else _STARTING_WRITER_NS

    def has(self, flags: Flag) -> bool:
        return bool(self.plc.status and self.plc.status.flags & flags)

    def _faults(self, now_ns: int) -> dict[str, str]:
        faults = dict(filter(None, (camera.condition(now_ns) for camera in self.floor.cameras)))
        if self.plc.standing in (Standing.OTHER_PC, Standing.SUPERSEDED):
            faults["other-pc"] = ""
        elif not self.plc.alive(now_ns):
            faults["link"] = self.poller.trouble or "It has stopped answering."
        elif status := self.plc.status:
            faults |= {alarm_code(fault): "" for fault in Fault(status.faults)}
            if self.has(Flag.OUTLET_FULL):
                faults["outlet-full"] = ""
            if self.has(Flag.DRIVE) and not self.has(Flag.DRIVE_RUNNING):
                faults["drive"] = ""
        if self.disk.trouble or self.outbox.waited_ns(now_ns) > self._writer_patience_ns:
            faults["log"] = self.disk.trouble or "The disk is stalled, or the writer is not running."
        if self.disk.days_left is not None and self.disk.days_left < _FORECAST_DAYS:
            faults["disk-forecast"] = f"{self.disk.days_left:.1f}"
        if self.disk.plant_trouble:
            faults["plant"] = self.disk.plant_trouble
        if self.unkept:
            faults["recipe-unsaved"] = self.unkept
        return faults

    def _conditions(self, faults: dict[str, str], now_ns: int) -> Conditions:
        floor = self.floor
        aborting = [code for code in faults if code.startswith("plc-") or code in ("link", "other-pc")]
        fault = FAULTS[aborting[0]].title if aborting else None
        hold = "Too many rows are waiting for the disk" if self.outbox.is_half_full else None
        if floor.sorter is None and aborting in ([], ["link"]):  # nothing has run yet, so nothing aborts
            fault, hold = None, "The PLC has not been reached yet"
        elif self.closing:
            hold = "The controller is shutting down"
        waits = [f"Waiting for {camera.name}" for camera in floor.cameras if not camera.is_inspecting(now_ns)]
        waits += [
            FAULTS[code].title
            for code in ("outlet-full", "drive")
            if code in faults and self.alarms.has(code)
        ]
        empty = floor.position_mm - floor.loaded_mm > floor.belt_length_mm or not floor.trusted
        return Conditions(fault, hold, waits[0] if waits else None, empty)

    def _operate(self, action: Action, by: str, now_ns: int) -> None:
        if action == "reset":
            self.plc.reset(now_ns)
        self.state.order(action, by, self._conditions(self._faults(now_ns), now_ns), now_ns)
        if action == "start" and self.waiting and not self.state.emptying:
            self._bring_in(self.waiting, now_ns)

    def _change(self, change: orders.Change, now_ns: int) -> None:
        present = self.floor.in_force
        if change.lot and present.lot and change.lot.uid == present.lot.uid and not change.job:
            self.outbox.add(change.lot)  # a correction, whatever else is waiting
            self.floor.in_force = InForce(present.job, change.lot)
            if self.waiting and self.waiting.lot == present.lot:
                self.waiting = InForce(self.waiting.job, change.lot)
            return
        before = self.waiting or present
        in_force = InForce(change.job or before.job, change.lot or before.lot)
        if change.empty_first and self.state.state in ("Execute", "Suspended", "Held"):
            self._operate("hold", "to run the belt empty", now_ns)
            self.waiting, self.state.emptying = in_force, True
        elif self.waiting:
            self.waiting = in_force
        else:
            self._bring_in(in_force, now_ns)

    def _bring_in(self, in_force: InForce, now_ns: int) -> None:
        if in_force.lot and in_force.lot != self.floor.in_force.lot:
            self.outbox.add(in_force.lot)
        self.floor.change(in_force, now_ns)
        self.waiting = None

    def _ejecting_outlet(self, name: str) -> int:
        outlets = self.plc.setup.outlets
        if name not in outlets:
            raise InputError(f'"{name}" is not an outlet with ejectors. {suggest(name, outlets)}')
        return outlets.index(name)

    def _pulse(self, outlet: str, ejector: int, now_ns: int) -> None:
        bank = self._ejecting_outlet(outlet)
        if not 1 <= ejector <= (count := self.plc.setup.banks[bank].outputs):
            raise InputError(f"The ejectors of {outlet} are numbered from 1 to {count}.")
        if self.state.state not in ("Stopped", "Idle") or not self.is_at_rest(now_ns):
            raise InputError("An ejector can be pulsed only while the line is stopped and its belt stands.")
        if not self.plc.pulse(bank, ejector - 1, now_ns):
            raise InputError("The PLC cannot be reached.")

    def _try(self, trial: orders.Trial) -> None:
        if self.floor.sorter is None:
            raise InputError("The PLC has not been reached yet.")
        if trial.outlet is not None:
            self._ejecting_outlet(trial.outlet)
        if trial.every < 1 or not abs(trial.trim_mm) <= 200:
            raise InputError("A trial takes every Nth item, from 1, and a trim of up to 200 mm either way.")
        self.floor.sorter.trial = trial if trial.outlet else None
