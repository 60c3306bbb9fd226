"""Measures the free belt ahead of and behind each item, in its lane."""

import numpy as np

from config.arrays import Table
from config.line import Lanes
from controller.reach import lane_centres_mm
from vision.tracking import Tracker, joined


def measure_room(items: Table, tracker: Tracker, lanes: Lanes | None) -> None:
    """Fills in the room of `items`. Belt that was not seen, or not yet, counts as taken."""
    if lanes is None:
        items["room_ahead_mm"] = items["room_behind_mm"] = np.inf
        return
    others = joined(tracker.tracks, tracker.fringe)
    others["id"][len(tracker.tracks) :] = -1
    lane_mm = lane_centres_mm(lanes, items["lane"])[:, None]
    in_lane = (
        (others["left_mm"] < lane_mm + lanes.pitch_mm / 4)
        & (others["right_mm"] > lane_mm - lanes.pitch_mm / 4)
        & (others["id"] != items["track"][:, None])
    )
    overhang_mm = tracker.item.max_length_mm / 2  # of an item whose centre is just inside a hole
    unseen = np.array(
        [*((a - overhang_mm, b + overhang_mm) for a, b in tracker.holes), (tracker.position_mm, np.inf)]
    )
    in_lane = np.hstack([in_lane, np.ones((len(items), len(unseen)), bool)])
    noses_mm = np.concatenate([others["nose_mm"], unseen[:, 0]]) - items["position_mm"][:, None]
    tails_mm = np.concatenate([others["tail_mm"], unseen[:, 1]]) - items["position_mm"][:, None]
    items["room_ahead_mm"] = np.where(in_lane & (noses_mm <= 0), -tails_mm, np.inf).min(axis=1)
    items["room_behind_mm"] = np.where(in_lane & (tails_mm >= 0), noses_mm, np.inf).min(axis=1)
