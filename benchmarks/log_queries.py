"""Times the log's queries at size, on made-up items written through the writer's own code.

python -m benchmarks.log_queries FOLDER --millions 20

The log is built in FOLDER on the first run, and reused. It takes about 100 MB a million items, and 500 MB
for pictures.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from statistics import median
from uuid import uuid4

import numpy as np

from config.clock import now_ns
from config.recipe import parse_recipe
from config.service import ServiceSettings
from controller.log.changes import submit
from controller.log.database import Log, open_log
from controller.log.export import csv_chunks
from controller.log.filters import Filter, Scope
from controller.log.labels import SetLabel, least_certain
from controller.log.lots import lots
from controller.log.reports import lot_report, period_report
from controller.log.schema import BLOCK_ITEMS, MINUTE_MS
from controller.log.search import Page, choices, search
from controller.log.sqlite import FILE_NAME
from controller.log.totals import totals, trend
from controller.log.whatif import what_if
from controller.records import Doubt, Lot, Outcome, StateChanged
from controller.service.people import add_token
from tests.log.rig import GRADING, RECIPE, START_MS, MadeUpLink, sql, store
from tests.service.rig import client, free_port, is_listening, until

DAY_MS = 86_400_000
LOT_ITEMS, BATCH_ITEMS = 1_000_000, 12_500
FILTERS = {
    "none": {},
    "time: one second, long ago": {"from_ms": START_MS + 30_000, "to_ms": START_MS + 31_000},
    "lot: the oldest": {"lot": "lot-0"},
    "class": {"class_name": "cracked"},
    "class: absent": {"class_name": "mouldy"},
    "outlet": {"outlet": "waste"},
    "doubt: 1 in 250": {"doubt": "double"},
    "doubt: 1 in 6,000": {"doubt": "unknown"},
    "lane": {"lane": 3},
    "lane: only the first item": {"lane": 9},
    "outcome: 1 in 500": {"outcome": "late"},
    "outcome: 1 in 1,000,000": {"outcome": "busy"},
    "outcome: no longer held": {"outcome": "pending"},
    "confidence: below 0.3": {"max_confidence": 0.3},
    "confidence: 0.350 to 0.351": {"min_confidence": 0.35, "max_confidence": 0.351},
    "size: over 33 mm": {"min_diameter_mm": 33},
    "size: 31.50 to 31.51 mm": {"min_diameter_mm": 31.5, "max_diameter_mm": 31.51},
    "size: 29.50 to 29.51 mm": {"min_diameter_mm": 29.5, "max_diameter_mm": 29.51},
    "size: absent": {"min_length_mm": 90},
    "has a picture": {"has_picture": True},
    "labelled": {"labelled": True},
}


def build(folder: Path, millions: int) -> None:
    link = MadeUpLink()
    for number in range(millions):
        lot = Lot(f"uid-{number}", f"lot-{number}", "A grower", "", int(link.time_ms))
        link.grading = replace(GRADING, lot_uid=lot.uid)
        batches = [link.batch(lot, StateChanged("Execute", lot.started_ms, ""))]
        for index in range(LOT_ITEMS // BATCH_ITEMS):
            rare = link.random.random(BATCH_ITEMS)
            doubts = np.select([rare < 1 / 6000, rare > 0.996], [Doubt.UNKNOWN, Doubt.DOUBLE])
            decided = link.decide(BATCH_ITEMS, doubt=doubts)
            landed = link.land(decided)
            if index == 0:
                landed.outcomes[0] = Outcome.BUSY
                decided.items["lane"][0] = 1 if number else 9
            store(folder, *batches, link.batch(decided, landed), now_ms=int(link.time_ms))
            batches = []
    (folder / "bytes-without-pictures").write_text(str((folder / FILE_NAME).stat().st_size))
    for first in range(link.numbered - LOT_ITEMS, link.numbered, 50_000):
        store(folder, link.pictures(range(first, first + 50_000, 6), size=2500))
    with open_log(folder) as log:
        submit(log, SetLabel("qa", BLOCK_ITEMS, {"class": "good"}))


def timed_ms(work: Callable[[], object], repeats: int = 5) -> float:
    def once() -> float:
        started_ns = now_ns()
        work()
        return (now_ns() - started_ns) / 1e6

    return median(once() for _ in range(repeats))


def dashboards(log: Log, end_ms: int) -> None:
    day = Scope(from_ms=end_ms - DAY_MS, to_ms=end_ms)
    for name, work in {
        "status: the last 5 minutes' totals": partial(totals, log, Scope(from_ms=end_ms - 5 * MINUTE_MS)),
        "a day's trend, by the minute": partial(trend, log, day, MINUTE_MS),
        "report of a lot of 1 million": partial(lot_report, log, "uid-0"),
        "report of the whole day": partial(period_report, log, end_ms - DAY_MS, end_ms),
        "list of lots": partial(lots, log, Scope()),
        "choices for a search": partial(choices, log),
        "least certain": partial(least_certain, log, Scope()),
    }.items():
        print(f"{name:40}{timed_ms(work):8.1f} ms")


def _summary(page: Page) -> str:
    return f"{len(page.items)} items{'' if page.finished else ' UNFINISHED'}"


def searches(log: Log) -> None:
    for name, fields in FILTERS.items():
        once = partial(search, log, Filter(**fields))
        once()
        print(f"{name:40}{timed_ms(once, 3):8.1f} ms, {_summary(once())}")
    mixed = [Filter(**(one | other)) for one, other in combinations(FILTERS.values(), 2)]
    mixed.append(Filter(lane=3, doubt="unknown", outcome="late", min_confidence=0.9, max_diameter_mm=25))
    times_ms, unfinished = [], 0
    for filter_ in mixed:
        started_ns = now_ns()
        unfinished += not search(log, filter_).finished
        times_ms.append((now_ns() - started_ns) / 1e6)
    print(f"{f'slowest of {len(mixed)} combinations':40}{max(times_ms):8.1f} ms; {unfinished} gave a cursor")


def cold_searches(log: Log, file: Path) -> None:
    """With none of the file in the system's cache."""
    times_ms, unfinished = [], []
    for name, fields in FILTERS.items():
        log.close()
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        started_ns = now_ns()
        if not search(log, Filter(**fields)).finished:
            unfinished.append(name)
        times_ms.append((now_ns() - started_ns) / 1e6)
    print(f"{'slowest filter from a cold disk':40}{max(times_ms):8.1f} ms; these gave a cursor: {unfinished}")


def long_reads(log: Log) -> None:
    edited = parse_recipe(RECIPE.text.replace("min = 25", "min = 26"), RECIPE.path)
    print(
        f"{'what-if on a lot of 1 million':40}{timed_ms(partial(what_if, log, 'uid-0', edited), 1):8.1f} ms"
    )
    started_ns = now_ns()
    rows = sum(chunk.count(b"\n") for chunk in csv_chunks(log, Filter(lot="lot-0"))) - 1
    print(f"{'CSV export':40}{rows / (now_ns() - started_ns) * 1e9:8,.0f} rows/s")
    for chunks in (20, 200):
        tracemalloc.start()
        rows = sum(chunk.count(b"\n") for chunk in islice(csv_chunks(log, Filter()), chunks))
        print(f"{f'  peak memory over {rows:,} rows':40}{tracemalloc.get_traced_memory()[1] / 1e6:8.1f} MB")
        tracemalloc.stop()


def exports(log: Log, folder: Path) -> None:
    """A lot of 1 million as users get it. The command's time includes its start."""
    sortline = [sys.executable, "-m", "sortline"]
    with tempfile.TemporaryDirectory() as scratch:
        command = [*sortline, "export", folder, "--lot", "lot-0", "--out", Path(scratch) / "lot.csv"]
        taken_ms = timed_ms(partial(subprocess.run, command, check=True, capture_output=True), 1)
    print(f"{'CSV export by the command':40}{LOT_ITEMS / taken_ms * 1000:8,.0f} rows/s")
    settings, token = ServiceSettings(port=free_port()), add_token(log, uuid4().hex, "viewer", None)
    command = [*sortline, "serve", folder, "--port", str(settings.port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server, client(settings, token) as http:
        try:
            until(lambda: is_listening(settings) and http.get("/healthz"))
            started_ns = now_ns()
            with http.stream("GET", "/api/items.csv?lot=lot-0") as response:
                rows = sum(chunk.count(b"\n") for chunk in response.iter_raw()) - 1
            print(f"{'CSV export by the API':40}{rows / (now_ns() - started_ns) * 1e9:8,.0f} rows/s")
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--millions", type=int, default=2)
    parser.add_argument("--build-only", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.folder / FILE_NAME).exists():
        build(arguments.folder, arguments.millions)
    if arguments.build_only:
        return
    with open_log(arguments.folder) as log:
        ((items, last_ms),) = sql(log, "SELECT sum(size), max(minute_ms) FROM blocks")
        size = int((arguments.folder / "bytes-without-pictures").read_text())
        print(f"{items:,} items, {size / items:.1f} bytes each with tallies and indexes")
        dashboards(log, last_ms + MINUTE_MS)
        searches(log)
        long_reads(log)
        exports(log, arguments.folder)
        cold_searches(log, arguments.folder / FILE_NAME)


if __name__ == "__main__":
    main()
