"""The inspection process: feeds one camera's frames to an inspector, and reports to the link."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from time import sleep

import cv2

from config.camera import CameraSettings
from config.clock import now_ns
from controller.channel import Dialler, Peer, listen
from controller.inspection.gallery import Gallery
from controller.inspection.inspector import Effort, Inspector
from controller.inspection.odometer import FORESEEN_NS, Odometer
from controller.jobs import Job, kept_model
from controller.member import Watchdog
from controller.plan import Plan
from controller.reports import Assignment, BeltSample, Report, Routed, Trouble
from models.classifier import Classifier, load_classifier
from vision.cameras.acquisition import Acquisition
from vision.frames import Camera, Frame

_MS = 1_000_000
_ONE_VIEW_LAG_NS, _NO_VIEWS_LAG_NS, _DROP_LAG_NS = 70 * _MS, 120 * _MS, 170 * _MS
"""How old a frame may be before its items get fewer views, then none, and before it is dropped."""
_STANDING_PERIOD_NS = 200 * _MS  # between looks at a belt that stands
_REPORT_NS = 100 * _MS  # between reports that have no news
_HANDOVER_S, _SPARE_LAG_NS = 0.003, 10 * _MS
_SAMPLE_WAIT_S = 0.1
_BLIND_FRAMES = 3  # lost in a row, after which the items in view are decided on what there is


class _Inspection:
    def __init__(self, plan: Plan, camera: int, acquisition: Acquisition) -> None:
        self._plan, self._camera, self._acquisition = plan, camera, acquisition
        self._settings = plan.line.cameras[camera]
        self._odometer = Odometer()
        self._sampled = threading.Condition()
        self._assignment: Assignment | None = None  # the latest; the two below follow it between frames
        self._applied: Assignment | None = None
        self._inspector: Inspector | None = None
        self._frames = self._frames_lost = self._looked_ns = self._sent_ns = 0
        self._number: int | None = None
        self._load = lru_cache(maxsize=4)(load_classifier)
        writer = Dialler(plan.writer, lambda message, peer: None)
        self._gallery = Gallery(list(plan.line.outlets), writer.send)
        self._link = Dialler(plan.link, self._hear)
        listen(plan.inspection(camera), lambda request, peer: peer.send(self._gallery.preview(now_ns())))

    def _model_of(self, job: Job) -> Classifier | None:
        folder = self._plan.line.database.folder
        return self._load(kept_model(folder, job.model_version)) if job.model_version else None

    def _hear(self, message: Assignment | BeltSample | Routed, peer: Peer) -> None:
        match message:
            case BeltSample():
                with self._sampled:
                    self._odometer.add(message)
                    self._sampled.notify()
            case Routed():
                self._gallery.routed(message)
            case Assignment():
                # A model loads beside the frames, and the change waits for it.
                threading.Thread(target=self._prepare, args=(message,), daemon=True).start()

    def _prepare(self, assignment: Assignment) -> None:
        for stint in assignment.stints:
            self._model_of(stint.job)
        with self._sampled:
            held = self._assignment
            if not held or held.issued_ns < assignment.issued_ns:
                self._assignment = assignment

    def step(self) -> None:
        frame = self._acquisition.take(0.1)
        self._apply_assignment()
        if frame is None:
            self._report_silence()
            return
        if self._number is not None:
            self._frames_lost += max(frame.number - self._number - 1, 0)
        self._number = frame.number
        if self._lag_ns(frame) > _DROP_LAG_NS:
            self._frames_lost += 1
            self._send(self._report(Trouble("overload")))
        elif self._inspector is None or (position_mm := self._position_mm(frame)) is None:
            self._send(self._report(Trouble("position")))
        else:
            self._inspect(self._inspector, frame, position_mm)

    def _lag_ns(self, frame: Frame) -> float:
        """From when the frame should have arrived: a starved process finds out late that it has."""
        return now_ns() - frame.exposed_ns - self._settings.latency_ms * _MS

    def _apply_assignment(self) -> None:
        assignment, applied = self._assignment, self._applied
        if assignment is None or assignment is applied:
            return
        if self._inspector is None or applied is None:
            self._inspector = Inspector(self._plan.line, self._camera, assignment.stints, self._model_of)
        else:
            if assignment.session_uid != applied.session_uid:
                self._inspector.void()
            self._inspector.assign(assignment.stints)
        self._applied = assignment

    def _position_mm(self, frame: Frame) -> float | None:
        triggered = self._settings.trigger == "plc"
        needed_ns = frame.exposed_ns + (_MS if triggered else -FORESEEN_NS)
        with self._sampled:
            self._sampled.wait_for(lambda: self._odometer.reaches(needed_ns), _SAMPLE_WAIT_S)
            latest = self._odometer.latest
            if not (latest and self._applied and latest.session_uid == self._applied.session_uid):
                return None
            if triggered:
                pitch_mm = self._plan.line.frame_travel_mm(self._settings)
                return self._odometer.trigger_mm(frame.exposed_ns, pitch_mm)
            return self._odometer.position_mm(frame.exposed_ns)

    def _inspect(self, inspector: Inspector, frame: Frame, position_mm: float) -> None:
        before = inspector.tracker
        standing = before and before.travel_mm == 0 and before.position_mm == position_mm
        if standing and frame.arrived_ns - self._looked_ns < _STANDING_PERIOD_NS:
            return
        self._looked_ns = frame.arrived_ns
        lag_ns = self._lag_ns(frame)
        effort = Effort((lag_ns < _ONE_VIEW_LAG_NS) + (lag_ns < _NO_VIEWS_LAG_NS))
        findings = inspector.inspect(frame, position_mm, effort)
        self._frames += 1
        tracker = None if findings.trouble else inspector.tracker
        self._gallery.show(findings, frame.exposed_ns, tracker)
        report = replace(
            self._report(findings.trouble or (Trouble("overload") if effort < Effort.ALL_VIEWS else None)),
            arrived_ns=frame.arrived_ns,
            sighted=findings.sighted,
            spans=findings.spans,
        )
        if tracker:
            report = replace(report, in_view=int((~tracker.tracks["closed"]).sum()) + len(tracker.fringe))
            if tracker.slip_mm is not None:
                report = replace(report, travel_mm=tracker.travel_mm, slip_mm=tracker.slip_mm)
        if report.sighted or report.spans or report.trouble or now_ns() - self._sent_ns > _REPORT_NS:
            self._send(report)
        if report.sighted and lag_ns < _SPARE_LAG_NS:
            sleep(_HANDOVER_S)  # or the link may be woken on this core, and wait its turn
        inspector.catch_up()

    def _report_silence(self) -> None:
        with self._sampled:
            latest, earlier_mm = self._odometer.latest, self._odometer.position_mm(now_ns() - 200 * _MS)
        pitch_mm = self._plan.line.frame_travel_mm(self._settings)
        moving = latest is not None and earlier_mm is not None and latest.position_mm - earlier_mm > pitch_mm
        expected = self._settings.trigger == "free" or moving
        self._acquisition.expect_frames(expected)
        tracker = self._inspector.tracker if self._inspector else None
        if (
            self._inspector
            and tracker
            and latest
            and latest.position_mm - tracker.position_mm > _BLIND_FRAMES * pitch_mm
        ):
            findings = self._inspector.lose_sight()
            if findings.sighted or findings.spans:
                self._gallery.show(findings, 0, None)
                self._send(
                    replace(
                        self._report(None),
                        arrived_ns=self._looked_ns,
                        sighted=findings.sighted,
                        spans=findings.spans,
                    )
                )
        if trouble := self._acquisition.trouble:
            self._send(self._report(Trouble("camera", trouble)))
        elif not expected:
            self._send(self._report(None))

    def _report(self, trouble: Trouble | None) -> Report:
        session_uid = self._applied.session_uid if self._applied else None
        return Report(self._camera, session_uid, trouble, self._frames, self._frames_lost)

    def _send(self, report: Report) -> None:
        self._sent_ns = now_ns()
        # Items in a lost report have no commands, so their belt must never be reported as inspected.
        if not self._link.send(report) and self._inspector:
            self._inspector.void()


def run_inspection(
    plan: Plan, stop: threading.Event, camera: int, opener: Callable[[CameraSettings], Camera]
) -> None:
    cv2.setNumThreads(1)
    acquisition = Acquisition(opener, plan.line.cameras[camera])
    try:
        inspection = _Inspection(plan, camera, acquisition)
        watchdog = Watchdog()
        while not stop.is_set():
            watchdog.feed(now_ns())
            inspection.step()
    finally:
        acquisition.close()
