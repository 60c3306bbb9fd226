"""Counts the last minute's items, for the status and for the alarms that watch the product."""

from collections import deque
from math import sqrt

import numpy as np

from config.arrays import Table
from config.line import Line
from controller.records import Doubt

_SECOND_NS = 1_000_000_000
_WINDOW_S, _RATE_S = 60, 3
_SAMPLE = 500  # items in one point of the control chart
_BASELINE_SAMPLES = 10
_RUN = 4  # a fast line takes 1,800 samples an hour, and two in a row stray by chance several times
_LEAST_SHIFT, _LEAST_LANE_SHIFT, _UNKNOWN_SHARE = 0.05, 0.1, 0.08
_ENOUGH = 100  # items, before a share means anything


class Tally:
    def __init__(self, line: Line) -> None:
        self._outlets = list(line.outlets)
        self._rejected = np.array([outlet.kind != "saleable" for outlet in line.outlets.values()])
        self._lanes = line.lanes.count if line.lanes else 0
        # A second's counts: lane by outlet, and the unknown items in a last column.
        self._shape = (self._lanes + 1, len(self._outlets) + 1)
        self._seconds: deque[tuple[int, np.ndarray]] = deque()
        self._recent: deque[tuple[int, int]] = deque()
        self.restart_chart()

    def restart_chart(self) -> None:
        """A new lot or recipe has a reject rate of its own."""
        self._baseline: list[float] = []
        self._latest: deque[float] = deque(maxlen=_RUN)
        self._sampled = self._sample_rejects = 0

    def add(self, items: Table, now_ns: int) -> None:
        second = now_ns // _SECOND_NS
        if not self._seconds or self._seconds[-1][0] != second:
            self._seconds.append((second, np.zeros(self._shape, np.int64)))
        counts = self._seconds[-1][1]
        np.add.at(counts, (items["lane"], items["outlet"]), 1)
        counts[0, -1] += np.count_nonzero(items["doubt"] == Doubt.UNKNOWN)
        self._recent.append((now_ns, len(items)))
        self._sampled += len(items)
        self._sample_rejects += int(self._rejected[items["outlet"]].sum())
        if self._sampled >= _SAMPLE:
            points = self._baseline if len(self._baseline) < _BASELINE_SAMPLES else self._latest
            points.append(self._sample_rejects / self._sampled)
            self._sampled = self._sample_rejects = 0

    def expire(self, now_ns: int) -> None:
        while self._seconds and self._seconds[0][0] <= now_ns // _SECOND_NS - _WINDOW_S:
            self._seconds.popleft()
        while self._recent and self._recent[0][0] <= now_ns - _RATE_S * _SECOND_NS:
            self._recent.popleft()

    @property
    def items_per_s(self) -> float:
        return sum(count for _, count in self._recent) / _RATE_S

    def shares(self) -> tuple[float, dict[str, float], dict[int, float]]:
        """The reject rate, and the split by outlet and by lane."""
        counts = self._counts()[:, :-1]
        shares = counts / max(counts.sum(), 1)
        by_outlet = shares.sum(axis=0)
        return (
            float(by_outlet[self._rejected].sum()),
            dict(zip(self._outlets, by_outlet.tolist(), strict=True)),
            dict(enumerate(shares.sum(axis=1)[1:].tolist(), 1)),
        )

    def conditions(self) -> dict[str, str]:
        counts = self._counts()
        found = {"reject-rate": self._shift(), "odd-lane": self._odd_lane(counts[1:, :-1])}
        if (total := counts[:, :-1].sum()) >= _ENOUGH and (share := counts[0, -1] / total) > _UNKNOWN_SHARE:
            found["unknown-items"] = f"{share:.0%} of the last minute's items are not known to the model"
        return {code: detail for code, detail in found.items() if detail}

    def _counts(self) -> np.ndarray:
        return sum((counts for _, counts in self._seconds), np.zeros(self._shape, np.int64))

    def _shift(self) -> str | None:
        """A run of samples beyond three sigma, on one side, of the lot's first ten."""
        if len(self._latest) < _RUN or not self._recent:
            return None
        centre = float(np.mean(self._baseline))
        # Real fruit comes in runs, so its spread is often wider than the binomial's.
        sigma = max(sqrt(centre * (1 - centre) / _SAMPLE), float(np.std(self._baseline, ddof=1)))
        limit = max(3 * sigma, _LEAST_SHIFT)
        if min(self._latest) > centre + limit or max(self._latest) < centre - limit:
            return f"It is {self._latest[-1]:.0%}, where this lot began at {centre:.0%}"
        return None

    def _odd_lane(self, counts: np.ndarray) -> str | None:
        totals = counts.sum(axis=1)
        if self._lanes < 3 or (usual_total := np.median(totals)) < _ENOUGH:
            return None
        if totals.min() < usual_total / 5:
            return (
                f"Lane {totals.argmin() + 1} carried {totals.min()} items, and the others {usual_total:.0f}"
            )
        rates = counts[:, self._rejected].sum(axis=1) / totals
        usual = float(np.median(rates))
        limits = np.maximum(5 * np.sqrt(usual * (1 - usual) / totals), _LEAST_LANE_SHIFT)
        lane = int((np.abs(rates - usual) / limits).argmax())
        if abs(rates[lane] - usual) > limits[lane]:
            return f"Lane {lane + 1} rejects {rates[lane]:.0%}, and the others {usual:.0%}"
        return None
