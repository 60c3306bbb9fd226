"""The simulated cameras: each turns its exposures into frames, and delivers them a transfer time later."""

from collections import deque

import numpy as np

from simulator.feed import FrameServer
from simulator.plant import Exposure, Plant
from simulator.render import Renderer
from vision.frames import Pixels

_CLOCK_RATE = 0.99994  # their crystals are not the PC's
_CLOCK_START_NS = 7_000_000_000_000


class Cameras:
    def __init__(self, plant: Plant, seed: int) -> None:
        self._plant, self._settings = plant, plant.truth.cameras
        self.renderers = [
            Renderer(
                camera,
                plant.produce,
                seed=seed + n,
                pocket_mm=plant.truth.belt.pocket_mm,
                lanes=plant.truth.lanes,
            )
            for n, camera in enumerate(self._settings)
        ]
        self.servers = [FrameServer() for _ in self._settings]
        self.loss = 0.0
        """The share of the first camera's frames that are lost on their way, in bursts."""
        self._rng = np.random.default_rng(seed)
        self._burst = 0
        self._start_ns = plant.time_ns
        self._roll_mm = np.array([specimen.roll_mm for specimen in plant.produce.specimens])
        self._reach_mm = max(specimen.measures["length_mm"] for specimen in plant.produce.specimens)
        self._on_the_way: deque[tuple[int, Exposure, Pixels]] = deque()

    @property
    def next_due_ns(self) -> int | None:
        return self._on_the_way[0][0] if self._on_the_way else None

    def render_next(self) -> None:
        exposure = self._plant.exposures.popleft()
        if self.servers[exposure.camera].has_reader and not self._is_lost(exposure):
            due_ns = exposure.time_ns + round(self._settings[exposure.camera].latency_ms * 1e6)
            self._on_the_way.append((due_ns, exposure, self.picture(exposure)))

    def picture(self, exposure: Exposure) -> Pixels:
        camera = self._settings[exposure.camera]
        position_mm, across_mm, specimens, turns, _ = self._plant.items.T
        along_mm = exposure.position_mm - position_mm
        seen = (np.abs(along_mm - camera.view_length_mm / 2) < camera.view_length_mm / 2 + self._reach_mm) & (
            np.abs(across_mm - camera.across_mm - camera.view_width_mm / 2)
            < camera.view_width_mm / 2 + self._reach_mm
        )
        shown = specimens[seen].astype(np.intp)
        turns = turns[seen] + along_mm[seen] / self._roll_mm[shown]
        return self.renderers[exposure.camera].render(
            shown, along_mm[seen], across_mm[seen], turns, exposure.position_mm
        )

    def deliver(self, now_ns: int) -> None:
        while self._on_the_way and self._on_the_way[0][0] <= now_ns:
            _, exposure, pixels = self._on_the_way.popleft()
            stamp_ns = _CLOCK_START_NS * (exposure.camera + 1) + round(
                (exposure.time_ns - self._start_ns) * _CLOCK_RATE
            )
            if self.servers[exposure.camera].send(pixels, exposure.count, stamp_ns):
                self._plant.history.deliveries.add([(exposure.camera, exposure.count, now_ns)])

    def close(self) -> None:
        for server in self.servers:
            server.close()

    def _is_lost(self, exposure: Exposure) -> bool:
        if exposure.camera or not self.loss:
            return False
        if self._burst <= 0 and self._rng.random() < self.loss / 6:
            self._burst = int(self._rng.integers(1, 13))
        self._burst -= 1
        return self._burst >= 0
