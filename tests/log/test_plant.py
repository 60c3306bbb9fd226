import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from config.errors import InputError
from config.line import load_line
from controller.channel import Unreachable
from controller.log import history
from controller.log.backup import back_up
from controller.log.changes import submit
from controller.log.database import Log, open_log
from controller.log.filters import Filter, Scope
from controller.log.folder import prepare
from controller.log.forwarder import run_forwarder
from controller.log.health import Forwarding, Health
from controller.log.labels import SetLabel
from controller.log.lots import lots
from controller.log.plant import create
from controller.log.search import search
from controller.log.sqlite import FILE_NAME
from controller.log.totals import totals
from controller.records import Alarm, Lot
from tests.log.postgres import PASSWORD
from tests.log.processes import EXAMPLE, RunningWriter, until
from tests.log.rig import GRADING, START_MS, MadeUpLink, forward_all, sql, store, tallies_unlike_rows

ROWS = "SELECT session_uid, number, line, lot, class, outlet, outcome, landed, diameter_mm FROM items"


@pytest.fixture
def address(postgres):
    return postgres.new_database()


def rows(*places):
    found = []
    for place in places:
        with open_log(place) as log:
            found += sql(log, ROWS)
            assert tallies_unlike_rows(log) == 0
    return sorted(found)


@contextmanager
def forwarding(plan):
    stop = threading.Event()
    thread = threading.Thread(target=run_forwarder, args=(plan, stop))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_later_outcomes_labels_lots_and_alarms_follow_their_items(folder, log, address):
    link, lot = MadeUpLink(), Lot("u", "A-l", "", "", START_MS)
    link.grading = replace(GRADING, lot_uid="u")
    decided, alarm = link.decide(40), Alarm("a", "air", "high", "No air", "", "", START_MS)
    store(folder, link.batch(lot, alarm, decided))
    forward_all(folder, address)
    changes = (link.land(decided), replace(lot, label="A-1"), replace(alarm, cleared_ms=START_MS + 5))
    store(folder, link.run(10, *changes), link.pictures([7]))
    submit(log, SetLabel("ana", search(log, Filter(has_picture=True)).items[0].id, {"class": "good"}))
    forward_all(folder, address)
    assert rows(address) == rows(folder)
    with open_log(address) as plant:
        assert search(plant, Filter(labelled=True, has_picture=True)).items[0].label == {"class": "good"}
        assert lots(plant, Scope()) == lots(log, Scope())
        assert history.alarms(plant, Scope()) == history.alarms(log, Scope())


def test_lines_share_a_plant_and_are_searched_in_time_order(tmp_path, address):
    folders = [tmp_path / name for name in ("north", "south")]
    for folder in folders:
        link = MadeUpLink(folder.name, line=folder.name)
        link.item_ms = 6000
        store(folder, link.run(30), link.pictures(range(30), 2000))
        forward_all(folder, address, folder.name, pictures_gb=0.00004)
    assert rows(address) == rows(*folders)
    with open_log(address) as plant:
        found = search(plant, Filter(), 25)
        found = found.items + search(plant, Filter(), 500, found.cursor).items
        assert [item.line for item in found] == (["south"] * 10 + ["north"] * 10) * 3
        assert totals(plant, Scope(line="north")).counts.items == 30
        assert 30 < sum(item.has_picture for item in found) < 40


def test_an_outage_is_told_to_the_link_until_forwarding_has_caught_up(
    folder, postgres, address, caplog, tmp_path_factory
):
    link = MadeUpLink()
    store(folder, link.run(100))
    forward_all(folder, address, load_line(EXAMPLE).name)

    def trouble():
        writer.send(link.batch())
        writer.all_stored()
        return writer.health and writer.health.plant_trouble

    postgres.kill()
    try:
        with (
            RunningWriter(folder, tmp_path_factory.mktemp("s"), plant=address) as writer,
            forwarding(writer.plan),
        ):
            writer.send(link.run(100))
            until(trouble)
            told = writer.health.plant_trouble
            with pytest.raises(Unreachable) as refusal:
                open_log(address)
            postgres.start()
            until(lambda: not trouble() and len(rows(address)) == 200)
    finally:
        postgres.start()
    assert rows(address) == rows(folder)
    assert "PostgreSQL database plant" in told
    assert told in caplog.text
    assert PASSWORD not in caplog.text + str(refusal.value)


def test_a_forwarder_that_falls_silent_counts_as_an_outage():
    forwards, alone = Health(True, 0), Health(False, 0)
    forwards.hear(Forwarding(None), 10_000)
    assert forwards.report(None, 65_000).plant_trouble is None
    assert "does not answer" in forwards.report(None, 75_000).plant_trouble
    assert alone.report(None, 75_000).plant_trouble is None


def test_the_plant_is_upgraded_only_once_it_is_said_to_be_backed_up(folder, address, later_release):
    store(folder, MadeUpLink().run(10))
    forward_all(folder, address)
    later_release()
    with Log(address) as plant:
        with pytest.raises(InputError, match="pg_dump") as refusal:
            create(plant)
        assert sql(plant, "SELECT count(*) FROM items") == [(10,)]
        with plant.engine.begin() as connection:
            connection.exec_driver_sql(str(refusal.value).rpartition(": ")[2])
        create(plant)
        assert sql(plant, "SELECT count(*) FROM items") == [(0,)]


def test_a_replaced_plant_is_filled_again(folder, postgres, address):
    store(folder, MadeUpLink().run(100))
    forward_all(folder, address)
    forward_all(folder, replacement := postgres.new_database())
    assert rows(replacement) == rows(folder)


def test_a_line_restored_from_a_backup_neither_doubles_nor_overwrites_the_plants_rows(
    folder, tmp_path, address
):
    link, restored = MadeUpLink(), tmp_path / "restored"
    store(folder, link.run(50), link.batch(link.decide(5)))
    forward_all(folder, address)
    back_up(folder, restored / FILE_NAME)
    for _ in range(5):
        store(folder, link.run(10))
    forward_all(folder, address)
    prepare(restored)
    store(restored, MadeUpLink("s2").run(20))
    forward_all(restored, address)
    assert rows(address) == rows(folder) + [row for row in rows(restored) if row[0] == "s2"]


@pytest.mark.parametrize(
    "typed",
    ["postgresql://qa:top@secret@127.0.0.1/x", "postgresql://qa:secret/x", "mysql://qa:secret@127.0.0.1/x"],
)
def test_a_mistyped_address_is_refused_without_showing_its_password(typed, tmp_path):
    file = tmp_path / "line.toml"
    file.write_text(EXAMPLE.read_text().replace("[database]\n", f"[database]\nplant = '{typed}'\n"))
    with pytest.raises(InputError, match="postgresql://user") as refusal:
        Log(load_line(file).database.plant.get_secret_value())
    assert "secret" not in str(refusal.value)
