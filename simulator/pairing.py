"""Pairs the log's rows with the items that were fed, by place on the belt alone."""

import numpy as np
from numpy.typing import NDArray

from config.arrays import Floats, Table

NONE = -1
_WINDOW = np.arange(-64, 64)  # neighbours in belt order
_CHUNK = 8192
_TOLERANCE_MM = 3.0
_EDGES = ("nose_mm", "tail_mm", "left_mm", "right_mm")


def nearest(
    along_mm: Floats, across_mm: Floats, to_along_mm: Floats, to_across_mm: Floats
) -> NDArray[np.intp]:
    """For each place, the index of the nearest of the `to` places, of which there must be some."""
    order = np.argsort(to_along_mm)
    to_along_mm, to_across_mm = to_along_mm[order], to_across_mm[order]
    found = np.empty(len(along_mm), np.intp)
    for start in range(0, len(along_mm), _CHUNK):
        part = slice(start, start + _CHUNK)
        near = np.clip(np.searchsorted(to_along_mm, along_mm[part])[:, None] + _WINDOW, 0, len(order) - 1)
        distances = np.hypot(
            to_along_mm[near] - along_mm[part, None], to_across_mm[near] - across_mm[part, None]
        )
        found[part] = order[near[np.arange(len(near)), distances.argmin(axis=1)]]
    return found


def item_of_each_row(items: Table, rows: Table) -> NDArray[np.intp]:
    """NONE for a row that lies on no item."""
    if not len(items):
        return np.full(len(rows), NONE)
    along_mm, across_mm = rows["position_mm"], rows["across_mm"].astype(np.float64)
    found = nearest(along_mm, across_mm, items["position_mm"], items["across_mm"])
    return np.where(
        _meet(items[found], (along_mm, along_mm, across_mm, across_mm), _TOLERANCE_MM), found, NONE
    )


def spread_doubles(items: Table, row_of_item: NDArray[np.intp], is_double: NDArray[np.bool_]) -> None:
    """A row that says "double" stands for the whole clump: its item, and the rowless ones touching it."""
    waiting = [item for item in np.flatnonzero(row_of_item != NONE).tolist() if is_double[row_of_item[item]]]
    while waiting:
        item = waiting.pop()
        near = _near(items, item, _TOLERANCE_MM)
        joined = near[row_of_item[near] == NONE]
        row_of_item[joined] = row_of_item[item]
        waiting += joined.tolist()


def beside(items: Table, chosen: NDArray[np.bool_], within_mm: float) -> NDArray[np.bool_]:
    """Which items lie this close to any of the chosen."""
    found = np.zeros(len(items), bool)
    for item in np.flatnonzero(chosen).tolist():
        found[_near(items, item, within_mm)] = True
    return found


def _near(items: Table, item: int, within_mm: float) -> NDArray[np.intp]:
    near = np.unique(np.clip(item + _WINDOW, 0, len(items) - 1))
    box = (items[edge][item] for edge in _EDGES)
    return np.asarray(near[_meet(items[near], tuple(box), within_mm)])


def _meet(items: Table, box: tuple[Floats, ...], within_mm: float) -> NDArray[np.bool_]:
    nose_mm, tail_mm, left_mm, right_mm = box
    return np.asarray(
        (items["nose_mm"] - within_mm <= tail_mm)
        & (items["tail_mm"] + within_mm >= nose_mm)
        & (items["left_mm"] - within_mm <= right_mm)
        & (items["right_mm"] + within_mm >= left_mm)
    )
