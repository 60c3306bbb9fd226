"""The PC's side of the protocol. It owns no socket and no clock: `plc.modbus.Poller` drives it.

    session = Session(setup_for(line))
    poller = Poller(line.plc, session, on_report)     # then: await poller.run()
    refused = session.submit(commands)                # once a report says `began`
    session.release(from_counts, to_counts)
    poller.wake()

The types that go in and out are in `plc.messages`, and the bits and codes in `plc.registers`.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random, SystemRandom

import numpy as np

from config.arrays import Table
from plc.belt import Belt
from plc.blocks import Entry, Head, entries_per_block, pack_command, unpack_status
from plc.messages import Button, Controls, Numbers, Report, Standing, Status
from plc.registers import ARGUMENTS, POSITION_FAULTS, TAKEOVER_MS, Control, Flag, Kind, Result, ahead
from plc.setup import Setup
from plc.stream import Stream

HEARTBEAT_NS = 100_000_000
ALIVE_NS = 500_000_000
"""A PLC whose clock has not been seen to move for this long is taken for lost."""
ORDER_NS = 1_000_000_000
"""A reset or a test pulse lapses after this long, rather than take someone by surprise later."""
MAX_ORDERS = 8
_CONVINCING = 8
_BUTTONS: tuple[Button, ...] = ("start", "reset", "stop")  # a stop comes last, so that it wins


@dataclass
class _Order:
    code: int
    lapses_ns: int


def _follows(head: Head, before: Head) -> bool:
    return (ahead(head["starts"], before["starts"], 16), ahead(head["clock"], before["clock"], 32)) > (0, 0)


class Session:
    """Outlives dropped links and restarts of the PLC: after a restart, it claims the PLC anew."""

    def __init__(self, setup: Setup, random: Random | None = None) -> None:
        self.setup = setup
        self.standing = Standing.CLAIMING
        self.status: Status | None = None
        """The latest."""
        self._random = random or SystemRandom()
        self._token = self._new_token()
        self._controls = Controls()
        self._asked_anew = False
        self._stream = Stream(setup)
        self._orders: deque[_Order] = deque()
        self._head: Head = {}
        self._doubted: list[Head] = []
        self._belt: Belt | None = None
        self._heard_ns = self._written_ns = 0
        self._counter = self._sent_to = 0
        self._said: tuple[int, ...] = ()
        self._must_write = False

    @property
    def controls(self) -> Controls:
        """What the PC wants. When a session begins, the feed is off and the drive is left as it is."""
        return self._controls

    @controls.setter
    def controls(self, controls: Controls) -> None:
        self._asked_anew |= controls.drive and not self._controls.drive and self._start_refused
        self._controls = controls

    @property
    def backlog(self) -> bool:
        """Whether more is waiting, in either direction, than one block holds."""
        return self.standing is Standing.ACTIVE and (
            self._stream.waiting > entries_per_block(self.setup.block_registers)
            or self._head["results"] >= self.setup.machine.results_per_block
        )

    def alive(self, now_ns: int) -> bool:
        """Whether the PLC's program is running and can be heard, judged by its own clock."""
        return self.status is not None and now_ns - self._heard_ns < ALIVE_NS

    def submit(self, commands: Table) -> Numbers:
        """Queues an array of `COMMAND`, and returns the numbers of the items that it refuses.

        It refuses all unless ACTIVE, and any that is 8,192 commands after one still unfinished. A refused
        item gets no result, and `release` leaves its belt out.
        """
        if self.standing is not Standing.ACTIVE:
            return commands["number"].astype(np.int64)
        return np.array(self._stream.submit(commands), np.int64)

    def release(self, from_counts: int, to_counts: int) -> bool:
        """Lets through the belt that is at the gate between these positions. False if refused.

        Call it after submitting every command for that belt. On a grader, the gate is the end of the belt.
        """
        return self.standing is Standing.ACTIVE and self._stream.release(int(from_counts), int(to_counts))

    def reset(self, now_ns: int) -> bool:
        """Clears the latched faults whose cause has gone. False if it cannot be sent."""
        return self._order(Kind.RESET * ARGUMENTS, now_ns)

    def pulse(self, bank: int, ejector: int, now_ns: int) -> bool:
        """Asks for a test pulse of one ejector, from 0. Unless this is False, `Report.pulsed` will answer."""
        banks = self.setup.banks
        exists = 0 <= bank < len(banks) and 0 <= ejector < banks[bank].outputs
        return exists and self._order(bank * ARGUMENTS + ejector, now_ns)

    def next_block(self, now_ns: int) -> list[int] | None:
        """The registers to write now, from `blocks.WRITE_OFFSET` on, or None if there is nothing to say."""
        if not self.alive(now_ns):
            return None
        head, stream = self._head, self._stream
        if self.standing is Standing.ACTIVE:
            entries = stream.next_entries(entries_per_block(self.setup.block_registers))
        elif self.standing is Standing.CLAIMING and (not head["session"] or head["quiet_ms"] >= TAKEOVER_MS):
            entries = [Entry(Kind.CLAIM, head["starts"] % ARGUMENTS, head["session"])]
            self._counter = head["block_taken"]
        else:
            return None

        order = Kind.NOTHING * ARGUMENTS
        if self._orders and now_ns < self._orders[0].lapses_ns:
            order = self._orders[0].code
        order_number = head["order_done"] + bool(self._orders)
        controls = self._control_bits()
        said = (controls, order_number)
        due = self._must_write or said != self._said or now_ns - self._written_ns >= HEARTBEAT_NS
        sent_to = stream.first_entry + len(entries)
        if not (due or sent_to > self._sent_to or self.standing is Standing.CLAIMING):
            return None
        self._sent_to = sent_to
        self._said, self._written_ns, self._must_write = said, now_ns, False
        self._counter += 1
        return pack_command(
            {
                "counter": self._counter,
                "session": self._token,
                "echo": head["clock"],
                "controls": controls,
                "order_number": order_number,
                "order": order,
                "results_read": stream.results_read,
                "first_entry": stream.first_entry,
            },
            entries,
        )

    def receive(self, registers: Sequence[int], asked_ns: int, received_ns: int) -> Report | None:
        """Takes in a status block. None for one that is torn, or no newer than the last.

        Raises `blocks.WrongProgram`, whose text is for the user.
        """
        block = unpack_status(registers)
        if block is None or not self._is_news(block[0]):
            return None
        (head, results), before = block, self._head
        restarted = bool(before) and (
            head["starts"] != before["starts"] or before["boot"] not in (0, head["boot"])
        )
        if self._belt is None or restarted:
            self._belt = Belt(head, received_ns, self.setup.scan_us)
        self.status = status = self._belt.status(head, asked_ns, received_ns)
        self._head, self._heard_ns = head, received_ns
        self._asked_anew &= self._start_refused

        if self.standing is Standing.SUPERSEDED:
            return Report(self.standing, status)
        if self.standing is not Standing.ACTIVE:
            return self._approach(status, before)
        if restarted or head["session"] != self._token:
            return self._end(status, Standing.CLAIMING if restarted else Standing.SUPERSEDED)
        report = self._advance(status, before, results)
        return replace(report, accepted_ns=self._belt.clock.host_ns(head["accepted_at"]))

    def distrust(self) -> None:
        """The registers are not the program's, so nothing is written until a true status comes."""
        self._heard_ns -= ALIVE_NS
        # A restarting PLC shows zeros. A session under way is left for the next true status to end.
        if self.standing in (Standing.CLAIMING, Standing.OTHER_PC):
            self.standing = Standing.WRONG_PROGRAM

    def _is_news(self, head: Head) -> bool:
        """A late reply can stand in for the one that was asked for, and a stopped PLC repeats itself."""
        if not self._head or _follows(head, self._head):
            self._doubted.clear()
            return True
        # Late replies come singly. A run of them, in order, means that the PLC's clock was set back.
        if self._doubted and not _follows(head, self._doubted[-1]):
            self._doubted.clear()
        self._doubted.append(head)
        return len(self._doubted) >= _CONVINCING

    def _approach(self, status: Status, before: Head) -> Report:
        head = self._head
        if head["session"] == self._token:
            self.standing = Standing.ACTIVE
            self._controls = Controls(drive=Flag.DRIVE in status.flags)
            self._counter, self._sent_to = head["block_taken"], 0
            self._stream.begin(head["voids"])
            return Report(self.standing, status, began=True)
        if not head["session"] or head["quiet_ms"] >= TAKEOVER_MS or self.standing is Standing.WRONG_PROGRAM:
            self.standing = Standing.CLAIMING
        elif before and head["block_taken"] != before["block_taken"]:
            self.standing = Standing.OTHER_PC
        return Report(self.standing, status)

    def _end(self, status: Status, standing: Standing) -> Report:
        lost = np.array(self._stream.unfinished(), np.int64)
        pulsed = False if any(order.code < Kind.PASS * ARGUMENTS for order in self._orders) else None
        self.standing = standing
        self._token, self._stream, self._controls = self._new_token(), Stream(self.setup), Controls()
        self._orders.clear()
        results = np.full(len(lost), Result.UNKNOWN, np.uint8)
        return Report(standing, status, finished=lost, results=results, pulsed=pulsed)

    def _advance(self, status: Status, before: Head, registers: Sequence[int]) -> Report:
        head, stream = self._head, self._stream
        accepted = stream.confirm(head["entry_wanted"])
        finished, results = stream.finish(head["first_result"], registers)
        voided = head["voids"] != before["voids"]
        if voided and not status.faults & POSITION_FAULTS:
            stream.begin(head["voids"])
        pulsed = None
        if self._orders and head["order_done"] != before["order_done"]:
            was_pulse = self._orders.popleft().code < Kind.PASS * ARGUMENTS
            pulsed = Flag.ORDER_REFUSED not in status.flags if was_pulse else None
        # Write again if the last block went astray, or to make room for more results.
        self._must_write = (
            ahead(self._counter, head["block_taken"], 16) > 0
            and status.scanned_ns > self._written_ns + self.setup.scan_us * 1000
        ) or 2 * len(registers) >= self.setup.machine.results_per_block
        return Report(
            self.standing,
            status,
            voided=voided,
            accepted=np.array(accepted, np.int64),
            finished=np.array(finished, np.int64),
            results=np.array(results, np.uint8),
            pressed=tuple(name for name in _BUTTONS if head[f"{name}_presses"] != before[f"{name}_presses"]),
            pulsed=pulsed,
        )

    def _order(self, code: int, now_ns: int) -> bool:
        if self.standing is not Standing.ACTIVE or not self.alive(now_ns) or len(self._orders) >= MAX_ORDERS:
            return False
        self._orders.append(_Order(code, now_ns + ORDER_NS))
        return True

    @property
    def _start_refused(self) -> bool:
        return self.status is not None and Flag.START_REFUSED in self.status.flags

    def _control_bits(self) -> int:
        # The PLC must see the drive unwanted between two starts, however quickly the second follows.
        drive = self._controls.drive and not self._asked_anew
        return (
            drive * Control.DRIVE.value
            | self._controls.feed * Control.FEED.value
            | self._controls.beacon.value
        )

    def _new_token(self) -> int:
        return self._random.randrange(1, 1 << 32)
