"""Frames, dicts and lists straight to `Inputs`, where each cell can be read in only one way."""

from typing import Any

import numpy as np
import pandas as pd

from hedgerow._core.tables import Kind, Reader
from hedgerow.tables._columns import match_names
from hedgerow.tables._derived import DATES, DURATIONS, GAPS
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._schema import DURATION, TIME
from hedgerow.tables._table import warn_if_named
from hedgerow.tables._text import normal

_FEW_ROWS = 4  # Up to here, polars gives rows faster than columns.
_KINDS = {kind.name.lower(): kind for kind in Kind}  # By the schema's names. Vectors have none.


class DirectReader:
    """Gives what ``encoder.inputs`` would, or None. It leaves every error to the full reader."""

    def __init__(self, encoder: Encoder, owner: str) -> None:
        self._schema, self._hints, self._owner = encoder.schema_, encoder.hints, owner
        self.native, self.ignored, self.has_warned = None, set[int](), False
        self._last: tuple[Any, list[int] | None] = pd.Index([]), None
        if (plans := _plans(encoder)) is not None:
            self.ignored = {j for j, plan in enumerate(plans) if plan[0] == Kind.IGNORED}
            vocabularies = [part.vocabulary for part in encoder.categories]
            texts = [(x.column, x.native, len(x.columns)) for x, _ in encoder.texts]
            self.native = Reader(plans, vocabularies, self._schema.positions, texts, normal)

    def read(self, X: Any) -> tuple[Inputs, int] | None:
        """The inputs, and how many rows they have."""
        reader, kind = self.native, type(X)
        if reader is None:
            return None
        if kind is dict or kind is list:
            found, count = reader.rows(X := [X] if kind is dict else X), len(X)
            # Once, since a warning that is filtered out takes a third as long as an answer.
            if found and not self.has_warned and type(X[0]) is not dict:
                warn_if_named(self._schema, self._owner)
                self.has_warned = True
        elif kind is pd.DataFrame:
            found, count = self._pandas(reader, X), len(X)
        elif kind.__name__ == "DataFrame" and kind.__module__.startswith("polars."):
            found, count = self._polars(reader, X), len(X)
        else:
            return None
        return found and (tuple.__new__(Inputs, found), count)

    def _origins(self, labels: list[Any]) -> list[int] | None:
        """Where in a frame each column is, or -1 for one that need not be read."""
        if self._schema.names is None:
            return None
        try:
            origins = match_names(self._schema, labels, self._hints, self._owner)
        except ValueError:
            return None
        return [-1 if j in self.ignored else origin for j, origin in enumerate(origins)]

    def _pandas(self, reader: Reader, X: Any) -> Any:
        labels, origins = self._last
        if not X.columns.is_(labels):
            labels, origins = self._last = X.columns, self._origins(X.columns.tolist())
        # The public way makes a Series of each column, which takes longer than answering 10 rows.
        if origins is None or not hasattr(X, "_iter_column_arrays"):
            return None
        arrays = [*X._iter_column_arrays(), None]
        columns = [
            x if type(x := arrays[j]) is np.ndarray or x is None else _cells(x) for j in origins
        ]
        return reader.columns(columns, len(X))

    def _polars(self, reader: Reader, X: Any) -> Any:
        labels = X.columns
        if len(X) <= _FEW_ROWS and labels == self._schema.names:
            return reader.rows(X.rows())
        if (origins := self._origins(labels)) is None:
            return None
        own = X.get_columns()
        return reader.columns([None if j < 0 else _polars_cells(own[j]) for j in origins], len(X))


def _plans(encoder: Encoder) -> list[list[int]] | None:
    """For each column, the fields of a ColumnPlan. None if the columns need the full reader."""
    schema, hints = encoder.schema_, encoder.hints
    texts = {block.column for block, _ in encoder.texts}
    if len(texts) < len(encoder.blocks) or not schema.takes_numbers:
        return None
    places, plans = encoder.places(), []
    derived = {j: kind for kind, j in encoder.derived}
    for j, column in enumerate(schema.columns):
        kind = Kind.IGNORED if hints.is_ignored(schema, j) else _KINDS.get(column.kind)
        number, code, *_ = own = places.get(j, [-1, -1, 0, 0])
        is_odd_category = code >= 0 and (column.kind == TIME or column.dtype.startswith("bool"))
        wanted = {TIME: DATES, DURATION: DURATIONS}.get(column.kind, GAPS if j in texts else None)
        if kind is None or column.zone or is_odd_category or derived.get(j, wanted) != wanted:
            return None
        if kind == Kind.IGNORED and max(number, code) >= 0:
            return None
        plans.append([Kind.WRITTEN_TIME if kind == Kind.TIME and column.written else kind, *own])
    return plans


def _cells(array: Any) -> Any:
    """One of pandas' own arrays, as the core takes it."""
    if type(array) is pd.Categorical:
        levels, is_plain = array.categories, isinstance(array.categories.dtype, np.dtype)
        return array.codes, levels.to_numpy() if is_plain else _cells(levels.array)
    if isinstance(array, pd.arrays.ArrowExtensionArray) and array.dtype.type is str:
        return array.__arrow_array__()
    if array.dtype.kind in "mM" and isinstance(array.dtype, np.dtype):
        return np.asarray(array)
    if array.dtype.kind == "f":
        return array.to_numpy(float, na_value=np.nan)
    return np.asarray(array, object)


def _polars_cells(series: Any) -> Any:
    dtype = series.dtype
    name = dtype.base_type().__name__
    if name in ("Categorical", "Enum"):
        return series.cast(str)
    is_plain = name.startswith(("Float", "Int", "UInt", "Date", "Duration", "Boolean"))
    if not is_plain or name.endswith("128") or getattr(dtype, "time_zone", None):
        return series
    cells = series.to_numpy()
    return cells.astype("M8[s]") if name == "Date" else cells
