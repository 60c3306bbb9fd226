"""What the log is told. The link sends batches, and inspection sends pictures."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from config.arrays import Table
from config.outlets import OutletKind
from config.recipe import MEASURES

State = Literal["Stopped", "Idle", "Execute", "Held", "Suspended", "Aborted"]
Priority = Literal["high", "medium", "low"]


class Doubt(IntEnum):
    """Why no rule was followed. The numbers are stored."""

    NONE = 0
    UNKNOWN = 1
    """Not this crop."""
    UNCERTAIN = 2
    DOUBLE = 3
    HALF_SEEN = 4
    OVERLOAD = 5
    """There was no time to classify it."""
    NO_RULE = 6
    TOO_CLOSE = 7
    """Its ejector would have touched a neighbour."""
    TEST = 8
    """Sent to an outlet by the commissioning test."""


class Outcome(IntEnum):
    """What became of an item. The numbers are stored."""

    PENDING = 0
    FIRED = 1
    PASSED = 2
    LATE = 3
    BUSY = 4
    INVALID = 5
    DIVERTED = 6
    TAKEN_ALONG = 7
    """A neighbour's pulse took it."""
    UNKNOWN = 8


ITEM = np.dtype(
    [
        ("number", "i8"),  # consecutive within a session, from 0
        ("time_ms", "i8"),  # UTC, when it was decided
        ("camera", "u1"),  # index into the line file's cameras
        ("lane", "u1"),  # from 1; 0 on a belt with no lanes
        ("position_mm", "f8"),  # the belt's position when its centre entered the picture
        ("across_mm", "f4"),
        ("frame", "i8"),  # the last frame that contributed
        ("views", "u1"),
        *((name, "f4") for name in MEASURES),
        ("doubt", "u1"),
        ("rule", "i2"),  # index into the recipe's rules; -1 with a doubt
        ("outlet", "u1"),  # index into Grading.outlets
    ]
)


@dataclass(frozen=True)
class Session:
    """One link process with one boot of the PLC. Item numbers and belt positions hold within it.

    `position_mm * counts_per_mm`, modulo 2**32, is the PLC's encoder value, so positions also compare
    between sessions that have the same `plc_boot`. Before the PLC first answers, `plc_boot` is None.
    """

    uid: str
    line: str
    simulated: bool
    started_ms: int
    plc_boot: int | None
    counts_per_mm: float


@dataclass(frozen=True)
class Grading:
    """The lot, recipe and model that items came in under."""

    lot_uid: str | None
    recipe_name: str
    recipe_version: str
    recipe_text: str
    rules: tuple[str, ...]
    model_name: str | None
    model_version: str | None
    attributes: dict[str, tuple[str, ...]]
    outlets: dict[str, OutletKind]


@dataclass(frozen=True)
class Decided:
    """New rows, whose outcome is pending."""

    grading: Grading
    items: Table
    scores: NDArray[np.float32]
    """Items by classes, in the order of `grading.attributes`; zeros for an item never classified."""


@dataclass(frozen=True)
class Landed:
    """Outcomes for earlier rows of this session."""

    numbers: NDArray[np.int64]
    outcomes: NDArray[np.uint8]
    outlets: NDArray[np.int8]
    """Where each really went, as an index into its `Grading.outlets`; -1 when unknown."""


@dataclass(frozen=True)
class Covered:
    """Every item of this camera on this stretch of belt now has a row. Belt between stretches is a gap."""

    camera: int
    from_mm: float
    to_mm: float
    time_ms: int
    speed_mm_s: float


@dataclass(frozen=True)
class Lot:
    uid: str
    label: str
    grower: str
    note: str
    started_ms: int


@dataclass(frozen=True)
class StateChanged:
    state: State
    time_ms: int
    reason: str


@dataclass(frozen=True)
class Alarm:
    """Sent when raised, and again when acknowledged or cleared."""

    uid: str
    code: str
    priority: Priority
    title: str
    cause: str
    action: str
    raised_ms: int
    cleared_ms: int | None = None
    acknowledged_ms: int | None = None
    acknowledged_by: str | None = None


@dataclass(frozen=True)
class Note:
    """An entry in the audit trail."""

    uid: str
    time_ms: int
    by: str
    action: str
    subject: str
    before: str | None
    after: str | None


Event = Decided | Landed | Covered | Lot | StateChanged | Alarm | Note


@dataclass(frozen=True)
class Batch:
    """Numbered from 1 within a session. The link resends it until the writer answers `Stored`."""

    session: Session
    number: int
    events: tuple[Event, ...]


@dataclass(frozen=True)
class Stored:
    """This batch and all before it in the session are on the disk."""

    session_uid: str
    number: int


@dataclass(frozen=True)
class DiskHealth:
    """The writer tells the link this every second or so."""

    trouble: str | None
    """Why rows cannot be written now, if they cannot."""
    days_left: float | None
    plant_trouble: str | None = None
    """Why rows are not being forwarded to the plant's database, if they should be."""


@dataclass(frozen=True)
class Pictures:
    """The deciding crops of some items, as JPEG. They may arrive before their rows."""

    session_uid: str
    numbers: tuple[int, ...]
    jpegs: tuple[bytes, ...]
