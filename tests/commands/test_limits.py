"""Input far past each limit is refused by a command that has too little memory and CPU time to take it in."""

import os
import resource
import struct
import subprocess
import sys
import zlib

import pytest

from config.starters import example_files, example_named, write_files
from controller.service.credentials import Role
from tests.service.rig import add_people, client, example_line, is_listening, until

CAPS = {resource.RLIMIT_DATA: 600 << 20, resource.RLIMIT_CPU: 20}


def capped(folder, *words):
    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    return subprocess.Popen(
        [sys.executable, "-m", "sortline", *words],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # or each core's buffer counts towards the cap
        preexec_fn=cap,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def refusal(folder, *words):
    with capped(folder, *words) as program:
        message = program.stderr.read()
    assert (program.returncode, "Traceback" in message) == (2, False), message
    return message


def test_a_photo_of_too_many_pixels(tmp_path):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    side = 40_000
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(side * (1 + side // 8)), 1))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b""))
    assert "64,000,000" in refusal(tmp_path, "inspect", "huge.png")


@pytest.mark.parametrize(
    ("file", "table", "count", "message"),
    [
        ("recipes/tomato.toml", '[[rules]]\nname = "r{}"\noutlet = "waste"\n', 20_000, "at most 200"),
        (
            "line.toml",
            '[[cameras]]\nname = "c{}"\nwidth_px = 8\nheight_px = 8\nmm_per_px = 1\n',
            10_000,
            "at most 16",
        ),
        ("line.toml", "# {}\n", 1_000_000, "over 1,000,000 bytes"),
    ],
    ids=["rules", "cameras", "bytes"],
)
def test_a_file_with_too_much_in_it(tmp_path, file, table, count, message):
    write_files(tmp_path, example_files(example_named("tomato")))
    with (tmp_path / file).open("a") as opened:
        opened.writelines(map(table.format, range(count)))
    assert message in refusal(tmp_path, "simulate", "line.toml")


def test_a_request_and_a_page_that_are_too_large(tmp_path):
    line = example_line(tmp_path)
    token = add_people(line.database.folder)[Role.QA]
    with capped(tmp_path, "serve", "line.toml", "--port", str(line.service.port)) as server:
        try:
            until(lambda: is_listening(line.service))
            with client(line.service, token) as http:
                unmeasured = (b" " * (1 << 20) for _ in range(700))
                assert http.put("/api/items/1/label", content=unmeasured).status_code == 413
                assert "500" in http.get("/api/items", params={"limit": 10**9}).json()["detail"]
                assert http.get("/api/items").is_success
        finally:
            server.terminate()
