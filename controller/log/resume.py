"""The lot that a restarted line carries on with."""

from pathlib import Path

from controller.log.sqlite import opened
from controller.records import Lot


def last_lot(folder: Path) -> Lot | None:
    with opened(folder) as log:
        running = "SELECT uid, label, grower, note, started_ms FROM lots WHERE ended_ms IS NULL"
        found = log.execute(running).fetchone()
    return Lot(*found) if found else None
