"""Joins the cameras' reports to the PLC's: begins a sorter whenever belt positions can be trusted anew."""

from collections import deque
from math import inf
from uuid import uuid4

import numpy as np

from config.clock import utc_ms
from controller.channel import Peer
from controller.link.cameras import CameraWatch
from controller.link.outbox import Outbox
from controller.link.sorter import Sorter
from controller.link.tally import Tally
from controller.plan import Plan
from controller.records import Session
from controller.reports import Assignment, Report, Stint, sample_belt
from controller.resume import InForce
from plc import messages
from plc.registers import POSITION_FAULTS, Result
from plc.session import Session as PlcSession


def new_session(plan: Plan, plc_boot: int | None) -> Session:
    line = plan.line
    return Session(uuid4().hex, line.name, plan.simulated, utc_ms(), plc_boot, line.encoder.counts_per_mm)


class Floor:
    def __init__(self, plan: Plan, plc: PlcSession, outbox: Outbox, in_force: InForce) -> None:
        self.in_force = in_force
        self.sorter: Sorter | None = None
        self.trusted = False
        """Whether the sorter's positions still hold. Its last results come in even after they do not."""
        self.cameras = [CameraWatch(camera.name) for camera in plan.line.cameras]
        self.tally = Tally(plan.line)
        self.position_mm = self.speed_mm_s = 0.0
        self.loaded_mm = -inf
        """The belt's position when an item was last in view."""
        self.late = 0
        self.latencies_ms: deque[float] = deque(maxlen=2000)
        self._plan, self._plc, self._outbox = plan, plc, outbox
        self._peers: dict[int, Peer] = {}
        self._unaccepted: deque[tuple[int, int]] = deque(
            maxlen=4096
        )  # a report's last command, and its frame's arrival
        self._stints = self._voids = 0

    def change(self, in_force: InForce, now_ns: int) -> None:
        """For belt that has not yet entered the picture."""
        self.in_force = in_force
        self.tally.restart_chart()
        if self.sorter:
            self._stints += 1
            self.sorter.begin_stint(
                self._stint(in_force, self.position_mm), self.position_mm - self.belt_length_mm
            )
            self._assign(now_ns)

    @property
    def belt_length_mm(self) -> float:
        line = self._plan.line
        return line.outlets[line.end_outlet].distance_mm

    @property
    def messages_refused(self) -> int:
        return sum(peer.refused for peer in self._peers.values())

    def take_plc(self, report: messages.Report, now_ns: int) -> bool:
        """Returns whether a new sorter began."""
        status, counts_per_mm = report.status, self._plan.line.encoder.counts_per_mm
        if self.sorter and len(report.finished):
            self.sorter.finish(report.finished, report.results)
            self.late += int(np.count_nonzero(report.results == Result.LATE))
        while len(report.accepted) and self._unaccepted and self._unaccepted[0][0] <= report.accepted[-1]:
            self.latencies_ms.append((report.accepted_ns - self._unaccepted.popleft()[1]) / 1e6)
        self.position_mm, self.speed_mm_s = status.counts / counts_per_mm, status.counts_per_s / counts_per_mm

        if report.voided:
            self._voids += 1
        usable = report.standing is messages.Standing.ACTIVE and not status.faults & POSITION_FAULTS
        begins = usable and (report.began or report.voided or not self.trusted)
        self.trusted = usable
        if begins:
            # After a void, the encoder's values no longer compare with earlier ones, as after a new boot.
            self._begin(new_session(self._plan, (status.boot + self._voids) % 2**32), now_ns)
        if usable and self.sorter:
            sample = sample_belt(self._plan.line, self.sorter.uid, status)
            self.sorter.pocket_mm = sample.pocket_mm
            for peer in self._peers.values():
                peer.send(sample)
        return begins

    def take_camera(self, report: Report, peer: Peer, now_ns: int) -> None:
        if self._peers.get(report.camera) is not peer:
            self._peers[report.camera] = peer
            self._assign(now_ns)
        sorter = (
            self.sorter if self.trusted and self.sorter and self.sorter.uid == report.session_uid else None
        )
        self.cameras[report.camera].take(report, sorter is not None, now_ns)
        if sorter is None:
            return
        for routed in sorter.take(report, utc_ms(), self.speed_mm_s):
            peer.send(routed)
        for sighted in report.sighted:
            self.tally.add(sighted.items, now_ns)
        if report.sighted:
            self._unaccepted.append((sorter.first_command + sorter.decided - 1, report.arrived_ns))
        if report.in_view or report.sighted:
            self.loaded_mm = self.position_mm

    def _begin(self, session: Session, now_ns: int) -> None:
        if before := self.sorter:
            before.log_landings()
        self._outbox.begin(session)
        first_command = before.first_command + before.decided if before else 0
        stint = self._stint(self.in_force, -inf)
        self.sorter = Sorter(self._plan.line, session.uid, stint, self._plc, first_command, self._outbox.add)
        self.sorter.trial = before.trial if before else None
        self.loaded_mm = self.position_mm  # nobody knows what is on the belt
        self._unaccepted.clear()
        self._assign(now_ns)

    def _stint(self, in_force: InForce, from_mm: float) -> Stint:
        return Stint(self._stints, from_mm, in_force.job, in_force.lot.uid if in_force.lot else None)

    def _assign(self, now_ns: int) -> None:
        if self.sorter:
            assignment = Assignment(self.sorter.uid, self.sorter.stints, now_ns)
            for peer in self._peers.values():
                peer.send(assignment)
