"""Written dates by regular expressions, which cpp/text/dates.cpp must agree with."""

import datetime as dt
import re

from hedgerow.tables.reading.text import tidy

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}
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
        r"(?P<month>[a-z]{3,9})(?:-| ')(?P<year>\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
] + [re.compile(rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}}) +(?P<day>\d\d?) {_TIME} (?P<year>\d{{4}})")]


def readings(text: str) -> tuple[dt.datetime | None, dt.datetime | None]:
    """The time that `text` means with the day first, and with the month first."""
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


_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3}
_AMOUNT = r"\d+(?:\.\d+)?"
_SPAN = (
    rf"P\d+D|P(\d+D)?T({_AMOUNT}[HMS])+"
    rf"|-?({_AMOUNT} ?(days?|hours?|hrs?|h|minutes?|mins?|ms|m|seconds?|secs?|s|d) ?){{1,4}}"
)


def duration(text: str) -> float | None:
    """In seconds."""
    text = tidy(text)
    sign = -1 if text.startswith("-") else 1
    if match := re.fullmatch(rf"-?{_CLOCK}", text, re.A | re.I):
        hour = _hour(match["hour"], (match["half"] or "").lower())
        second = float((match["second"] or "0").replace(",", "."))
        return sign * (3600 * hour + 60 * int(match["minute"]) + second)
    if match := re.fullmatch(r"(-?\d+) days?,? \+?(\d{1,5}:[0-5]\d:\d\d([.,]\d+)?)", text, re.A):
        return 86_400 * int(match[1]) + duration(match[2])
    if re.fullmatch(_SPAN, text, re.A):
        parts = re.findall(rf"({_AMOUNT}) ?(ms|[dhms])", text.lower())
        return sign * sum(float(count) * _UNITS[unit] for count, unit in parts)
    return None
