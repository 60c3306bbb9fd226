"""The line file: one machine, as it is built."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from config.camera import CameraSettings
from config.errors import InputError, suggest
from config.files import AnyCase, FilePath, Name, Positive, Section, parse, read_text
from config.geometry import check_geometry
from config.outlets import Outlet, OutletKind
from config.plc import PlcSettings
from config.service import ServiceSettings
from config.storage import DatabaseSettings

MAX_CAMERAS = 16
MAX_OUTLETS = 18
"""Sixteen with ejectors, a gate, and the end of the belt."""


class Belt(Section):
    speed_mm_s: float = Field(gt=0, le=10_000)
    """The fastest that the belt runs."""
    roll_mm: Positive | None = None
    """The belt's travel while an item turns once. Views are spread over it, or else over the picture."""
    pocket_mm: Positive | None = None
    """On a roller grader, the pitch of the pockets."""
    index_mm: float = 0
    """Where a pocket's centre is, from the upstream edge of the picture, when the index sensor pulses."""


class Encoder(Section):
    counts_per_mm: float = Field(ge=0.5, le=200)
    trigger_mm: Positive | None = None
    """The belt's travel between the PLC's trigger pulses, for cameras with `trigger = "plc"`."""


class Lanes(Section):
    count: int = Field(ge=1, le=128)
    pitch_mm: Positive
    first_mm: float
    """The centre of lane 1, across the belt."""

    def centre_mm(self, lane: int) -> float:
        return self.first_mm + (lane - 1) * self.pitch_mm


class Line(Section):
    name: Name
    machine: Annotated[Literal["grader", "reject-sorter"], AnyCase] = "grader"
    recipe: FilePath
    """The recipe to start with. The others in its folder can be chosen on the screen."""
    belt: Belt
    encoder: Encoder
    lanes: Lanes | None = None
    cameras: list[CameraSettings] = Field(min_length=1, max_length=MAX_CAMERAS)
    outlets: dict[Name, Outlet] = Field(min_length=2, max_length=MAX_OUTLETS)
    plc: PlcSettings
    database: DatabaseSettings = Field({}, validate_default=True)
    service: ServiceSettings = ServiceSettings()

    @property
    def view_length_mm(self) -> float:
        return max(camera.view_length_mm for camera in self.cameras)

    def frame_travel_mm(self, camera: CameraSettings) -> float:
        """How far the belt moves between a camera's frames, at full speed."""
        if camera.trigger == "plc" and self.encoder.trigger_mm:
            return self.encoder.trigger_mm
        return self.belt.speed_mm_s / camera.frames_per_s

    @property
    def end_outlet(self) -> str:
        return next(name for name, outlet in self.outlets.items() if outlet.is_belt_end)

    @property
    def safe_outlet(self) -> str:
        """Where an item goes when nothing is done for it: the gate, or else the end of the belt."""
        return next((name for name, outlet in self.outlets.items() if outlet.gate), self.end_outlet)

    @property
    def outlet_kinds(self) -> dict[str, OutletKind]:
        return {name: outlet.kind for name, outlet in self.outlets.items()}

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        check_geometry(self)
        return self


def pick_camera(line: Line, name: str | None) -> CameraSettings:
    names = [camera.name for camera in line.cameras]
    if name is None and len(names) > 1:
        raise InputError(f"Say which camera with --camera: {', '.join(names)}.")
    if name is not None and name not in names:
        raise InputError(f'The line has no camera "{name}". {suggest(name, names)}')
    return line.cameras[0 if name is None else names.index(name)]


def load_line(path: Path) -> Line:
    return parse(Line, read_text(path), path)
