"""Carries a session's blocks over Modbus TCP or RTU, with functions 3 and 16 alone."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from pymodbus.client import AsyncModbusSerialClient, AsyncModbusTcpClient, ModbusBaseClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu, PDUexception

from config.clock import now_ns
from config.plc import PlcSettings
from plc.blocks import WRITE_OFFSET, WrongProgram, check_command_magic, unpack_status
from plc.messages import Report
from plc.session import Session

RECONNECT_S = 0.1
_READS_TO_JUDGE = 16

# Each failure comes back as a LinkError. The library would also log it, ten times a second.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class LinkError(Exception):
    """The PLC did not answer, or refused. The text is for the user."""


def not_running(settings: PlcSettings) -> str:
    return f"The PLC at {settings.where} answers, but its program is not running. Put it in RUN."


def garbled(settings: PlcSettings) -> str:
    return (
        f"Most status blocks from the PLC at {settings.where} fail their checksum. Check that all "
        f"{settings.block_registers} registers are mapped in order, with no swapping of bytes or words."
    )


def _honour_cancellation() -> None:
    """Inside pymodbus a cancellation can become another error, or be lost if a reply comes with it."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


class Connection:
    """After any error it must be closed, or a late reply could pass for the answer to the next request."""

    def __init__(self, settings: PlcSettings, client: ModbusBaseClient) -> None:
        self._settings = settings
        self._client = client
        self._reads = 0
        self._outruns_baud = False

    async def check_command_address(self) -> None:
        check_command_magic((await self._read(self._settings.command_address, 1))[0])

    async def read_status(self) -> tuple[list[int], int, int]:
        """The status block, when it was asked for, and when it began to arrive."""
        asked_ns = now_ns()
        registers = await self._read(self._settings.status_address, self._settings.block_registers)
        received_ns, wire_ns = now_ns(), round(self._settings.block_wire_ms * 1e6)
        # A virtual or USB port can outrun its baud rate. Allowing for the wire would then date scans too
        # early, so it is allowed for only once several replies have come, all slowly enough.
        self._reads += 1
        self._outruns_baud |= received_ns - asked_ns < wire_ns
        if self._reads > _READS_TO_JUDGE and not self._outruns_baud:
            received_ns -= wire_ns
        return registers, asked_ns, received_ns

    async def write_command(self, registers: list[int]) -> None:
        address = self._settings.command_address + WRITE_OFFSET
        await self._ask(
            lambda: self._client.write_registers(address, registers, device_id=self._settings.unit),
            f"write {len(registers)} registers at {address}",
        )

    async def _read(self, address: int, count: int) -> list[int]:
        reply = await self._ask(
            lambda: self._client.read_holding_registers(address, count=count, device_id=self._settings.unit),
            f"read {count} registers at {address}",
        )
        if len(reply.registers) != count:
            raise LinkError(f"The PLC at {self._settings.where} answered a request that was not made.")
        return list(reply.registers)

    async def _ask(self, request: Callable[[], Awaitable[ModbusPdu]], what: str) -> ModbusPdu:
        try:
            reply = await request()
        except (ModbusException, OSError) as error:
            raise LinkError(
                f"The PLC at {self._settings.where} does not answer. Check its power, the cable and plc.unit."
            ) from error
        finally:
            _honour_cancellation()
        if isinstance(reply, PDUexception):
            raise LinkError(
                f"The PLC at {self._settings.where} refused to {what} (Modbus exception "
                f"{reply.exception_code}). Check the addresses, plc.block_registers and plc.unit."
            )
        return reply


@asynccontextmanager
async def connect(settings: PlcSettings) -> AsyncIterator[Connection]:
    timeout_s = (settings.timeout_ms + settings.block_wire_ms) / 1000
    client: ModbusBaseClient
    # The library's retries would repeat a write, and its own reconnection backs off for minutes.
    if settings.serial_port:
        client = AsyncModbusSerialClient(
            settings.serial_port,
            baudrate=settings.baud,
            parity=settings.parity[0].upper(),
            timeout=timeout_s,
            retries=0,
            reconnect_delay=0,
        )
    else:
        client = AsyncModbusTcpClient(
            str(settings.host), port=settings.port, timeout=timeout_s, retries=0, reconnect_delay=0
        )
    try:
        connected = await client.connect()
        _honour_cancellation()
        if not connected:
            raise LinkError(
                f"The PLC at {settings.where} cannot be reached. Check its power, the cable and the address."
            )
        yield Connection(settings, client)
    finally:
        client.close()


class Poller:
    """Keeps a session talking to the PLC, and calls `on_report` after each new status."""

    def __init__(self, settings: PlcSettings, session: Session, on_report: Callable[[Report], None]) -> None:
        self._settings = settings
        self._session = session
        self._on_report = on_report
        self._woken = asyncio.Event()
        self._asked_ns = 0
        self.trouble: str | None = f"The PLC at {settings.where} has not answered yet."
        """Why the PLC cannot be heard, with what to do; None while it can."""
        self.reconnects = 0
        self.round_trip_ms = 0.0
        """Of a status read, smoothed."""

    def wake(self) -> None:
        """Sends what the session has without waiting for the next poll. Call it from the loop's thread."""
        self._woken.set()

    async def run(self) -> None:
        """Runs until it is cancelled, or until `on_report` raises."""
        worked = False
        while True:
            try:
                async with connect(self._settings) as connection:
                    await connection.check_command_address()
                    # What was read before the link dropped says nothing about what is there now.
                    await self._read(connection)
                    self.reconnects += worked
                    worked = True
                    await self._exchange(connection)
            except WrongProgram as error:
                self.trouble = str(error)
                self._session.distrust()
            except LinkError as error:
                self.trouble = str(error)
            await asyncio.sleep(RECONNECT_S)

    async def _exchange(self, connection: Connection) -> None:
        settings = self._settings
        while True:
            self._woken.clear()
            if block := self._session.next_block(now_ns()):
                await connection.write_command(block)
            # The PLC takes one block a scan, so asking much more often than that gains nothing.
            period_ms = (
                min(settings.poll_ms, settings.scan_ms / 3) if self._session.backlog else settings.poll_ms
            )
            if (wait_s := period_ms / 1e3 - (now_ns() - self._asked_ns) / 1e9) > 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait_s):
                        await self._woken.wait()
                        continue
            await self._read(connection)

    async def _read(self, connection: Connection) -> None:
        registers, asked_ns, received_ns = await connection.read_status()
        self._asked_ns = asked_ns
        self.round_trip_ms += ((now_ns() - asked_ns) / 1e6 - self.round_trip_ms) / 16
        if report := self._session.receive(registers, asked_ns, received_ns):
            self.trouble = None
            self._on_report(report)
        elif not self._session.alive(received_ns):
            self.trouble = (not_running if unpack_status(registers) else garbled)(self._settings)
