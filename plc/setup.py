"""What the PLC is told about the machine, worked out from the line file."""

from dataclasses import astuple, dataclass
from math import ceil

from config.errors import InputError
from config.line import Line
from config.outlets import Nozzles, Outlet, Paddles, Valves
from plc.registers import BLOCK_REGISTERS, CELLS_AHEAD, MAX_OUTPUTS, STATUS_HEAD

BANK_STRIDE = 16
"""The machine's settings are numbered from 0, and those of bank B from (B + 1) times this."""


@dataclass(frozen=True)
class Bank:
    """The ejectors of one outlet. Distances are in encoder counts."""

    first_output: int
    outputs: int
    lead_us: int
    """How long before the belt reaches a command's position the output goes on."""
    delay_us: int
    """From the output going on to its effect on the belt. Negative when items fly to a bar of nozzles."""
    shortest_us: int
    recover_us: int
    longest_us: int
    merges: bool
    """Overlapping pulses join, where otherwise the second would be refused as busy."""
    dwells: bool
    """A paddle: it stays out until the belt has really moved, and only moving time counts as on-time."""
    to_gate: int
    reach: int
    """How far outside a command's stretch of belt its item's centre can lie."""
    slack: int
    """How far off its position an effect can be, and still surely work."""


@dataclass(frozen=True)
class Machine:
    """Distances are in encoder counts. On a grader, the end of the belt stands in for the gate."""

    banks: int
    has_gate: bool
    gate_delay_us: int
    gate_margin: int
    cell: int
    """The length of one cell of the PLC's belt map."""
    top_speed: int
    """Counts a second."""
    trigger_pitch: int
    """0 when no camera is triggered."""
    still_us: int
    """With no count for this long, the belt stands or the encoder is dead."""
    jump_limit: int
    """The most that the belt can creep back."""
    behind_limit: int
    """The feed stops when this much belt has reached the gate unreleased."""
    results_per_block: int


@dataclass(frozen=True)
class Setup:
    machine: Machine
    banks: tuple[Bank, ...]
    outlets: tuple[str, ...]
    """The outlet that each bank serves."""
    scan_us: int
    block_registers: int = BLOCK_REGISTERS

    def numbered(self) -> list[tuple[int, int]]:
        """Every setting, with the number by which the PLC knows it."""
        parts: tuple[Machine | Bank, ...] = (self.machine, *self.banks)
        return [
            (part_number * BANK_STRIDE + offset, int(value))
            for part_number, part in enumerate(parts)
            for offset, value in enumerate(astuple(part))
        ]


def setup_for(line: Line) -> Setup:
    """Banks are the outlets that have an ejector, in the file's order, on consecutive outputs from 0."""
    ejecting = {name: outlet for name, outlet in line.outlets.items() if outlet.ejector}
    banks: list[Bank] = []
    used = 0
    for outlet in ejecting.values():
        banks.append(_bank(line, outlet, used))
        used += banks[-1].outputs
    if used > MAX_OUTPUTS:
        raise InputError(
            f"The outlets have {used} ejectors in all, and the PLC program drives {MAX_OUTPUTS}."
        )
    return Setup(
        _machine(line, len(banks)),
        tuple(banks),
        tuple(ejecting),
        _us(line.plc.scan_ms),
        line.plc.block_registers,
    )


def _us(milliseconds: float) -> int:
    return round(milliseconds * 1000)


def _bank(line: Line, outlet: Outlet, first_output: int) -> Bank:
    scan_ms, counts_per_mm = line.plc.scan_ms, line.encoder.counts_per_mm
    ejector = outlet.ejector
    outputs = line.lanes.count if line.lanes else 0
    match ejector:
        case Valves():
            # An output changes only once a scan, so that is how long the pulse really is.
            shortest_ms = ceil(ejector.pulse_ms / scan_ms - 1e-9) * scan_ms
            delay_ms, lead_ms = ejector.delay_ms, ejector.delay_ms + shortest_ms / 2
            recover_ms, longest_ms = ejector.recover_ms, max(250, 2 * shortest_ms)
            reach_mm, slack_mm = ejector.jet_mm / 2, ejector.jet_mm / 4
        case Nozzles():
            outputs = ejector.count
            delay_ms = lead_ms = ejector.delay_ms - ejector.flight_ms
            shortest_ms, recover_ms, longest_ms = scan_ms, 0, 1000
            reach_mm = slack_mm = ejector.jet_mm / 2
        case Paddles():
            delay_ms = lead_ms = shortest_ms = ejector.extend_ms
            # Long enough for a whole stroke at a tenth of the top speed.
            stroke_ms = 1000 * (ejector.dwell_mm + ejector.swept_mm) / line.belt.speed_mm_s + lead_ms
            recover_ms, longest_ms = ejector.return_ms, min(max(2000, 10 * stroke_ms), 600_000)
            reach_mm, slack_mm = ejector.swept_mm, ejector.swept_mm / 4
        case None:
            raise ValueError("This outlet has no ejector.")
    return Bank(
        first_output=first_output,
        outputs=outputs,
        lead_us=_us(lead_ms),
        delay_us=_us(delay_ms),
        shortest_us=_us(shortest_ms),
        recover_us=_us(recover_ms),
        longest_us=_us(longest_ms),
        merges=isinstance(ejector, Nozzles),
        dwells=isinstance(ejector, Paddles),
        to_gate=round((line.outlets[line.safe_outlet].distance_mm - outlet.distance_mm) * counts_per_mm),
        reach=ceil(reach_mm * counts_per_mm),
        slack=ceil(slack_mm * counts_per_mm),
    )


def _machine(line: Line, banks: int) -> Machine:
    counts_per_mm, speed_mm_s = line.encoder.counts_per_mm, line.belt.speed_mm_s
    safe = line.outlets[line.safe_outlet]
    delay_ms, margin_mm = (safe.gate.delay_ms, safe.gate.margin_mm) if safe.gate else (0, 0)
    # The map reaches well upstream of the picture, and past the gate's own look-ahead.
    mapped_mm = 1.25 * safe.distance_mm + 500 + margin_mm + speed_mm_s * delay_ms / 1000
    cell_mm = max(mapped_mm / CELLS_AHEAD, margin_mm / 5 if safe.gate else 10)
    count_ms = 1000 / (speed_mm_s * counts_per_mm)
    return Machine(
        banks=banks,
        has_gate=safe.gate is not None,
        gate_delay_us=_us(delay_ms),
        gate_margin=ceil(margin_mm * counts_per_mm),
        cell=ceil(cell_mm * counts_per_mm),
        top_speed=ceil(speed_mm_s * counts_per_mm),
        trigger_pitch=max(1, round(line.encoder.trigger_mm * counts_per_mm))
        if line.encoder.trigger_mm
        else 0,
        still_us=_us(min(max(10, 1.5 * line.plc.scan_ms, 10 * count_ms), 200)),
        jump_limit=round(100 * counts_per_mm),
        # At a start, all belt from the picture to the gate is rightly unreleased.
        behind_limit=round((safe.distance_mm + speed_mm_s) * counts_per_mm),
        results_per_block=line.plc.block_registers - STATUS_HEAD.size - 1,
    )
