"""Records one camera. It only reads from the PLC, so it can start nothing and fire nothing."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from config.camera import CameraSettings
from config.clock import now_ns
from config.errors import InputError
from config.line import Line
from controller.inspection.odometer import Odometer
from controller.log.files import free_bytes
from controller.reports import sample_belt
from plc.belt import Belt
from plc.blocks import WrongProgram, unpack_status
from plc.modbus import Connection, LinkError, connect, not_running
from plc.registers import POSITION_FAULTS
from vision.cameras import Acquisition, Opener
from vision.cameras.recording import RecordingWriter, bytes_per_frame
from vision.frames import Frame

_MOST_WAITING = 64  # frames, for a position and again for the disk
_SPARE_BYTES = 2_000_000_000  # the item log may share the disk
_SILENT_NS = 1_000_000_000


@dataclass(frozen=True)
class Recorded:
    frames: int
    missed: int
    """Frames of a moving belt that were lost by the camera, had no position, or found the disk behind."""
    travel_mm: float


def record(
    line: Line,
    camera: CameraSettings,
    opener: Opener,
    folder: Path,
    seconds: float,
    stop: threading.Event,
    on_progress: Callable[[float], None] = lambda done_s: None,
) -> Recorded:
    """Until `stop`, or for this long. Frames of a standing belt are left out."""
    writer = RecordingWriter(folder, camera)
    _check_room(folder, round(bytes_per_frame(camera) * camera.frames_per_s * seconds))
    # The PLC triggers cameras only for a PC that runs the line.
    with (
        closing(Acquisition(opener, camera.changed(trigger="free"), _MOST_WAITING)) as acquisition,
        ThreadPoolExecutor(1) as disk,
    ):
        recorder = _Recorder(line, acquisition, writer, disk)
        try:
            asyncio.run(recorder.run(seconds, stop, on_progress))
        except (InputError, LinkError, WrongProgram, ConnectionError) as error:
            kept = f" The frames until then are in {folder}." if recorder.last_mm is not None else ""
            raise (InputError if isinstance(error, InputError) else ConnectionError)(
                f"{error}{kept}"
            ) from None
    recorder.check_writes()
    if recorder.last_mm is None:
        raise InputError(
            "Nothing was recorded, as the belt never moved. Run it from the drive's own controls."
        )
    return Recorded(writer.frames, recorder.missed, recorder.travel_mm)


def _check_room(folder: Path, needed: int) -> None:
    if needed + _SPARE_BYTES > (free := free_bytes(folder)):
        raise InputError(
            f"The recording needs {needed / 1e9:,.1f} GB, and {_SPARE_BYTES / 1e9:g} GB to spare, but the "
            f"disk of {folder} has {free / 1e9:,.1f} GB free. Lower --seconds."
        )


class _Recorder:
    def __init__(
        self, line: Line, acquisition: Acquisition, writer: RecordingWriter, disk: ThreadPoolExecutor
    ) -> None:
        self.last_mm: float | None = None
        self.missed, self.travel_mm = 0, 0.0
        self._line, self._acquisition, self._writer, self._disk = line, acquisition, writer, disk
        self._odometer = Odometer()
        self._belt: Belt | None = None
        self._boot: int | None = None
        self._clock_us: int | None = None
        self._seen: Frame | None = None
        self._unplaced: deque[Frame] = deque(maxlen=_MOST_WAITING)
        self._writes: deque[Future[None]] = deque()

    async def run(self, seconds: float, stop: threading.Event, on_progress: Callable[[float], None]) -> None:
        async with connect(self._line.plc) as connection:
            await connection.check_command_address()
            started_ns, until_ns = now_ns(), None
            while not stop.is_set() and (until_ns is None or now_ns() < until_ns):
                await self._sample(connection)
                latest = self._odometer.latest
                if now_ns() - (latest.time_ns if latest else started_ns) > _SILENT_NS:
                    raise LinkError(not_running(self._line.plc))
                if trouble := self._acquisition.trouble:
                    raise ConnectionError(
                        f"{trouble} If `sortline run` is using the camera, stop that first."
                    )
                while frame := self._acquisition.take(0):
                    self._unplaced.append(frame)
                    until_ns = until_ns or now_ns() + seconds * 1e9
                while self._unplaced and self._odometer.reaches(self._unplaced[0].exposed_ns):
                    self._place(self._unplaced.popleft())
                on_progress(seconds - (until_ns - now_ns()) / 1e9 if until_ns else 0)
                await asyncio.sleep(self._line.plc.poll_ms / 1000)

    def check_writes(self) -> None:
        while self._writes and self._writes[0].done():
            self._writes.popleft().result()

    async def _sample(self, connection: Connection) -> None:
        registers, asked_ns, received_ns = await connection.read_status()
        if not (block := unpack_status(registers)) or block[0]["clock"] == self._clock_us:
            return
        head, self._clock_us = block[0], block[0]["clock"]
        self._belt = self._belt or Belt(head, received_ns, round(self._line.plc.scan_ms * 1000))
        status = self._belt.status(head, asked_ns, received_ns)
        if status.faults & POSITION_FAULTS or self._boot not in (None, status.boot):
            raise LinkError("The PLC has lost the belt's position. Check the encoder, and reset the line.")
        self._boot = status.boot
        self._odometer.add(sample_belt(self._line, "", status))

    def _place(self, frame: Frame) -> None:
        position_mm, latest = self._odometer.position_mm(frame.exposed_ns), self._odometer.latest
        self.check_writes()
        if position_mm is None or latest is None or len(self._writes) >= _MOST_WAITING:
            return
        before = self._seen
        self._seen = replace(frame, position_mm=position_mm, pocket_mm=latest.pocket_mm)
        if before and position_mm != before.position_mm:
            if self.last_mm is not None:
                self.missed += frame.number - before.number - 1
                self.travel_mm += position_mm - self.last_mm
            self._writes.append(self._disk.submit(self._writer.add, self._seen))
            self.last_mm = position_mm
