from dataclasses import replace

import numpy as np
import pytest

from controller.log import history
from controller.log.dump import dump
from controller.log.filters import Filter, Scope
from controller.log.items import item
from controller.log.reports import period_report
from controller.log.resume import last_lot
from controller.log.search import search
from controller.records import Alarm, Covered, Decided, Doubt, Landed, Lot, Outcome, StateChanged, Stored
from tests.log.rig import GRADING, START_MS, MadeUpLink, sql, store, tallies_unlike_rows, writing

ALARM = Alarm("a", "air", "high", "No air", "A leak", "Mend it", START_MS)


def test_a_resent_batch_is_answered_again_and_stored_once(folder):
    link = MadeUpLink()
    first, second = link.run(10), link.run(10)
    assert store(folder, first, second, first) == [Stored("s1", 1), Stored("s1", 2), Stored("s1", 2)]
    assert store(folder, second) == [Stored("s1", 2)]
    assert len(dump(folder).rows) == 20


def test_a_batch_that_skips_a_number_waits_for_the_missing_one(folder):
    link = MadeUpLink()
    first, second, third = (link.run(10) for _ in range(3))
    assert store(folder, second, first, third) == [None, Stored("s1", 1), None]
    assert len(dump(folder).rows) == 10


def test_a_row_is_pending_until_the_plc_reports(folder):
    link = MadeUpLink()
    decided = link.decide(50)
    store(folder, link.batch(decided))
    assert set(dump(folder).rows["outcome"]) == {Outcome.PENDING}
    landed = link.land(decided, late=0.3)
    store(folder, link.batch(landed))
    rows, names = dump(folder).rows, np.array(list(GRADING.outlets))
    assert rows["outcome"].tolist() == landed.outcomes.tolist()
    assert rows["landed"].tolist() == names[landed.outlets].tolist()
    assert rows["outlet"].tolist() == names[decided.items["outlet"]].tolist()
    assert rows["position_mm"] == pytest.approx(decided.items["position_mm"], abs=0.051)


def test_a_new_session_gives_up_pending_rows_and_closes_alarms(folder, log):
    dead = MadeUpLink()
    store(folder, dead.run(5), dead.batch(dead.decide(3), ALARM, replace(ALARM, uid="b")))
    store(folder, MadeUpLink("s2").batch(ALARM))
    rows = dump(folder).rows
    assert (rows["outcome"] == Outcome.UNKNOWN).tolist() == [False] * 5 + [True] * 3
    assert rows["landed"][5:].tolist() == [None] * 3
    assert {a.uid: a.cleared_ms is None for a in history.alarms(log, Scope())} == {"a": True, "b": False}


def test_paging_skips_none_of_the_alarms_that_were_raised_at_once(folder, log):
    raised = [replace(ALARM, uid=str(n), raised_ms=START_MS + n // 3) for n in range(9)]
    store(folder, MadeUpLink().batch(*raised))
    seen, to_ms = [], None
    while page := history.alarms(log, Scope(to_ms=to_ms), limit=4):
        seen, to_ms = seen + [alarm.uid for alarm in page], page[-1].raised_ms
    assert sorted(seen) == [alarm.uid for alarm in raised]


def test_a_lot_is_found_in_any_letter_case_of_any_alphabet(folder, log):
    link = MadeUpLink()
    link.grading = replace(GRADING, lot_uid="u")
    store(folder, link.run(3, Lot("u", "Ñandú-Ж1", "", "", START_MS)))
    assert len(search(log, Filter(lot="ñANDÚ-ж1")).items) == 3


def test_a_dead_links_last_batch_is_kept_though_it_comes_after_its_successors(folder, log):
    dead, new = MadeUpLink(), MadeUpLink("s2")
    store(folder, dead.run(5), new.run(4), dead.batch(dead.decide(3), ALARM), new.run(4))
    rows = dump(folder).rows
    assert rows["session"].tolist() == ["s1"] * 5 + ["s2"] * 4 + ["s1"] * 3 + ["s2"] * 4
    assert Outcome.PENDING not in rows["outcome"]
    assert history.alarms(log, Scope())[0].cleared_ms is not None
    assert tallies_unlike_rows(log) == 0


@pytest.mark.parametrize("seed", range(4))
def test_tallies_equal_rows_through_resends_corrections_restarts_and_clock_steps(folder, log, seed):
    random = np.random.default_rng(seed)
    link, in_flight, batches, sent = MadeUpLink(seed=seed), [], [], 0
    for step in range(60):
        match random.integers(8):
            case 0:
                link, in_flight = MadeUpLink(f"s-{step}", seed + step), []
            case 1:
                link.time_ms += random.integers(-200_000, 200_000)
            case 2:
                link.grading = replace(GRADING, lot_uid=f"lot-{step}")
        in_flight.append(link.decide(int(random.integers(0, 60))))
        sent += len(in_flight[-1].items)
        again = in_flight[random.integers(len(in_flight))]
        batches += [link.batch(in_flight[-1], link.land(again, late=0.5))] * random.integers(1, 3)
        if step % 6 == 5:
            store(folder, *batches)
            batches = []
    assert len(dump(folder).rows) == sent
    assert tallies_unlike_rows(log) == 0


def test_the_recount_notices_a_wrong_tally(folder, log):
    store(folder, MadeUpLink().run(10))
    with writing(folder) as transaction:
        transaction.connection.exec_driver_sql("UPDATE item_rows SET lane = 77 WHERE lane = 3")
    assert tallies_unlike_rows(log) > 0


def test_a_minute_with_more_items_than_a_block_holds_loses_none(folder, log):
    link = MadeUpLink()
    link.item_ms = 1
    store(folder, link.run(19_990), link.run(20))
    assert sql(log, "SELECT count(DISTINCT number), max(number) FROM items WHERE outcome <> 'pending'") == [
        (20_010, 20_009)
    ]


def test_an_unmeasured_and_unclassified_item_is_stored_as_such(folder, log):
    link = MadeUpLink()
    decided = link.decide(1, doubt=Doubt.OVERLOAD, diameter_mm=np.nan, hue_deg=np.inf)
    nowhere = Landed(np.array([0, 99]), np.full(2, Outcome.UNKNOWN, np.uint8), np.full(2, -1, np.int8))
    store(folder, link.batch(Decided(GRADING, decided.items, decided.scores * 0), nowhere))
    found = item(log, search(log, Filter()).items[0].id)
    assert (found.classes, found.scores, found.confidence) == ({}, {}, None)
    assert (found.measures["diameter_mm"], found.measures["hue_deg"]) == (None, None)
    assert (found.doubt, found.outcome, found.landed) == ("overload", "unknown", None)
    assert tallies_unlike_rows(log) == 0


def test_a_restart_resumes_the_last_lot(folder):
    assert last_lot(folder) is None
    link, mistyped = MadeUpLink(), Lot("2", "B-l", "", "", START_MS - 5000)  # the clock stepped back
    store(folder, link.run(1, Lot("1", "A", "", "", START_MS), mistyped, replace(mistyped, label="B-1")))
    assert last_lot(folder) == replace(mistyped, label="B-1")


def test_time_with_no_controller_is_logged_as_off(folder, log):
    store(folder, MadeUpLink().batch(StateChanged("Execute", START_MS, "")), now_ms=START_MS + 9000)
    restarted = MadeUpLink("s2", time_ms=START_MS + 60_000)
    store(folder, restarted.batch(StateChanged("Stopped", START_MS + 60_000, "")), now_ms=START_MS + 61_000)
    report = period_report(log, START_MS, START_MS + 120_000)
    spans = [(span.state, span.to_ms - span.from_ms) for span in report.downtime]
    assert (report.state_ms["Execute"], spans) == (9000, [("Off", 51_000), ("Stopped", 1000)])


def gaps(folder):
    return [(gap.camera, pytest.approx(gap.length_mm), gap.estimated) for gap in dump(folder).gaps]


def test_only_belt_between_a_cameras_stretches_is_a_gap(folder):
    stretches = [(0, 0, 100), (1, 0, 40), (0, 100, 100), (1, 90, 200), (0, 95, 98), (0, 100, 200)]
    store(folder, MadeUpLink().batch(*(Covered(*stretch, START_MS, 1000) for stretch in stretches)))
    assert gaps(folder) == [(1, 50, False)]


@pytest.mark.parametrize(
    ("last_mm", "plc_boot", "state", "next_mm", "expected"),
    [
        (500, 7, "Execute", 800, [(0, 300, False)]),
        (500, 7, "Stopped", 800, [(0, 300, False)]),
        (2**32 / 10 - 20, 7, "Execute", 30, [(0, 50, False)]),
        (2**32 / 10 + 20, 7, "Execute", 30, [(0, 10, False)]),
        (500, 7, "Stopped", 500, []),
        (500, 7, "Execute", 497, []),
        (500, 8, "Execute", 0, [(0, 2000, True)]),
        (500, 8, "Stopped", 0, []),
    ],
)
def test_a_gap_across_sessions_is_measured_or_else_estimated(
    folder, last_mm, plc_boot, state, next_mm, expected
):
    before = MadeUpLink().batch(StateChanged(state, START_MS, ""), Covered(0, 0, last_mm, START_MS, 1000))
    no_plc = MadeUpLink("s2", plc_boot=None).batch(StateChanged("Stopped", START_MS + 1000, ""))
    after = MadeUpLink("s3", plc_boot=plc_boot).batch(Covered(0, next_mm, next_mm + 9, START_MS + 2000, 1000))
    store(folder, before, no_plc, after)
    assert gaps(folder) == expected
