"""Builds the test producer. Import `gentl_producer` into a test module to use it as a fixture."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import pytest

PIXEL_FORMATS = {
    "Mono8": 0x01080001,
    "BayerGR8": 0x01080008,
    "BayerRG8": 0x01080009,
    "BayerGB8": 0x0108000A,
    "BayerBG8": 0x0108000B,
    "RGB8Packed": 0x02180014,
    "BGR8": 0x02180015,
}
_OFF_ON = {"Off": 0, "On": 1}

# One 64-bit register for each, in this order. The frame rate has its older name, on purpose.
FEATURES = {
    "Width": "Integer",
    "Height": "Integer",
    "PixelFormat": PIXEL_FORMATS,
    "LongestWaitMs": "Integer",  # that a consumer has asked to wait for a buffer
    "OffsetX": "Integer",
    "OffsetY": "Integer",
    "AcquisitionMode": {"Continuous": 0, "SingleFrame": 1},
    "AcquisitionStart": "Command",
    "AcquisitionStop": "Command",
    "AcquisitionFrameRateAbs": "Float",
    "AcquisitionFrameRateEnable": "Boolean",
    "ExposureAuto": {"Off": 0, "Continuous": 1},
    "ExposureTime": "Float",
    "Gain": "Float",
    "TriggerMode": _OFF_ON,
    "TriggerSource": {"Software": 0, "Line1": 1},
    "ReverseX": "Boolean",
    "UserSetLoad": "Command",
}


def _feature(name, kind, address):
    value = f"<pValue>{name}Register</pValue>"
    if isinstance(kind, dict):
        entries = "".join(f'<EnumEntry Name="{n}"><Value>{v}</Value></EnumEntry>' for n, v in kind.items())
        kind, value = "Enumeration", entries + value
    limits = "<Min>0</Min><Max>4096</Max>"
    value += {
        "Integer": f"{limits}<Inc>2</Inc>",
        "Float": limits,
        "Command": "<CommandValue>1</CommandValue>",
    }.get(kind, "")
    register = "FloatReg" if kind == "Float" else "IntReg"
    return (
        f'<{kind} Name="{name}">{value}</{kind}>\n<{register} Name="{name}Register">'
        f"<Address>{address}</Address><Length>8</Length><AccessMode>RW</AccessMode><pPort>Device</pPort>"
        f"<Cachable>NoCache</Cachable><Endianess>LittleEndian</Endianess></{register}>\n"
    )


def _description():
    guid = "00000000-0000-0000-0000-000000000001"
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<RegisterDescription ModelName="Feed" VendorName="sortline" '
        'StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0" '
        f'MajorVersion="1" MinorVersion="0" SubMinorVersion="0" ProductGuid="{guid}" VersionGuid="{guid}" '
        'xmlns="http://www.genicam.org/GenApi/Version_1_1">\n<Category Name="Root">'
        + "".join(f"<pFeature>{name}</pFeature>" for name in FEATURES)
        + "</Category>\n"
        + "".join(_feature(name, kind, 8 * n) for n, (name, kind) in enumerate(FEATURES.items()))
        + '<Port Name="Device"/>\n</RegisterDescription>\n'
    )


def build(folder: Path) -> Path:
    description, producer = folder / "feed.xml", folder / "feed.cti"
    description.write_text(_description())
    source = Path(__file__).with_name("producer.c")
    flags = ["-shared", "-fPIC", "-O2", "-Wall", "-pthread", f'-DXML_PATH="{description}"']
    subprocess.run(["cc", *flags, "-o", producer, source], check=True)
    return producer


@pytest.fixture(scope="session")
def gentl_producer(tmp_path_factory) -> Path:
    """The .cti file. Set FEED_PORTS to a FrameServer's port in the process that loads it."""
    if not shutil.which("cc"):
        pytest.skip("needs the packages gcc and libc6-dev")
    return build(tmp_path_factory.mktemp("gentl"))


def register(producer: Path, feature: str):
    """The camera's register in this process, with its `.value`."""
    kind = ctypes.c_double if FEATURES[feature] == "Float" else ctypes.c_int64
    first = ctypes.c_int64.in_dll(ctypes.CDLL(str(producer)), "registers")
    return kind.from_address(ctypes.addressof(first) + 8 * list(FEATURES).index(feature))
