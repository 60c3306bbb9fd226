"""What the writer does between rows: the disk's forecast, retention, and keeping pictures to their budget."""

from config.storage import DatabaseSettings
from controller.log import disk, pictures
from controller.log.transaction import Transaction

_FORECAST_MS, _RETENTION_MS = 30_000, 3_600_000


class Upkeep:
    def __init__(self, settings: DatabaseSettings) -> None:
        self.days_left: float | None = None
        self._settings = settings
        self._forecast_ms = self._retention_ms = 0
        self._evicted_to = 0
        self._expired: list[int] = []

    def work(self, transaction: Transaction, steady_ms: int) -> bool:
        """Does a bounded share of what is due, and returns whether more is."""
        connection = transaction.connection
        if steady_ms >= self._forecast_ms:
            self.days_left = disk.forecast(connection, self._settings)
            self._forecast_ms = steady_ms + _FORECAST_MS
            self._evicted_to = 0  # picks up late pictures, and those whose label was taken back
        if steady_ms >= self._retention_ms:
            self._expired = disk.expired_blocks(connection, self._settings)
            self._retention_ms = steady_ms + _RETENTION_MS
        if self._expired:
            disk.prune(transaction, self._expired.pop(0))
        budget = disk.picture_budget(connection, self._settings)
        before, self._evicted_to = self._evicted_to, pictures.evict(transaction, budget, self._evicted_to)
        return bool(self._expired) or (self._evicted_to > before and pictures.excess(transaction, budget) > 0)
