"""The line as it is now."""

from base64 import b64encode
from dataclasses import dataclass
from functools import lru_cache

from cachetools.func import ttl_cache
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from config.clock import utc_ms
from controller.log.database import Log, NotFound
from controller.log.filters import Filter, Scope
from controller.log.items import Item
from controller.log.search import search
from controller.log.totals import Totals, totals
from controller.orders import CameraHealth, LinkHealth, Outline, Preview, Trial
from controller.records import Alarm, Lot, State
from controller.service.access import OPEN_ON_LOOPBACK, VIEWER
from controller.service.site import LiveIn, LogIn

RECENT_MS = 5 * 60_000
LATEST_REJECTS = 6
_LOOK_BACK_MS = 30  # a line that keeps no pictures would spend a whole search on every refresh

router = APIRouter(prefix="/api", tags=["Line"])


class RunningRecipe(BaseModel):
    name: str = Field(description="Its file's name, without `.toml`.")
    version: str
    model_name: str | None
    model_version: str | None
    attributes: dict[str, tuple[str, ...]]


class Status(BaseModel):
    time_ms: int
    line: str
    simulated: bool
    state: State
    reason: str = Field(description="Why it came to this state.")
    remote: bool = Field(description="The machine's switch allows a start from the screen.")
    belt_mm_s: float
    items_per_s: float
    reject_rate: float = Field(
        description="The share of the last minute's items not sent to a saleable outlet."
    )
    outlet_shares: dict[str, float]
    lane_shares: dict[int, float]
    pocket_fill: float | None
    lot: Lot | None
    recipe: RunningRecipe
    trial: Trial | None
    alarms: tuple[Alarm, ...] = Field(description="Active or unacknowledged, the most urgent first.")
    cameras: tuple[CameraHealth, ...]
    link: LinkHealth


class Picture(BaseModel):
    jpeg: str = Field(description="In Base64.")
    width_px: int
    height_px: int
    age_ms: float
    outlines: tuple[Outline, ...]


@dataclass(frozen=True)
class Recent:
    totals: Totals
    rejects: list[Item]


@router.get("/status", dependencies=[OPEN_ON_LOOPBACK])
def status(live: LiveIn) -> Status:
    """Answers 503, and never with old numbers, when the line's controller is silent."""
    now = live.status()
    job = now.job
    recipe = RunningRecipe(name=job.file.path.stem, version=job.file.version, **vars(job))
    return Status(time_ms=utc_ms(), recipe=recipe, **vars(now))


@router.get("/cameras/{number}/preview", response_model=Picture | None, dependencies=[VIEWER])
def preview(number: int, live: LiveIn) -> Response:
    """A camera's latest picture with its items' outlines, or null. Cameras are numbered from 1."""
    if not 1 <= number <= len(live.line.cameras):
        raise NotFound(f"The line's cameras are numbered from 1 to {len(live.line.cameras)}.")
    latest = live.preview(number - 1)
    return Response(_encoded(latest) if latest else "null", media_type="application/json")


@lru_cache(maxsize=4)
def _encoded(preview: Preview) -> str:
    return Picture(**vars(preview) | {"jpeg": b64encode(preview.jpeg).decode()}).model_dump_json()


@router.get("/recent", dependencies=[VIEWER])
def recent(log: LogIn) -> Recent:
    """Totals of the last five minutes, and the latest rejects that have a picture."""
    return _recent(log)


@ttl_cache(maxsize=1, ttl=1.5)
def _recent(log: Log) -> Recent:
    rejects = search(log, Filter(rejected=True, has_picture=True), LATEST_REJECTS, within_ms=_LOOK_BACK_MS)
    return Recent(totals(log, Scope(from_ms=utc_ms() - RECENT_MS)), rejects.items)
