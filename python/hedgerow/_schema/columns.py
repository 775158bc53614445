"""The kinds of column. Each reads cells, expands them to features, and turns features back."""

import hashlib
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd

from hedgerow._schema.dates import read_dates, read_durations, write_date
from hedgerow._schema.messages import quoted
from hedgerow._schema.numbers import read_numbers
from hedgerow._schema.rows import Cells
from hedgerow._schema.text import folded
from hedgerow._types import Array
from hedgerow._wording import counted

_NAN_TO_PANDAS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "None")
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

    def parse(self, cells: Cells, advice: str = "") -> Array:
        return read_numbers(cells, self.unit, self.mark, advice)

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

    def write(self, value: float) -> str:
        return str(pd.Timedelta(np.timedelta64(round(value * 1e6), "us")))

    def describe(self) -> str:
        return "durations"


def on_circle(seconds: Array, period: float) -> list[Array]:
    """Two features that put the end of a period next to its start. Missing times are the center."""
    angle = np.mod(seconds, period) * (2 * np.pi / period)
    return [np.nan_to_num(np.cos(angle)), np.nan_to_num(np.sin(angle))]


@dataclass
class CategoryColumn:
    """Text. Each of `categories` has a feature of its own.

    Any other text gets a direction among the `spare` features, drawn from its hash. So a rare
    category, or one that arrives with `update`, still equals itself and differs from the rest.
    """

    kind: ClassVar[str] = "category"
    name: str
    categories: list[str]
    spare: int
    complete: bool  # whether `categories` has all that `fit` saw

    @property
    def width(self) -> int:
        return len(self.categories) + self.spare

    def read(self, cells: Cells) -> Array:
        values = self._as_typed(cells) if cells.source.is_frame else cells.values
        if self.complete:
            known = set(map(folded, self.categories))
            new = (code for code, text in enumerate(values) if folded(text) not in known)
            cells.notice(new, "is not among the categories that fit saw")
        return np.asarray(np.array(values, dtype=object)[cells.codes])

    def _as_typed(self, cells: Cells) -> list[str]:
        """The distinct values as the file had them, before pandas took them for numbers or NaN."""
        values, known = list(cells.values), self.categories
        gaps = [text for text in known if text in _NAN_TO_PANDAS]
        if any(gaps) and cells.data.isna().any():
            values[code := values.index("")] = gaps[0]
            cause = f"was taken for {quoted(gaps[0])}: read the table with keep_default_na=False"
            cells.notice([code], cause)
        if cells.kind != "number":
            return values
        numbers = pd.to_numeric(pd.Series(known, dtype=object), errors="coerce").to_numpy()
        widths = {len(text) for text in known if text.isdecimal()}
        is_padded = any(text[:1] == "0" and text[1:].isdecimal() for text in known)
        for code, text in enumerate(cells.values):
            same = np.flatnonzero(numbers == float(text or "nan"))
            if len(same) > 1 or (text and not len(same) and is_padded and len(widths) > 1):
                raise cells.refuse(code, "is a code that may have lost zeros: read it as text")
            if len(same):
                values[code] = known[same[0]]
            elif text and widths:
                values[code] = text.removesuffix(".0").zfill(max(widths) * is_padded)
        return values

    def missing(self, values: Array) -> Array:
        return np.asarray(values == "")

    def expand(self, values: Array) -> list[Array]:
        rows, codes = pd.factorize(values)
        places = {folded(text): n for n, text in enumerate(self.categories)}
        features = np.zeros((self.width, len(codes)), np.float32)
        for code, key in enumerate(map(folded, codes)):
            if key in places:
                features[places[key], code] = 1
            else:
                digest = hashlib.shake_128(key.encode(errors="replace")).digest(self.spare)
                direction = np.frombuffer(digest, np.uint8) - 127.5
                features[-self.spare :, code] = direction / np.sqrt(np.sum(direction**2))
        return list(features[:, rows])

    def lost(self, values: Array) -> dict[int, str]:
        known = set(self.categories)
        return {row: text for row, text in enumerate(values) if text not in known}

    def restore(self, features: Array) -> str:
        own = features[: len(self.categories)]
        return self.categories[int(own.argmax())] if own.any() else "?"

    def describe(self) -> str:
        count = counted(len(self.categories), "category", "categories")
        return count if self.complete else f"over {count}"


Column = NumberColumn | DateColumn | DurationColumn | CategoryColumn
KINDS: dict[str, type[Column]] = {
    kind.kind: kind for kind in (NumberColumn, DateColumn, DurationColumn, CategoryColumn)
}
