"""Lays items on the belt: in lanes, in pockets, or strewn across it."""

from dataclasses import dataclass
from math import ceil, cos, sin, tau
from typing import NamedTuple

import cv2
import numpy as np

from config.line import Lanes, Line
from simulator.produce import Produce

_JITTER_MM = 1.5
_CLEAR_MM = 2.0  # between strewn items that are not meant to touch
_PRESSED_MM = 0.3


@dataclass(frozen=True)
class Load:
    pitch_mm: float
    """Belt for each item: in its lane, or over the whole width where there are none."""
    touching: float = 0
    """The share of items that touch another."""


class Item(NamedTuple):
    position_mm: float
    """The belt's position when its centre enters the picture."""
    across_mm: float
    specimen: int
    turns: float
    touching: bool


class Feeder:
    def __init__(self, line: Line, produce: Produce, load: Load, rng: np.random.Generator) -> None:
        self._line, self._load, self._rng = line, load, rng
        self._hulls = [cv2.convexHull(s.outline_mm.astype(np.float32))[::2, 0] for s in produce.specimens]
        self._radii_mm = [float(np.hypot(*hull.T).max()) for hull in self._hulls]
        self._next_mm = rng.uniform(0, load.pitch_mm, line.lanes.count if line.lanes else 1)
        self._recent: list[Item] = []

    def lay(self, from_mm: float, to_mm: float) -> list[Item]:
        """The items for this stretch of belt."""
        if (lanes := self._line.lanes) is None:
            return self._strew(from_mm, to_mm)
        if pocket_mm := self._line.belt.pocket_mm:
            pockets = range(ceil(from_mm / pocket_mm), ceil(to_mm / pocket_mm))
            return [
                item
                for pocket in pockets
                for item in self._fill_pockets(lanes, pocket * pocket_mm, pocket_mm)
            ]
        items: list[Item] = []
        for lane in range(lanes.count):
            if self._next_mm[lane] < from_mm:  # the feed was off
                self._next_mm[lane] = from_mm + self._rng.uniform(0, self._load.pitch_mm)
            while self._next_mm[lane] < to_mm:
                at_mm, paired = float(self._next_mm[lane]), self._is_pair()
                jitter_mm = self._rng.uniform(-_JITTER_MM, _JITTER_MM, 2).tolist()
                item = self._item(at_mm + jitter_mm[0], lanes.centre_mm(lane + 1) + jitter_mm[1] / 2, paired)
                items += [item, self._against(item, 0)] if paired else [item]
                self._next_mm[lane] += self._load.pitch_mm * (1 + paired)
        return items

    def _is_pair(self) -> bool:
        return bool(self._rng.random() < self._load.touching / (2 - self._load.touching))

    def _item(self, position_mm: float, across_mm: float, touching: bool) -> Item:
        specimen = int(self._rng.integers(len(self._hulls)))
        return Item(position_mm, across_mm, specimen, self._rng.random(), touching)

    def _fill_pockets(self, lanes: Lanes, centre_mm: float, pocket_mm: float) -> list[Item]:
        items: list[Item] = []
        for lane in np.flatnonzero(self._rng.random(lanes.count) < pocket_mm / self._load.pitch_mm).tolist():
            item = self._item(
                centre_mm + self._rng.uniform(-2, 2), lanes.centre_mm(lane + 1), self._is_pair()
            )
            if item.touching:  # two share the pocket, and ride up on its rollers
                other = self._against(item, 0)
                shift_mm = centre_mm - (item.position_mm + other.position_mm) / 2
                items += [each._replace(position_mm=each.position_mm + shift_mm) for each in (item, other)]
            else:
                items.append(item)
        return items

    def _strew(self, from_mm: float, to_mm: float) -> list[Item]:
        camera, largest_mm = self._line.cameras[0], max(self._radii_mm)
        low_mm = camera.across_mm + largest_mm + _CLEAR_MM
        high_mm = camera.across_mm + camera.view_width_mm - largest_mm - _CLEAR_MM
        self._recent = [item for item in self._recent if item.position_mm > from_mm - 4 * largest_mm]
        self._next_mm[0] = max(self._next_mm[0], from_mm)
        before = len(self._recent)
        while self._next_mm[0] < to_mm:
            paired = self._is_pair()
            for _ in range(20):
                at_mm = self._next_mm[0] + self._rng.uniform(0, largest_mm)
                item = self._item(at_mm, self._rng.uniform(low_mm, high_mm), paired)
                group = [item, self._against(item, self._rng.uniform(0, tau))] if paired else [item]
                if all(
                    low_mm <= new.across_mm <= high_mm
                    and not any(self._meet(new, old, _CLEAR_MM) for old in self._recent)
                    for new in group
                ):
                    self._recent += group
                    break
            self._next_mm[0] += self._load.pitch_mm * (1 + paired)
        return self._recent[before:]

    def _against(self, item: Item, angle: float) -> Item:
        """A new item that touches `item`, behind it at angle 0."""
        other = self._item(0, 0, touching=True)

        def at(distance_mm: float) -> Item:
            return other._replace(
                position_mm=item.position_mm + distance_mm * cos(angle),
                across_mm=item.across_mm + distance_mm * sin(angle),
            )

        near_mm, far_mm = 0.0, self._radii_mm[item.specimen] + self._radii_mm[other.specimen]
        while far_mm - near_mm > 0.1:
            middle_mm = (near_mm + far_mm) / 2
            near_mm, far_mm = (
                (middle_mm, far_mm) if self._meet(item, at(middle_mm), 0) else (near_mm, middle_mm)
            )
        return at(near_mm - _PRESSED_MM)

    def _meet(self, one: Item, other: Item, clear_mm: float) -> bool:
        along_mm, across_mm = one.position_mm - other.position_mm, other.across_mm - one.across_mm
        reach_mm = self._radii_mm[one.specimen] + self._radii_mm[other.specimen] + clear_mm
        if along_mm * along_mm + across_mm * across_mm > reach_mm * reach_mm:
            return False
        hull = self._hulls[one.specimen]
        grown = hull * (1 + clear_mm / np.hypot(*hull.T))[:, None]
        moved = self._hulls[other.specimen] + np.array([along_mm, across_mm], np.float32)
        return bool(cv2.intersectConvexConvex(cv2.convexHull(grown), moved)[0] > 0)
