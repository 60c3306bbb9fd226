"""One session's numbered entries on their way to the PLC, and its items that await a result."""

from collections import deque
from collections.abc import Sequence
from itertools import islice

from config.arrays import Table
from plc.blocks import Entry
from plc.messages import DIVERT, PASS
from plc.registers import ARGUMENTS, TAGS, Kind, ahead
from plc.setup import Setup

MAX_SPANS = 1024
"""Separate spans that may wait to be sent."""
_MAX_ENTRIES = 3 * TAGS


class Stream:
    """The PLC takes entries in order, each once. So a span cannot overtake the commands before it."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._entries: deque[tuple[Entry, int | None]] = deque()  # with the item's number, for a command
        self.first_entry = 0
        self.results_read = 0
        self._commands = 0
        self._awaited: dict[int, int] = {}  # item numbers by tag, the oldest first
        self._spans: list[tuple[int, int]] = []
        self._span_end: int | None = None
        self._withheld: tuple[int, int] | None = None
        for number, value in setup.numbered():
            self._add(Entry(Kind.SETUP, number, value))

    @property
    def waiting(self) -> int:
        return len(self._entries) + len(self._spans)

    def begin(self, voids: int) -> None:
        """Tells the PLC that what follows was worked out since it last voided positions."""
        self._spans.clear()
        self._span_end = None
        self._add(Entry(Kind.BEGIN, value=voids))

    def submit(self, commands: Table) -> list[int]:
        refused = []
        for number, bank, first, count, position, length in commands.tolist():
            tag = self._commands % TAGS
            if tag in self._awaited or len(self._entries) >= _MAX_ENTRIES:
                refused.append(number)
                self._withhold(bank, position, length)
                continue
            self._commands += 1
            self._awaited[tag] = number
            if bank in (PASS, DIVERT):
                first, count = 0, 1
            elif bank > DIVERT or first >= ARGUMENTS or count >= ARGUMENTS:
                # It does not fit the registers. A command for no ejectors is as invalid, and does.
                bank, first, count = bank if bank < PASS else 0, 0, 0
            if count != 1 or length:
                self._add(Entry(Kind.SHAPE, count, length))
            self._add(Entry(bank, first, position), number)
        return refused

    def release(self, start: int, end: int) -> bool:
        if len(self._spans) >= MAX_SPANS or len(self._entries) >= _MAX_ENTRIES:
            return False
        parts = [(start, end)]
        if self._withheld:
            low, high = self._withheld
            parts = [(start, min(end, low)), (max(start, high), end)]
            if start > high + self._setup.machine.behind_limit:
                self._withheld = None
        for low, high in parts:
            if low >= high:
                continue
            if self._spans and self._spans[-1][0] <= low <= self._spans[-1][1]:
                low, high = self._spans[-1][0], max(high, self._spans.pop()[1])
            self._spans.append((low, high))
        return True

    def next_entries(self, most: int) -> list[Entry]:
        # Spans join the queue only now, so that all since the last block cost one entry.
        for start, end in self._spans:
            if start != self._span_end:
                self._add(Entry(Kind.SPAN_FROM, value=start))
            self._add(Entry(Kind.SPAN_TO, value=end))
            self._span_end = end
        self._spans.clear()
        return [entry for entry, _ in islice(self._entries, most)]

    def confirm(self, entry_wanted: int) -> list[int]:
        """Drops what the PLC has accepted, and returns the items among it."""
        taken = max(0, min(ahead(entry_wanted, self.first_entry, 16), len(self._entries)))
        self.first_entry += taken
        numbers = [self._entries.popleft()[1] for _ in range(taken)]
        return [number for number in numbers if number is not None]

    def finish(self, first_result: int, registers: Sequence[int]) -> tuple[list[int], list[int]]:
        """The items and results that are new among those that the PLC shows."""
        new = registers[(self.results_read - first_result) & 0xFFFF :]
        self.results_read += len(new)
        known = [register for register in new if register % TAGS in self._awaited]
        return [self._awaited.pop(r % TAGS) for r in known], [r // TAGS + 1 for r in known]

    def unfinished(self) -> list[int]:
        return list(self._awaited.values())

    def _add(self, entry: Entry, number: int | None = None) -> None:
        self._entries.append((entry, number))

    def _withhold(self, bank: int, position: int, length: int) -> None:
        """The PLC will never hear of this item, so its belt must reach the gate unreleased."""
        banks = self._setup.banks
        to_gate, reach = (banks[bank].to_gate, banks[bank].reach) if bank < len(banks) else (0, 0)
        reach += abs(length) + 1
        low, high = position + to_gate - reach, position + to_gate + reach
        if self._withheld:
            low, high = min(low, self._withheld[0]), max(high, self._withheld[1])
        self._withheld = low, high
