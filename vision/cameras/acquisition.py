"""The thread that keeps one camera open and its newest frames ready."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from config.camera import CameraSettings
from config.clock import now_ns
from vision.cameras.stamping import ID_PERIOD
from vision.frames import Camera, CameraError, Frame

Opener = Callable[[CameraSettings], Camera]

_READ_S = 0.05
_RETRY_S = 0.25
_CLOSE_S = 10
_SILENCE_S = 0.5
_SILENCE_FRAMES = 8


class Acquisition:
    """Opens the camera, and opens it again whenever it fails or falls silent."""

    def __init__(self, opener: Opener, settings: CameraSettings, ring: int = 3) -> None:
        self.trouble: str | None = None
        """Why no frames are coming. The next frame clears it."""
        self.received = 0
        self.dropped = 0
        """Frames that were pushed out of the ring because nobody took them in time."""
        self.lost = 0
        """Frames that an open camera exposed and did not deliver."""

        self._opener, self._settings = opener, settings
        self._ring: deque[Frame] = deque(maxlen=ring)
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._expecting = settings.trigger == "free"
        self._last_number = -1
        self._crash: Exception | None = None
        self._thread = threading.Thread(target=self._run, name=f"acquire {settings.name}", daemon=True)
        self._thread.start()

    def take(self, timeout_s: float) -> Frame | None:
        """The oldest frame in the ring. Numbers only ever rise, across reopenings too."""
        with self._changed:
            self._changed.wait_for(lambda: self._ring or self._crash, timeout_s)
            if self._crash:
                raise self._crash
            return self._ring.popleft() if self._ring else None

    def expect_frames(self, expected: bool) -> None:
        """Says whether the belt is fast enough to trigger a few frames a second. A free run always is."""
        self._expecting = expected or self._settings.trigger == "free"

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_CLOSE_S)  # a producer that hangs must not keep the process from ending

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with closing(self._opener(self._settings)) as camera:
                    self._receive(camera)
            except CameraError as error:
                self.trouble = f"{self._settings.name}: {error}"
                self._closing.wait(_RETRY_S)
            except Exception as error:  # a fault of ours, which must not pass for a quiet camera
                with self._changed:
                    self._crash = error
                    self._changed.notify_all()
                return

    def _receive(self, camera: Camera) -> None:
        patience_s = max(_SILENCE_S, _SILENCE_FRAMES / self._settings.frames_per_s)
        heard_ns = now_ns()
        rebase: int | None = None
        while not self._closing.is_set():
            asked_ns = now_ns()
            if frame := camera.read(_READ_S):
                if rebase is None:
                    # Whole periods only, so that a number still tells the camera's own id.
                    rebase = max(0, (self._last_number - frame.number) // ID_PERIOD + 1) * ID_PERIOD
                else:
                    self.lost += frame.number + rebase - self._last_number - 1
                self._put(replace(frame, number=frame.number + rebase))
                heard_ns = now_ns()
            elif not self._expecting:
                self.trouble, heard_ns = None, now_ns()
            elif asked_ns - heard_ns > patience_s * 1e9:
                raise CameraError(f"no whole frame for {patience_s:.1f} s. {self._likely_cause()}")

    def _put(self, frame: Frame) -> None:
        with self._changed:
            self.trouble, self._last_number = None, frame.number
            self.received += 1
            self.dropped += len(self._ring) == self._ring.maxlen
            self._ring.append(frame)
            self._changed.notify()

    def _likely_cause(self) -> str:
        if self._settings.trigger == "plc":
            return "Check its cable and power, the trigger wire from the PLC, and the encoder."
        return "Check its cable and power, and for GigE the packet size and the firewall."
