"""Columns that become numbers: dates, durations, and gaps."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow.tables._cells import is_missing
from hedgerow.tables._schema import DURATION, STRING, TIME, VECTOR, time_zone
from hedgerow.tables._state import Saved
from hedgerow.tables._table import Table
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import NO_VALUE

_DAY = 86400.0
CYCLES = {"day": _DAY, "week": 7 * _DAY, "year": 365.2425 * _DAY}


@dataclass(eq=False)
class Derived(Saved):
    """Reads one column as a few numbers, whose names end as PARTS do."""

    column: int
    KINDS: ClassVar[tuple[str, ...]]
    PARTS: ClassVar[tuple[str, ...]] = ("",)

    def read(self, table: Table) -> Array:
        raise NotImplementedError


class Durations(Derived):
    """Seconds, also of times of day."""

    KINDS = (DURATION,)

    def read(self, table: Table) -> Array:
        return seconds(table.others[self.column])[:, None]


class Gaps(Derived):
    """0 where the column has a value, so that only the mark for missing is left."""

    KINDS = (STRING, VECTOR)

    def read(self, table: Table) -> Array:
        return np.where(gaps_in(table.others[self.column]), np.nan, 0.0)[:, None]


def gaps_in(cells: Array | Strings) -> Array:
    if isinstance(cells, Strings):
        return cells.map(lambda text: text.strip()[:9].lower() in NO_VALUE, True, bool)
    return is_missing(cells)


class Dates(Derived):
    """The instant, and where its local time falls in the day, the week and the year."""

    KINDS = (TIME, DURATION)
    PARTS = ("", *(f" {cycle} {wave}" for wave in ("sin", "cos") for cycle in CYCLES))

    def read(self, table: Table) -> Array:
        column, cells = table.schema.columns[self.column], table.others[self.column]
        instants = local = seconds(cells)
        if column.zone not in ("", "UTC"):
            zoned = pd.DatetimeIndex(cells, tz="UTC").tz_convert(time_zone(column.zone))
            local = seconds(zoned.tz_localize(None).to_numpy())
        return core.time_parts(instants, local)


def seconds(cells: Array) -> Array:
    ticks = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[np.datetime_data(cells.dtype)[0]]
    whole, part = np.divmod(cells.view(np.int64), ticks)
    return np.where(np.isnat(cells), np.nan, whole + part / ticks)
