import logging
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest

from config.errors import InputError
from config.line import load_line
from config.storage import DatabaseSettings
from controller.channel import Unreachable
from controller.log import history
from controller.log.backup import back_up
from controller.log.changes import submit
from controller.log.database import Log, open_log
from controller.log.filters import Filter, Scope
from controller.log.folder import prepare
from controller.log.forwarder import forward
from controller.log.labels import SetLabel
from controller.log.lots import lots
from controller.log.search import search
from controller.log.sqlite import FILE_NAME
from controller.log.totals import totals
from controller.records import Alarm, Lot
from tests.log.postgres import PASSWORD
from tests.log.processes import EXAMPLE, until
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
def forwarding(folder, address):
    stop = threading.Event()
    thread = threading.Thread(
        target=list, args=[forward("line-1", DatabaseSettings(folder=folder, plant=address), stop)]
    )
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


def test_forwarding_catches_up_after_postgresql_is_killed(folder, postgres, address, caplog):
    link = MadeUpLink()
    store(folder, link.run(100))
    forward_all(folder, address)
    postgres.kill()
    try:
        with caplog.at_level(logging.INFO), forwarding(folder, address), Log(address) as plant:
            store(folder, link.run(100))
            until(lambda: "Rows wait" in caplog.text)
            with pytest.raises(Unreachable) as refusal:
                open_log(address)
            postgres.start()
            until(lambda: sql(plant, "SELECT count(*) FROM items") == [(200,)])
    finally:
        postgres.start()
    assert rows(address) == rows(folder)
    assert PASSWORD not in caplog.text + str(refusal.value) + plant.name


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
