"""The fitted features of all columns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from hedgerow._records import checking, require
from hedgerow._types import Array
from hedgerow.tables._restore import write_cells
from hedgerow.tables._schema import Name, Schema
from hedgerow.tables._table import Table
from hedgerow.tables.scaled.parts import PARTS, Category, Measure


def fits(values: Array, dtype: str) -> bool:
    """Whether an integer type holds all of ``values`` exactly."""
    limits = np.iinfo(dtype)
    in_range = not values.size or (values.min() >= limits.min and values.max() <= limits.max)
    return bool(in_range and (values == np.floor(values)).all())


@dataclass
class Scaler:
    """One of ``parts`` for each column of the ``schema``."""

    schema: Schema
    parts: list[Any]
    dtype: str = "float64"
    # One for each column, or none. They are powers of two, which lose no digits.
    weights: list[float] = field(default_factory=list)
    # By the id of a stored example and by column, the cells that its features do not give back.
    cells: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def is_raw(self) -> bool:
        """Whether some numbers are left on their own scale, as pixels are."""
        return any(isinstance(x, Measure) and (x.center, x.scale) == (0, 1) for x in self.parts)

    @property
    def columns_(self) -> dict[Name, str]:
        """What was made of each column, in the words of `TableEncoder.columns_`."""
        notes = [part.describe(self.schema.columns[j]) for j, part in enumerate(self.parts)]
        weights = [f", weight {weight:g}" for weight in self.weights] or [""] * len(notes)
        return {self.schema.name(j): note + weights[j] for j, note in enumerate(notes)}

    def categorical(self) -> dict[int, Any]:
        return {j: part for j, part in enumerate(self.parts) if isinstance(part, Category)}

    def has_gaps(self, column: int) -> bool:
        part = self.parts[column]
        return bool(getattr(part, "flagged", False) or "" in getattr(part, "labels", ()))

    def by_feature(self, values: Any) -> Array:
        return np.repeat(np.asarray(values, np.float32), [part.width for part in self.parts])

    def _spans(self) -> Iterator[tuple[int, Any, slice]]:
        start = 0
        for j, part in enumerate(self.parts):
            yield j, part, slice(start, start + part.width)
            start += part.width

    def transform(self, table: Table) -> Array:
        floats = np.float64 if self.dtype == "float64" else np.float32
        features = np.empty((self.width, len(table)), floats)
        with np.errstate(over="ignore"):
            for j, part, span in self._spans():
                features[span] = part.features(table.cells(j))
        if self.weights:
            features *= self.by_feature(self.weights)[:, None]
        elif self.dtype in ("uint8", "int8") and fits(features, self.dtype):
            features = features.astype(self.dtype)
        # Much farther out, squared distances would overflow.
        limit = 1e100 if self.dtype == "float64" else 1e15
        if features.dtype.kind == "f":
            np.clip(features, -limit, limit, out=features)
        return np.ascontiguousarray(features.T)

    def remember(self, table: Table, ids: Array, stored: Array) -> None:
        """After these rows were learned, note what `restore` needs for those that are stored."""
        is_stored = np.isin(names := ids.astype(str), stored.astype(str))
        for j, part in enumerate(self.parts):
            rows = np.flatnonzero(part.lost(table.cells(j)) & is_stored)
            texts = write_cells(self.schema.columns[j], table.cells(j)[rows], len(rows))
            for name, text in zip(names[rows].tolist(), texts, strict=True):
                self.cells.setdefault(name, {})[str(self.schema.name(j))] = text
        self.keep_only(stored)

    def keep_only(self, stored: Array, rows: Array | None = None) -> None:
        """Drop the cells of other ids. With the stored ``rows``, also drop other categories."""
        names = set(map(str, stored.tolist())) if self.cells else ()
        self.cells = {name: cells for name, cells in self.cells.items() if name in names}
        for _, part, span in self._spans():
            if rows is not None and isinstance(part, Category):
                part.conceal(rows[:, span])

    def restore(self, ids: Array, rows: Array) -> list[list[str]]:
        """Each column of these stored examples, as text."""
        rows = rows.reshape(len(ids), -1).astype("f8" if self.dtype == "float64" else "f4")
        rows = rows / self.by_feature(self.weights) if self.weights else rows
        columns = []
        for j, part, span in self._spans():
            texts = part.restore(rows[:, span], self.schema.columns[j])
            noted = (self.cells.get(str(name), {}) for name in ids.tolist())
            name = str(self.schema.name(j))
            columns.append([cells.get(name, x) for cells, x in zip(noted, texts, strict=True)])
        return columns

    def state(self) -> dict[str, Any]:
        """As JSON data."""
        parts = [{"type": type(part).__name__, **asdict(part)} for part in self.parts]
        return {**vars(self), "schema": self.schema.state(), "parts": parts}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        with checking("the table's scaling"):
            entries = list(map(dict, state["parts"]))
            parts = [PARTS[entry.pop("type")](**entry) for entry in entries]
            schema = Schema.from_state(state["schema"])
            scaler = cls(schema, parts, state["dtype"], state["weights"], dict(state["cells"]))
            require(len(parts) == scaler.schema.width, "count of columns")
            require(len(scaler.weights) in (0, len(parts)), "count of weights")
        return scaler
