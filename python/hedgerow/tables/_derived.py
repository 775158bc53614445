"""Columns that become numbers: dates, durations, and gaps."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow.tables._cells import is_missing
from hedgerow.tables._schema import DURATION, STRING, TIME, VECTOR, time_zone
from hedgerow.tables._table import Table
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import NO_VALUE

_DAY = 86400.0
CYCLES = {"day": _DAY, "week": 7 * _DAY, "year": 365.2425 * _DAY}
WAVES = [f" {cycle} {wave}" for wave in ("sin", "cos") for cycle in CYCLES]
DATES, DURATIONS, GAPS = "Dates", "Durations", "Gaps"
SOURCES = {DATES: (TIME, DURATION), DURATIONS: (DURATION,), GAPS: (STRING, VECTOR)}


class Derived(NamedTuple):
    """Reads one column as a few numbers.

    Durations are seconds. A date is its instant, and then the `WAVES` of its local time. Gaps are 0
    where the column has a value, so that only the mark for missing is left.
    """

    type: str
    column: int

    def read(self, table: Table) -> Array:
        zone, cells = table.schema.columns[self.column].zone, table.others[self.column]
        if self.type == GAPS:
            return np.where(gaps_in(cells), np.nan, 0.0)[:, None]
        instants = local = core.seconds(cells)
        if zone not in ("", "UTC"):
            zoned = pd.DatetimeIndex(cells, tz="UTC").tz_convert(time_zone(zone))
            local = core.seconds(zoned.tz_localize(None).to_numpy())
        return core.time_parts(instants, local) if self.type == DATES else instants[:, None]


def gaps_in(cells: Array | Strings) -> Array:
    if isinstance(cells, Strings):
        return cells.map(lambda text: text.strip()[:9].lower() in NO_VALUE, True, bool)
    return is_missing(cells)
