"""Columns that become numbers: dates, durations, numbers written as text, and gaps."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow._wording import show, warn
from hedgerow.tables._cells import Strings, is_blank, is_missing, parse_number
from hedgerow.tables._schema import DURATION, STRING, TIME, VECTOR, time_zone
from hedgerow.tables._state import Saved
from hedgerow.tables._table import Table

_DAY = 86400.0
CYCLES = {"day": _DAY, "week": 7 * _DAY, "year": 365.2425 * _DAY}
_PERIODS = np.array(list(CYCLES.values()))
_DATE = re.compile(r"\s*(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3}|[A-Za-z]{3,9} \d\d?,)")
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_DAYS = ["%m/%d/%Y", "%d/%m/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%Y-%m-%d"]
_DAYS += ["%m/%d/%y", "%d/%m/%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
DATE_FORMATS = ["", *(day + clock for clock in _CLOCKS for day in _DAYS)]


@dataclass(eq=False)
class Derived(Saved):
    """Reads one column as a few numbers, whose names end as PARTS do."""

    column: int

    FIELDS: ClassVar = {"column": int}
    KINDS: ClassVar[tuple[str, ...]] = (STRING,)
    PARTS: ClassVar[tuple[str, ...]] = ("",)

    def read(self, table: Table) -> Array:
        raise NotImplementedError

    def _parsed(self, table: Table, parse: Callable[[str], float], what: str) -> Array:
        # That strings mean numbers is a guess, so one that does not must not stop a stream.
        failures = []

        def value(text: str) -> float:
            try:
                return parse(text)
            except (OverflowError, ValueError):
                failures.append(text)
                return math.nan

        values: Array = table.others[self.column].map(value, math.nan, np.float64)
        if failures:
            where = table.schema.label(self.column)
            warn(f"{where} holds {what}, so {show(failures[0])} is taken as missing")
        return values


class WrittenNumbers(Derived):
    def read(self, table: Table) -> Array:
        return self._parsed(table, parse_number, "numbers")[:, None]


class Durations(Derived):
    """Seconds, also of times of day that are written as 13:45."""

    KINDS = (DURATION, STRING)

    def read(self, table: Table) -> Array:
        cells = table.others[self.column]
        is_written = isinstance(cells, Strings)
        return (self._parsed(table, _parse_clock, "times") if is_written else _seconds(cells))[
            :, None
        ]


class Gaps(Derived):
    """0 where the column has a value, so that only the mark for missing is left."""

    KINDS = (STRING, VECTOR)

    def read(self, table: Table) -> Array:
        return np.where(is_missing(table.others[self.column]), np.nan, 0.0)[:, None]


@dataclass(eq=False)
class Dates(Derived):
    """The instant, and where its local time falls in the day, the week and the year."""

    format: str = ""

    FIELDS: ClassVar = {"column": int, "format": str}
    KINDS = (TIME, STRING)
    PARTS = ("", *(f" {cycle} {wave}" for wave in ("sin", "cos") for cycle in CYCLES))

    def read(self, table: Table) -> Array:
        column, cells = table.schema.columns[self.column], table.others[self.column]
        if column.kind == STRING:
            instants = local = self._parsed(table, partial(_parse_date, self.format), "dates")
        else:
            instants = local = _seconds(cells)
        if column.zone not in ("", "UTC"):
            zoned = pd.DatetimeIndex(cells, tz="UTC").tz_convert(time_zone(column.zone))
            local = _seconds(zoned.tz_localize(None).to_numpy())
        angles = local[:, None] % _PERIODS * (2 * np.pi / _PERIODS)
        # Rounded, so that sin(pi) is the constant that it should be.
        waves = np.hstack([np.sin(angles), np.cos(angles)]).round(9)
        return np.hstack([instants[:, None], waves])


def _seconds(cells: Array) -> Array:
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[np.datetime_data(cells.dtype)[0]]
    whole, part = np.divmod(cells.view(np.int64), ticks)
    return np.where(np.isnat(cells), np.nan, whole + part / ticks)


def _parse_date(format: str, text: str) -> float:
    if is_blank(text):
        return math.nan
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = datetime.strptime(text.strip(), format)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _parse_clock(text: str) -> float:
    if is_blank(text):
        return math.nan
    if not (match := _CLOCK.fullmatch(text.strip())):
        raise ValueError(text)
    return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3] or 0)


def written(column: int, values: list[str]) -> Derived | None:
    """A reader, if all these strings are numbers, or times of day, or dates in one format."""
    values = [value for value in values if not is_blank(value)]
    if not values:
        return None
    with suppress(ValueError):
        # Leading zeros mark a code, such as a postal code.
        if all(parse_number(x) == 0 or not re.match(r"\s*0\d", x) for x in values):
            return WrittenNumbers(column)
    if all(_CLOCK.fullmatch(value.strip()) for value in values):
        return Durations(column)
    if all(map(_DATE.match, values)):
        for format in DATE_FORMATS:
            with suppress(OverflowError, ValueError):
                for value in values:
                    _parse_date(format, value)
                return Dates(column, format)
    return None
