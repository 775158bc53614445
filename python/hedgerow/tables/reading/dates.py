"""Dates, times and durations as people write them, read to the microsecond."""

import re

import numpy as np
import pandas as pd

from hedgerow._core import text as core
from hedgerow._types import Array
from hedgerow.tables._schema import DURATION, TIME, Column
from hedgerow.tables.reading.numbers import is_number
from hedgerow.tables.reading.strings import CellError, Parsed, Written
from hedgerow.tables.reading.text import plain_digits

ORDERS = ("day-first", "month-first")
_NAT = -(2**63)
_HOUR = 3_600_000_000


def is_date(text: str) -> bool:
    return bool(core.read_dates([text], plain_digits)[0, :2].max() != _NAT)


def zone_problem(zone: str, fitted: Column) -> str:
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


def parse_dates(cells: Written, form: Column | None) -> Parsed:
    """Times with a zone become UTC. ``form`` is the column that fit settled."""
    found = core.read_dates(cells.values, plain_digits)
    readings, has_zone, order, doubt = found[:, :2], found[:, 2], "", None
    if len(differing := np.flatnonzero(found[:, 0] != found[:, 1])):
        # The user's word comes first, then that of the file's earlier rows, then that of these.
        months, days = np.count_nonzero(readings[differing] == _NAT, axis=0)
        shown = ORDERS[int(months > days)] if days or months else form and form.order
        order = cells.style.order or cells.style.settled.get(cells.column) or shown or ""
        if not order and re.match(r"\s*\d+\.", cells.values[first := int(differing[0])]):
            order = "day-first"  # as is all but universal with dots
        elif not order:
            one, two = (f"{x.day} {x:%B}" for x in readings[first].astype("M8[us]").tolist())
            problem = f"could be {one} or {two}, with the day or the month first"
            doubt = cells.refuse(first, f"{problem}. Convert the column to dates first")
    ticks = readings[:, int(order == "month-first")].copy()
    is_read, misfits = ticks != _NAT, {}
    if order and not (form or cells.style.order or doubt):
        doubt = _doubt_of_years(cells, ticks)
    form = form or Column(TIME, zone="UTC" * bool(2 * has_zone[is_read].sum() > is_read.sum()))
    problems = zone_problem("", form), zone_problem("UTC", form)
    for code in np.flatnonzero(~is_read | np.array(list(map(bool, problems)))[has_zone]).tolist():
        if is_read[code]:
            ticks[code], misfits[code] = _NAT, problems[has_zone[code]]
        elif readings[code].max() != _NAT:
            misfits[code] = f"is not {order}, as the column's dates are"
        elif is_number(cells.values[code]):
            misfits[code] = "is a number, not a date. Format the column as dates"
    return Parsed(ticks.view("M8[us]"), Column(TIME, order=order, zone=form.zone), misfits, doubt)


def _doubt_of_years(cells: Written, ticks: Array) -> CellError | None:
    """Years of two digits that fill 1 to 31, beside only a few days, may well be the days."""
    if re.search(r"\d{4}", cells.values[first := int(np.argmax(ticks != _NAT))]):
        return None
    dates = pd.DatetimeIndex(ticks.view("M8[us]")).dropna()
    years, days = dates.year.unique(), dates.day.unique()
    if not (len(years) > len(days) and years.min() > 2000 and 2028 < years.max() < 2032):
        return None
    problem = f"could be in {dates[0].year} or {2000 + dates[0].day}, with the year last or first"
    return cells.refuse(first, f"{problem}. Write the years with four digits")


def is_duration(text: str) -> bool:
    return bool(core.read_durations([text], plain_digits)[0, 0] != _NAT)


def parse_durations(cells: Written, form: Column | None) -> Parsed:
    """Also times of day. Beside 1:02:10, the cell 59:30 has minutes first, which is the unit."""
    # 59:30 has two fields.
    ticks, fields = core.read_durations(cells.values, plain_digits).T.copy()
    longest = np.abs(ticks[fields == 2]).max(initial=0) // _HOUR
    unit = form.unit if form else "min" * bool(3 in fields and 23 < longest < 60)
    ticks[fields == 2] //= 60 if unit == "min" else 1
    numbers = (n for n in np.flatnonzero(ticks == _NAT).tolist() if is_number(cells.values[n]))
    misfits = dict.fromkeys(numbers, "is not a duration. Write it like 2 days 10:30:00")
    return Parsed(ticks.view("m8[us]"), Column(DURATION, unit=unit), misfits)
