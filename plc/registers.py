"""The register map, defined once. Tests hold the PLC program and the manual to it."""

from collections.abc import Sequence
from enum import IntEnum, IntFlag

STATUS_MAGIC = 0x534C  # "SL"
COMMAND_MAGIC = 0x5343  # "SC"
VERSION = 1

BLOCK_REGISTERS = 123
MAX_OUTPUTS = 1024
ARGUMENTS = 1024
"""An entry's first register is its kind times this, plus its argument."""
ENTRY_REGISTERS = 3
TAGS = 8192
"""A result's register is (its code - 1) times this, plus its command's tag."""
TRIGGERS_KEPT = 4
CELLS_AHEAD = 3072
"""The cells of the PLC's belt map that lie upstream of the gate."""
TAKEOVER_MS = 700
"""How long a session's PC must have been silent before another may claim the PLC."""
CHECKSUM_FACTOR = 16777619


class Layout:
    """The named registers at the head of a block. A 32-bit value has its high word first."""

    def __init__(self, *fields: tuple[str, int, str]) -> None:
        self.fields = fields
        """Each has a name, a width in registers, and a meaning."""
        self.offsets: dict[str, int] = {}
        self.size = 0
        for name, width, _ in fields:
            self.offsets[name] = self.size
            self.size += width


COMMAND_HEAD = Layout(
    ("magic", 1, "16#5343, written by the PLC. The PC reads it before its first write."),
    ("checksum", 2, "Of every register from `counter` to the last entry."),
    ("counter", 1, "Rises with each block, and is repeated after the last entry."),
    ("session", 2, "The PC's random name for this session."),
    ("echo", 2, "The `clock` of the last status that the PC read."),
    ("controls", 1, "Control bits."),
    ("order_number", 1, "Changes with each new order."),
    ("order", 1, "A reset or a test pulse, in the form of an entry's first register."),
    ("results_read", 1, "The number of the next result that the PC wants."),
    ("first_entry", 1, "The sequence number of the first entry."),
    ("entries", 1, "How many entries follow."),
)

STATUS_HEAD = Layout(
    ("magic", 1, "16#534C."),
    ("version", 1, "Of this map: 1."),
    ("checksum", 2, "Of every register from `counter` to the last result."),
    ("counter", 1, "Rises with each scan, and is repeated after the last result."),
    ("clock", 2, "The PLC's clock at this scan, in microseconds."),
    ("encoder", 2, "The encoder at this scan."),
    ("speed", 2, "Counts a second, signed."),
    ("flags", 1, "Flag bits."),
    ("faults", 1, "Fault bits, latched."),
    ("quiet_ms", 1, "Since the last block was taken, up to 60,000."),
    ("starts", 1, "The `Starts` input."),
    ("boot", 2, "The first session since the PLC started, or 0."),
    ("session", 2, "The session that has the PLC, or 0."),
    ("block_taken", 1, "The `counter` of the last block taken."),
    ("entry_wanted", 1, "The sequence number of the next entry."),
    ("accepted_at", 2, "The `clock` when an entry was last accepted."),
    ("order_done", 1, "The last `order_number` dealt with."),
    ("voids", 1, "Changes whenever earlier positions become void."),
    ("start_presses", 1, "Counts presses of the start button."),
    ("stop_presses", 1, "Counts presses of the stop button."),
    ("reset_presses", 1, "Counts presses of the reset button."),
    ("indexes", 1, "Counts pulses of the index sensor."),
    ("index_at", 2, "The encoder at the last of them."),
    ("triggers", 1, "Counts camera triggers."),
    *(
        (f"trigger_at_{n}", 2, f"The encoder at the last trigger whose count is {n} modulo 4.")
        for n in range(4)
    ),
    ("first_result", 1, "The number of the first result."),
    ("results", 1, "How many results follow."),
)


class Kind(IntEnum):
    """What an entry asks. Kinds 0 to 15 fire that bank: the argument is an ejector, the value a position."""

    PASS = 16
    DIVERT = 17
    SHAPE = 18
    SPAN_FROM = 19
    SPAN_TO = 20
    SETUP = 21
    BEGIN = 22
    CLAIM = 23
    RESET = 24
    NOTHING = 25


class Result(IntEnum):
    """What became of a command. After LATE, BUSY or INVALID, its item surely went to the safe outlet."""

    FIRED = 1
    PASSED = 2
    LATE = 3
    BUSY = 4
    INVALID = 5
    DIVERTED = 6
    UNKNOWN = 8


class Control(IntFlag):
    DRIVE = 1
    FEED = 2


class Beacon(IntFlag):
    """More control bits. The PLC shows red by itself while it has a fault, or no PC."""

    OFF = 0
    GREEN = 4
    AMBER = 8
    RED = 16
    HORN = 32
    FLASH = 64


class Flag(IntFlag):
    AIR_OK = 1
    DRIVE_RUNNING = 2
    ESTOP_OK = 4
    OUTLET_FULL = 8
    REMOTE = 16
    DRIVE = 32
    """The drive output."""
    FEED = 64
    """The feed output."""
    GATE_PASS = 128
    MOVING = 256
    READY = 512
    """The PLC has its setup, and trusts the positions that the PC sends."""
    START_REFUSED = 1024
    """The drive is wanted, but stays off until the PC has ceased to want it and asks anew."""
    ORDER_REFUSED = 2048


class Fault(IntFlag):
    """Each stops the feed until a reset. ESTOP and the last three stop the belt too."""

    PC_QUIET = 1
    INSPECTION_BEHIND = 2
    LATENESS = 4
    AIR = 8
    ESTOP = 16
    ENCODER_DEAD = 32
    ENCODER_JUMPED = 64
    """The count leapt, or the belt ran far backwards."""
    SCAN_STALLED = 128
    """The program was not called for a quarter of a second."""


POSITION_FAULTS = Fault.ENCODER_DEAD | Fault.ENCODER_JUMPED | Fault.SCAN_STALLED


def checksum(registers: Sequence[int]) -> int:
    total = 1
    for register in registers:
        total = (total * CHECKSUM_FACTOR + register) & 0xFFFFFFFF
    return total


def ahead(value: int, of: int, bits: int) -> int:
    """How far one wrapping counter is ahead of another; negative if it is behind."""
    half = 1 << (bits - 1)
    return (value - of + half) % (2 * half) - half
