"""The kinds of column: those of text and of lists here, and the rest in `measures`.

Each reads cells, and gives them as a frame's typed column. For the published methods, which take
only numbers, most also expand them to features and turn features back.
"""

import hashlib
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from hedgerow._schema.measures import DateColumn, DurationColumn, Measure, NumberColumn
from hedgerow._schema.messages import quoted
from hedgerow._schema.rows import Cells
from hedgerow._schema.text import as_text, folded, tidy
from hedgerow._types import Array
from hedgerow._wording import counted

_NAN_TO_PANDAS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "None")


@dataclass
class TextColumn:
    """Text that the model's own encoder makes sense of."""

    kind: ClassVar[str] = "text"
    name: str

    @property
    def width(self) -> int:
        return 1

    def read(self, cells: Cells) -> Array:
        return cells.texts()

    def missing(self, values: Array) -> Array:
        return np.asarray(values == "")

    def typed(self, values: Array) -> Array:
        return np.array([text or None for text in values], object)

    def show(self, value: Any) -> str:
        return as_text(value)


@dataclass
class VectorColumn(TextColumn):
    """A list of numbers in each cell, such as an embedding. Text has it as [0.1, 0.2]."""

    kind: ClassVar[str] = "vector"
    length: int = 0

    @property
    def width(self) -> int:
        return self.length

    def read(self, cells: Cells) -> Array:
        vectors = np.full(len(cells.data), None, object)
        for row, cell in enumerate(cells.data):
            try:
                if isinstance(cell, str):
                    cell = tidy(cell).strip("[]").replace(",", " ").split()
                if np.ndim(cell) and len(cell):
                    vectors[row] = np.asarray(cell, np.float32).reshape(self.length or -1)
                    self.length = len(vectors[row])
                elif not np.ndim(cell) and not pd.isna(cell):
                    raise ValueError
            except (TypeError, ValueError):
                cause = f"is not a list of {self.length or 'plain'} numbers"
                raise cells.refuse(cells.codes[row], cause) from None
        return vectors

    def missing(self, values: Array) -> Array:
        return np.array([vector is None for vector in values])

    def typed(self, values: Array) -> Array:
        return values


@dataclass
class CategoryColumn(TextColumn):
    """Text. Each of `categories` has a feature of its own.

    Any other text gets a direction among the `spare` features, drawn from its hash. So a rare
    category, or one that arrives with `update`, still equals itself and differs from the rest.
    """

    kind: ClassVar[str] = "category"
    categories: list[str]
    spare: int
    complete: bool  # whether `categories` has all that `fit` saw

    @property
    def width(self) -> int:
        return len(self.categories) + self.spare

    def read(self, cells: Cells) -> Array:
        # One gap makes floats of pandas' whole numbers, and they stay so in Parquet.
        is_altered = cells.source.is_frame or cells.data.dtype.kind == "f"
        values = self._as_typed(cells) if is_altered else cells.values
        if self.complete:
            known = set(map(folded, self.categories))
            new = (code for code, text in enumerate(values) if folded(text) not in known)
            cells.notice(new, "is not among the categories that fit saw")
        return np.asarray(np.array(values, dtype=object)[cells.codes])

    def _as_typed(self, cells: Cells) -> list[str]:
        """The distinct values as the file had them, before pandas took them for numbers or NaN."""
        values, known = list(cells.values), self.categories
        gaps = [text for text in known if text in _NAN_TO_PANDAS]
        if any(gaps) and cells.source.is_frame and cells.data.isna().any():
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

    def typed(self, values: Array) -> Array:
        rows, texts = pd.factorize(values)
        usual = {folded(text): text for text in self.categories}
        return np.asarray(np.array([usual.get(folded(t), t) or None for t in texts], object)[rows])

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


Column = Measure | TextColumn
KINDS: dict[str, type[Column]] = {
    kind.kind: kind
    for kind in (NumberColumn, DateColumn, DurationColumn, CategoryColumn, TextColumn, VectorColumn)
}
