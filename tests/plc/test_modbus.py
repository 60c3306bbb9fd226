"""The link over real sockets, against each way in which PLCs and pymodbus are known to misbehave."""

import asyncio
import re
import socket
from pathlib import Path

import psutil
import pytest

from config.errors import InputError
from plc.messages import Standing
from plc.modbus import Poller
from plc.probe import probe
from plc.registers import STATUS_HEAD, Result
from tests.plc.live import (
    LivePlc,
    Watched,
    at,
    in_a_loop,
    more_reports,
    polling,
    serving,
    sort_some,
    start,
    until,
)
from tests.plc.rig import MM, grader

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "settings", [{}, {"block_registers": 100, "command_address": 12288, "status_address": 12000, "unit": 255}]
)
@in_a_loop
async def test_items_are_sorted_on_one_socket_with_functions_3_and_16_at_any_address(settings):
    plc = LivePlc(grader(timeout_ms=2000, **settings))
    async with serving(plc, Watched) as server, polling(plc, at(plc, server)) as poller:
        await sort_some(plc, poller)
        mine = [c for c in psutil.Process().net_connections("tcp") if c.laddr.port == server.port]
        assert sorted((c.status, c.laddr.ip) for c in mine) == [
            ("ESTABLISHED", "127.0.0.1"),
            ("LISTEN", "127.0.0.1"),
        ]
        assert (server.functions, poller.reconnects, poller.trouble) == ({3, 16}, 0, None)
    assert max(count for _, count in plc.reads) == plc.line.plc.block_registers
    assert max(map(len, plc.writes)) <= plc.line.plc.block_registers


@in_a_loop
async def test_wake_sends_new_commands_without_waiting_for_a_poll():
    plc = LivePlc(grader(poll_ms=100))
    async with serving(plc) as server, polling(plc, at(plc, server)) as poller:
        await start(plc)
        between = []
        for _ in range(5):
            await more_reports(plc, 1)
            reads, writes = len(plc.reads), len(plc.writes)
            plc.send(0, plc.counts + 2000 * MM)
            poller.wake()
            await until(lambda writes=writes: len(plc.writes) > writes)
            between.append(len(plc.reads) - reads)
        assert 0 in between


@in_a_loop
async def test_dropped_link_comes_back_by_itself_in_the_same_session():
    plc = LivePlc(grader())
    async with serving(plc) as server, polling(plc, at(plc, server)) as poller:
        await start(plc)
        await server.stop()
        number = plc.send(0, plc.counts + 2000 * MM)
        await until(lambda: poller.trouble and "cannot be reached" in poller.trouble)
        await server.start()
        await until(lambda: plc.results)
        assert (plc.results, poller.trouble) == ({number: Result.FIRED}, None)
        assert poller.reconnects >= 1
        assert sum(report.began for report in plc.reports) == 1


@in_a_loop
async def test_unanswered_write_is_not_retried_and_the_loop_runs_meanwhile():
    plc = LivePlc(grader())
    async with serving(plc, Watched) as server, polling(plc, at(plc, server)) as poller:
        await start(plc)
        server.hold, reconnects = 16, poller.reconnects
        plc.writes.clear()
        plc.send(0, plc.counts + 2000 * MM)
        await until(lambda: server.hold is None)
        await until(lambda: poller.reconnects > reconnects)
        server.let_go.set()
        await until(lambda: plc.results)
    assert len({tuple(block) for block in plc.writes}) == len(plc.writes)
    assert len(plc.pulses[0]) == 1


@in_a_loop
async def test_late_reply_is_never_taken_for_a_later_read():
    plc = LivePlc(grader())
    async with serving(plc, Watched) as server, polling(plc, at(plc, server)) as poller:
        await start(plc)
        server.hold, reconnects = 3, poller.reconnects
        await until(lambda: poller.reconnects > reconnects)
        server.let_go.set()
        await more_reports(plc, 5)
    counts = [report.status.counts for report in plc.reports]
    assert counts == sorted(counts)


@in_a_loop
async def test_plc_that_answers_with_its_program_stopped_is_trouble():
    plc = LivePlc(grader())
    async with serving(plc) as server, polling(plc, at(plc, server)) as poller:
        await start(plc)
        plc.running = False
        await until(lambda: poller.trouble and "Put it in RUN" in poller.trouble)
        with pytest.raises(InputError, match="Put it in RUN"):
            await probe(at(plc, server), 0.05)
        plc.running = True
        await until(lambda: poller.trouble is None)


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ({"command_address": 1}, r"plc\.command_address holds 16#0000.*counted from 0"),
        ({"status_address": 129}, r"plc\.status_address holds 16#0001"),
        ({"command_address": 128, "status_address": 0}, r"plc\.command_address holds 16#534C"),
        ({"status_address": 4000}, "refused to read 64 registers at 4000 .Modbus exception 2"),
        ({"unit": 9}, r"plc\.unit"),
    ],
    ids=str,
)
@in_a_loop
async def test_wrong_address_or_unit_is_named_and_nothing_is_written(mistake, complaint):
    plc = LivePlc(grader())
    async with serving(plc) as server:
        settings = at(plc, server, block_registers=64, timeout_ms=2000, **mistake)
        with pytest.raises(InputError, match=complaint):
            await probe(settings)
        async with polling(plc, settings) as poller:
            await until(lambda: re.search(complaint, poller.trouble))
            await asyncio.sleep(0.15)
    assert not plc.writes
    assert (plc.session.standing is Standing.WRONG_PROGRAM) == ("holds" in complaint)


@in_a_loop
async def test_probe_measures_a_plc_by_reading_alone():
    plc = LivePlc(grader(scan_ms=5, timeout_ms=2000))
    async with serving(plc) as server:
        found = await probe(at(plc, server), 0.3)
        assert (found.version, found.scan_ms, found.in_use, plc.writes) == (1, 5, False, [])
        assert 0 < found.items_per_s <= 35 / 0.005
        assert not found.faults
        async with polling(plc, at(plc, server)):
            await start(plc)
            assert (await probe(at(plc, server), 0.1)).in_use


@in_a_loop
async def test_probe_names_swapped_words():
    plc = LivePlc(grader(timeout_ms=2000))

    def swapped(address: int, count: int) -> list[int]:
        registers, clock = LivePlc.read(plc, address, count), STATUS_HEAD.offsets["clock"]
        registers[clock : clock + 2] = registers[clock : clock + 2][::-1]
        return registers

    plc.read = swapped
    async with serving(plc) as server:
        with pytest.raises(InputError, match="no swapping"):
            await probe(at(plc, server), 0.05)


@pytest.mark.parametrize("transport", ["tcp", "serial"])
@in_a_loop
async def test_probe_says_when_nothing_is_there(transport, tmp_path):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        tcp, serial = {"port": taken.getsockname()[1]}, {"host": None, "serial_port": str(tmp_path / "none")}
        with pytest.raises(InputError, match="cannot be reached"):
            await probe(grader(**(tcp if transport == "tcp" else serial)).plc)


@in_a_loop
async def test_fault_in_the_callback_ends_the_poller_rather_than_passing_for_a_dropped_link():
    plc = LivePlc(grader())

    def broken(report):
        raise OSError("ours")

    async with serving(plc) as server:
        with pytest.raises(OSError, match="ours"):
            await Poller(at(plc, server), plc.session, broken).run()


@in_a_loop
async def test_poller_ends_at_whatever_moment_it_is_cancelled():
    plc = LivePlc(grader(poll_ms=0.01))
    async with serving(plc) as server:
        for turns in range(10, 60):
            task = asyncio.create_task(Poller(at(plc, server), plc.session, plc.note).run())
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await until(task.done, 5)


def test_pymodbus_is_pinned_and_only_two_modules_know_it():
    packages = ("config", "vision", "models", "plc", "controller", "simulator", "sortline")
    users = {
        path.relative_to(ROOT).as_posix()
        for package in packages
        for path in (ROOT / package).rglob("*.py")
        if re.search(r"^\s*(from|import) pymodbus", path.read_text(encoding="utf-8"), re.MULTILINE)
    }
    assert users == {"plc/modbus.py", "simulator/modbus_server.py"}
    assert re.search(r'"pymodbus\[serial\]==\d+\.\d+\.\*"', (ROOT / "pyproject.toml").read_text())
