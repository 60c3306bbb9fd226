"""The reference line alone, and then with ten operator's screens open while an export runs.

    python -m benchmarks.screens [--seconds 30] [--items 1000000]

Each screen is an HTTP client that asks what the operator's page asks, as often. Browsers would be on
other machines, so the clients run at Linux's idle priority.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import httpx

from config.clock import now_ns
from controller.log.database import open_log
from controller.service.people import add_token
from sortline.scenario import Options, build_scenario
from sortline.simulated import simulate
from tests.log.rig import MadeUpLink, store
from tests.service.rig import client, is_listening, until

SCREENS = 10
PAUSES_S = {"/api/status": 0.5, "/api/cameras/1/preview": 0.25, "/api/recent": 2}


def watch(settings, token, with_export, stop, results):
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    until(lambda: is_listening(settings))
    times_ms, exported = defaultdict(list), []
    done = threading.Event()

    def get(http, path, name):
        start_ns = now_ns()
        response = http.get(path)
        times_ms[name].append((now_ns() - start_ns) / 1e6)
        return response

    def poll(path):
        with client(settings, token) as http, suppress(httpx.TransportError):  # the run has ended
            while not done.wait(PAUSES_S[path]):
                response = get(http, path, path)
                for item in response.json()["rejects"] if path == "/api/recent" else ():
                    get(http, f"/api/items/{item['id']}/picture", "a reject's picture")

    def export():
        with client(settings, token) as http, suppress(httpx.TransportError):
            while not done.is_set():
                with http.stream("GET", "/api/items.csv") as response:
                    exported.extend(chunk.count(b"\n") for chunk in response.iter_raw())

    threads = [threading.Thread(target=poll, args=(path,)) for path in PAUSES_S for _ in range(SCREENS)]
    threads += [threading.Thread(target=export)] if with_export else []
    for thread in threads:
        thread.start()
    stop.wait()
    done.set()
    for thread in threads:
        thread.join()
    results.put(({name: statistics.median(times) for name, times in times_ms.items()}, sum(exported)))


def report(name, score):
    latency, service = score["latency_ms"], score["cpu_cores_by_process"]["service"]
    print(
        f"{name}: {score['fed']} fed, {score['missed']} missed, {score['late']} late; latency p50 "
        f"{latency['p50']} ms, p99 {latency['p99']} ms; the service used {service} cores",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--items", type=int, default=1_000_000, help="in the log beforehand")
    options = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch:
        scenario = build_scenario(Options(), Path(scratch))
        folder, link = scenario.line.database.folder, MadeUpLink()
        for _ in range(0, options.items, 50_000):
            store(folder, link.run(50_000))
        with open_log(folder) as log:
            token = add_token(log, "screens", "viewer", None)

        report("no screens", simulate(scenario, options.seconds))
        for seed, with_export in enumerate((False, True), 1):
            stop, results = context.Event(), context.Queue()
            watcher = context.Process(
                target=watch, args=(scenario.line.service, token, with_export, stop, results)
            )
            watcher.start()
            try:
                score = simulate(replace(scenario, seed=seed), options.seconds)
            finally:
                stop.set()
            medians_ms, rows = results.get()
            watcher.join()
            report(f"{SCREENS} screens" + f" and an export of {rows:,} rows" * with_export, score)
            print("  median answers: " + ", ".join(f"{name} {ms:.0f} ms" for name, ms in medians_ms.items()))


if __name__ == "__main__":
    main()
