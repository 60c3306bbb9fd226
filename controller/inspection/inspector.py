"""From one camera's frames, each with its belt position, to finished items. Reads no clock."""

from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from config.arrays import Span, Table
from config.line import Line
from controller.inspection.album import Album
from controller.inspection.room import measure_room
from controller.jobs import Job
from controller.reach import lane_centres_mm, lanes_of, longest_reach_mm
from controller.records import Doubt
from controller.reports import SIGHTING, Sighted, Stint, Trouble
from models.classifier import Classifier
from vision.finder import Finder
from vision.found import Found
from vision.frames import Frame, Pixels
from vision.tracking import MotionMismatch, Tracker

_COPIED = ("position_mm", "across_mm", "nose_mm", "tail_mm", "left_mm", "right_mm", "views")


class Effort(IntEnum):
    """How much classifying there is time for."""

    NO_VIEWS = 0
    ONE_VIEW = 1
    ALL_VIEWS = 2


@dataclass(frozen=True)
class Findings:
    found: Found | None = None
    trouble: Trouble | None = None
    sighted: tuple[Sighted, ...] = ()
    spans: tuple[Span, ...] = ()
    crops: dict[int, Pixels] = field(default_factory=dict)
    """The deciding view of each finished item, by track."""


class Inspector:
    def __init__(
        self, line: Line, camera: int, stints: Sequence[Stint], model_of: Callable[[Job], Classifier | None]
    ) -> None:
        self.tracker: Tracker | None = None
        self._line = line
        self._camera = camera
        self._settings = line.cameras[camera]
        self._model_of = model_of
        self._reach_mm = longest_reach_mm(line)
        self._finder = Finder(self._settings, stints[-1].job.file.recipe.item, line.belt.pocket_mm)
        self._albums: dict[int, Album] = {}
        self._put_off: list[Callable[[], None]] = []
        self._phase = camera / len(line.cameras)  # of the way from one view to the next: cameras take turns
        self._frame_number, self._reported_mm = 0, -np.inf
        self.assign(stints)

    def assign(self, stints: Sequence[Stint]) -> None:
        """Items already being followed stay in the stint that they came in under."""
        self._stints = stints
        for stint in stints:
            if stint.number not in self._albums:
                self._albums[stint.number] = Album(stint.job.file.recipe, self._model_of(stint.job))

    def void(self) -> None:
        """Forgets all tracks. Their belt is never reported as inspected, so the PLC diverts it."""
        self.tracker = None
        self._put_off.clear()
        self._reported_mm = -np.inf
        for album in self._albums.values():
            album.keep_only([])

    def inspect(self, frame: Frame, position_mm: float, effort: Effort = Effort.ALL_VIEWS) -> Findings:
        """Call `catch_up` once the findings are on their way, or the next frame will wait for it."""
        self.catch_up()
        recipe = self._stint_at(position_mm).job.file.recipe
        item = self._finder.item = recipe.item
        found = self._finder.find(frame)
        if found.trouble:
            return replace(self.lose_sight(), found=found, trouble=Trouble("picture", found.trouble))
        if self.tracker is None:
            keep_mm = self._reach_mm + item.max_length_mm
            self.tracker = Tracker(self._settings.view_length_mm, item, position_mm, keep_mm)
        tracker = self.tracker
        tracker.item = item
        try:
            tracker.follow(found.boxes, position_mm)
        except MotionMismatch:
            self.void()
            return Findings(found, Trouble("motion"))
        step_mm = max(tracker.travel_mm, 0) / max(frame.number - self._frame_number, 1)
        self._frame_number = frame.number

        tracks = tracker.tracks
        tracks["closed"] |= ~self._is_ours(tracks)
        new = tracks["stint"] < 0
        tracks["stint"][new] = [self._stint_at(at_mm).number for at_mm in tracks["position_mm"][new].tolist()]
        # When frames are being skipped, the next look may come much later than the next frame.
        leaving = tracker.is_leaving(
            step_mm if effort == Effort.ALL_VIEWS else 2 * max(tracker.travel_mm, step_mm)
        )
        # Room behind an item is known only once that much belt has come into view.
        clear = position_mm - tracks["tail_mm"] >= self._reach_mm
        done = leaving & clear
        viewing = self._is_time_to_view(tracker, recipe.views, step_mm)
        for number, album in list(self._albums.items()):
            mine = (tracks["stint"] == number) & ~tracks["closed"]
            if not mine.any() and number < self._stints[0].number:
                del self._albums[number]
                continue
            wanted = album.recipe.views
            due = mine & (tracks["box"] >= 0)
            due &= tracks["views"] < (wanted if effort == Effort.ALL_VIEWS else int(effort))
            if not viewing:  # views bunch up only on an item that is about to leave
                due &= tracker.is_leaving((wanted - tracks["views"]) * step_mm)
            done |= mine & clear & (tracks["views"] + due >= wanted)
            if (last := due & done).any():
                album.add_views(found, tracks.compress(last), frame.number)
            if (early := due & ~done).any():
                self._put_off.append(partial(album.add_views, found, tracks.compress(early), frame.number))
            tracks["views"] += due
        # Between items, belt is reported by the stretch: each report is a write to the PLC and the disk.
        unreported_mm = position_mm - self._reported_mm
        if (
            tracker.gained_mm
            and unreported_mm < self._settings.view_length_mm / 4
            and not (done & ~tracks["closed"]).any()
        ):
            return Findings(found)
        return replace(self._close(tracker, done), found=found)

    def catch_up(self) -> None:
        """Takes the last frame's views of the items that it did not finish. No command waits on those."""
        while self._put_off:
            self._put_off.pop()()

    def lose_sight(self) -> Findings:
        """Decides the items in view on the views that they have, while there is still time to eject them."""
        self.catch_up()
        return self._close(self.tracker, self.tracker.tracks["views"] > 0) if self.tracker else Findings()

    def _close(self, tracker: Tracker, done: NDArray[np.bool_]) -> Findings:
        tracks, sighted, self._reported_mm = tracker.tracks, [], tracker.position_mm
        crops: dict[int, Pixels] = {}
        for number, album in self._albums.items():
            mine = (tracks["stint"] == number) & ~tracks["closed"]
            if (closing := mine & done).any():
                items = self._describe(tracks.compress(closing), tracker, self._frame_number)
                scores, deciding = album.close(items)
                sighted.append(Sighted(number, items, scores))
                crops |= deciding
                tracks["closed"] |= closing
            album.keep_only(tracks["id"][mine].tolist())
        return Findings(None, None, tuple(sighted), tuple(tracker.settle()), crops)

    def _stint_at(self, position_mm: float) -> Stint:
        return self._stints[bisect(self._stints, position_mm, 1, key=attrgetter("from_mm")) - 1]

    def _is_ours(self, tracks: Table) -> NDArray[np.bool_]:
        """Where cameras overlap, an item belongs to the one that sees the centre of its lane."""
        if not (lanes := self._line.lanes):
            return np.ones(len(tracks), bool)
        lane_mm = lane_centres_mm(lanes, lanes_of(self._line, tracks["across_mm"]))
        within_mm = lane_mm - self._settings.across_mm
        return np.asarray((within_mm > 0) & (within_mm < self._settings.view_width_mm))

    def _is_time_to_view(self, tracker: Tracker, views: int, step_mm: float) -> bool:
        """Views are evenly spaced over one turn of an item, or else over the picture.

        All items have theirs in the same frames, which is far cheaper than a few in each.
        """
        whole_for_mm = self._settings.view_length_mm - tracker.item.max_length_mm - step_mm
        spread_mm = max(min(self._line.belt.roll_mm or np.inf, whole_for_mm), 1)
        passed, self._phase = divmod(self._phase + views * tracker.gained_mm / spread_mm, 1)
        return passed > 0 or views == 1

    def _describe(self, tracks: Table, tracker: Tracker, frame_number: int) -> Table:
        items = np.zeros(len(tracks), SIGHTING)
        for name in _COPIED:
            items[name] = tracks[name]
        items["track"], items["camera"], items["frame"] = tracks["id"], self._camera, frame_number
        items["lane"] = lanes_of(self._line, tracks["across_mm"])
        items["length_mm"] = tracks["tail_mm"] - tracks["nose_mm"]  # until a view measures it
        items["width_mm"] = tracks["right_mm"] - tracks["left_mm"]
        doubts, half_seen = items["doubt"], tracks["sightings"] == 0
        doubts[tracks["views"] == 0] = Doubt.OVERLOAD
        doubts[tracks["doubled"] * 2 >= tracks["sightings"]] = Doubt.DOUBLE
        doubts[half_seen] = Doubt.HALF_SEEN
        measure_room(items, tracker, self._line.lanes)
        # What was not seen of an item may lie on any side of what was.
        for low, high in (("nose_mm", "tail_mm"), ("left_mm", "right_mm")):
            unseen_mm = np.maximum(tracker.item.max_length_mm - (items[high] - items[low]), 0) * half_seen
            items[low] -= unseen_mm
            items[high] += unseen_mm
        return items
