"""The line's status, as Prometheus reads it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from controller.channel import Unreachable
from controller.orders import LineStatus
from controller.records import Priority, State
from controller.service.access import OPEN_ON_LOOPBACK
from controller.service.live import LiveLine
from controller.service.site import LiveIn

router = APIRouter(tags=["Line"])


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[OPEN_ON_LOOPBACK])
def metrics(live: LiveIn) -> Response:
    """When the line's controller is silent, there is only `sortline_up 0`."""
    return Response(generate_latest(_Line(live)), media_type=CONTENT_TYPE_LATEST)


@dataclass
class _Line(Collector):
    live: LiveLine

    def collect(self) -> list[Metric]:
        try:
            found = list(_measure(self.live.status()))
        except Unreachable:
            found = []
        return [_metric("up", "Whether the line's controller answers.", bool(found)), *found]


def _measure(status: LineStatus) -> Iterator[Metric]:
    link, cameras = status.link, {camera.name: camera for camera in status.cameras}
    active = [alarm.priority for alarm in status.alarms if alarm.cleared_ms is None]

    def by_camera(field: str) -> dict[str, float]:
        return {name: getattr(camera, field) for name, camera in cameras.items()}

    yield _metric(
        "state", "1 for the line's state.", {s: s == status.state for s in get_args(State)}, "state"
    )
    yield _metric("items_per_second", "Items decided.", status.items_per_s)
    yield _metric(
        "reject_ratio", "Items of the last minute not sent to a saleable outlet.", status.reject_rate
    )
    yield _metric("outlet_ratio", "Recent items by outlet.", status.outlet_shares, "outlet")
    yield _metric("lane_ratio", "Recent items by lane.", status.lane_shares, "lane")
    yield _metric("belt_meters_per_second", "The belt's speed.", status.belt_mm_s / 1000)
    yield _metric("alarms", "Active alarms.", {p: active.count(p) for p in get_args(Priority)}, "priority")
    yield _metric("camera_inspecting", "1 while it inspects.", by_camera("inspecting"), "camera")
    yield _metric("camera_frames_per_second", "Frames received.", by_camera("frames_per_s"), "camera")
    yield _metric("camera_frames_lost_total", "Frames dropped.", by_camera("frames_lost"), "camera")
    yield _metric("camera_views_per_item", "Views classified.", by_camera("views_per_item"), "camera")
    yield _metric("plc_connected", "1 while the PLC answers.", link.connected)
    yield _metric("plc_round_trip_seconds", "One exchange with the PLC.", link.round_trip_ms / 1000)
    yield _metric("plc_reconnects_total", "Connections made again.", link.reconnects)
    yield _metric("late_commands_total", "Commands too late to fire.", link.late)
    yield _metric("latency_p50_seconds", "From a frame to the PLC.", link.latency_p50_ms / 1000)
    yield _metric("latency_p99_seconds", "From a frame to the PLC.", link.latency_p99_ms / 1000)
    yield _metric("rows_waiting", "Rows not yet on the disk.", link.rows_waiting)
    yield _metric("events_dropped_total", "Records for the log that found no room.", link.events_dropped)
    yield _metric("messages_refused_total", "Messages that inspection did not take.", link.messages_refused)


def _metric(name: str, meaning: str, values: float | Mapping[Any, float], label: str = "") -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    if not isinstance(values, Mapping):
        return kind(f"sortline_{name}", meaning, float(values))
    family = kind(f"sortline_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([str(key)], float(value))
    return family
