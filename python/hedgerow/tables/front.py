"""Any fitted estimator as a model of a table: which columns it reads, and its examples as cells."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._arrays import adapter_of
from hedgerow._types import Array
from hedgerow.tables._cells import is_missing
from hedgerow.tables._columns import SURE_ROWS
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._hints import Declared, Hints
from hedgerow.tables._numbers import Linear
from hedgerow.tables._restore import restore, write_cells
from hedgerow.tables._schema import NUMBER, Column, Name, Schema
from hedgerow.tables._table import Table, read_table
from hedgerow.tables.adapter import Adapter
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import category_key

# Where the command line leaves its notes in ``metadata_``, and an entry that marks them as its own.
KEY, VERSION = "table", "hedgerow_table_version"


class Front:
    """The default model reads tables itself, and the others have an ``adapter``.

    For one that was fitted in Python, that passes the numbers on as they are.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator, notes = estimator, estimator.metadata_.get(KEY)
        self.notes = notes if isinstance(notes, dict) and VERSION in notes else {}
        self.adapter: Adapter | None = adapter_of(estimator)
        encoder = getattr(estimator, "encoder", None)  # of a model that only answers
        if not isinstance(encoder, Encoder):
            encoder = getattr(getattr(estimator, "encoder_", None), "fitted_", None)
        if encoder is None:
            if self.adapter is None:  # Any notes are of an earlier fit.
                self.adapter, self.notes = _identity(estimator), {}
            encoder = self.adapter.encoder
        self.encoder: Encoder = encoder
        self.schema, self.used = self.encoder.schema_, self.encoder.used

    def read(self, X: Any) -> Table:
        owner = type(self.estimator).__name__
        return read_table(X, self.schema, owner=owner, hints=self.encoder.hints)

    def inputs(self, table: Table) -> Any:
        """The rows as the estimator takes them."""
        if self.adapter is None:
            return table
        features = self.adapter.features(table)
        if hasattr(self.estimator, "feature_names_in_"):
            return pd.DataFrame(features, columns=self.estimator.feature_names_in_, copy=False)
        return features

    def frame(self, table: Table) -> Any:
        """The rows in the form that the default model was fitted on."""
        return restore(table)

    def blank(self, table: Table) -> Array:
        """Which rows have no value in any column that the model uses."""
        return table.blank_rows(self.used) if self.used else np.zeros(len(table), bool)

    def emptied(self, table: Table) -> Iterator[int]:
        """The columns that fit saw no gaps in, and that have no value in any of many rows."""
        for j in self.used if len(table) >= SURE_ROWS else ():
            if is_missing(table.cells(j)).all() and "missing" not in self.encoder.notes[j]:
                yield j

    def new_categories(self, table: Table) -> Iterator[tuple[int, set[str]]]:
        """For each column of a few known categories, the other strings in these rows."""
        for j, part in self.encoder.categorical().items():
            is_few = isinstance(cells := table.cells(j), Strings) and len(part.labels) < 64
            if is_few and (new := {x for x in cells.values if part.vocabulary.place(x) < 0}):
                if self.adapter:  # It learns a category without a refit, by storing examples of it.
                    stored = self.adapter.cells.take(range(len(self.adapter.ids))).cells(j).values
                    known = set(map(category_key, stored))
                    new = {x for x in new if category_key(x) not in known}
                yield j, new

    def columns(self) -> Mapping[Name, str]:
        """What was made of each column."""
        return (self.adapter or self.encoder).columns_

    def examples(self, ids: Array) -> list[list[str]]:
        """Each column of these stored examples, as text that reads back as the same cells."""
        rows = self.estimator.get_examples(ids)
        if self.adapter is not None:
            return self.adapter.examples(ids, np.asarray(rows))
        rows = rows.toarray() if hasattr(rows, "toarray") else rows
        table = read_table(rows, hints=Hints(strings=frozenset(self.columns())))
        texts = []
        for j, own in enumerate(table.schema.columns[: self.schema.width]):
            fitted = self.schema.column(j)  # Beside a gap, booleans come back as floats.
            dtype = "bool" if fitted.dtype.startswith("bool") else own.dtype
            form = own._replace(unit=fitted.unit, dtype=dtype)
            texts.append(write_cells(form, table.cells(j), len(ids)))
        return texts


def _identity(estimator: Any) -> Adapter:
    """Numbers are rounded to the type of the stored rows."""
    ids, width = getattr(estimator, "example_ids_", ()), estimator.n_features_in_
    dtype = np.asarray(estimator.get_examples(ids[:1])).dtype.name if len(ids) else ""
    names = list(getattr(estimator, "feature_names_in_", ())) or None
    schema = Schema("array" if names is None else "pandas", [Column(NUMBER)] * width, names)
    places, zeros = np.arange(width), np.zeros(width)
    notes = dict.fromkeys(range(width), "number, not scaled")
    encoder = Encoder(schema, Declared([], [], []), notes, [], plain=places.tolist())
    encoder.numbers = Linear.of(places, zeros, zeros + 1, zeros, places[:0])
    kept: Any = dtype if dtype in ("uint8", "int8", "float32") else "float64"
    return replace(Adapter.of(encoder), dtype=kept, are_cells=True)
