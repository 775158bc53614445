"""Any fitted estimator as a model of a table: which columns it reads, and its examples as cells."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow.tables._cells import is_missing
from hedgerow.tables._columns import SURE_ROWS
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._hints import Hints
from hedgerow.tables._restore import restore, write_cells
from hedgerow.tables._schema import NUMBER, Column, Name, Schema
from hedgerow.tables._table import Table, read_table
from hedgerow.tables.notes import notes_of
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import name_key
from hedgerow.tables.scaled.parts import Measure
from hedgerow.tables.scaled.scaler import Scaler


class Front:
    """The default model reads tables itself, and the others have a ``scaler``.

    For one that was fitted in Python, that passes the numbers on as they are.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.notes = estimator, notes_of(estimator) or {}
        self.scaler: Scaler | None = None
        encoder = getattr(estimator, "encoder", None)  # of a model that only answers
        if not isinstance(encoder, Encoder):
            encoder = getattr(getattr(estimator, "encoder_", None), "fitted_", None)
        if encoder is None:
            saved = self.notes.get("scaler")
            self.scaler = Scaler.from_state(saved) if saved else _identity(estimator)
            if self.scaler.width != estimator.n_features_in_:
                raise ValueError("the table's scaling does not give the features that it takes")
        self._reader = cast(Any, encoder or self.scaler)
        self.schema: Schema = encoder.schema_ if encoder else self._reader.schema
        self.hints: Hints = encoder.hints if encoder else Hints()
        # The columns that later rows must have.
        columns = range(len(self.schema.columns))
        self.used = [j for j in columns if not self.hints.is_optional(self.schema, j)]

    def read(self, X: Any) -> Table:
        owner = type(self.estimator).__name__
        return read_table(X, self.schema, owner=owner, hints=self.hints)

    def inputs(self, table: Table) -> Any:
        """The rows as the estimator takes them."""
        if self.scaler is None:
            return table
        features = self.scaler.transform(table)
        if hasattr(self.estimator, "feature_names_in_"):
            return pd.DataFrame(features, columns=self.estimator.feature_names_in_, copy=False)
        return features

    def frame(self, table: Table) -> Any:
        """The rows in the form that the default model was fitted on."""
        return restore(table)

    def prepared(self, X: Any) -> Any:
        """`inputs` of rows with the table's names. Any others are taken to be features already."""
        first = X[0] if isinstance(X, list) and X else X
        keys = first.keys() if isinstance(first, Mapping | pd.Series) else ()
        labels = getattr(X, "columns", keys)
        given = {name_key(label) for label in labels if isinstance(label, str)}
        is_foreign = given.isdisjoint(name_key(str(name)) for name in self.schema.names or ())
        if not given or (is_foreign and len(labels) == self.estimator.n_features_in_):
            return X
        return self.inputs(self.read(X))

    def blank(self, table: Table) -> Array:
        """Which rows have no value in any column that the model uses."""
        return table.blank_rows(self.used) if self.used else np.zeros(len(table), bool)

    def emptied(self, table: Table) -> Iterator[int]:
        """The columns that fit saw no gaps in, and that have no value in any of many rows."""
        for j in self.used if len(table) >= SURE_ROWS else ():
            if is_missing(table.cells(j)).all() and not self._reader.has_gaps(j):
                yield j

    def new_categories(self, table: Table) -> Iterator[tuple[int, set[str]]]:
        """For each column of a few known categories, the other strings in these rows."""
        for j, part in self._reader.categorical().items():
            is_few = isinstance(cells := table.cells(j), Strings) and len(part.labels) < 64
            if is_few and (new := {x for x in cells.values if part.vocabulary.place(x) < 0}):
                yield j, new

    def columns(self) -> Mapping[Name, str]:
        """What was made of each column."""
        made: Mapping[Name, str] = self._reader.columns_
        return made

    def examples(self, ids: Array) -> list[list[str]]:
        """Each column of these stored examples, as text that reads back as the same cells."""
        rows = self.estimator.get_examples(ids)
        if self.scaler is not None:
            return self.scaler.restore(ids, np.asarray(rows))
        rows = rows.toarray() if hasattr(rows, "toarray") else rows
        table = read_table(rows, hints=Hints(strings=frozenset(self.columns())))
        return [
            write_cells(own._replace(unit=self.schema.column(j).unit), table.cells(j), len(ids))
            for j, own in enumerate(table.schema.columns[: self.schema.width])
        ]

    def remember(self, table: Table, ids: Array) -> None:
        """After these rows were learned, note what `examples` could not otherwise show."""
        if self.scaler and "scaler" in self.notes:
            self.scaler.remember(table, ids, self.estimator.example_ids_)
            self.notes["scaler"] = self.scaler.state()

    def drop_forgotten(self) -> None:
        assert self.scaler is not None
        ids = self.estimator.example_ids_
        rows = np.asarray(self.estimator.get_examples(ids)).reshape(len(ids), self.scaler.width)
        self.scaler.keep_only(ids, rows)
        self.notes["scaler"] = self.scaler.state()


def _identity(estimator: Any) -> Scaler:
    """Numbers are rounded to the type of the stored rows."""
    ids, width = getattr(estimator, "example_ids_", ()), estimator.n_features_in_
    dtype = np.asarray(estimator.get_examples(ids[:1])).dtype.name if len(ids) else ""
    names = list(getattr(estimator, "feature_names_in_", ())) or None
    schema = Schema("array" if names is None else "pandas", [Column(NUMBER)] * width, names)
    dtype = dtype if dtype in ("uint8", "int8", "float32") else "float64"
    return Scaler(schema, [Measure()] * width, dtype)
