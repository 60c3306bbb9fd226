import csv
import io
import sqlite3
from datetime import datetime

import numpy as np
import pytest

from config.errors import InputError
from config.recipe import MEASURES
from controller.log.csv_lines import decimals, lines, times
from controller.log.database import NotFound
from controller.log.encoding import MISSING
from controller.log.export import csv_chunks
from controller.log.filters import Filter
from controller.log.items import item
from controller.log.pictures import picture
from controller.log.search import choices, search
from controller.log.walk import Walk
from controller.records import Doubt, Outcome
from tests.log.rig import GRADING, RECIPE, START_MS, MadeUpLink, jpeg_of, sql, store


def every_page(log, filter_, **options):
    found, cursor = [], None
    while True:
        page = search(log, filter_, cursor=cursor, **options)
        found += page.items
        if (cursor := page.cursor) is None:
            return found


def exported(log, filter_):
    return list(csv.DictReader(io.StringIO(b"".join(csv_chunks(log, filter_)).decode("utf-8-sig"))))


def conditions(shift):
    """Each filter, beside what it should match."""
    items, confidence = shift.items, shift.scores.max(axis=1)
    diameter = items["diameter_mm"]
    return [
        ({"from_ms": START_MS + 90_400}, items["time_ms"] >= START_MS + 90_400),
        ({"to_ms": START_MS + 1_500_400}, items["time_ms"] < START_MS + 1_500_400),
        ({"lot": "=lot b"}, items["number"] >= 3000),
        ({"lot_uid": "A"}, items["number"] < 3000),
        ({"line": "LINE-1"}, items["number"] >= 0),
        ({"class_name": "Cracked"}, shift.scores.argmax(axis=1) == 1),
        ({"rule": "large"}, items["rule"] == 2),
        ({"doubt": "double"}, items["doubt"] == Doubt.DOUBLE),
        ({"outlet": "small"}, items["outlet"] == 2),
        ({"rejected": True}, np.isin(items["outlet"], [0, 4])),
        ({"landed": "again"}, shift.landings == 4),
        ({"outcome": "late"}, shift.outcomes == Outcome.LATE),
        ({"lane": 3}, items["lane"] == 3),
        ({"min_confidence": 0.555, "max_confidence": 0.93}, (confidence >= 0.555) & (confidence < 0.93)),
        ({"min_diameter_mm": 26.45}, items["diameter_mm"] >= 26.45),
        ({"min_diameter_mm": 25.49, "max_diameter_mm": 25.51}, (diameter >= 25.49) & (diameter < 25.51)),
        ({"max_length_mm": 24.07}, items["length_mm"] < 24.07),
        ({"has_picture": True}, items["number"] % 3 == 0),
    ]


def test_each_filter_exports_exactly_its_items(shift):
    for fields, wanted in conditions(shift):
        times = [
            datetime.fromisoformat(row["time_utc"]).timestamp()
            for row in exported(shift.log, Filter(**fields))
        ]
        assert wanted.any()
        assert np.rint(np.array(times) * 1000).tolist() == shift.items["time_ms"][wanted].tolist(), fields


def test_combined_filters_page_through_exactly_their_items(shift):
    random, each = np.random.default_rng(0), conditions(shift)
    for _ in range(20):
        chosen = [each[index] for index in random.choice(len(each), random.integers(2, 5), replace=False)]
        fields = {name: value for given, _ in chosen for name, value in given.items()}
        if len(fields) < sum(len(given) for given, _ in chosen):  # one field twice
            continue
        wanted = shift.items["time_ms"][np.all([mask for _, mask in chosen], axis=0)]
        found = every_page(shift.log, Filter(**fields), limit=97)
        assert [item.time_ms for item in found] == wanted[::-1].tolist(), fields


def test_a_search_reads_only_blocks_that_hold_the_size_asked_for(shift):
    diameter = shift.items["diameter_mm"]
    for low, high in ((24.99, 25), (25, 25.01), (25.49, 25.5), (25.5, 25.51), (23.99, 24.01), (26, 25)):
        walk = Walk(shift.log, Filter(min_diameter_mm=low, max_diameter_mm=high))
        minutes = shift.items["time_ms"][(diameter >= low) & (diameter < high)] // 60_000 * 60_000
        assert {span.block.minute_ms for span in walk.spans() if span.ids} == set(minutes.tolist())


def test_a_search_out_of_time_says_how_far_it_got_and_goes_on_from_there(shift):
    late = Filter(outcome="late")
    page = search(shift.log, late, within_ms=0)
    assert not page.finished
    assert (page.searched_from_ms, page.searched_to_ms) == (START_MS + 39 * 60_000, START_MS + 40 * 60_000)
    assert every_page(shift.log, late, within_ms=0) == every_page(shift.log, late)


def test_an_item_shows_what_decided_it(shift):
    found = item(shift.log, search(shift.log, Filter(to_ms=START_MS + 1201)).items[0].id)
    assert list(found.measures.values()) == pytest.approx([shift.items[m][3] for m in MEASURES], abs=0.01)
    assert list(found.scores["class"].values()) == pytest.approx(shift.scores[3], abs=2e-4)
    assert (found.lot, found.camera, found.lane, found.simulated) == ("=Lot A", 1, 4, True)
    assert (found.recipe_text, found.model_version) == (RECIPE.text, GRADING.model_version)
    assert found.rule == GRADING.rules[shift.items["rule"][3]]
    assert picture(shift.log, found.id).startswith(jpeg_of(3))


@pytest.mark.parametrize("item_id", [0, -1, 2**31, 2**63, 10**30])
def test_an_id_that_the_log_never_gave_is_refused_by_name(shift, item_id):
    for query in (item, picture):
        with pytest.raises(NotFound):
            query(shift.log, item_id)
    with pytest.raises(InputError, match="cursor"):
        search(shift.log, Filter(), cursor=item_id)


def test_text_stays_text_in_a_spreadsheet(shift):
    first = exported(shift.log, Filter(to_ms=START_MS + 1))[0]
    assert (first["lot"], first["grower"]) == ("'=Lot A", 'Núñez, "El Alto"')
    assert float(first["diameter_mm"]) == pytest.approx(shift.items["diameter_mm"][0], abs=0.01)


def test_numbers_and_times_are_exported_as_python_writes_them():
    random = np.random.default_rng(0)
    values = np.r_[
        random.integers(-(10**6), 10**6, 200) // 10 ** random.integers(0, 6, 200), 0, 10**8, MISSING
    ]
    for scale, places in ((1, 0), (100, 2), (10_000, 4)):
        for some in (values, abs(values[:-1])):
            expected = ["" if value == MISSING else f"{value / scale:.{places}f}" for value in some]
            assert lines([decimals(some, scale)], len(some)).decode().splitlines() == expected
    times_ms = random.integers(0, 2**42, 200)
    expected = [f"{np.datetime64(ms, 'ms')}Z" for ms in times_ms.tolist()]
    assert lines([times(times_ms)], 200).decode().splitlines() == expected


def test_the_items_view_reads_in_names_and_units(shift):
    ((time_utc, lot, outlet, diameter_mm),) = sql(
        shift.log, "SELECT time_utc, lot, outlet, diameter_mm FROM items WHERE number = 3001"
    )
    assert (str(time_utc)[:21], lot) == ("2026-06-01 00:20:00.4", "=Lot B")
    assert outlet == list(GRADING.outlets)[shift.items["outlet"][3001]]
    assert diameter_mm == pytest.approx(shift.items["diameter_mm"][3001], abs=0.01)


def test_choices_list_what_can_be_searched_for(shift):
    found = choices(shift.log)
    assert (found.lines, found.outlets) == (["line-1"], sorted(GRADING.outlets))
    assert found.outcomes == tuple(outcome.name.lower() for outcome in Outcome)
    assert found.doubts == tuple(doubt.name.lower() for doubt in Doubt if doubt)
    assert (found.attributes["class"][0], found.rules) == ("cracked", sorted(GRADING.rules))


def test_paging_keeps_its_order_across_clock_steps_and_new_rows(folder, log):
    link = MadeUpLink()
    for step_ms in (0, -3_600_000, 10**11, -(10**11)):
        link.time_ms += step_ms
        store(folder, link.run(30))
    first = search(log, Filter(), limit=45)
    store(folder, link.run(30))
    rest = search(log, Filter(), limit=500, cursor=first.cursor)
    number_of = dict(sql(log, "SELECT id, number FROM items"))
    assert [number_of[found.id] for found in first.items + rest.items] == list(range(119, -1, -1))


def test_a_paused_export_does_not_hold_back_the_write_ahead_log(folder, log):
    link = MadeUpLink()
    link.item_ms = 1000
    store(folder, link.run(300))
    chunks = csv_chunks(log, Filter())
    next(chunks), next(chunks)
    store(folder, link.run(300))
    with sqlite3.connect(folder / "sortline.db", timeout=0) as connection:
        assert connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
    connection.close()
