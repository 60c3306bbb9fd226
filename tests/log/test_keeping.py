"""The disk budget, retention, formats and the folder's lock."""

import gzip
import sqlite3
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from config.errors import InputError
from config.recipe import MEASURES
from config.storage import DatabaseSettings
from controller.log import disk, migrations, schema
from controller.log import folder as data_folder
from controller.log.changes import submit
from controller.log.database import open_log
from controller.log.filters import Filter
from controller.log.folder import claim, prepare
from controller.log.formats import FORMAT
from controller.log.labels import SetLabel
from controller.log.migrations.__main__ import script
from controller.log.reports import lot_report
from controller.log.search import search
from controller.log.sqlite import FILE_NAME
from controller.log.waiting import WaitingRoom
from controller.log.whatif import what_if
from controller.log.writer import Writer
from controller.records import Lot
from tests.log.rig import GRADING, RECIPE, START_MS, MadeUpLink, sql, store, tallies_unlike_rows, writing

DAY_MS = 86_400_000


def tidy(folder, rounds=1, **settings):
    with closing(Writer(DatabaseSettings(folder=folder, **settings))) as writer:
        for _ in range(rounds):
            writer.write(last=True)


def pictured(log):
    return [
        number for (number,) in sql(log, "SELECT number FROM items JOIN pictures ON item_id = id ORDER BY 1")
    ]


@pytest.mark.parametrize("size", [1500, 2800, 4500, 9000])
def test_pictures_keep_to_their_budget_and_the_oldest_unlabelled_go_first(folder, log, size):
    link = MadeUpLink()
    store(folder, link.run(1500), link.pictures(range(100), size))
    submit(log, SetLabel("ana", schema.BLOCK_ITEMS + 3, {"class": "good"}))
    for first in range(100, 1500, 100):
        store(folder, link.pictures(range(first, first + 100), size))
        tidy(folder, pictures_gb=0.001)
    labelled, oldest, *rest = pictured(log)
    assert (labelled, rest) == (3, list(range(oldest + 1, 1500)))
    ((used,),) = sql(log, "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%pictures%'")
    assert 0.5e6 < used < 1.05e6


def test_pictures_give_way_to_rows_on_a_nearly_full_disk(folder, log, monkeypatch):
    link = MadeUpLink()
    store(folder, link.run(100), link.pictures(range(100), 2000))
    monkeypatch.setattr(disk, "free_bytes", lambda _: disk.RESERVE_BYTES - 100_000)
    tidy(folder)
    assert 40 < len(pictured(log)) < 60


def test_a_picture_whose_row_never_comes_is_dropped_and_joins_no_other_item(folder, log):
    room, dead, new = WaitingRoom(), MadeUpLink(), MadeUpLink("s2")
    room.add(dead.pictures([1, 7]), steady_ms=0)
    store(folder, dead.run(5), new.run(20))
    with writing(folder) as transaction:
        room.release(room.store(transaction))
    room.add(new.pictures([]), steady_ms=61_000)
    assert (pictured(log), room.take_dropped()) == ([1], 1)


@pytest.fixture
def five_days(folder):
    link = MadeUpLink()
    link.grading = replace(GRADING, lot_uid="A")
    for day in (0, 1, 2, 3, 4000):  # the last after the clock has jumped
        link.time_ms = START_MS + day * DAY_MS
        store(folder, link.run(100, Lot("A", "A", "", "", START_MS)), link.pictures([link.numbered - 1]))


@pytest.mark.usefixtures("five_days")
def test_no_row_is_deleted_by_default_or_before_the_plant_has_it(folder, log):
    tidy(folder, 5)
    tidy(folder, 5, keep_days=1, plant="postgresql://127.0.0.1/plant")
    assert sql(log, "SELECT count(*) FROM items") == [(500,)]


@pytest.mark.usefixtures("five_days")
def test_totals_and_labelled_items_outlive_retention(folder, log):
    submit(log, SetLabel("ana", schema.BLOCK_ITEMS + 99, {"class": "good"}))
    report = lot_report(log, "A")
    tidy(folder, 5, keep_days=2)
    assert sql(log, "SELECT number FROM items ORDER BY 1") == [(99,), *((n,) for n in range(200, 500))]
    assert pictured(log) == [99, 299, 399, 499]
    assert lot_report(log, "A") == report
    with pytest.raises(InputError, match="keep_days"):
        what_if(log, "A", RECIPE)


def test_the_forecast_follows_the_lines_rate(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "free_bytes", lambda _: 10**9)
    assert disk.days_left(DatabaseSettings(folder=folder)) is None
    assert disk.days_left(DatabaseSettings(folder=tmp_path / "new"), 10) == pytest.approx(9.6, abs=0.1)
    link = MadeUpLink()
    link.item_ms = 100
    store(folder, link.run(6000))
    assert disk.days_left(DatabaseSettings(folder=folder), 256) == pytest.approx(9.6, abs=0.1)
    assert disk.days_left(DatabaseSettings(folder=folder, keep_days=5)) is None


def test_a_second_controller_is_refused_until_the_first_has_gone(tmp_path):
    with (
        claim(tmp_path / "data"),
        pytest.raises(InputError, match="Another controller"),
        claim(tmp_path / "data"),
    ):
        pass
    with claim(tmp_path / "data"):
        pass


def test_the_revisions_build_the_schema_that_the_code_uses(log):
    assert ScriptDirectory.from_config(migrations.settings()).get_current_head() == FORMAT
    assert data_folder.EMPTY_LOG.read_text().strip() == script()
    assert set(MEASURES) <= set(schema.SCALES)
    with log.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_log_from_a_newer_release_is_refused_by_name(folder):
    with writing(folder) as transaction:
        transaction.connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0999'")
    for attempt in (prepare, open_log):
        with pytest.raises(InputError, match=r"sortline\.db is in format 0999, from a newer release"):
            attempt(folder)


def test_a_file_that_is_no_log_is_refused_and_left_alone(tmp_path):
    (tmp_path / FILE_NAME).write_text("not a database " * 99)
    for attempt in (prepare, open_log):
        with pytest.raises(InputError, match="damaged or is not a log"):
            attempt(tmp_path)
    assert (tmp_path / FILE_NAME).read_text() == "not a database " * 99


@pytest.mark.parametrize("fails", [False, True])
def test_an_upgrade_backs_up_first_and_is_whole_or_not_at_all(folder, later_release, fails):
    store(folder, MadeUpLink().run(10))
    later_release(fails)
    with pytest.raises(AssertionError) if fails else nullcontext():
        prepare(folder)
    (backup,) = folder.glob("sortline-format-*.db")
    for file, rows in ((backup, 10), (folder / FILE_NAME, 10 if fails else 0)):
        with closing(sqlite3.connect(file)) as connection:
            assert connection.execute("SELECT count(*) FROM item_rows").fetchone() == (rows,)


@pytest.mark.parametrize(
    "kept", sorted(Path(__file__).with_name("formats").iterdir()), ids=lambda path: path.name
)
def test_a_log_of_each_released_format_opens_and_takes_more_rows(kept, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress(kept.read_bytes()))
    prepare(tmp_path)
    store(tmp_path, MadeUpLink("later").run(5))
    with open_log(tmp_path) as log:
        assert lot_report(log, "A").counts.items == what_if(log, "A", RECIPE).items == 40
        (labelled,) = search(log, Filter(labelled=True)).items
        assert (labelled.label, labelled.has_picture) == ({"class": "good"}, True)
        assert sql(log, "SELECT count(*) FROM items") == [(45,)]
        assert tallies_unlike_rows(log) == 0
