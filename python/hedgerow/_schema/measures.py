"""The columns whose values lie on a line: numbers, dates and durations."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hedgerow._schema.dates import read_dates, read_durations, write_date
from hedgerow._schema.numbers import read_numbers
from hedgerow._schema.rows import Cells
from hedgerow._schema.text import as_text
from hedgerow._types import Array

DAY = 86_400.0
CYCLES = {"time of day": DAY, "day of the week": 7 * DAY, "time of year": 365.2425 * DAY}


@dataclass
class Measure:
    """A column of values on a line. Missing ones become `fill`, and are marked if `flagged`."""

    kind: ClassVar[str]
    name: str
    center: float = 0.0
    scale: float = 1.0
    fill: float | None = None
    flagged: bool = False
    limit: float | None = None  # on the distance from the center

    @property
    def width(self) -> int:
        return 1 + self.flagged

    def parse(self, cells: Cells, advice: str = "") -> Array:
        raise NotImplementedError

    def read(self, cells: Cells) -> Array:
        """Each row's value, checked against what `fit` saw."""
        values = self.parse(cells)
        if self.limit and (far := np.abs(values - self.center) > self.limit).any():
            raise cells.refuse(cells.codes[far.argmax()], "is too far from the values learned")
        if not self.flagged and np.isnan(values).any():
            missing = np.unique(cells.codes[np.isnan(values)])
            if self.fill is None:
                raise cells.refuse(
                    missing[0], "is a missing value, and this model cannot fill those"
                )
            cells.notice(missing, f"is a missing value; used the median, {self.write(self.fill)}")
        return values

    def missing(self, values: Array) -> Array:
        return np.asarray(np.isnan(values))

    def typed(self, values: Array) -> Array:
        return values

    def show(self, value: Any) -> str:
        """A cell of the `typed` column, as text."""
        return as_text(value)

    def expand(self, values: Array) -> list[Array]:
        missing = self.missing(values)
        scaled = (np.where(missing, self.fill or 0.0, values) - self.center) / self.scale
        return [scaled, missing] if self.flagged else [scaled]

    def lost(self, values: Array) -> dict[int, str]:
        """The rows, and their text, that `restore` cannot get back from the features."""
        return {} if self.flagged else dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), "")

    def restore(self, features: Array) -> str:
        """The value with the fewest digits that gives these features."""
        if self.flagged and features[1]:
            return ""
        value = float(features[0]) * self.scale + self.center
        for decimals in range(330):
            short = round(value, decimals)
            if (
                short == value
                or features.dtype.type((short - self.center) / self.scale) == features[0]
            ):
                break
        return self.write(short + 0.0)

    def write(self, value: float) -> str:
        raise NotImplementedError


@dataclass
class NumberColumn(Measure):
    kind: ClassVar[str] = "number"
    unit: str = ""
    mark: str = ""
    may_be_ticks: bool = True  # Format 1 learned a Parquet duration as a count of the file's unit.

    def parse(self, cells: Cells, advice: str = "") -> Array:
        if self.may_be_ticks and cells.data.dtype.kind == "m":
            ticks = cells.data.to_numpy()
            unit = np.datetime_data(ticks.dtype)[0]
            cause = f"was read as a count of {unit}, which is right only if fit saw that unit too"
            cells.notice(cells.codes[:1], f"{cause}. Fit the model again")
            return np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64))
        return read_numbers(cells, self.unit, self.mark, advice)

    def show(self, value: Any) -> str:
        return "" if pd.isna(value) else self.write(float(str(value)) + 0.0)

    def write(self, value: float) -> str:
        gap = " " if self.unit not in ("", "%") else ""
        return f"{repr(value).removesuffix('.0')}{gap}{self.unit}"

    def describe(self) -> str:
        return f"numbers in {self.unit}" if self.unit else "numbers"


@dataclass
class DateColumn(Measure):
    kind: ClassVar[str] = "date"
    order: str = ""
    cycles: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return super().width + 2 * len(self.cycles)

    def parse(self, cells: Cells, advice: str = "") -> Array:
        return read_dates(cells, self.order, advice)

    def typed(self, values: Array) -> Array:
        return np.asarray(np.round(values * 1e6).astype("datetime64[us]"))

    def show(self, value: Any) -> str:
        return as_text(value).removeprefix("1970-01-01 ")

    def expand(self, values: Array) -> list[Array]:
        circles = (on_circle(values, CYCLES[cycle]) for cycle in self.cycles)
        return [*super().expand(values), *(axis for circle in circles for axis in circle)]

    def restore(self, features: Array) -> str:
        if self.flagged and features[1]:
            return ""
        value = float(features[0]) * self.scale + self.center
        for step in (DAY, 60.0, 1.0, 1e-3, 1e-6):
            short = round(value / step) * step
            if features.dtype.type((short - self.center) / self.scale) == features[0]:
                break
        return self.write(short)

    def write(self, value: float) -> str:
        return write_date(value)

    def describe(self) -> str:
        return "dates" + "".join(f", with the {cycle}" for cycle in self.cycles)


@dataclass
class DurationColumn(Measure):
    kind: ClassVar[str] = "duration"

    def parse(self, cells: Cells, advice: str = "") -> Array:
        return read_durations(cells, advice)

    def typed(self, values: Array) -> Array:
        return np.asarray(np.round(values * 1e6).astype("timedelta64[us]"))

    def write(self, value: float) -> str:
        return str(pd.Timedelta(np.timedelta64(round(value * 1e6), "us")))

    def describe(self) -> str:
        return "durations"


def on_circle(seconds: Array, period: float) -> list[Array]:
    """Two features that put the end of a period next to its start. Missing times are the center."""
    angle = np.mod(seconds, period) * (2 * np.pi / period)
    return [np.nan_to_num(np.cos(angle)), np.nan_to_num(np.sin(angle))]
