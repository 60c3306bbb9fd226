"""Tells the screens how the line is doing."""

import numpy as np

from controller.link.link import Link
from controller.orders import LineStatus, LinkHealth
from controller.plan import Plan
from plc.registers import Flag


def status_of(plan: Plan, link: Link, now_ns: int) -> LineStatus:
    floor, line, alive = link.floor, plan.line, link.plc.alive(now_ns)
    reject_rate, outlet_shares, lane_shares = floor.tally.shares()
    p50_ms, p99_ms = np.percentile(floor.latencies_ms or [0], [50, 99]).tolist()
    pocket_fill = None
    if line.belt.pocket_mm and line.lanes and floor.speed_mm_s > 0:
        pockets_per_s = line.lanes.count * floor.speed_mm_s / line.belt.pocket_mm
        pocket_fill = min(floor.tally.items_per_s / pockets_per_s, 1)
    return LineStatus(
        line=line.name,
        simulated=plan.simulated,
        state=link.state.state,
        reason=link.state.reason,
        remote=link.has(Flag.REMOTE),
        belt_mm_s=floor.speed_mm_s if alive else 0,
        items_per_s=floor.tally.items_per_s,
        reject_rate=reject_rate,
        outlet_shares=outlet_shares,
        lane_shares=lane_shares,
        pocket_fill=pocket_fill,
        lot=floor.in_force.lot,
        job=floor.in_force.job,
        trial=floor.sorter.trial if floor.sorter else None,
        alarms=link.alarms.listed,
        cameras=tuple(camera.health(now_ns) for camera in floor.cameras),
        link=LinkHealth(
            alive,
            link.poller.round_trip_ms,
            link.poller.reconnects,
            floor.late,
            p50_ms,
            p99_ms,
            link.outbox.rows,
            link.outbox.refused,
            floor.messages_refused,
        ),
    )
