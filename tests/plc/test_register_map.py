"""The PLC program and the manual say what plc/registers.py says."""

import re
from collections import defaultdict
from dataclasses import fields
from pathlib import Path

import pytest

from config.plc import PlcSettings
from plc import registers
from plc.registers import COMMAND_HEAD, STATUS_HEAD, Beacon, Control, Fault, Flag, Kind, Result
from plc.setup import BANK_STRIDE, Bank, Machine
from simulator.plc_program import shipped_program

MACHINE_SETTINGS, BANK_SETTINGS = ([setting.name for setting in fields(part)] for part in (Machine, Bank))
MANUAL = (Path(__file__).parents[2] / "docs/plc.md").read_text(encoding="utf-8")
CODES = (Kind, Result, Control, Beacon, Flag, Fault)


def defined() -> dict[str, int]:
    values = {name: getattr(registers, name) for name in dir(registers) if name.isupper()}
    values |= {"BANK_STRIDE": BANK_STRIDE, "GATE_PLACE": 4096 - registers.CELLS_AHEAD}
    for block, layout in {"COMMAND": COMMAND_HEAD, "STATUS": STATUS_HEAD}.items():
        values |= {f"{block}_MAGIC_WORD": values[f"{block}_MAGIC"], f"{block}_SIZE": layout.size}
        values |= {f"{block}_{name.upper()}": offset for name, offset in layout.offsets.items()}
    for part, settings in {"MACHINE": MACHINE_SETTINGS, "BANK": BANK_SETTINGS}.items():
        values |= {f"{part}_{name.upper()}": offset for offset, name in enumerate(settings)}
    return values | {f"{codes.__name__.upper()}_{code.name}": code.value for codes in CODES for code in codes}


def test_every_constant_of_the_program_agrees_with_the_map_and_with_its_namesakes():
    found = defaultdict(set)
    for unit in shipped_program().units.values():
        for constant in unit.section("CONSTANT"):
            found[constant.name].add(constant.initial)
    wanted = defined()
    assert {name: values for name, values in found.items() if len(values) > 1} == {}
    assert {name: found[name] for name in found if name in wanted} == {
        name: {wanted[name]} for name in found if name in wanted
    }
    # The rest are the program's own business.
    assert [
        name for name in found if name not in wanted and not re.match(r"CELL_|PHASE_|\w+_US$", name)
    ] == []


@pytest.mark.parametrize(
    ("layout", "key"), [(COMMAND_HEAD, "command_address"), (STATUS_HEAD, "status_address")]
)
def test_manual_lists_every_register_at_its_default_address(layout, key):
    start = PlcSettings.model_fields[key].default
    rows = [
        f"| {start + layout.offsets[name]} | `{name}` | {width} | {meaning} |"
        for name, width, meaning in layout.fields
    ]
    assert "\n".join(rows) + f"\n| {start + layout.size} |" in MANUAL


@pytest.mark.parametrize("codes", CODES)
def test_manual_gives_every_code_and_bit(codes):
    assert [code for code in codes if f"`{code.name}` ({code.value})" not in MANUAL] == []


def test_manual_lists_the_settings_in_order_and_every_pin_of_the_block():
    for settings in (MACHINE_SETTINGS, BANK_SETTINGS):
        assert ", ".join(f"`{name}`" for name in settings) in " ".join(MANUAL.split())
    pins = shipped_program().units["SORTLINE"].section("VAR_INPUT", "VAR_OUTPUT", "VAR_IN_OUT")
    assert [pin.name for pin in pins if f"`{pin.name}`" not in MANUAL] == []
