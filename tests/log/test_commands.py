import shutil
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from config.errors import InputError
from controller.log.changes import submit
from controller.log.dump import dump
from controller.log.labels import SetLabel
from controller.log.schema import BLOCK_ITEMS
from models.labelled import read_shelves
from sortline.main import app
from tests.log.processes import EXAMPLE
from tests.log.rig import MadeUpLink, forward_all, store


@pytest.fixture
def line(folder):
    link = MadeUpLink()
    link.item_ms = 1000
    store(folder, link.run(160), link.pictures([0]))
    file = folder.with_name("line.toml")
    file.write_text(EXAMPLE.read_text().replace("[service]", '[service]\ntime_zone = "Europe/Madrid"\n#'))
    return file


def sortline(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout_bytes


def test_export_writes_a_search_with_times_on_the_plants_clock(line, tmp_path):
    search = ("--lane", 1, "--from", "2026-06-01T02:01", "--to", "2026-06-01T00:02Z")
    sortline("export", line, *search, "--out", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == sortline("export", line, *search)
    assert (tmp_path / "out.csv").read_bytes().count(b"\r\n") == 1 + len(range(64, 120, 8))


def test_export_reads_the_plant(line, folder, postgres):
    forward_all(folder, address := postgres.new_database())
    line.write_text(line.read_text().replace("[database]\n", f"[database]\nplant = '{address}'\n"))
    assert sortline("export", line, "--plant") == sortline("export", folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--from", "01/06/2026"), "year first"),
        (("--from", "2026-06-02", "--to", "2026-06-01"), "later than"),
        (("--outcome", "fried"), "'fired'"),
        (("--min-confidence", 90), "less than or equal to 1"),
        (("--plant",), "names no plant"),
        (("--labels", "set", "--lane", 1), "no filter"),
    ],
)
def test_export_names_a_mistake(line, arguments, message):
    with pytest.raises(InputError, match=message):
        sortline("export", line, *arguments)


def test_export_writes_a_folder_for_each_labelled_attribute(line, log, tmp_path):
    submit(log, SetLabel("ana", BLOCK_ITEMS, {"variety": "cherry", "condition": "good"}))
    sortline("export", line, "--labels", tmp_path / "set")
    shelves = read_shelves([tmp_path / "set"], "train")
    assert {name: list(classes) for name, classes in shelves.items()} == {
        "condition": ["good"],
        "variety": ["cherry"],
    }


def test_backup_writes_a_log_that_opens(line, tmp_path):
    sortline("backup", line, "--out", tmp_path / "copy" / "sortline.db")
    assert len(dump(tmp_path / "copy").rows) == 160


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs the Debian package systemd")
def test_systemd_accepts_the_unit(tmp_path):
    text = (Path(__file__).parents[2] / "deploy" / "sortline.service").read_text()
    (tmp_path / "sortline.service").write_text(
        text.replace("/opt/sortline/bin/sortline", shutil.which("true"))
    )
    verdict = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "sortline.service"], capture_output=True
    )
    assert verdict.returncode == 0
    assert b"sortline.service" not in verdict.stderr
