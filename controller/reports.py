"""What passes between a camera's inspection and the link."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from config.arrays import Span, Table
from config.line import Line
from controller.jobs import Job
from controller.records import ITEM
from plc.messages import Status

SIGHTING = np.dtype(
    [
        *ITEM.descr,  # the link fills in the number, the time, the rule and the outlet
        ("track", "i8"),
        ("nose_mm", "f8"),
        ("tail_mm", "f8"),
        ("left_mm", "f4"),
        ("right_mm", "f4"),
        ("room_ahead_mm", "f4"),  # from its centre to the nearest neighbour's edge, or to unseen belt
        ("room_behind_mm", "f4"),
    ]
)


@dataclass(frozen=True)
class Stint:
    """A lot and a job, in force from a belt position until the next stint's."""

    number: int
    from_mm: float
    job: Job
    lot_uid: str | None


@dataclass(frozen=True)
class Assignment:
    """Sent to inspection when it connects and at each change. A new session voids all tracks."""

    session_uid: str
    stints: tuple[Stint, ...]
    issued_ns: int


@dataclass(frozen=True)
class BeltSample:
    session_uid: str
    time_ns: int
    position_mm: float
    triggers_mm: tuple[float, ...] = ()
    """Where the belt was at the PLC's last few camera triggers."""
    pocket_mm: float | None = None
    """The position of some pocket's centre, on a roller grader."""


def sample_belt(line: Line, session_uid: str, status: Status) -> BeltSample:
    counts_per_mm, pocket_mm = line.encoder.counts_per_mm, None
    if status.index and line.belt.pocket_mm:
        pocket_mm = status.index.counts / counts_per_mm - line.belt.index_mm
    triggers_mm = tuple(latch.counts / counts_per_mm for latch in status.triggers)
    return BeltSample(session_uid, status.scanned_ns, status.counts / counts_per_mm, triggers_mm, pocket_mm)


@dataclass(frozen=True)
class Sighted:
    """Finished items of one stint."""

    stint: int
    items: Table
    scores: NDArray[np.float32]


@dataclass(frozen=True)
class Trouble:
    code: str
    """A key of `controller.link.faults.FAULTS`."""
    detail: str = ""


@dataclass(frozen=True)
class Report:
    """One for each frame that finished items or belt, and a few a second besides."""

    camera: int
    session_uid: str | None
    trouble: Trouble | None
    frames: int
    """Frames inspected, and below those lost, since this process began."""
    frames_lost: int
    arrived_ns: int = 0
    sighted: tuple[Sighted, ...] = ()
    spans: tuple[Span, ...] = ()
    """Belt on which every item has now been reported."""
    in_view: int = 0
    """Items being followed that are not yet reported."""
    travel_mm: float = 0
    """The encoder's travel while items were followed, and below how much of it they did not make."""
    slip_mm: float = 0


@dataclass(frozen=True)
class Routed:
    """The link's answer to a report, so that inspection can keep pictures and label its preview."""

    session_uid: str
    tracks: NDArray[np.int64]
    numbers: NDArray[np.int64]
    outlets: NDArray[np.uint8]
    keep: NDArray[np.bool_]
