"""The link process: one event loop, which the channels and the PLC's poller feed."""

import asyncio
import threading
from contextlib import suppress

from config.clock import now_ns, utc_ms
from config.errors import InputError
from controller import resume
from controller.channel import Dialler, Peer, listen
from controller.link.link import Link
from controller.link.status import status_of
from controller.member import Watchdog
from controller.orders import GetStatus
from controller.plan import Plan
from controller.records import DiskHealth, StateChanged, Stored
from controller.reports import Report

_TICK_S = 0.1
_INBOX_LENGTH = 256
_FLUSH_NS = 12_000_000_000  # at shutdown, for a stalled disk


def run_link(plan: Plan, stop: threading.Event) -> None:
    asyncio.run(_run(plan, stop))


async def _run(plan: Plan, stop: threading.Event) -> None:
    link = Link(plan, *resume.recall(plan), now_ns())
    inbox = _Inbox()
    writer = Dialler(plan.writer, inbox.deliver)
    listen(plan.link, inbox.deliver)
    # A fault of ours in any task ends the process, and the supervisor starts a sound one.
    async with asyncio.TaskGroup() as group:
        jobs = link.poller.run(), _serve(plan, link, writer, inbox), _keep_choice(plan, link)
        tasks = [group.create_task(job) for job in jobs]
        await _keep_time(link, writer, stop)
        for task in tasks:
            task.cancel()


class _Inbox:
    """From the channels' threads to the loop. When it is full they wait, and their senders refuse."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._queue: asyncio.Queue[tuple[object, Peer]] = asyncio.Queue()
        self._room = threading.Semaphore(_INBOX_LENGTH)

    def deliver(self, message: object, peer: Peer) -> None:
        self._room.acquire()
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._queue.put_nowait, (message, peer))

    async def take(self) -> tuple[object, Peer]:
        delivery = await self._queue.get()
        self._room.release()
        return delivery


async def _serve(plan: Plan, link: Link, writer: Dialler, inbox: _Inbox) -> None:
    while True:
        message, peer = await inbox.take()
        match message:
            case Report():
                link.floor.take_camera(message, peer, now_ns())
                if message.sighted:  # rows leave first, so that a kill cannot leave commands without them
                    link.outbox.flush(writer.send, now_ns())
                    link.poller.wake()
            case Stored():
                link.outbox.stored(message, now_ns())
            case DiskHealth():
                link.disk = message
            case GetStatus():
                peer.send(status_of(plan, link, now_ns()))
            case _:
                try:
                    link.obey(message, now_ns())
                except InputError as refusal:
                    peer.send(refusal)
                else:
                    peer.send(None)


async def _keep_choice(plan: Plan, link: Link) -> None:
    """Saves the job and the lot in force for a restart, until the disk has taken them."""
    kept = link.floor.in_force, link.waiting
    while True:
        if (choice := (link.floor.in_force, link.waiting)) != kept:
            try:
                await asyncio.to_thread(resume.keep, plan, *choice)
                kept, link.unkept = choice, None
            except OSError as error:
                link.unkept = f"{error.strerror}."
        await asyncio.sleep(_TICK_S)


async def _keep_time(link: Link, writer: Dialler, stop: threading.Event) -> None:
    peer = writer.peer
    give_up_ns: int | None = None
    watchdog = Watchdog()
    while give_up_ns is None or (not link.outbox.is_empty and now_ns() < give_up_ns):
        watchdog.feed(now_ns())
        if link.floor.sorter:
            link.floor.sorter.log_landings()
        if give_up_ns is None:
            if stop.is_set():
                link.close(now_ns())
            link.tick(now_ns())
            if link.closing and link.is_at_rest(now_ns()):
                give_up_ns = now_ns() + _FLUSH_NS
                link.outbox.add(StateChanged("Stopped", utc_ms(), "The controller shut down"))
        if writer.peer is not peer:
            peer = writer.peer
            link.outbox.rewind()
        if (
            now_ns() - link.outbox.sealed_ns > _TICK_S * 1e9
        ):  # else the next report's rows take the rest along
            link.outbox.flush(writer.send, now_ns())
        await asyncio.sleep(_TICK_S)
