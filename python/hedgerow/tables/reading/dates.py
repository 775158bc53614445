"""Dates, times and durations as people write them, read to the microsecond."""

import re

import numpy as np
import pandas as pd

from hedgerow._core import text as core
from hedgerow._types import Array
from hedgerow.tables.reading.numbers import is_number
from hedgerow.tables.reading.strings import Form, Parsed, Written
from hedgerow.tables.reading.text import tidy

ORDERS = ("day-first", "month-first")
_NAT = -(2**63)
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}
_SIGNED_CLOCK = re.compile(
    r"(?P<sign>-?)(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?"
    r"(?P<half>[ap]m)?",
    re.A | re.I,
)
_SPAN = re.compile(
    r"-?\d+ days?,? \+?\d+:\d\d:[\d.]+|P\d+D|P(\d+D)?T([\d.]+[HMS])+"
    r"|-?(\d+(\.\d+)? ?(days?|hours?|hrs?|h|minutes?|mins?|ms|m|seconds?|secs?|s|d) ?){1,4}"
)


def is_date(text: str) -> bool:
    return bool(core.read_dates([text], tidy)[0, :2].max() != _NAT)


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


def plain_dates(texts: list[str], form: Form) -> Array | None:
    """The dates, if all are written in the form that fit settled."""
    found, side = core.read_dates(texts, tidy), int(form.order == "month-first")
    for *ticks, has_zone in found.tolist():
        is_clear = form.order or ticks[0] == ticks[1]
        if ticks[side] == _NAT or has_zone != bool(form.zone) or not is_clear:
            return None
    return found[:, side].astype("M8[us]")


def parse_dates(cells: Written, form: Form | None) -> Parsed:
    """Times with a zone become UTC. ``form`` is the one that fit settled."""
    found = core.read_dates(cells.values, tidy)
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
    form = form or Form(zone="UTC" * bool(2 * has_zone[is_read].sum() > is_read.sum()))
    problems = zone_problem("", form), zone_problem("UTC", form)
    for code in np.flatnonzero(~is_read | np.array(list(map(bool, problems)))[has_zone]).tolist():
        if is_read[code]:
            ticks[code], misfits[code] = _NAT, problems[has_zone[code]]
        elif readings[code].max() != _NAT:
            misfits[code] = f"is not {order}, as the column's dates are"
        elif is_number(cells.values[code]):
            misfits[code] = "is a number, not a date. Format the column as dates"
    return Parsed(ticks.view("M8[us]"), Form(order=order, zone=form.zone), misfits, doubt)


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
        hour, half = int(match["hour"]), (match["half"] or "").lower()
        hour = hour % 12 + 12 * (half == "pm") if half and hour <= 12 else hour
        minutes = 60 * hour + int(match["minute"])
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
