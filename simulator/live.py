"""Runs a plant in real time, on a thread of its own, behind a Modbus server and frame feeds."""

import asyncio
import gc
import logging
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import cv2

from config.clock import now_ns, sharpen_timers
from config.line import Line
from config.plc import PlcSettings
from simulator.cameras import Cameras
from simulator.faults import AFTER_FAULT_S, FAULTS, FIRST_FAULT_S, Scene
from simulator.feeder import Load
from simulator.modbus_server import LOOPBACK, ModbusServer
from simulator.plant import Plant
from simulator.produce import Produce

T = TypeVar("T")

_TICK_NS = 6_000_000
_PRESS_S, _LOOK_S = 0.03, 0.15


@dataclass(frozen=True)
class Struck:
    name: str
    from_ns: int
    to_ns: int


class LiveLine:
    """The machine runs inside `with LiveLine(...)`. With `remember`, it keeps a history to score."""

    def __init__(
        self, truth: Line, produce: Produce, load: Load, seed: int = 0, remember: bool = True
    ) -> None:
        cv2.setNumThreads(1)
        logging.getLogger("pymodbus").setLevel(
            logging.CRITICAL
        )  # it logs each link that is dropped on purpose
        self.plant = Plant(truth, produce, load, seed, now_ns(), remember)
        self.cameras = Cameras(self.plant, seed)
        self.struck: list[Struck] = []
        self.stall_ns = 0
        """The longest that the machine stood still during a shift, because this PC did not run it."""
        over_tcp = truth.plc.changed(host=LOOPBACK, serial_port=None)
        self._modbus = ModbusServer(over_tcp, self._read, self._write)
        self._plc_settings = over_tcp
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="simulator")
        self._in_trouble = False

    def __enter__(self) -> Self:
        gc.freeze()  # or a collection, which walks every library, stops the belt for 50 ms
        sharpen_timers()
        self._thread.start()
        self.submit(self._modbus.start()).result()
        self._running = self.submit(self._run())
        return self

    def __exit__(self, *exception: object) -> None:
        self.submit(self._shut_down()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.cameras.close()
        gc.unfreeze()
        if not self._running.cancelled():
            self._running.result()

    @property
    def plc_settings(self) -> PlcSettings:
        """How to reach the simulated PLC."""
        return self._plc_settings.changed(port=self._modbus.port)

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def press(self, button: str) -> None:
        for state in (True, False):
            self.plant.advance(now_ns())
            setattr(self.plant.inputs, f"{button}_button", state)
            await asyncio.sleep(_PRESS_S)

    async def start_line(self) -> None:
        """An operator at the machine's buttons, who resets and starts until the feed runs."""
        while not (self.plant.plc and self.plant.plc.feed):
            if not self._in_trouble:
                await self.press("reset")
                await asyncio.sleep(_LOOK_S)
                await self.press("start")
            await asyncio.sleep(_LOOK_S)

    async def shift(
        self, seconds: float, faults: Sequence[str], pids: Callable[[], Mapping[str, int]]
    ) -> None:
        """Feeds a started line for this long, while faults strike in turn and an operator restarts it."""
        self.stall_ns = 0
        async with asyncio.TaskGroup() as group:
            operator = group.create_task(self._attend())
            group.create_task(self._strike(faults, Scene(self.plant, self.cameras, self._modbus, pids)))
            await asyncio.sleep(seconds - (now_ns() - (self.plant.first_fed_ns or now_ns())) / 1e9)
            self.plant.supplied = False
            operator.cancel()

    async def _attend(self) -> None:
        while True:
            await self.start_line()
            await asyncio.sleep(_LOOK_S)

    async def _strike(self, faults: Sequence[str], scene: Scene) -> None:
        for number, name in enumerate(faults):
            await asyncio.sleep(AFTER_FAULT_S if number else FIRST_FAULT_S)
            self.plant.advance(from_ns := now_ns())
            self._in_trouble = True
            async with FAULTS[name].strike(scene):
                await asyncio.sleep(FAULTS[name].seconds)
                self.plant.advance(now_ns())
            self._in_trouble = False
            self.struck.append(Struck(name, from_ns, now_ns()))

    async def _run(self) -> None:
        turned_ns = now_ns()
        while True:
            self.stall_ns = max(self.stall_ns, now_ns() - turned_ns)
            self.plant.advance(turned_ns := now_ns())
            self.cameras.deliver(now_ns())
            if self.plant.exposures:
                self.cameras.render_next()
                await asyncio.sleep(0)
            else:
                due_ns = self.cameras.next_due_ns
                await asyncio.sleep(min(_TICK_NS, due_ns - now_ns() if due_ns else _TICK_NS) / 1e9)

    async def _shut_down(self) -> None:
        await self._modbus.stop()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    # The PLC has run every scan up to now before it sees a request, however late this thread was woken.

    def _read(self, address: int, count: int) -> list[int]:
        self.plant.advance(now_ns())
        return self.plant.plc.read(address, count) if self.plant.plc else [0] * count

    def _write(self, address: int, values: list[int]) -> None:
        self.plant.advance(now_ns())
        if self.plant.plc:
            self.plant.plc.write(address, values)
