"""An encoder in front of a forest or a learned tree, which by itself takes only numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd

from hedgerow._records import checking, from_state, require, to_state
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._numbers import Linear, fits
from hedgerow.tables._restore import write_cells
from hedgerow.tables._schema import Name
from hedgerow.tables._store import RowStore
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import Uses, without
from hedgerow.tables.reading.text import name_key


@dataclass(eq=False)
class Adapter:
    """The estimator gets the encoder's features in this ``order``, times their ``weights``.

    ``cells`` has a row for each of the ``ids``, to show an example as it came. Where the features
    ``are_cells`` themselves, as pixels are, it has only the rows with gaps.
    """

    encoder: Encoder
    order: Annotated[Array, "i8 width", "[0, width)"]
    weights: Annotated[Array, "f4 width", "(0, 1]"]  # Powers of two, which lose no digits.
    dtype: Literal["uint8", "int8", "float32", "float64"]
    cells: RowStore
    are_cells: bool = False
    ids: Any = field(default_factory=list)  # Checked at once, as they are many.
    _lock: Any = field(default_factory=RLock, init=False)  # for the cells and their ids

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        order, cells = np.arange(len(encoder.layout)), RowStore(encoder.schema_.without_levels())
        return cls(encoder, order, np.ones(len(order), np.float32), "float32", cells)

    @property
    def is_raw(self) -> bool:
        """Whether some numbers are left on their own scale, as pixels are."""
        return isinstance(numbers := self.encoder.numbers, Linear) and numbers.is_raw

    @property
    def columns_(self) -> Mapping[Name, str]:
        """What was made of each column, with its weight if any has one."""
        made, name = dict(self.encoder.columns_), self.encoder.schema_.name
        weights = dict(zip(self.encoder.layout.column[self.order], self.weights, strict=True))
        for j in weights.keys() - {-1} if self.weights.min() < 1 else ():
            made[name(j)] += f", weight {weights[j]:g}"
        return made

    def features(self, table: Table) -> Array:
        is_double = self.dtype == "float64"
        features = self.encoder.features(table, np.float64 if is_double else np.float32)
        if (np.diff(self.order) < 0).any():
            features = features.take(self.order, axis=1)
        features *= self.weights
        if "int" in self.dtype and fits(features, self.dtype):
            return features.astype(self.dtype)
        limit = 1e100 if is_double else 1e15  # Much farther out, squared distances would overflow.
        return np.clip(features, -limit, limit, out=features)

    def table_of(self, X: Any) -> Table | None:
        """None for rows without the table's names, which are taken to be features already."""
        first = X[0] if isinstance(X, list) and X else X
        keys = first.keys() if isinstance(first, Mapping | pd.Series) else ()
        labels = getattr(X, "columns", keys)
        given = {name_key(label) for label in labels if isinstance(label, str)}
        names = (name_key(str(name)) for name in self.encoder.columns_)
        are_features = not given or (len(labels) == len(self.order) and given.isdisjoint(names))
        return None if are_features and type(X) is not Table else self.encoder.read(X, "the model")

    def prepared(self, X: Any) -> Any:
        """The rows as the estimator takes them."""
        if (table := self.table_of(X)) is not None:
            return self.features(table)
        if isinstance(X, np.ndarray | list) and not self.is_raw:
            self._warn_if_cells(np.asarray(X[:99]))
        return X

    def _warn_if_cells(self, rows: Array) -> None:
        """Rows as wide as the table could be its cells. Features have our dtype, and lie near 0."""
        if rows.shape[1:] != (len(self.encoder.used),):
            return
        if rows.dtype != self.dtype or (np.abs(rows) > 4).any(axis=1).mean() > 0.5:
            warn(
                "this model was fitted by the command line, so it takes an array as features that "
                "are already scaled: pass a DataFrame with the table's columns"
            )

    def examples(self, ids: Array, features: Array) -> list[list[str]]:
        """Each column of these stored examples as text, with ? for a cell that is not known."""
        columns = self.encoder.schema_.columns
        texts = np.full((len(columns), len(ids)), "?", object)
        for place, j in enumerate(self.encoder.plain if self.are_cells else ()):
            column = columns[j]._replace(dtype=features.dtype.name)
            texts[j] = write_cells(column, features[:, place], len(ids))
        with self._lock:
            slots = self._slots(ids)
            table = self.cells.take(slots[slots >= 0])
        for j, column in enumerate(columns if len(table) else ()):
            texts[j, slots >= 0] = write_cells(column, table.cells(j), len(table))
        return list(texts.tolist())

    def _slots(self, ids: Array) -> Array:
        latest = {name: slot for slot, name in enumerate(self.ids)}
        return np.array([latest.get(name, -1) for name in ids.tolist()], np.intp)

    def remember(self, table: Table, ids: Array, estimator: Any) -> None:
        """Keep the cells of learned rows. Those that it did not store go when room runs out."""
        if self.are_cells:
            table, ids = table.take(gaps := np.isnan(table.block).any(axis=1)), ids[gaps]
        table = table.emptied(set(self.encoder.unused))  # Ids and names would only leak.
        # Asked for outside our lock, which `forget` takes inside the estimator's.
        stored = estimator.example_ids_ if len(self.ids) + len(ids) > self.cells.capacity else None
        with self._lock:
            if stored is not None:
                self._keep(stored)
            self.cells.put(len(self.ids), table)
            self.ids += ids.tolist()

    def _keep(self, stored: Array) -> None:
        slots = (slots := self._slots(stored))[slots >= 0]
        self.cells, self.ids = RowStore.of(self.cells.take(slots)), [self.ids[n] for n in slots]

    def joined(self, parts: list[tuple[Self, int]], estimator: Any) -> Self:
        """For merged forests: with the cells of those that read the same columns.

        Each comes with what was added to its numeric ids.
        """
        whole = replace(self, cells=RowStore(self.cells.schema), ids=[])
        for part, shift in parts:
            with part._lock:
                if part.cells.schema.layout == self.encoder.schema_.layout:
                    ids = np.array([x if isinstance(x, str) else x + shift for x in part.ids], "O")
                    whole.remember(part.cells.take(range(len(ids))), ids, estimator)
        return whole

    def forget_all_but(self, stored: Array) -> None:
        """Leave no cell, category or word that only other rows had."""
        with self._lock:
            self._keep(stored)
            uses = Uses.of(self.encoder, self.encoder.inputs(self.cells.take(range(len(self.ids)))))
            self.encoder = without(self.encoder, Uses(uses.codes == 0, uses.terms == 0))

    def state(self, estimator: Any) -> dict[str, Any]:
        stored = estimator.example_ids_
        with self._lock:
            own = replace(self)
            own._keep(stored)
        return to_state(own)

    @classmethod
    def from_state(cls, state: dict[str, Any], width: int) -> Self:
        with checking("the table's encoder"):
            return from_state(cls, state, width=width)

    def check_saved(self) -> None:
        encoder, cells = self.encoder, self.cells
        require(len(encoder.layout) == len(self.order), "count of features")
        require(len(encoder.components) == len(encoder.blocks), "components")
        require(not self.are_cells or len(encoder.plain) == len(self.order), "count of features")
        require(cells.schema.layout == encoder.schema_.layout, "columns of the cells")
        require(type(self.ids) is list and set(map(type, self.ids)) <= {int, str}, "ids")
        require(cells.capacity == len(self.ids), "count of ids")
