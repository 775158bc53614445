"""Dates, times and durations as people write them, read as seconds (since 1970, in UTC)."""

import datetime as dt
import re
from contextlib import suppress

import numpy as np
import pandas as pd

from hedgerow._schema.numbers import is_missing, is_number
from hedgerow._schema.rows import Cells
from hedgerow._types import Array

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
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
_DURATION = re.compile(
    r"-?\d+ days?(,? \+?\d+:\d\d:[\d.]+)?|-?\d+:\d\d:[\d.]+|P\d+D|P(\d+D)?T([\d.]+[HMS])+"
)
_TIME = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(rf"{date}(?:(?:t|,? ){_TIME})?", re.A)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0\d|1[0-2])",
        # With dots the day always comes first. Short forms such as 1.2.10 are version numbers.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"(?P<one>\d\d?)([-/])(?P<two>\d\d?)\2{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{{3,9}})[.,]?[- /]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
        r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
    )
] + [re.compile(_TIME, re.A)]


def _readings(text: str) -> tuple[float, float]:
    """The time that `text` means with the day first, and with the month first; NaN for none."""
    if _ISO.match(text):
        with suppress(ValueError):
            moment = dt.datetime.fromisoformat(text)
            seconds = (moment.replace(tzinfo=moment.tzinfo or dt.UTC) - _EPOCH).total_seconds()
            return seconds, seconds
    for form in _FORMS:
        if match := form.fullmatch(text.lower()):
            parts = {key: value for key, value in match.groupdict().items() if value}
            day, month = parts.get("day", "1"), parts.get("month", "1")
            if "one" not in parts:
                return (_seconds(parts, day, month),) * 2
            one, two = parts["one"], parts["two"]
            return _seconds(parts, one, two), _seconds(parts, two, one)
    return np.nan, np.nan


def _seconds(parts: dict[str, str], day: str, month: str) -> float:
    year, hour = parts.get("year", "1970"), int(parts.get("hour", 0))
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    if "half" in parts and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    try:
        moment = dt.datetime.fromisoformat(
            f"{year}-{_MONTHS.get(month) or int(month):02}-{int(day):02} "
            f"{hour:02}:{parts.get('minute', '00')}:{parts.get('second', '00')}"
            f"{parts.get('offset', 'Z')}"
        )
    except ValueError:
        return np.nan
    return (moment - _EPOCH).total_seconds()


def look_like_dates(cells: Cells) -> Array:
    """For each distinct value, whether it can be read as a date or a time."""
    return np.asarray(~np.isnan([_readings(text) for text in cells.values]).all(axis=1))


def read_dates(cells: Cells, fitted: str = "", advice: str = "") -> Array:
    """Each row's time, or NaN for a missing one. `fitted` is the order that `fit` saw, if any."""
    if cells.kind == "date":
        return _in_seconds(pd.to_datetime(cells.data, utc=True).dt.tz_localize(None).to_numpy())
    if cells.kind == "duration" and not ((spans := read_durations(cells)) // 86_400 > 0).any():
        return spans  # Workbooks hold some times of day so.
    if _PLAIN_ISO.fullmatch("\0".join([*cells.values, ""])):
        with suppress(ValueError):
            return np.asarray(_in_seconds(np.array(cells.values, "datetime64[us]"))[cells.codes])
    readings = np.array([_readings(text) for text in cells.values])
    valid = ~np.isnan(readings)
    for code in np.flatnonzero(~valid.any(axis=1)).tolist():
        if is_number(cells.values[code]):
            raise cells.refuse(code, "is a number, not a date. Format the column as dates")
        if not is_missing(cells.values[code]):
            raise cells.refuse(code, f"is not a date. Write it like 2024-01-31{advice}")
    order = _order(cells, readings, fitted)
    values = readings[:, int(order == "month-first")]
    misfits = np.isnan(values) & valid.any(axis=1)
    if misfits.any():
        raise cells.refuse(int(misfits.argmax()), f"is not {order}, as the column's dates are")
    return np.asarray(values[cells.codes])


def _order(cells: Cells, readings: Array, fitted: str) -> str | None:
    valid = ~np.isnan(readings)
    differ = valid.any(axis=1) & (readings[:, 0] != readings[:, 1])
    if not differ.any():
        return None
    order = cells.source.stated_order or cells.source.orders.get(cells.column)
    day_first, month_first = valid.sum(axis=0)
    if order is None and not valid[differ].all():
        order = "day-first" if day_first >= month_first else "month-first"
    elif order is None and fitted:
        order = fitted
        cells.notice([int(differ.argmax())], f"was read {order}, as in fit; --dates changes that")
    elif order is None:
        raise cells.refuse(
            int(differ.argmax()),
            "could have the day or the month first. "
            "Say which with --dates day-first or --dates month-first",
        )
    cells.source.orders[cells.column] = order
    return order


def look_like_durations(cells: Cells) -> Array:
    return np.array([_DURATION.fullmatch(text) is not None for text in cells.values])


def read_durations(cells: Cells, advice: str = "") -> Array:
    if cells.kind == "duration":
        return _in_seconds(pd.to_timedelta(cells.data).to_numpy())
    texts = pd.Series(cells.values, dtype=object).where(look_like_durations(cells))
    values = _in_seconds(pd.to_timedelta(texts, errors="coerce").to_numpy())
    for code in np.flatnonzero(np.isnan(values)).tolist():
        if not is_missing(cells.values[code]):
            raise cells.refuse(code, f"is not a duration. Write it like 2 days 10:30:00{advice}")
    return np.asarray(values[cells.codes])


def _in_seconds(times: Array) -> Array:
    """By way of microseconds, so that the unit of the file changes no digit."""
    ticks = times.astype(f"{times.dtype.char}8[us]").astype(np.int64)
    return np.where(np.isnat(times), np.nan, ticks / 1e6)


def write_date(seconds: float) -> str:
    moment = _EPOCH.replace(tzinfo=None) + dt.timedelta(seconds=seconds)
    return moment.isoformat(" ").removesuffix(" 00:00:00").removeprefix("1970-01-01 ")
