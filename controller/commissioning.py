"""Turns what an engineer measured into corrections of the line file."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import linear_regression

from config.errors import InputError
from config.outlets import Outlet

_LEAST_SPEED_RATIO = 1.5  # closer speeds cannot tell distance from delay

Corrections = dict[tuple[str | int, ...], float]
"""New values, by the path of their keys."""


@dataclass(frozen=True)
class Trim:
    """The trim that hit best, and the belt's speed then."""

    speed_mm_s: float
    trim_mm: float


def solve(name: str, outlet: Outlet, trims: Sequence[Trim]) -> Corrections:
    """An error of distance needs the same trim at any speed, and one of delay a trim that grows with it."""
    speeds = [trim.speed_mm_s for trim in trims]
    if not speeds or max(speeds) < _LEAST_SPEED_RATIO * min(speeds):
        raise InputError(
            f"Keep a trim of {name} at two belt speeds, one at least half as fast again as the other."
        )
    seconds, distance_mm = linear_regression(speeds, [trim.trim_mm for trim in trims])
    kind, key = (
        ("paddles", "extend_ms") if outlet.paddles else ("valves" if outlet.valves else "nozzles", "delay_ms")
    )
    delay_ms = getattr(outlet.ejector, key) - 1000 * seconds
    corrections: Corrections = {("outlets", name, "distance_mm"): round(outlet.distance_mm + distance_mm, 1)}
    if outlet.nozzles and delay_ms < 0:  # only the difference of the two shows on the belt
        return corrections | {
            ("outlets", name, kind, "flight_ms"): round(outlet.nozzles.flight_ms + 1000 * seconds, 1)
        }
    if delay_ms < 0:
        raise InputError(
            f"These trims would make the delay {delay_ms:.1f} ms. Measure the encoder, and trim again."
        )
    return corrections | {("outlets", name, kind, key): round(delay_ms, 1)}
