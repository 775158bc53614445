"""How `update` passes rows to the default model, which counts every row as a vote."""

from collections import Counter

import numpy as np
import pandas as pd

from hedgerow._schema.columns import CategoryColumn
from hedgerow._schema.preparation import Preparation
from hedgerow._types import Array
from hedgerow.cli._model import Model
from hedgerow.cli._prepare.survey import MOST_CATEGORIES

_ROWS_OF_A_CATEGORY = 5


class Updater:
    """Passes on blocks of rows. A row is known by its id, so only a stored id relabels."""

    def __init__(self, model: Model, preparation: Preparation) -> None:
        self._model, self.corrected = model, 0
        self._categories = [
            c for c in preparation.columns if isinstance(c, CategoryColumn) and c.complete
        ]
        self._unknown: Counter[tuple[int, str]] = Counter()

    def learn(self, X: pd.DataFrame, y: Array, ids: Array, rng: np.random.Generator | None) -> None:
        estimator = self._model.estimator
        before = len(estimator.correction_ids_)
        turns = pd.Series(ids).groupby(ids).cumcount().to_numpy()  # An id may come again.
        for turn in range(turns.max() + 1):
            rows = np.flatnonzero(turns == turn)
            rows = rows if rng is None else rng.permutation(rows)
            estimator.partial_fit(self._model.rows(X.iloc[rows]), y[rows], ids=ids[rows])
        self.corrected += len(estimator.correction_ids_) - before
        for n, column in enumerate(self._categories):
            cells = X[column.name].dropna()
            self._unknown.update((n, text) for text in cells[~cells.isin(column.categories)])

    def finish(self) -> None:
        """Learn the views again if a new category is common, as it counts for nothing till then."""
        common = [key for key, count in self._unknown.most_common() if count >= _ROWS_OF_A_CATEGORY]
        for n, text in common:
            column = self._categories[n]
            column.complete &= len(column.categories) < MOST_CATEGORIES
            column.categories += [text] * column.complete
        if common:
            self._model.estimator.rebuild()
