"""What the service may ask of the link and of inspection, and their answers.

The link answers an order with None when it is done, or with an `InputError` that says why not.
"""

from dataclasses import dataclass
from typing import Literal

from controller.jobs import Job
from controller.records import Alarm, Lot, Note, State


@dataclass(frozen=True)
class Operate:
    action: Literal["start", "stop", "hold", "reset"]


@dataclass(frozen=True)
class Change:
    """A new lot or recipe, or both, for belt that has not yet entered the picture.

    A lot with the present lot's uid corrects it. With `empty_first`, the line holds until the belt has
    run empty, and then waits for a start, so that the bins can be changed.
    """

    lot: Lot | None = None
    job: Job | None = None
    empty_first: bool = False


@dataclass(frozen=True)
class Acknowledge:
    alarm_uid: str
    by: str


@dataclass(frozen=True)
class Pulse:
    """Fires one ejector, only while the line is stopped. `ejector` is a lane or a nozzle, from 1."""

    outlet: str
    ejector: int


@dataclass(frozen=True)
class Trial:
    """Sends every Nth item to an outlet, its distance trimmed by `trim_mm`. No outlet ends the trial."""

    outlet: str | None
    every: int = 10
    trim_mm: float = 0


@dataclass(frozen=True)
class Noted:
    """An order, or none, with what the audit trail is to say of it once it has been carried out."""

    order: object
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Restarted:
    """From the supervisor: a process died, and has been started again."""

    process: str
    exit_code: int | None


@dataclass(frozen=True)
class GetStatus:
    """Answered with a `LineStatus`."""


@dataclass(frozen=True)
class CameraHealth:
    name: str
    inspecting: bool
    frames_per_s: float
    frames_lost: int
    views_per_item: float
    encoder_ratio: float | None = None
    """The encoder's travel over the items' own, lately: 1 when `counts_per_mm` and `mm_per_px` agree."""


@dataclass(frozen=True)
class LinkHealth:
    connected: bool
    round_trip_ms: float
    reconnects: int
    late: int
    latency_p50_ms: float
    """From a frame's arrival to the PLC's word that it has the commands, over recent items."""
    latency_p99_ms: float
    rows_waiting: int
    """Rows that the writer has not yet stored."""
    events_dropped: int = 0
    """For want of room, while the writer was not storing them."""
    messages_refused: int = 0
    """To the cameras' inspections, while they were far behind."""


@dataclass(frozen=True)
class LineStatus:
    line: str
    simulated: bool
    state: State
    reason: str
    """Why it is in this state."""
    remote: bool
    belt_mm_s: float
    items_per_s: float
    reject_rate: float
    """The share of the last minute's items that were not sent to a saleable outlet."""
    outlet_shares: dict[str, float]
    lane_shares: dict[int, float]
    pocket_fill: float | None
    lot: Lot | None
    job: Job
    trial: Trial | None
    alarms: tuple[Alarm, ...]
    """Those that are active or not yet acknowledged, the most urgent first."""
    cameras: tuple[CameraHealth, ...]
    link: LinkHealth


@dataclass(frozen=True)
class GetPreview:
    """Asked of a camera's inspection. Answered with a `Preview`, or None before the first frame."""


@dataclass(frozen=True)
class Outline:
    points: tuple[tuple[int, int], ...]
    """In the preview's pixels."""
    outlet: str | None
    """None until the item is decided."""


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    width_px: int
    height_px: int
    age_ms: float
    outlines: tuple[Outline, ...]
