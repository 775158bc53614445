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
} | {f"q{quarter}": 3 * quarter - 2 for quarter in (1, 2, 3, 4)}
_CLOCK = (
    r"(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
)
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
}
_ZONES |= {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_TIME = (
    r"(?:(?P<compact>\d{6})|(?P<hour>\d{1,5})[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?) ?(?P<half>[ap]m(?![a-z])|[ap]\.m\.)? ?"
    rf"(?:(?P<zone>{'|'.join(_ZONES)})|[a-z]{{2,3}}t)?"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d|(?(zone)\d(?!\d)|$^))(?::?(?P<minutes>\d\d))?"
    r"(?: \(.*\)|\[.*\])?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_FORMS = [
    re.compile(rf"{_WEEKDAY}{date}(?:(?:[t:]| at | - |,? +){_TIME})?", re.A)
    for date in (
        rf"(?P<one>\d\d?)([-/])(?P<two>\d\d?)\2{_YEAR}",
        r"(?P<year>\d{4})(?:[-/年]|\. ?|년 )(?P<month>\d\d?)"
        r"(?:[-/月]|\. ?|월 )(?P<day>\d\d?)[日일.]?",
        r"(?P<year>\d{4})[- /](?P<month>[a-z]{3,9})[- /](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)[- ](?P<month>[a-z]{3,9}+)",
        r"(?P<year>(?:19|20)\d\d)年(?P<month>\d\d?)月",
        r"(?P<year>(?:19|20)\d\d)[- ]?(?P<month>q[1-4])",
        r"(?P<month>q[1-4])[- ](?P<year>(?:19|20)\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>0\d|1[0-2])",
        r"(?P<one>\d\d?)\. ?(?P<two>\d\d?)\. ?(?P<year>\d{4})\.?",
        r"(?P<one>\d\d)\.(?P<two>\d\d)\.(?P<year>\d\d)",  # 1.2.10 is a version.
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{{3,9}})[.,]?[- /]?{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?(?: +|[-/])(?P<day>\d\d?)(?:st|nd|rd|th)?(?:, |[-, /]){_YEAR}",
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
    return int(hour) % 12 + 12 * (half[0] == "p") if half and int(hour) <= 12 else int(hour)


def _moment(parts: dict[str, str], day: str, month: str) -> dt.datetime | None:
    if compact := parts.get("compact"):
        parts = parts | {"hour": compact[:2], "minute": compact[2:4], "second": compact[4:]}
    offset = f"{_ZONES[parts['zone']]:+03}:00" if "zone" in parts else ""
    if "sign" in parts:
        offset = f"{parts['sign']}{int(parts['hours']):02}:{parts.get('minutes', '00')}"
    year, hour = parts["year"], _hour(parts.get("hour", "0"), parts.get("half", ""))
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    try:
        return dt.datetime.fromisoformat(
            f"{year}-{_MONTHS.get(month) or int(month):02}-{int(day):02} "
            f"{hour:02}:{parts.get('minute', '00')}:{parts.get('second', '00')}"
            f"{offset}"
        )
    except ValueError:
        return None


_SECONDS = {"year yr": 31_556_952, "month": 2_629_746, "week wk": 604_800, "day d": 86_400}
_SECONDS |= {"hour hr h": 3600, "minute min m": 60, "second sec s": 1, "ms": 1e-3}
_UNITS = {name: seconds for names, seconds in _SECONDS.items() for name in names.split()}
_AMOUNT = r"\d+(?:\.\d+)?"
_WORD = "year|yr|month|week|wk|day|hour|hr|minute|min|second|sec"
_PART = rf"({_AMOUNT}) ?(?:(?i:({_WORD})s?)|(ms|[dhms]))"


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
    if match := re.fullmatch(r"-?(\d{1,5}):([0-5]\d[.,]\d+) ?", text, re.A):
        return sign * (60 * int(match[1]) + float(match[2].replace(",", ".")))
    if re.fullmatch(rf"P\d+D|P(\d+D)?T({_AMOUNT}[HMS])+", text, re.A):
        text = re.sub("[pt]", "", text.lower())
    elif not re.fullmatch(rf"-?({_PART},? ?){{1,4}}", text, re.A):
        return None
    parts = re.findall(_PART, text)
    return sign * sum(float(count) * _UNITS[(word + short).lower()] for count, word, short in parts)
