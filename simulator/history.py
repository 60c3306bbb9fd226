"""What really happened in a run: the belt's motion, the items, and every move of the PLC's outputs."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simulator.feeder import Item


class Rows:
    """Numbers end to end. A shift's worth of tuples would stall the machine at each garbage collection."""

    def __init__(self, columns: int, kind: Literal["q", "d"] = "q") -> None:
        self._columns = columns
        self._numbers: array[Any] = array(kind)

    def __len__(self) -> int:
        return len(self._numbers) // self._columns

    def add(self, rows: Iterable[Iterable[float]]) -> None:
        self._numbers.fromlist(list(chain.from_iterable(rows)))  # at once, as another thread may be reading

    def table(self) -> NDArray[Any]:
        return np.array(self._numbers[:]).reshape(-1, self._columns)


@dataclass
class History:
    start_ns: int
    scan_ns: int
    positions_mm: "array[float]" = field(default_factory=lambda: array("d"))
    """The belt at each scan."""
    items: Rows = field(default_factory=lambda: Rows(len(Item._fields), "d"))
    pulses: Rows = field(default_factory=lambda: Rows(3))
    """An output's number, and when it went on and off."""
    gate_ns: list[int] = field(default_factory=list)
    """When the gate's output changed. It begins off."""
    airless_ns: list[int] = field(default_factory=list)
    """When the air went, and came back, by turns."""
    accepted: Rows = field(default_factory=lambda: Rows(4))
    """Each command that the PLC took: the time, the bank, the first ejector and the position in counts."""
    deliveries: Rows = field(default_factory=lambda: Rows(3))
    """A camera, its count of exposures, and when that frame was delivered."""


class Motion:
    """The belt's position by time, and the reverse, over a history up to now."""

    def __init__(self, history: History) -> None:
        self._positions_mm = np.array(history.positions_mm[:])
        self._times_ns = history.start_ns + history.scan_ns * np.arange(1.0, len(self._positions_mm) + 1)
        self.furthest_mm = float(self._positions_mm.max(initial=0))

    def position_mm(self, times_ns: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(times_ns, np.float64), self._times_ns, self._positions_mm))

    def first_reached_ns(self, positions_mm: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(positions_mm, np.float64), self._highest_mm, self._times_ns))

    @cached_property
    def _highest_mm(self) -> NDArray[np.float64]:
        return np.maximum.accumulate(self._positions_mm)
