"""Times as people give them, and the plant's days and shifts, as the UTC milliseconds of the log."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from config.errors import InputError, suggest

YEARS = range(1971, 3000)
# Python alone would read 06.30 as a fraction of a second past six, and a date's +02:00 as two o'clock.
_CLEAR = re.compile(
    r"\d{4}-?(\d\d-?\d\d|W\d\d(-?\d)?)([Tt ]\d\d(:?\d\d(:?\d\d([.,]\d+)?)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?"
)


def to_ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def parse_time(text: str, zone: ZoneInfo) -> int:
    """Reads ISO 8601. With no offset it is the plant's clock, unless that showed the time twice or never."""
    # A plus sign that is not escaped in a URL arrives as a space.
    written = re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", text.strip())
    try:
        moment = datetime.fromisoformat(written) if _CLEAR.fullmatch(written) else None
    except ValueError:
        moment = None
    if moment is None or moment.year not in YEARS:
        raise InputError(f'"{text}" is not a clear time. Write it year first, like 2027-03-14T06:30.')
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset() and moment.time() != time():
            raise InputError(
                f'"{text}" falls in a change of the clocks in {zone.key}. Add its offset from UTC, like '
                f"{moment.astimezone(UTC).astimezone(zone).isoformat(timespec='minutes')}."
            )
    return to_ms(moment)


def shift_span(day: date, shift: str | None, shifts: Mapping[str, time], zone: ZoneInfo) -> tuple[int, int]:
    """From a shift's start to the next one's. With no shift, all of those that start on `day`."""
    if day.year not in YEARS:
        raise InputError(f"The day must be between the years {YEARS[0]} and {YEARS[-1]}.")
    if shift is not None and shift not in shifts:
        raise InputError(f'There is no shift "{shift}". {suggest(shift, shifts)}')
    starts = sorted(shifts.values())
    edges_ms = [_first_shown_ms(datetime.combine(day, start, zone)) for start in starts]
    edges_ms.append(_first_shown_ms(datetime.combine(day + timedelta(days=1), starts[0], zone)))
    if shift is None:
        return edges_ms[0], edges_ms[-1]
    index = starts.index(shifts[shift])
    return edges_ms[index], edges_ms[index + 1]


def _first_shown_ms(moment: datetime) -> int:
    """A time that the clocks skip gives way to the first minute that they show after it."""
    while to_ms(moment) > to_ms(moment.replace(fold=1)):
        moment += timedelta(minutes=1)
    return to_ms(moment)
