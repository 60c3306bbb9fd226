"""The line's state, by PackML's names, and what it asks of the drive, the feed and the beacon."""

from dataclasses import dataclass
from typing import Literal

from config.errors import InputError
from controller.records import State
from plc.messages import Controls
from plc.registers import Beacon

Action = Literal["start", "stop", "hold", "reset"]

_RESET_NS = 1_500_000_000  # for the PLC to clear its faults
_RUN_OUT_NS = 15_000_000_000  # after which a stopped line's belt stands, empty or not
_BEACONS: dict[State, Beacon] = {
    "Stopped": Beacon.OFF,
    "Idle": Beacon.GREEN | Beacon.FLASH,
    "Execute": Beacon.GREEN,
    "Held": Beacon.AMBER,
    "Suspended": Beacon.AMBER | Beacon.FLASH,
    "Aborted": Beacon.RED,
}


@dataclass(frozen=True)
class Conditions:
    """Each text says why, and is None when all is well."""

    fault: str | None
    """Aborts the line, until it has gone and someone resets."""
    hold: str | None
    """Holds the line, until it has gone and someone starts."""
    wait: str | None
    """Suspends the line, which goes on by itself."""
    belt_empty: bool


class LineState:
    def __init__(self) -> None:
        self.state: State = "Stopped"
        self.reason = "The controller started"
        self.drive = False
        self.emptying = False
        """Held until the belt has run empty, however long that takes, so that bins can be changed."""
        self._reset_until_ns = self._run_out_until_ns = 0

    @property
    def controls(self) -> Controls:
        return Controls(self.drive, self.state == "Execute", _BEACONS[self.state])

    def order(self, action: Action, by: str, conditions: Conditions, now_ns: int) -> None:
        """Raises InputError for an order that makes no sense now."""
        match action:
            case "start":
                if self.state == "Aborted":
                    raise InputError(f"The line is aborted: {self.reason}. Mend the cause, then reset it.")
                if why := conditions.fault or conditions.hold:
                    raise InputError(f"The line cannot start: {why}.")
                if self.emptying and self.drive:
                    raise InputError("The belt is still running empty for the change of bins.")
                self.drive = True
                if self.emptying:  # a fault stopped it, with the old lot still on it
                    self._enter("Held", "Held to run the belt empty", now_ns)
                else:
                    self._enter("Execute", f"Started {by}", now_ns)
            case "hold":
                if self.state not in ("Execute", "Suspended", "Held"):
                    raise InputError(f"The line is {self.state.lower()}, so there is nothing to hold.")
                self._enter("Held", f"Held {by}", now_ns)
            case "stop" if self.state in ("Stopped", "Aborted"):
                self.drive = False  # a second stop does not wait for the belt to run empty
            case "stop":
                self.emptying = False
                self._enter("Stopped", f"Stopped {by}", now_ns)
            case "reset" if self.state == "Stopped":
                self._enter("Idle", f"Reset {by}", now_ns)
            case "reset" if self.state == "Aborted" or conditions.fault:
                self._reset_until_ns = now_ns + _RESET_NS
        self.update(conditions, now_ns)

    def adopt(self, drive: bool, now_ns: int) -> None:
        """Takes the machine as a new PLC session finds it. The feed is off."""
        self.drive = drive
        self._run_out_until_ns = now_ns + _RUN_OUT_NS
        if self.state != "Aborted":
            self._enter("Held" if drive else "Stopped", "The controller took over the PLC", now_ns)

    def update(self, conditions: Conditions, now_ns: int) -> None:
        running = self.state in ("Execute", "Suspended")
        if conditions.fault:
            self._enter("Aborted", conditions.fault, now_ns)
        elif self.state == "Aborted" and now_ns < self._reset_until_ns:
            self._reset_until_ns = 0
            self._enter("Idle", "Reset", now_ns)
        elif running and conditions.hold:
            self._enter("Held", conditions.hold, now_ns)
        elif running and conditions.wait:
            self._enter("Suspended", conditions.wait, now_ns)
        elif running:
            self._enter("Execute", "Resumed", now_ns)
        if self.emptying and self.state == "Held" and conditions.belt_empty:
            self.drive, self.emptying, self.reason = False, False, "Change the bins, then start"
        at_rest = self.state in ("Stopped", "Idle", "Aborted")
        if at_rest and (conditions.belt_empty or now_ns > self._run_out_until_ns):
            self.drive = False

    def _enter(self, state: State, reason: str, now_ns: int) -> None:
        if state != self.state:
            self.state, self.reason = state, reason
            self._run_out_until_ns = now_ns + _RUN_OUT_NS
