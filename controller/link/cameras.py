"""What the link knows of each camera's inspection, from its reports."""

from collections import deque
from dataclasses import dataclass
from math import exp

from controller.orders import CameraHealth
from controller.reports import Report, Trouble

_SILENT_NS = 700_000_000
_TROUBLE_NS = 300_000_000  # one good frame among bad ones does not end a trouble
_WINDOW_NS = 5_000_000_000
_SCALE_OVER_MM, _LEAST_TRAVEL_MM = 5000, 1500  # of belt, for the encoder's scale
_SCALE_TOLERANCE = 0.015


@dataclass(frozen=True)
class _Entry:
    time_ns: int
    frames: int
    items: int
    views: int


class CameraWatch:
    def __init__(self, name: str) -> None:
        self.name = name
        self._entries: deque[_Entry] = deque()
        self._trouble: Trouble | None = None
        self._heard_ns = self._troubled_ns = self._inspected_ns = -(1 << 62)
        self._frames_lost = 0
        self._travel_mm = self._slip_mm = 0.0

    def take(self, report: Report, current: bool, now_ns: int) -> None:
        """`current` says whether the report belongs to the session in force."""
        self._heard_ns, self._frames_lost = now_ns, report.frames_lost
        if report.trouble and report.trouble.code != "position":  # that one is the PLC link's alarm
            self._trouble, self._troubled_ns = report.trouble, now_ns
        if current and (report.spans or not report.trouble):
            self._inspected_ns = now_ns
        items = sum(len(sighted.items) for sighted in report.sighted)
        views = sum(int(sighted.items["views"].sum()) for sighted in report.sighted)
        self._entries.append(_Entry(now_ns, report.frames, items, views))
        fade = exp(-abs(report.travel_mm) / _SCALE_OVER_MM)
        self._travel_mm = fade * self._travel_mm + report.travel_mm
        self._slip_mm = fade * self._slip_mm + report.slip_mm
        while self._entries[0].time_ns < now_ns - _WINDOW_NS:
            self._entries.popleft()

    def is_inspecting(self, now_ns: int) -> bool:
        return now_ns - self._inspected_ns < _SILENT_NS

    def condition(self, now_ns: int) -> tuple[str, str] | None:
        """The code and the detail of its alarm, if it should have one."""
        if now_ns - self._heard_ns > _SILENT_NS:
            return "inspection", self.name
        if not self._trouble or now_ns - self._troubled_ns > _TROUBLE_NS:
            ratio = self._encoder_ratio()
            if ratio and abs(ratio - 1) > _SCALE_TOLERANCE:
                return "encoder-scale", f"{self.name}: the encoder says {ratio:.1%} of the items' travel"
            return None
        code, detail = self._trouble.code, self._trouble.detail
        return code, {"camera": detail, "picture": f"{self.name}: the picture is {detail}"}.get(
            code, self.name
        )

    def health(self, now_ns: int) -> CameraHealth:
        entries = [entry for entry in self._entries if entry.time_ns >= now_ns - _WINDOW_NS]
        frames_per_s = 0.0
        if len(entries) > 1:
            frames = max(entries[-1].frames - entries[0].frames, 0)
            frames_per_s = frames * 1e9 / (entries[-1].time_ns - entries[0].time_ns)
        return CameraHealth(
            self.name,
            self.is_inspecting(now_ns),
            frames_per_s,
            self._frames_lost,
            sum(entry.views for entry in entries) / max(sum(entry.items for entry in entries), 1),
            self._encoder_ratio(),
        )

    def _encoder_ratio(self) -> float | None:
        moved_mm = self._travel_mm - self._slip_mm
        return self._travel_mm / moved_mm if moved_mm > _LEAST_TRAVEL_MM else None
