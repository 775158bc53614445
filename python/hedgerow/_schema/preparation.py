"""The whole way from a table's rows to a model's, as it is stored in the model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._schema import KEY
from hedgerow._schema.columns import KINDS
from hedgerow._schema.measures import Measure, NumberColumn
from hedgerow._schema.messages import BadInput, listed, quoted
from hedgerow._schema.rows import Rows, Source
from hedgerow._types import Array

VERSION = 1


def saved_table(estimator: Any) -> dict[str, Any] | None:
    """What the command line left in a model, unless it was since fitted on another frame."""
    saved = getattr(estimator, "metadata_", {}).get(KEY)
    if not isinstance(saved, dict) or "hedgerow_table_version" not in saved:
        return None
    if saved["hedgerow_table_version"] != VERSION:
        raise BadInput("the model was made by a newer hedgerow: upgrade to use it")
    names = getattr(estimator, "feature_names_in_", None)
    if not saved.get("preparation", {}).get("frame"):
        return saved if names is None else None
    own = [column.get("name") for column in saved["preparation"].get("columns", ())]
    return saved if names is not None and set(own) <= set(names) else None


@dataclass(frozen=True)
class Prepared:
    """Rows as the model takes them, and each column's values as they were read."""

    X: Any  # features, or a typed frame
    columns: Sequence[Any]
    values: Sequence[Array]

    def blank(self) -> Array:
        """Which rows have no value in any column."""
        blank = np.ones(len(self.X), bool)
        for column, values in zip(self.columns, self.values, strict=True):
            blank &= column.missing(values)
            if not blank.any():
                break
        return blank

    def lost(self) -> dict[int, dict[str, str]]:
        """By row and column, the text that cannot be got back from `X`."""
        found: dict[int, dict[str, str]] = {}
        for column, values in zip(self.columns, self.values, strict=True):
            for row, text in column.lost(values).items():
                found.setdefault(row, {})[column.name] = text
        return found


@dataclass
class Preparation:
    columns: list[Any]
    dtype: str = "float64"  # of the features, or of a frame's numbers
    # One for each column, or none. They are powers of two, which lose no digits.
    weights: list[float] = field(default_factory=list)
    frame: bool = False  # whether the model takes typed columns, and scales them itself

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def to_json(self) -> dict[str, Any]:
        columns = [{"kind": column.kind, **asdict(column)} for column in self.columns]
        return {
            "columns": columns,
            "dtype": self.dtype,
            "weights": self.weights,
            "frame": self.frame,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Preparation":
        entries = [dict(entry) for entry in saved["columns"]]
        columns = [KINDS[entry.pop("kind")](**entry) for entry in entries]
        return cls(columns, saved["dtype"], saved["weights"], saved.get("frame", False))

    def by_feature(self, values: Sequence[float]) -> Array:
        return np.repeat(np.asarray(values, np.float32), [column.width for column in self.columns])

    def locate(self, source: Source) -> list[int]:
        """Where each column stands in a table."""
        absent = [name for name in self.names if source.find(name) is None]
        more = f", like {listed(absent[1:], 4)}, which it also lacks" if absent[1:] else ""
        places: dict[int, str] = {}
        for name in self.names:
            place = source.require(name, f"the model needs it{more}")
            if places.setdefault(place, name) != name:
                raise BadInput(
                    f"{source.name} has one column where the model needs two, "
                    f"{quoted(places[place])} and {quoted(name)}"
                )
        return list(places)

    def numeric(self, places: Sequence[int]) -> set[int]:
        """Those of the columns' places that are expected to hold bare numbers."""
        pairs = zip(self.columns, places, strict=True)
        return {n for column, n in pairs if isinstance(column, NumberColumn) and not column.unit}

    def prose(self, places: Sequence[int]) -> set[int]:
        """Those of the columns' places that hold free text."""
        return {n for column, n in zip(self.columns, places, strict=True) if column.kind == "text"}

    def apply(self, rows: Rows, places: Sequence[int]) -> Prepared:
        pairs = zip(self.columns, places, strict=True)
        return self.expand([column.read(rows.cells(place)) for column, place in pairs])

    def settle_forms(self, rows: Rows, places: Sequence[int]) -> None:
        """Note the decimal marks and date orders that these rows show, whatever else they hold."""
        for column, place in zip(self.columns, places, strict=True):
            if isinstance(column, Measure):
                with suppress(BadInput):
                    column.parse(rows.cells(place))
        rows.source.drop_notices_of_cells()

    def expand(self, values: Sequence[Array]) -> Prepared:
        if self.frame:
            return Prepared(self._typed(values), self.columns, values)
        floats = np.float64 if self.dtype == "float64" else np.float32
        features = np.empty((self.width, len(values[0])), floats)
        for (column, span), own in zip(self._spans(), values, strict=True):
            features[span] = column.expand(own)
        if self.weights:
            features *= self.by_feature(self.weights)[:, None]
        if self.dtype in ("uint8", "int8") and not self.weights and fits(features, self.dtype):
            features = features.astype(self.dtype)
        return Prepared(np.ascontiguousarray(features.T), self.columns, values)

    def _typed(self, values: Sequence[Array]) -> pd.DataFrame:
        typed = {}
        for column, own in zip(self.columns, values, strict=True):
            own = column.typed(own)
            is_bytes = self.dtype == "uint8" and fits(own, "uint8")
            typed[column.name] = own.astype(np.uint8) if is_bytes else own
        return pd.DataFrame(typed, copy=False)

    def restore(self, x: Array) -> dict[str, str]:
        """One of the model's rows in the table's own terms."""
        x = np.ravel(x).astype(np.float64 if self.dtype == "float64" else np.float32)
        if self.weights:
            x /= self.by_feature(self.weights)
        return {column.name: column.restore(x[span]) for column, span in self._spans()}

    def _spans(self) -> Iterator[tuple[Any, slice]]:
        start = 0
        for column in self.columns:
            yield column, slice(start, start + column.width)
            start += column.width


def fits(values: Array, dtype: str) -> bool:
    """Whether an integer type holds all of `values` exactly."""
    limits = np.iinfo(dtype)
    in_range = not values.size or (values.min() >= limits.min and values.max() <= limits.max)
    return bool(in_range and (values == np.floor(values)).all())
