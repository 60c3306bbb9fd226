from datetime import UTC, date, datetime, time
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.errors import InputError
from controller.service.plant_time import parse_time, shift_span, to_ms

MADRID = ZoneInfo("Europe/Madrid")
SHIFTS = {"night": time(22), "early": time(6), "late": time(14)}
HOUR_MS = 3_600_000


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-01T08:00",
        "2026-07-01 08:00:00",
        "2026-07-01T06:00Z",
        "2026-07-01T08:00+02:00",
        "2026-07-01T08:00 02:00",
    ],
)
def test_a_time_is_the_plants_unless_it_has_an_offset(text):
    assert parse_time(text, MADRID) == to_ms(datetime(2026, 7, 1, 6, tzinfo=UTC))


@pytest.mark.parametrize(
    "text",
    [
        "03/04/2026",
        "2026-07-01T06.30",
        "2026-07-01+02:00",
        "2026-07-01T06:30.5",
        "4.3.26",
        "yesterday",
        "0001-01-01",
        "2026-02-30",
    ],
)
def test_an_unclear_date_is_refused(text):
    with pytest.raises(InputError, match="year first"):
        parse_time(text, MADRID)


@pytest.mark.parametrize("text", ["2026-10-25T02:30", "2026-03-29T02:30"])
def test_a_time_that_came_twice_or_never_is_refused(text):
    with pytest.raises(InputError, match="change of the clocks"):
        parse_time(text, MADRID)


@pytest.mark.parametrize(
    ("day", "hours"), [(date(2026, 3, 28), 23), (date(2026, 10, 24), 25), (date(2026, 7, 1), 24)]
)
def test_the_night_shift_takes_up_a_change_of_the_clocks(day, hours):
    lengths = [
        end - start for start, end in (shift_span(day, name, SHIFTS, MADRID) for name in (None, "night"))
    ]
    assert lengths == [hours * HOUR_MS, (hours - 16) * HOUR_MS]


@settings(derandomize=True, deadline=None)
@given(
    st.sampled_from([date(2026, 3, 28), date(2026, 3, 29), date(2026, 10, 24), date(2026, 10, 25)]),
    st.lists(
        st.builds(time, st.integers(0, 5), st.sampled_from([0, 30])), min_size=1, max_size=4, unique=True
    ),
)
def test_shifts_fill_the_day_with_no_overlap_even_if_one_starts_as_the_clocks_change(day, starts):
    shifts = {str(start): start for start in starts}
    spans = [shift_span(day, name, shifts, MADRID) for name in shifts]
    start_ms, end_ms = shift_span(day, None, shifts, MADRID)
    assert all(start <= end for start, end in spans)
    assert sum(end - start for start, end in spans) == end_ms - start_ms
    assert end_ms == shift_span(date.fromordinal(day.toordinal() + 1), None, shifts, MADRID)[0]
