"""The link against Modbus software that is not pymodbus, and over a serial line."""

import asyncio
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from plc.registers import Flag, Result
from simulator.modbus_server import ModbusServer
from sortline.simulated import simulate
from tests.line.rig import gentle
from tests.plc.libmodbus import LIBRARY, LibmodbusServer
from tests.plc.live import (
    LivePlc,
    Watched,
    in_a_loop,
    more_reports,
    polling,
    serving,
    start,
    until,
)
from tests.plc.rig import MM, grader

MANUAL = Path(__file__).parents[2] / "docs/plc.md"


def needs(program: str):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs the package {program}")


def assert_line_sorts(folder: Path) -> None:
    score = simulate(gentle(folder), seconds=3)
    assert score["logged"] - score["unknown_outcomes"] - score["late"] > 0.8 * score["fed"] > 50
    assert [score[key] for key in ("duplicated", "misrouted", "uninspected_shipped")] == [0, 0, 0]


@pytest.mark.skipif(not LIBRARY, reason="needs the package libmodbus5")
def test_whole_line_runs_with_the_registers_served_by_libmodbus(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.live.ModbusServer", LibmodbusServer)
    assert_line_sorts(tmp_path)


@needs("mbpoll")
@in_a_loop
async def test_mbpoll_reads_the_documented_addresses():
    manual = MANUAL.read_text(encoding="utf-8")
    documented = {
        name: int(address)
        for address, name in re.findall(r"^\| (\d+) \| `(\w+)` \|", manual.split("### Status block")[1], re.M)
    }
    plc = LivePlc(grader())
    plc.encoder_offset = 0x1234_5678

    async def mbpoll(arguments: str) -> dict[int, int]:
        command = ["mbpoll", "-p", str(server.port), "-o", "10", *arguments.split()]
        done = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, check=True)
        return {int(a): int(v, 0) for a, v in re.findall(r"^\[(\d+)\]:\s+(\w+)", done.stdout, re.M)}

    async with serving(plc) as server:
        head, encoder = [
            await mbpoll(arguments) for arguments in re.findall(r"^mbpoll ([^#\n]+)", manual, re.M)
        ]
        assert await mbpoll("-0 -1 -t 4:hex -r 0 127.0.0.1") == {0: 0x5343}
    assert (head[documented["magic"]], head[documented["version"]]) == (0x534C, 1)
    assert head[documented["flags"]] == Flag.AIR_OK | Flag.ESTOP_OK | Flag.REMOTE
    assert encoder == {documented["encoder"]: 0x1234_5678}


@pytest.fixture
def serial_ports(tmp_path):
    ends = [tmp_path / "plc", tmp_path / "pc"]
    with subprocess.Popen(["socat", *(f"pty,raw,echo=0,link={end}" for end in ends)]) as socat:
        while not all(end.exists() for end in ends):
            assert socat.poll() is None
            time.sleep(0.01)
        yield [str(end) for end in ends]
        socat.terminate()


def serial_plc(port: str) -> LivePlc:
    # A pseudo-terminal has no parity.
    return LivePlc(grader(host=None, serial_port=port, parity="none"))


@needs("socat")
def test_whole_line_runs_over_rtu(serial_ports, tmp_path, monkeypatch):
    plc_end, pc_end = (serial_plc(port).line.plc for port in serial_ports)
    monkeypatch.setattr(
        "simulator.live.ModbusServer", lambda _, read, write: ModbusServer(plc_end, read, write)
    )
    monkeypatch.setattr("simulator.live.LiveLine.plc_settings", pc_end)
    assert_line_sorts(tmp_path)


@needs("socat")
@in_a_loop
async def test_late_rtu_reply_does_no_harm(serial_ports):
    """RTU has no transaction numbers, so the late reply really does arrive as the answer to another read."""
    plc = serial_plc(serial_ports[1])
    async with (
        serving(plc, Watched, serial_port=serial_ports[0]) as server,
        polling(plc, plc.line.plc) as poller,
    ):
        await start(plc)
        number = plc.send(0, plc.counts + 2000 * MM)
        server.hold, reconnects = 3, poller.reconnects
        await until(lambda: poller.reconnects > reconnects)
        server.let_go.set()
        await until(lambda: plc.results)
        await more_reports(plc, 5)
    counts = [report.status.counts for report in plc.reports]
    assert (plc.results, counts) == ({number: Result.FIRED}, sorted(counts))
    assert sum(report.began for report in plc.reports) == 1


@needs("socat")
@pytest.mark.parametrize("paced", [False, True], ids=["a virtual port", "a real wire"])
@in_a_loop
async def test_scans_are_dated_rightly_over_rtu(serial_ports, paced):
    plc = serial_plc(serial_ports[1])
    wire_s = plc.line.plc.block_wire_ms / 1000

    class Slow(ModbusServer):
        async def answer(self, *request):
            await asyncio.sleep(plc.random.choice([0, 0, 0.015]))
            reply = await super().answer(*request)
            await asyncio.sleep(wire_s * paced)
            return reply

    async with serving(plc, Slow, serial_port=serial_ports[0]), polling(plc, plc.line.plc):
        await start(plc)
        await more_reports(plc, 40)
    truly_us = np.interp(plc.status.counts - plc.encoder_offset, plc.travels, range(len(plc.travels))) * 2000
    error_ms = (plc.status.scanned_ns - plc.started_ns) / 1e6 - truly_us / 1000
    assert -0.2 < error_ms < 1000 * wire_s / 2
