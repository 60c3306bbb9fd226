"""The link's bookkeeping, in virtual time."""

from dataclasses import replace

import numpy as np
import pytest

from config.errors import InputError
from config.files import parse
from config.line import Line
from config.starters import EXAMPLES, example_files
from controller.link.alarms import AlarmBook
from controller.link.faults import FAULTS
from controller.link.outbox import MAX_ROWS, Outbox
from controller.link.states import Conditions, LineState
from controller.link.tally import Tally
from controller.records import ITEM, Covered, Decided, Doubt, Session, Stored
from plc.registers import Fault

S = 1_000_000_000
WELL = Conditions(fault=None, hold=None, wait=None, belt_empty=False)


def started():
    state = LineState()
    state.order("start", "", WELL, 0)
    return state


def test_a_stop_ends_the_feed_at_once_and_the_drive_when_the_belt_is_empty():
    state = started()
    state.order("stop", "", WELL, S)
    assert (state.state, state.controls.feed, state.controls.drive) == ("Stopped", False, True)
    state.update(replace(WELL, belt_empty=True), 2 * S)
    assert not state.controls.drive


def test_a_fault_aborts_the_line_until_it_has_gone_and_someone_resets():
    state, broken = started(), replace(WELL, fault="Air pressure lost")
    state.update(broken, S)
    state.order("reset", "", broken, 2 * S)
    state.update(WELL, 9 * S)
    with pytest.raises(InputError, match="Air pressure lost"):
        state.order("start", "", WELL, 9 * S)
    state.order("reset", "", WELL, 10 * S)
    assert (state.state, state.controls.feed) == ("Idle", False)


def test_a_reset_of_a_running_line_does_not_clear_a_later_fault():
    state = started()
    state.order("reset", "", WELL, S)
    state.update(replace(WELL, fault="Air pressure lost"), S + 1)
    state.update(WELL, S + 2)
    assert state.state == "Aborted"


def test_bins_are_not_to_be_changed_until_the_belt_is_empty_however_long_it_takes_and_whatever_stops_it():
    state = started()
    state.order("hold", "", WELL, 0)
    state.emptying = True
    state.update(WELL, 100 * S)
    assert state.drive
    for time_ns in (101 * S, 199 * S):
        state.update(replace(WELL, fault="Emergency stop"), time_ns)
    state.order("reset", "", WELL, 200 * S)
    state.order("start", "", WELL, 201 * S)
    assert (state.controls.drive, state.controls.feed, "bins" in state.reason) == (True, False, False)
    state.update(replace(WELL, belt_empty=True), 202 * S)
    assert (state.drive, state.reason) == (False, "Change the bins, then start")
    state.order("start", "", WELL, 203 * S)
    assert state.controls.feed


def test_a_suspended_line_resumes_by_itself_and_a_held_one_does_not():
    state = started()
    seen = []
    for conditions in (replace(WELL, wait="full"), WELL, replace(WELL, hold="disk"), WELL):
        state.update(conditions, S)
        seen.append((state.state, state.controls.feed))
    assert seen == [("Suspended", False), ("Execute", True), ("Held", False), ("Held", False)]


def test_each_fault_of_the_plc_has_its_alarm():
    assert {f"plc-{fault.name.lower().replace('_', '-')}" for fault in Fault} <= FAULTS.keys()


def test_a_flickering_condition_is_one_alarm_that_is_listed_until_cleared_and_acknowledged():
    recorded = []
    book = AlarmBook(recorded.append)
    for tenth in range(100):
        book.update({"outlet-full": ""} if tenth % 7 == 0 else {}, tenth * S // 10, 1)
    book.update({}, 20 * S, 2)
    (alarm,) = book.listed
    assert [(each.uid, each.cleared_ms) for each in recorded] == [(alarm.uid, None), (alarm.uid, 2)]
    book.acknowledge(alarm.uid, "ana", 3)
    assert book.listed == ()
    assert recorded[-1].acknowledged_by == "ana"


def rows(count):
    return Decided(None, np.zeros(count, ITEM), np.zeros((count, 0), np.float32))


def test_batches_are_kept_until_stored_and_sent_again_to_a_new_writer():
    outbox, sent = Outbox(Session("s", "line", True, 0, 1, 10)), []

    def send(batch):
        sent.append(batch.number)
        return True

    for _ in range(3):
        outbox.add(rows(5))
        outbox.flush(send, S)
    outbox.stored(Stored("s", 1), S)
    outbox.rewind()
    outbox.flush(send, S)
    assert (sent, outbox.rows) == ([1, 2, 3, 2, 3], 10)
    outbox.stored(Stored("s", 3), S)
    assert outbox.is_empty


@pytest.mark.parametrize("rows_a_batch", [1, 100], ids=["slow line", "fast line"])
def test_the_line_holds_long_before_the_outbox_drops_anything(rows_a_batch):
    outbox, event = Outbox(Session("s", "line", True, 0, 1, 10)), rows(rows_a_batch)
    while not outbox.is_half_full and not outbox.refused:
        outbox.add(event)
        outbox.flush(lambda batch: False, 0)
    for _ in range(500):
        outbox.add(event)
        outbox.flush(lambda batch: False, 0)
    assert outbox.refused == 0


def test_a_full_outbox_refuses_rows_and_their_coverage_together_so_that_the_loss_is_a_gap():
    outbox = Outbox(Session("s", "line", True, 0, 1, 10))
    for event in (rows(MAX_ROWS), rows(1), Covered(0, 0, 10, 0, 0)):
        outbox.add(event)
    assert (outbox.rows, outbox.refused) == (MAX_ROWS, 2)


@pytest.mark.parametrize(
    ("reject_rates", "unknown", "alarms"),
    [
        ([0.15] * 8, 0.01, set()),
        ([0.35] * 8, 0.01, {"reject-rate"}),
        ([0.12] * 7 + [0.6], 0.01, {"odd-lane"}),
        ([0.15] * 8, 0.3, {"unknown-items"}),
    ],
)
def test_the_product_alarms_tell_a_real_change_from_chance(tmp_path, reject_rates, unknown, alarms):
    tally = Tally(parse(Line, example_files(EXAMPLES["tomato"])["line.toml"], tmp_path))
    rng = np.random.default_rng(1)
    for second in range(60):
        changed = second >= 30
        items = np.zeros(256, ITEM)
        items["lane"] = np.arange(256) % 8 + 1
        items["outlet"] = np.where(rng.random(256) < (np.tile(reject_rates, 32) if changed else 0.15), 0, 2)
        items["doubt"][rng.random(256) < (unknown if changed else 0.01)] = Doubt.UNKNOWN
        tally.add(items, second * S)
        assert changed or not tally.conditions()
    assert tally.conditions().keys() == alarms


def test_an_hour_of_steady_fruit_that_comes_in_runs_raises_no_alarm(tmp_path):
    tally = Tally(parse(Line, example_files(EXAMPLES["tomato"])["line.toml"], tmp_path))
    rng = np.random.default_rng(0)
    items = np.zeros(500, ITEM)
    items["lane"] = np.arange(500) % 8 + 1
    for number, rate in enumerate(np.r_[[0.16] * 10, rng.normal(0.16, 0.012, 900).repeat(2)]):
        items["outlet"] = np.where(rng.random(500) < rate, 0, 2)
        tally.add(items, 2 * number * S)
        tally.expire(2 * number * S)
        assert not tally.conditions()
