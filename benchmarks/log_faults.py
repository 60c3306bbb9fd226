"""Kills the writer, and the plant's PostgreSQL, and checks that every row is there once.

python -m benchmarks.log_faults

Needs Debian's postgresql.
"""

import random
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from statistics import median

import psutil

from config.clock import now_ns
from controller.log.database import Log, open_log
from controller.log.export import csv_chunks
from controller.log.filters import Filter
from controller.log.folder import prepare
from controller.log.forwarder import run_forwarder
from controller.log.sqlite import FILE_NAME
from controller.records import Covered
from tests.log.postgres import Postgres
from tests.log.processes import RunningWriter, until
from tests.log.rig import MadeUpLink, forward_all, sql, tallies_unlike_rows

ROWS = "SELECT session_uid, number, line, class, outlet, outcome, landed, diameter_mm FROM items"
BATCH_S = 0.1


class Line:
    """A writer process, fed as a link would: outcomes a batch after their rows, and some pictures."""

    def __init__(self, stack: ExitStack, name: str, **settings: str) -> None:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.folder = root / "data"
        prepare(self.folder)
        self.writer = stack.enter_context(RunningWriter(self.folder, root, **settings))
        self.writer.plan = replace(self.writer.plan, line=self.writer.plan.line.changed(name=name))
        self.link = MadeUpLink(name, line=name)
        self._in_flight = self.link.decide(0)

    def feed(self, items: int) -> None:
        link, from_mm = self.link, self.link.numbered
        decided = link.decide(items)
        covered = Covered(0, from_mm, link.numbered, int(link.time_ms), 1120)
        self.writer.connection.send(link.pictures(decided.items["number"][::5], size=2500))
        self.writer.send(link.batch(decided, link.land(self._in_flight), covered))
        self._in_flight = decided
        self.writer.all_stored()

    def finish(self) -> list[tuple[object, ...]]:
        self.feed(0)
        until(self.writer.all_stored)
        with open_log(self.folder) as log:
            return sql(log, ROWS)


def writer_cost(items_per_s: int) -> None:
    """With a batch for each frame of each camera."""
    with ExitStack() as stack:
        line = Line(stack, "line-1")
        line.finish()
        process = psutil.Process(line.writer.process.pid)
        cpu_s, started_ns = sum(process.cpu_times()[:2]), now_ns()
        while (elapsed_s := (now_ns() - started_ns) / 1e9) < 12:
            while line.link.numbered < items_per_s * elapsed_s:
                line.feed(9)
            time.sleep(0.005)
        share = (sum(process.cpu_times()[:2]) - cpu_s) / (now_ns() - started_ns) * 1e9
        print(
            f"writer at {items_per_s:,} items/s: {share:.1%} of a core, {process.memory_info().rss >> 20} MB"
        )


def kill_writer(kills: int = 50) -> bool:
    chance, starts_s = random.Random(0), []
    with ExitStack() as stack:
        line = Line(stack, "line-1")
        for _ in range(kills):
            # Fed faster than a line would, so that most kills fall inside a transaction.
            until_ns = now_ns() + chance.uniform(0.3, 1.1) * 1e9
            while now_ns() < until_ns:
                line.feed(250)
                time.sleep(0.01)
            line.writer.kill()
            started_ns = now_ns()
            line.writer.start()
            starts_s.append((now_ns() - started_ns) / 1e9)
        rows = line.finish()
        with open_log(line.folder) as log:
            ((integrity,),), unlike = sql(log, "PRAGMA integrity_check"), tallies_unlike_rows(log)
            ((flaws,),) = sql(
                log, "SELECT count(*) + (SELECT count(*) FROM gaps) FROM items WHERE outcome = 'pending'"
            )
    whole = sorted(row[1] for row in rows) == list(range(line.link.numbered)) and not flaws
    print(
        f"{kills} kills of the writer: {len(rows):,} rows of {line.link.numbered:,}, each once: "
        f"{whole}; integrity check {integrity}; {unlike} tallies unlike the rows; "
        f"median restart {median(starts_s):.2f} s"
    )
    return whole and integrity == "ok" and not unlike


def crowd_readers(seconds: int = 20) -> None:
    stop, largest = threading.Event(), 0
    with ExitStack() as stack:
        line = Line(stack, "line-1")
        line.feed(60_000)
        log = stack.enter_context(open_log(line.folder))

        def export() -> None:
            while not stop.is_set():
                for _ in takewhile(lambda _: not stop.is_set(), csv_chunks(log, Filter())):
                    pass

        for thread in [threading.Thread(target=export) for _ in range(4)]:
            thread.start()
            stack.callback(thread.join)
        stack.callback(stop.set)
        until_ns = now_ns() + seconds * 1e9
        while now_ns() < until_ns:
            line.feed(2500)
            largest = max(largest, (line.folder / f"{FILE_NAME}-wal").stat().st_size)
            time.sleep(BATCH_S)
        written = (line.folder / FILE_NAME).stat().st_size
    print(
        f"4 exports at once, {written / 1e6:.0f} MB written: write-ahead log at most {largest / 1e6:.0f} MB"
    )


def kill_postgres(kills: int = 5) -> bool:
    chance, stop = random.Random(0), threading.Event()
    with ExitStack() as stack:
        server = stack.enter_context(Postgres())
        address = server.new_database()
        lines = [Line(stack, f"line-{number}", plant=address) for number in (1, 2, 3)]
        for line in lines:
            thread = threading.Thread(target=run_forwarder, args=(line.writer.plan, stop))
            thread.start()
            stack.callback(thread.join)
        stack.callback(stop.set)
        for event in [server.kill, server.start] * kills:
            for _ in range(chance.randint(20, 50)):
                for line in lines:
                    line.feed(128)
                time.sleep(BATCH_S)
            event()
        sent = sorted(row for line in lines for row in line.finish())
        with Log(address) as plant:
            done = "SELECT count(*) FROM items WHERE outcome <> 'pending'"
            until(lambda: sql(plant, done)[0][0] >= len(sent), timeout_s=120)
            arrived, unlike = sorted(sql(plant, ROWS)), tallies_unlike_rows(plant)
        print(
            f"3 lines, {kills} kills of PostgreSQL: {len(arrived):,} rows of {len(sent):,}, the same: "
            f"{arrived == sent}; {unlike} tallies unlike the rows"
        )
        started_ns = now_ns()
        forward_all(lines[0].folder, server.new_database())
        print(
            f"catching up: {len(sent) / 3 / (now_ns() - started_ns) * 1e9:,.0f} rows/s, a fifth with pictures"
        )
    return arrived == sent and not unlike


if __name__ == "__main__":
    writer_cost(256)
    writer_cost(1280)
    crowd_readers()
    sys.exit(0 if all([kill_writer(), kill_postgres()]) else 1)
