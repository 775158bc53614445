"""What each kind of column becomes, and the way back."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from hedgerow._core import tables as core
from hedgerow._types import Array
from hedgerow._wording import counted
from hedgerow.tables._categories import MARKS
from hedgerow.tables._cells import merged_spellings
from hedgerow.tables._derived import CYCLES, seconds
from hedgerow.tables._restore import write_cells
from hedgerow.tables._schema import NUMBER, TIME, Column
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import NO_VALUE, category_key


def as_numbers(cells: Array) -> Array:
    """Dates and durations count in seconds."""
    return seconds(cells) if cells.dtype.kind in "mM" else cells.astype(np.float64)


def on_circle(values: Array, cycle: str) -> list[Array]:
    """Two features that put the end of a cycle next to its start. Missing times are the center."""
    angle = np.mod(values, CYCLES[cycle]) * (2 * np.pi / CYCLES[cycle])
    return [np.nan_to_num(np.cos(angle)), np.nan_to_num(np.sin(angle))]


def _direction(key: str, width: int) -> Array:
    digest = hashlib.shake_128(key.encode(errors="replace")).digest(width)
    direction = np.frombuffer(digest, np.uint8) - 127.5
    return np.asarray(direction / np.sqrt(np.sum(direction**2)))


@dataclass
class Measure:
    """Numbers, dates or durations. A missing one becomes ``fill``, with a mark if ``flagged``."""

    center: float = 0.0
    scale: float = 1.0
    fill: float | None = None
    flagged: bool = False
    cycles: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, values: Array, scaled: bool) -> Self:
        present = values[~np.isnan(values)]
        # A value from the column, not its mean, so that subtracting it is exact more often.
        median = float(np.quantile(present, 0.5, method="lower"))
        reach = float(np.abs(present - median).max()) or 1.0
        scale = reach * float(np.std((present - median) / reach)) or reach
        return cls(median * scaled, scale if scaled else 1.0, median, len(present) < len(values))

    @property
    def width(self) -> int:
        return 1 + self.flagged + 2 * len(self.cycles)

    def features(self, cells: Array) -> list[Array]:
        values = as_numbers(cells)
        missing = np.isnan(values)
        filled = values if self.fill is None else np.where(missing, self.fill, values)
        circles = [axis for cycle in self.cycles for axis in on_circle(values, cycle)]
        return [(filled - self.center) / self.scale, *[missing] * self.flagged, *circles]

    def restore(self, rows: Array, column: Column) -> list[str]:
        values = np.array([self._roundest(row, column.kind == TIME) for row in rows])
        if column.kind != NUMBER:
            values = np.round(values * 1e6).astype("M8[us]" if column.kind == TIME else "m8[us]")
        return write_cells(column, values, len(rows))

    def _roundest(self, features: Array, is_date: bool) -> float:
        """The roundest value that gives these features."""
        if self.flagged and features[1]:
            return np.nan
        value = float(features[0]) * self.scale + self.center
        days = [round(value / step) * float(step) for step in (86_400, 60) if is_date]
        for short in (*days, *(round(value, decimals) for decimals in range(17))):
            if features.dtype.type((short - self.center) / self.scale) == features[0]:
                return short
        return value

    def lost(self, cells: Array) -> Array:
        """The rows whose cells `restore` cannot give back."""
        return np.asarray(np.isnan(cells) & (not self.flagged))

    def describe(self, column: Column) -> str:
        cycles = "".join(f", with its place in the {cycle}" for cycle in self.cycles)
        is_raw = (self.center, self.scale) == (0, 1)
        return ("date" if column.kind == TIME else column.kind) + cycles + ", not scaled" * is_raw


@dataclass
class Category:
    """A feature for each of ``labels``, and for any other a direction drawn from its hash.

    So a rare category, or one that comes later, still equals itself and differs from the rest.
    """

    labels: list[str]
    spare: int

    @classmethod
    def fit(cls, cells: Strings) -> Self:
        cells = merged_spellings(cells)
        counts = np.bincount(cells.codes + 1).tolist()
        ranked = sorted(zip(counts, ["", *cells.values], strict=False), key=lambda x: -x[0])
        labels = [label for count, label in ranked if count]
        return cls(labels[:MARKS], 4 if len(labels) <= MARKS else 16)

    @property
    def width(self) -> int:
        return len(self.labels) + self.spare

    @cached_property
    def vocabulary(self) -> core.Vocabulary:
        return core.Vocabulary(self.labels, len(self.labels), category_key)

    def _place(self, text: str) -> int:
        if (place := self.vocabulary.place(text)) == len(self.labels):
            # pandas reads words such as None as gaps.
            keys = list(map(category_key, self.labels))
            return keys.index(min(words)) if (words := NO_VALUE.intersection(keys)) else -1
        return place if place >= 0 else self.vocabulary.place(_concealed(text))

    def features(self, cells: Strings) -> list[Array]:
        features = np.zeros((self.width, len(cells.values) + 1), np.float32)
        for code, text in enumerate([*cells.values, ""]):
            if (place := self._place(text)) >= 0:
                features[place, code] = 1
            else:
                features[-self.spare :, code] = _direction(category_key(text), self.spare)
        return list(features[:, cells.codes])

    def restore(self, rows: Array, column: Column) -> list[str]:
        marks = rows[:, : len(self.labels)]
        labels = (self.labels[int(own.argmax())] if own.any() else "\0" for own in marks)
        return ["?" if label.startswith("\0") else label for label in labels]

    def lost(self, cells: Strings) -> Array:
        return cells.map(lambda text: text not in self.labels, "" not in self.labels, bool)

    def describe(self, column: Column) -> str:
        return counted(len(self.labels), "category", "categories")

    def conceal(self, stored: Array) -> None:
        """Keep only a hash of the labels that none of these features has."""
        pairs = zip(self.labels, np.asarray(stored.any(axis=0)), strict=False)
        self.labels = [x if is_used or x[:1] in "\0" else _concealed(x) for x, is_used in pairs]


def _concealed(label: str) -> str:
    return "\0" + hashlib.shake_128(category_key(label).encode(errors="replace")).hexdigest(8)


@dataclass
class Text:
    """The sum of the directions of a text's words and runs of letters. It keeps no vocabulary."""

    width: int = 128

    def features(self, cells: Strings) -> list[Array]:
        direction = lru_cache(2**16)(lambda term: _direction(term, self.width))
        features = np.zeros((len(cells.values) + 1, self.width), np.float32)
        for code, text in enumerate(cells.values):
            for word in sorted(set(re.findall(r"[^\s.,;:!?]+", category_key(text[:2000])))):
                # A long word may be a sentence, in a script without spaces.
                runs = [word[i : i + 3] for i in range(len(word) - 2)] if len(word) > 15 else [word]
                features[code] += sum(map(direction, runs))
        features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-9)
        return list(features[cells.codes].T)

    def restore(self, rows: Array, column: Column) -> list[str]:
        return ["?"] * len(rows)

    def lost(self, cells: Strings) -> Array:
        return np.ones(len(cells), bool)

    def describe(self, column: Column) -> str:
        return "text"


@dataclass
class Vector:
    """Lists of numbers, which together spread as far as one column does."""

    width: int
    scale: float

    @classmethod
    def fit(cls, cells: Array) -> Self:
        spread = np.sqrt(np.nansum(np.nanvar(cells[:5000], axis=0, dtype=np.float64)))
        return cls(cells.shape[1], 2.0 ** float(np.round(np.log2(spread or 1))))

    def features(self, cells: Array) -> list[Array]:
        return list(np.nan_to_num(cells).T / self.scale)

    def restore(self, rows: Array, column: Column) -> list[str]:
        return write_cells(column, (rows * self.scale).astype(np.float32), len(rows))

    def lost(self, cells: Array) -> Array:
        return np.asarray(np.isnan(cells).any(axis=1))

    def describe(self, column: Column) -> str:
        return f"vector of {self.width} numbers"


PARTS: dict[str, Any] = {cls.__name__: cls for cls in (Measure, Category, Text, Vector)}
