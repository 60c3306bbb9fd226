"""What the writer tells the link of the disk and of forwarding. Times are on a steady clock."""

from dataclasses import dataclass

from controller.records import DiskHealth

FORWARDER_TELLS_MS = 10_000
_FORWARDER_SILENT_MS = 6 * FORWARDER_TELLS_MS
_SLOW_MS = 3000
_REPORT_MS = 900


@dataclass(frozen=True)
class Forwarding:
    """From the forwarder: why it cannot send rows to the plant, if it cannot."""

    trouble: str | None


class Health:
    def __init__(self, forwards: bool, now_ms: int) -> None:
        self.trouble: str | None = None
        """Why the last write of rows failed, if it did."""
        self.busy_since_ms: int | None = None
        self._forwards = forwards
        self._forwarding, self._heard_ms = Forwarding(None), now_ms
        self._due_ms = now_ms

    def hear(self, forwarding: Forwarding, now_ms: int) -> None:
        self._forwarding, self._heard_ms = forwarding, now_ms

    def report(self, days_left: float | None, now_ms: int) -> DiskHealth | None:
        """None until the next is due."""
        if now_ms < self._due_ms:
            return None
        self._due_ms = now_ms + _REPORT_MS
        since_ms, trouble, plant_trouble = self.busy_since_ms, self.trouble, self._forwarding.trouble
        if since_ms is not None and now_ms - since_ms > _SLOW_MS:
            trouble = f"a write has taken over {_SLOW_MS // 1000} s"
        if self._forwards and now_ms - self._heard_ms > _FORWARDER_SILENT_MS:
            plant_trouble = plant_trouble or "The plant's database does not answer, or the forwarder hangs."
        return DiskHealth(trouble, days_left, plant_trouble)
