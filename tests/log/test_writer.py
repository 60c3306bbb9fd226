import random
import resource
import time
from contextlib import closing

import psutil
import pytest

from config.errors import InputError
from config.storage import DatabaseSettings
from controller.channel import Unreachable
from controller.log import accounts, database
from controller.log.backup import back_up
from controller.log.changes import Entry, Mention, submit, trail
from controller.log.database import NotFound, open_log
from controller.log.dump import dump
from controller.log.filters import Filter
from controller.log.pictures import picture
from controller.log.search import search
from controller.log.sqlite import FILE_NAME, connect
from controller.log.writer import Writer
from controller.records import Stored
from tests.log.processes import RunningWriter, until
from tests.log.rig import MadeUpLink, jpeg_of, sql, store, tallies_unlike_rows


@pytest.fixture
def writer(folder, tmp_path_factory):
    with RunningWriter(folder, tmp_path_factory.mktemp("s")) as writer:
        yield writer


def test_no_row_is_lost_or_doubled_when_the_writer_is_killed(writer, folder, log):
    link, chance = MadeUpLink(), random.Random(1)
    for _ in range(3):
        for _ in range(10):
            writer.send(link.run(300))
        time.sleep(chance.uniform(0.3, 0.7))
        writer.kill()
        writer.start()
    until(writer.all_stored)
    assert sql(log, "SELECT count(*), count(DISTINCT number) FROM items") == [(9000, 9000)]
    assert sql(log, "PRAGMA integrity_check") == [("ok",)]
    assert tallies_unlike_rows(log) == 0


def test_a_full_disk_is_reported_and_its_rows_are_stored_in_order_afterwards(writer, folder):
    first, second = MadeUpLink(), MadeUpLink("s2")
    process = psutil.Process(writer.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
    writer.send(first.run(100))

    def told() -> bool:
        writer.connection.send(writer.unanswered[0])
        assert not writer.all_stored()
        return bool(writer.health and writer.health.trouble)

    until(told)
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    writer.send(second.run(1))
    until(writer.all_stored)
    assert dump(folder).rows["session"].tolist() == ["s1"] * 100 + ["s2"]

    def cleared() -> bool:
        writer.send(second.batch())
        writer.all_stored()
        return writer.health.trouble is None and writer.health.days_left > 0

    until(cleared)


@pytest.mark.parametrize(
    ("pragma", "cause"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "readonly database")]
)
def test_rows_and_pictures_wait_while_the_log_can_take_nothing(folder, log, monkeypatch, pragma, cause):
    pragmas, link, told = [pragma], MadeUpLink(), []
    peer = type("Peer", (), {"send": staticmethod(told.append)})()

    def limited(file, writes):
        connection = connect(file, writes)
        for one in pragmas:
            connection.execute(f"PRAGMA {one}")
        return connection

    monkeypatch.setattr(database, "connect", limited)
    with closing(Writer(DatabaseSettings(folder=folder))) as writer:
        writer.receive(link.pictures(range(50), 3000), peer)
        writer.receive(batch := link.run(30), peer)
        writer.write()

        def is_told():
            writer.receive(batch, peer)
            return any(cause in (getattr(message, "trouble", None) or "") for message in told)

        until(is_told)
        writer.receive(link.run(3000), peer)
        writer.write()
        assert Stored("s1", 2) not in told
        pragmas.clear()
        for _ in range(2):  # the first may find a connection that was opened under the limit
            writer.write()
        writer.write(last=True)
    assert Stored("s1", 2) in told
    assert sql(log, "SELECT count(*), (SELECT count(*) FROM pictures) FROM items") == [(3030, 50)]
    assert tallies_unlike_rows(log) == 0


def test_a_backup_needs_no_room_on_the_logs_own_disk(folder, tmp_path):
    store(folder, MadeUpLink().run(10))
    (folder / f"{FILE_NAME}-shm").symlink_to("nowhere/at all")  # so that it cannot be made
    with pytest.raises(Unreachable, match="full or read-only"):
        open_log(folder)
    back_up(folder, tmp_path / "copy" / FILE_NAME)
    assert len(dump(tmp_path / "copy").rows) == 10


def test_stopping_stores_pictures_that_came_before_their_rows(folder, log, tmp_path_factory):
    link = MadeUpLink()
    with RunningWriter(folder, tmp_path_factory.mktemp("s")) as writer:
        writer.connection.send(link.pictures([2]))
        writer.send(link.run(5))
        until(writer.all_stored)
    (found,) = search(log, Filter(has_picture=True)).items
    assert picture(log, found.id).startswith(jpeg_of(2))


def test_a_change_is_made_once_with_the_writer_running_or_killed(writer, folder, log):
    until((folder / "writer.address").exists)
    assert (folder / "writer.address").stat().st_mode & 0o077 == 0
    note = Mention("ana", Entry("start", "line-1"))
    submit(log, note)
    with pytest.raises(NotFound, match="no user named 'bo'"):
        submit(log, accounts.RemoveUser("ana", "bo"))
    writer.kill()
    submit(log, note)
    submit(log, accounts.SaveUser("ana", "bo", "qa", "hash"))
    writer.start()
    assert [entry.action for entry in trail(log)] == ["add user", "start"]


def test_a_backup_made_while_rows_arrive_restores_and_takes_more(writer, folder, tmp_path, tmp_path_factory):
    link = MadeUpLink()
    writer.send(link.run(500))
    until(writer.all_stored)
    for _ in range(5):
        writer.send(link.run(500))
    restored = tmp_path / "restored"
    back_up(folder, restored / FILE_NAME)
    with pytest.raises(InputError, match="never overwritten"):
        back_up(folder, restored / FILE_NAME)
    assert [path.name for path in restored.iterdir()] == [FILE_NAME]
    kept = len(dump(restored).rows)
    assert kept in range(500, 3001, 500)
    with RunningWriter(restored, tmp_path_factory.mktemp("s")) as again:
        again.send(MadeUpLink("s2").run(7))
        until(again.all_stored)
    with open_log(restored) as log:
        assert sql(log, "SELECT count(*) FROM items") == [(kept + 7,)]
        assert tallies_unlike_rows(log) == 0
