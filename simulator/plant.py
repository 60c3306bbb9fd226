"""The machine, scan by scan: belt, feeder, PLC and cameras. It reads no clock.

`truth` is how the machine is really built. The controller has a line file of its own, which may be wrong.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from config.line import Line
from simulator.belt import Belt, Encoder
from simulator.feeder import Feeder, Item, Load
from simulator.history import History
from simulator.plc_program import Inputs, PlcProgram
from simulator.produce import Produce

_PLC_CLOCK_RATE = 1.00008  # its crystal is not the PC's
_WRAP_AFTER_S = 6  # the encoder and the PLC's clock both wrap early in every run
_LAY_EVERY_MM = 20.0
_AIR_RESERVE_NS = 40_000_000  # the pressure switch trips before the ejectors fail


@dataclass(frozen=True)
class Exposure:
    camera: int
    count: int
    time_ns: int
    position_mm: float


class Plant:
    def __init__(
        self, truth: Line, produce: Produce, load: Load, seed: int, start_ns: int, remember: bool = True
    ) -> None:
        self.truth, self.produce = truth, produce
        self.time_ns = start_ns
        self.belt = Belt(truth.belt.speed_mm_s)
        counts_per_mm = truth.encoder.counts_per_mm
        self.encoder = Encoder(
            counts_per_mm, 2**32 - round(truth.belt.speed_mm_s * counts_per_mm * _WRAP_AFTER_S / 2), start_ns
        )
        self.inputs = Inputs()
        self.plc: PlcProgram | None = PlcProgram(truth.plc, self.inputs)
        self.tripped = False
        """The drive will not turn."""
        self.supplied = True
        """There is produce in the hopper."""
        self.first_fed_ns: int | None = None
        self.exposures: deque[Exposure] = deque(maxlen=8 * len(truth.cameras))
        self.items = np.zeros((0, len(Item._fields)))
        """Those that have not yet left the picture, an `Item` a row."""
        self._scan_ns = round(truth.plc.scan_ms * 1e6)
        self.history = History(start_ns, self._scan_ns)
        self._remember = remember
        self._rng = np.random.default_rng(seed)
        self._feeder = Feeder(truth, produce, load, self._rng)
        self._longest_mm = max(specimen.measures["length_mm"] for specimen in produce.specimens)
        self._laid_mm = 0.0
        self._boot_ns = start_ns - (2**32 * 1000 - _WRAP_AFTER_S * 10**9)
        self._starts = 1
        self._on_ns: dict[int, int] = {}
        self._gate = False
        self._counts = [0] * len(truth.cameras)
        periods_ns = [1e9 / camera.frames_per_s for camera in truth.cameras]
        self._next_exposure_ns = [
            start_ns + period * n / len(periods_ns) for n, period in enumerate(periods_ns)
        ]

    def advance(self, to_ns: int) -> None:
        while self.time_ns + self._scan_ns <= to_ns:
            self._scan()
        if not self._remember:
            self.history = History(self.time_ns, self._scan_ns)

    def power_off_plc(self) -> None:
        self.plc = None
        self.history.pulses.add((output, on_ns, self.time_ns) for output, on_ns in self._on_ns.items())
        self._on_ns.clear()

    def power_on_plc(self) -> None:
        self._starts += 1
        self._boot_ns = self.time_ns
        self.encoder.count_from(0, self.belt.position_mm, self.time_ns)
        self.plc = PlcProgram(self.truth.plc, self.inputs, self._starts)

    def set_air(self, good: bool) -> None:
        if good != self.inputs.air_ok:
            self.inputs.air_ok = good
            self.history.airless_ns.append(self.time_ns + (0 if good else _AIR_RESERVE_NS))

    def _scan(self) -> None:
        plc, belt, history = self.plc, self.belt, self.history
        self.time_ns += self._scan_ns
        before_mm = belt.position_mm
        self.inputs.drive_running = plc is not None and plc.drive and not self.tripped
        belt.move(self.inputs.drive_running, self._scan_ns / 1e9)
        history.positions_mm.append(belt.position_mm)
        if pocket_mm := self.truth.belt.pocket_mm:
            self.inputs.index_sensor = (
                belt.position_mm - self.truth.belt.index_mm
            ) % pocket_mm < pocket_mm / 4
        if plc:
            clock_us = round((self.time_ns - self._boot_ns) * _PLC_CLOCK_RATE / 1000)
            scan = plc.scan(clock_us, self.encoder.read(belt.position_mm))
            for output, on in scan.switched:
                if on:
                    self._on_ns[output] = self.time_ns
                else:
                    history.pulses.add([(output, self._on_ns.pop(output), self.time_ns)])
            if scan.accepted:
                history.accepted.add((self.time_ns, *command) for command in scan.accepted)
        if self._gate != (plc is not None and plc.gate_pass):
            self._gate = not self._gate
            history.gate_ns.append(self.time_ns)
        if belt.position_mm >= self._laid_mm + _LAY_EVERY_MM:
            self._feed(plc is not None and plc.feed and self.supplied)
        self._expose(before_mm, plc is not None and plc.trigger)

    def _feed(self, running: bool) -> None:
        from_mm, self._laid_mm = self._laid_mm, self.belt.position_mm
        if running:
            upstream_mm = 2 * self._longest_mm + 2 * _LAY_EVERY_MM  # out of the camera's sight
            laid = self._feeder.lay(from_mm + upstream_mm, self._laid_mm + upstream_mm)
            self.items = np.concatenate([self.items, np.reshape(laid, (-1, len(Item._fields)))])
            self.history.items.add(laid)
            self.first_fed_ns = self.first_fed_ns or self.time_ns
        # Frames are made a little after their exposure, so items are kept for a picture's length more.
        self.items = self.items[self.items[:, 0] >= from_mm - 2 * self.truth.view_length_mm]

    def _expose(self, before_mm: float, triggered: bool) -> None:
        for index, camera in enumerate(self.truth.cameras):
            if camera.trigger == "plc":
                if not triggered:
                    continue
                time_ns = self.time_ns
            elif self._next_exposure_ns[index] <= self.time_ns:
                time_ns = round(self._next_exposure_ns[index])
                self._next_exposure_ns[index] += 1e9 / camera.frames_per_s
            else:
                continue
            ago = (self.time_ns - time_ns) / self._scan_ns
            position_mm = self.belt.position_mm - ago * (self.belt.position_mm - before_mm)
            self._counts[index] += 1
            self.exposures.append(Exposure(index, self._counts[index], time_ns, position_mm))
