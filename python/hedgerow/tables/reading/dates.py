"""Dates, times and durations as people write them, read to the microsecond."""

import datetime as dt
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from hedgerow.tables.reading.numbers import is_number
from hedgerow.tables.reading.strings import Form, Parsed, Written
from hedgerow.tables.reading.text import tidy

ORDERS = ("day-first", "month-first")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_TICK, _NAT = dt.timedelta(microseconds=1), -(2**63)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:\Z|[T ]\d\d:)")
_PLAIN_ISO = re.compile(r"(?:(?:\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:.]+)?)?\0)*+", re.A)
_CLOCK = (
    r"(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
)
_TIME = rf"{_CLOCK} ?(?:(?P<utc>z|utc|gmt)|[a-z]{{2,3}}t)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_FORMS = [
    re.compile(rf"{_WEEKDAY}{date}(?:(?:[t:]|,? +){_TIME})?", re.A)
    for date in (
        rf"(?P<one>\d\d?)([-/])(?P<two>\d\d?)\2{_YEAR}",
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        r"(?P<month>0\d|1[0-2])/(?P<year>(?:19|20)\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0\d|1[0-2])",
        r"(?P<one>\d\d?)\. ?(?P<two>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<one>\d\d)\.(?P<two>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a version.
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{{3,9}})[.,]?[- /]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? +(?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
    )
] + [re.compile(rf"{_WEEKDAY}(?P<month>[a-z]{{3}}) +(?P<day>\d\d?) {_TIME} (?P<year>\d{{4}})")]
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}
_SIGNED_CLOCK = re.compile(rf"(?P<sign>-?){_CLOCK}", re.A | re.I)
_SPAN = re.compile(
    r"-?\d+ days?,? \+?\d+:\d\d:[\d.]+|P\d+D|P(\d+D)?T([\d.]+[HMS])+"
    r"|-?(\d+(\.\d+)? ?(days?|hours?|hrs?|h|minutes?|mins?|ms|m|seconds?|secs?|s|d) ?){1,4}"
)


def _readings(text: str) -> tuple[dt.datetime | None, dt.datetime | None]:
    """The time that `text` means with the day first, and with the month first."""
    if _ISO.match(text):
        with suppress(ValueError):
            return (dt.datetime.fromisoformat(text),) * 2
    text = tidy(text).lower()
    for form in _FORMS:
        if match := form.fullmatch(text):
            parts = {key: value for key, value in match.groupdict().items() if value}
            if "one" not in parts:
                return (_moment(parts, parts.get("day", "1"), parts["month"]),) * 2
            one, two = parts["one"], parts["two"]
            return _moment(parts, one, two), _moment(parts, two, one)
    return None, None


def _hour(hour: str, half: str) -> int:
    return int(hour) % 12 + 12 * (half == "pm") if half and int(hour) <= 12 else int(hour)


def _moment(parts: dict[str, str], day: str, month: str) -> dt.datetime | None:
    year, hour = parts["year"], _hour(parts.get("hour", "0"), parts.get("half", ""))
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    try:
        return dt.datetime.fromisoformat(
            f"{year}-{_MONTHS.get(month) or int(month):02}-{int(day):02} "
            f"{hour:02}:{parts.get('minute', '00')}:{parts.get('second', '00')}"
            f"{parts.get('offset', 'Z' * ('utc' in parts))}"
        )
    except ValueError:
        return None


def is_date(text: str) -> bool:
    return any(_readings(text))


def zone_problem(zone: str, fitted: Form) -> str:
    """Why times in this zone cannot stand beside the fitted ones, if they cannot."""
    if bool(zone) == bool(fitted.zone) or fitted.unit == "UTC":
        return ""
    if zone:
        return (
            "has a time zone, but the times of this column have none, so they could be local "
            "times or UTC. Convert it to their zone, and drop the zone"
        )
    return (
        f"has no time zone, but the times of this column are in {fitted.zone}, so it could be "
        "a local time or UTC. Give it its zone"
    )


def parse_dates(cells: Written, form: Form | None) -> Parsed:
    """Times with a zone become UTC. ``form`` is the one that fit settled."""
    if not (form and form.zone) and _PLAIN_ISO.fullmatch("\0".join([*cells.values, ""])):
        with suppress(ValueError):
            return Parsed(np.array(cells.values, "M8[us]"), Form(), {})
    readings = list(map(_readings, cells.values))
    differing = [code for code, (one, two) in enumerate(readings) if one != two]
    order, doubt = "", None
    if differing:
        order = _order(cells, readings, differing) or (form.order if form else "")
    if differing and not order and re.match(r"\s*\d+\.", cells.values[differing[0]]):
        order = "day-first"  # as is all but universal with dots
    elif differing and not order:
        one, two = (f"{x.day} {x:%B}" for x in readings[differing[0]] if x)
        doubt = cells.refuse(
            differing[0],
            f"could be {one} or {two}, with the day or the month first. "
            "Convert the column to dates first",
        )
    moments = [pair[order == "month-first"] for pair in readings]
    if form is None:
        zoned = [moment.tzinfo is not None for moment in moments if moment]
        form = Form(zone="UTC" * (2 * sum(zoned) > len(zoned)))
    problems = zone_problem("", form), zone_problem("UTC", form)
    ticks, misfits = [_NAT] * len(moments), {}
    for code, moment in enumerate(moments):
        if moment is None:
            if any(readings[code]):
                misfits[code] = f"is not {order}, as the column's dates are"
            elif is_number(cells.values[code]):
                misfits[code] = "is a number, not a date. Format the column as dates"
        elif problem := problems[moment.tzinfo is not None]:
            misfits[code] = problem
        else:
            ticks[code] = (moment.replace(tzinfo=moment.tzinfo or dt.UTC) - _EPOCH) // _TICK
    values = np.array(ticks, np.int64).view("M8[us]")
    return Parsed(values, Form(order=order, zone=form.zone), misfits, doubt)


def _order(
    cells: Written, readings: Sequence[tuple[dt.datetime | None, ...]], differing: list[int]
) -> str:
    """The order of day and month that the user stated, or that some cells show."""
    if known := cells.style.order or cells.style.settled.get(cells.column):
        return known
    days, months = (sum(not readings[code][side] for code in differing) for side in (1, 0))
    return ORDERS[months > days] if days or months else ""


def is_duration(text: str) -> bool:
    return bool(_SIGNED_CLOCK.fullmatch(text.strip()) or _SPAN.fullmatch(text.strip()))


def parse_durations(cells: Written, form: Form | None) -> Parsed:
    """Also times of day. Beside 1:02:10, the cell 59:30 has minutes first, which is the unit."""
    texts = list(map(tidy, cells.values))
    clocks = {n: match for n, text in enumerate(texts) if (match := _SIGNED_CLOCK.fullmatch(text))}
    if form is None:
        firsts = [int(match["hour"]) for match in clocks.values() if not match["second"]]
        form = Form("min" * (len(firsts) < len(clocks) and 23 < max(firsts, default=0) < 60))
    values = np.full(len(texts), "NaT", "m8[us]")
    for code, match in clocks.items():
        minutes = 60 * _hour(match["hour"], (match["half"] or "").lower()) + int(match["minute"])
        seconds = 60 * minutes + float((match["second"] or "0").replace(",", "."))
        seconds = minutes if form.unit == "min" and not match["second"] else seconds
        values[code] = round(seconds * (-1e6 if match["sign"] else 1e6))
    spans = [code for code, text in enumerate(texts) if _SPAN.fullmatch(text)]
    if with_days := [code for code in spans if ":" in texts[code]]:
        values[with_days] = pd.to_timedelta([texts[n] for n in with_days], errors="coerce")
    for code in set(spans).difference(with_days):
        parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[dhms])", texts[code].lower())
        seconds = min(sum(float(count) * _SECONDS[unit] for count, unit in parts), 1e12)
        values[code] = round(seconds * (-1e6 if texts[code][0] == "-" else 1e6))
    unread = np.flatnonzero(np.isnat(values)).tolist()
    problem = "is not a duration. Write it like 2 days 10:30:00"
    return Parsed(values, form, {n: problem for n in unread if is_number(texts[n])})
