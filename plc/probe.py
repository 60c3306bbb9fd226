"""Checks a PLC by reading alone, so that it is safe on a running line and at a wrong address."""

from dataclasses import dataclass
from statistics import median

from config.clock import now_ns
from config.errors import InputError
from config.plc import PlcSettings
from plc.blocks import Head, WrongProgram, entries_per_block, unpack_status
from plc.modbus import LinkError, connect, garbled, not_running
from plc.registers import TAKEOVER_MS, Fault, ahead

_FEWEST_READS = 10


@dataclass(frozen=True)
class Probe:
    version: int
    """Of the register map."""
    scan_ms: float
    """As measured. Valve pulses are timed for `plc.scan_ms`, so the two should agree."""
    round_trip_ms: float
    items_per_s: float
    """The most that the link can carry. A command for nozzles or a paddle counts as two items."""
    in_use: bool
    """A PC is running the line."""
    faults: Fault


async def probe(settings: PlcSettings, seconds: float = 0.5) -> Probe:
    """Raises `InputError` unless the right program is running at both addresses."""
    heads: list[Head] = []
    round_trips_ms: list[float] = []
    try:
        async with connect(settings) as connection:
            await connection.check_command_address()
            until_ns = now_ns() + seconds * 1e9
            while now_ns() < until_ns or len(round_trips_ms) < _FEWEST_READS:
                registers, asked_ns, _ = await connection.read_status()
                round_trips_ms.append((now_ns() - asked_ns) / 1e6)
                if block := unpack_status(registers):
                    heads.append(block[0])
    except (LinkError, WrongProgram) as error:
        raise InputError(str(error)) from error

    if len(heads) < len(round_trips_ms) / 2:
        raise InputError(garbled(settings))
    first, last = heads[0], heads[-1]
    scans, elapsed_us = ahead(last["counter"], first["counter"], 16), ahead(last["clock"], first["clock"], 32)
    if scans <= 0:
        raise InputError(not_running(settings))
    if not 0.5 < elapsed_us / 1000 / sum(round_trips_ms) < 2:
        raise InputError(
            f"The clock of the PLC at {settings.where} moved {elapsed_us} in {sum(round_trips_ms):.0f} ms. "
            "The block's ClockUs input must count microseconds."
        )
    scan_ms, round_trip_ms = elapsed_us / scans / 1000, median(round_trips_ms)
    # Each block takes a write and a read, and at least a scan. One entry in it releases belt.
    blocks_per_s = 1000 / max(2 * round_trip_ms, scan_ms)
    return Probe(
        version=last["version"],
        scan_ms=scan_ms,
        round_trip_ms=round_trip_ms,
        items_per_s=(entries_per_block(settings.block_registers) - 1) * blocks_per_s,
        in_use=last["quiet_ms"] < TAKEOVER_MS,
        faults=Fault(last["faults"]),
    )
