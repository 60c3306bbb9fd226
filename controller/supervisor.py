"""Starts the controller's processes from one table, and restarts what dies."""

import logging
import multiprocessing
import os
import pickle
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from config.clock import now_ns
from config.line import Line
from config.recipe import RecipeFile
from controller import resume
from controller.channel import Pipe, Unreachable, ask
from controller.jobs import prepare_job
from controller.journal import start_journal, tell_systemd
from controller.log import folder
from controller.log.resume import last_lot
from controller.member import live
from controller.orders import Restarted
from controller.plan import Plan
from plc.setup import setup_for
from vision.cameras import Opener

log = logging.getLogger(__name__)

_HEALTHY_S = 10.0  # a process that lasted this long is restarted at once
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2.0
_TOUCH_S = 3600  # or, in a run of weeks, the system would clean the run's temporary files away
_STOP_S = 30.0  # the link first runs the belt empty, and waits for the disk


@dataclass
class _Member:
    name: str
    body: str
    """`module:function`, imported only in the new process."""
    rank: int
    """Who gives way on a busy PC. Inspection can make do with fewer views, and the link cannot be late."""
    arguments: tuple[Any, ...] = ()
    process: BaseProcess | None = None
    lifeline: "Pipe | None" = None
    started_s: float = 0
    pause_s: float = 0


def _table(line: Line, openers: Sequence[Opener]) -> list[_Member]:
    """In the order of stopping: each needs those below it to finish its work."""
    members = [
        _Member("link", "controller.link.process:run_link", 0),
        *(
            _Member(
                f"inspection-{camera + 1}",
                "controller.inspection.process:run_inspection",
                1,
                (camera, opener),
            )
            for camera, opener in enumerate(openers)
        ),
        _Member("service", "controller.service.process:run_service", 2),
        _Member("writer", "controller.log.writer:run_writer", 2),
    ]
    if line.database.plant:
        members.append(_Member("forwarder", "controller.log.forwarder:run_forwarder", 2))
    return members


@contextmanager
def prepare(line: Line, recipe: RecipeFile, simulated: bool) -> Iterator[Plan]:
    """Takes the data folder and checks the recipe, so that a mistake shows before anything starts."""
    with folder.claim(line.database.folder), tempfile.TemporaryDirectory(prefix="sortline-") as sockets:
        setup_for(line)
        job = prepare_job(recipe, line, simulated)
        folder.prepare(line.database.folder)
        plan = Plan(line, simulated, Path(sockets))
        resume.keep(plan, resume.InForce(job, last_lot(line.database.folder)))
        yield plan


class Supervisor:
    """The controller runs inside `with Supervisor(...)`. Leaving it finishes the items in flight."""

    def __init__(self, plan: Plan, openers: Sequence[Opener], log_level: int = logging.INFO) -> None:
        self._plan, self._log_level = plan, log_level
        self._members = _table(plan.line, openers)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="supervisor")
        self._untold: dict[str, Restarted] = {}

    def __enter__(self) -> "Supervisor":
        start_journal(self._log_level)
        for member in self._members:
            self._start(member)
        self._thread.start()
        tell_systemd("READY=1")
        return self

    def __exit__(self, *exception: object) -> None:
        tell_systemd("STOPPING=1")
        self._stopping.set()
        self._thread.join()
        for member in self._members:
            if member.process and member.lifeline:
                with suppress(OSError):
                    member.lifeline.send("stop")
                member.process.join(_STOP_S)
                self._bury(member)

    def pids(self) -> dict[str, int]:
        return {m.name: process.pid for m in self._members if (process := m.process) and process.pid}

    def _start(self, member: _Member) -> None:
        context = multiprocessing.get_context("spawn")
        theirs, member.lifeline = context.Pipe(duplex=False)
        arguments = pickle.dumps((self._plan, *member.arguments))
        process = context.Process(
            target=live,
            args=(member.body, arguments, theirs, member.rank, self._log_level),
            name=member.name,
        )
        process.start()
        theirs.close()
        member.process, member.started_s = process, now_ns() / 1e9

    def _bury(self, member: _Member) -> None:
        if member.process and member.lifeline:
            member.process.kill()
            member.process.join()
            member.lifeline.close()
        member.process = member.lifeline = None

    def _watch(self) -> None:
        touched_s = now_ns() / 1e9
        while not self._stopping.is_set():
            wait([member.process.sentinel for member in self._members if member.process], timeout=0.25)
            now_s = now_ns() / 1e9
            for member in self._members:
                if member.process and not member.process.is_alive():
                    log.error(
                        "%s ended with code %s, and is being restarted", member.name, member.process.exitcode
                    )
                    self._untold[member.name] = Restarted(member.name, member.process.exitcode)
                    longer_s = min(max(2 * member.pause_s, _FIRST_PAUSE_S), _LONGEST_PAUSE_S)
                    member.pause_s = 0 if now_s - member.started_s > _HEALTHY_S else longer_s
                    member.started_s = now_s + member.pause_s
                    self._bury(member)
                if not member.process and now_s >= member.started_s:
                    self._start(member)
            with suppress(Unreachable):
                for name in list(self._untold):
                    ask(self._plan.link, self._untold[name], timeout_s=0.2)
                    del self._untold[name]
            tell_systemd("WATCHDOG=1")
            if now_s - touched_s > _TOUCH_S:
                touched_s = now_s
                for path in self._plan.sockets.iterdir():
                    with suppress(FileNotFoundError):
                        os.utime(path)
