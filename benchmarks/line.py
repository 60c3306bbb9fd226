"""The whole controller on the reference line, with real photos, beside the fastest open peer.

python -m benchmarks.line PHOTOS MODEL.onnx [--seconds 60] [--peer-folder DIR]

PHOTOS are the tomatoes' test photos. Needs a C compiler, for the GenTL producer.
"""

import argparse
import json
import platform
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, gettempdir

import cv2
import httpx
import numpy as np
import psutil

from config.clock import now_ns
from controller.channel import ask
from controller.orders import Operate
from simulator.cameras import Cameras
from simulator.feeder import Feeder
from simulator.plant import Exposure, Plant
from sortline.rig import running
from sortline.scenario import Options, build_scenario
from sortline.simulated import simulate
from tests.gentl.camera import build
from tests.line.site import Site
from vision.frames import Frame
from vision.pixels import to_rgb

PEER = Path(__file__).parent / "peer"
PEER_FRAMES_PER_S = 12.5  # the fewest that give each item of the reference line 4 views
SLOWED = 0.4


@contextmanager
def scenario_of(options, **changes):
    with TemporaryDirectory() as scratch:
        yield build_scenario(replace(options, **changes), Path(scratch))


def peer_ms(scenario, folder):
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", PEER / "requirements.txt"], check=True)
        subprocess.run([python, "-m", "pip", "uninstall", "-qy", "openvino-telemetry"], check=True)
    plant = Plant(scenario.line, scenario.produce, scenario.load, 0, 0)
    feeder = Feeder(scenario.line, scenario.produce, scenario.load, np.random.default_rng(0))
    plant.items = np.array(feeder.lay(0, 3000))
    cameras = Cameras(plant, 0)
    frames = [
        Frame(cameras.picture(Exposure(0, n, 0, 400 + 150 * n)), "BayerRG8", n, 0, 0) for n in range(16)
    ]
    cameras.close()
    np.save(folder / "frames.npy", [cv2.resize(to_rgb(frame), (640, 480)) for frame in frames])
    timed = subprocess.run(
        [python, PEER / "yolo.py", folder / "frames.npy", folder], check=True, stdout=subprocess.PIPE
    )
    return json.loads(timed.stdout.splitlines()[-1])["ms_per_frame"]


def holds(result):
    return not (result["missed"] or result["late"]) and result["views_per_item"] >= 3.99


def per_core(result):
    return result["items_per_s"] / result["cpu_cores"]


def slowed(scenario):
    """The same frames of the same belt, played more slowly."""
    line = scenario.line
    cameras = [camera.changed(frames_per_s=camera.frames_per_s * SLOWED) for camera in line.cameras]
    belt = line.belt.changed(speed_mm_s=line.belt.speed_mm_s * SLOWED)
    return replace(scenario, line=line.changed(belt=belt, cameras=cameras))


def cores_at_rest(scenario):
    with running(scenario, remember=False) as rig:
        rig.start_line()
        time.sleep(3)
        processes = [psutil.Process(pid) for pid in rig.supervisor.pids().values()]
        ask(rig.plan.link, Operate("stop"))
        time.sleep(4)
        before_s = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(10)
        return (sum(sum(process.cpu_times()[:2]) for process in processes) - before_s) / 10


def seconds_to_sort(launch, url):
    """From `launch()` until the API shows an item sorted."""
    with httpx.Client() as http:
        started_ns = now_ns()
        process = launch()
        while process.poll() is None:
            with suppress(httpx.TransportError):
                if http.get(f"{url}/api/status").json().get("items_per_s"):
                    return process, (now_ns() - started_ns) / 1e9
            time.sleep(0.05)
    raise SystemExit("the line did not start")


@contextmanager
def demo(service, *arguments):
    """Gives the process of `sortline demo` once it is sorting, and the seconds until then."""
    command = [sys.executable, "-m", "sortline", "demo", "--port", str(service.port), *map(str, arguments)]
    launch = partial(psutil.Popen, command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    process, seconds = seconds_to_sort(launch, service.url)
    with process:
        try:
            yield process, seconds
        finally:
            process.terminate()


def launch_of_run(options):
    """`sortline run` through GenTL, at a powered machine whose operator is pressing Start."""
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        site = Site(Path(scratch), build(Path(scratch)), False, photos=options.photos, model=options.model)
        site.edit(r"outlets\.second", "outlets.ripe")
        site.edit(r"outlets\.small", "outlets.unripe")
        stack.enter_context(site.powered())
        site.machine.submit(site.machine.start_line())
        return seconds_to_sort(
            lambda: stack.enter_context(site.command("run")), site.scenario.line.service.url
        )[1]


def row(figure, value):
    print(f"| {figure} | {value} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("model")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--peer-folder", type=Path, default=Path(gettempdir()) / "sortline-peer")
    arguments = parser.parse_args()
    options, seconds = Options(photos=arguments.photos, model=arguments.model), arguments.seconds
    print(f"{psutil.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}\n")
    print("| Figure | Measured |\n|---|---|")

    with scenario_of(options) as scenario:
        one = simulate(scenario, seconds)
        frame_ms = peer_ms(scenario, arguments.peer_folder.absolute())
    peer = one["items_per_s"] / (PEER_FRAMES_PER_S * frame_ms / 1000)
    row("Items/s a core, every process", f"{per_core(one):.0f} ({one['cpu_cores_by_process']})")
    row(
        "The peer's network alone",
        f"{frame_ms:.1f} ms a frame, {peer:.0f} items/s a core; ours is {per_core(one) / peer:.2f} times",
    )
    row(
        "Graded right",
        f"{one['graded_right'] / one['fed']:.1%} of {one['fed']}, {one['views_per_item']} views each",
    )
    row("Last frame to PLC acceptance", one["latency_ms"])

    cameras, result = 1, one
    while holds(result) and cameras < 5:
        cameras += 1
        with scenario_of(options, cameras=cameras) as scenario:
            result = simulate(scenario, seconds)
        told = ", ".join(
            f"{key} {result[key]}" for key in ("items_per_s", "missed", "late", "views_per_item", "cpu_cores")
        )
        row(
            f"{cameras} cameras in real time",
            f"{'holds' if holds(result) else 'FAILS'}: {told}, {per_core(result):.0f} a core",
        )
    with scenario_of(options, cameras=5) as scenario:
        five = simulate(slowed(scenario), seconds / 2)
    row(
        f"5 cameras at {SLOWED:.0%} speed: CPU an item, against 1",
        f"{per_core(one) / per_core(five):.2f}, {five['views_per_item']} views each",
    )

    with scenario_of(options) as scenario:
        row("Stopped belt", f"{cores_at_rest(scenario):.1%} of a core")
    service = scenario.line.service
    with demo(service, "--photos", options.photos, "--model", options.model) as (process, _):
        time.sleep(8)
        megabytes = sum(each.memory_full_info().pss for each in (process, *process.children())) / 1e6
    row("Memory (PSS) of every process, the simulator too", f"{megabytes:.0f} MB")
    row(
        "Launch of `sortline run` to a sorted item",
        f"{median(launch_of_run(options) for _ in range(3)):.1f} s",
    )
    with demo(service) as (_, launch_s):
        row("The same for the demo, which first draws its produce", f"{launch_s:.1f} s")


if __name__ == "__main__":
    main()
