"""What the three forests show of themselves: their examples, trees, reasons and saved state."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import whole_number
from hedgerow._core import forest as core
from hedgerow._types import Array, Floats
from hedgerow.forest._columns import later_rows, one_row
from hedgerow.forest._explanation import Explanation
from hedgerow.forest._ids import IdsLike, as_ids
from hedgerow.forest._model import Model, threads_for
from hedgerow.forest._state import read_state, write_state
from hedgerow.forest._tree import BoundaryTree
from hedgerow.storage._saveable import Saveable


class FittedForest(Saveable, BaseEstimator):  # type: ignore[misc]
    """The calls that only read a forest. Subclasses say how the trees' answers are combined."""

    n_jobs: int | None

    n_features_in_: int
    feature_names_in_: Array
    metadata_: dict[str, Any]
    _model: Model

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _fitted(self) -> Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet: call fit or partial_fit"
            ) from None

    _rows = later_rows

    def _question(
        self, forest: core.Forest, rows: Array
    ) -> tuple[Array, bool, int, Floats | None, int, None]:
        return rows, *self._rule(forest), threads_for(rows, self.n_jobs), None

    def _rule(self, forest: core.Forest) -> tuple[bool, int, Floats | None]:
        """Whether to weigh by distance, the vote lead, and the class weights."""
        return True, 0, None

    def _explained_labels(self, model: Model, ids: Array, targets: Array) -> Array:
        return ids

    @property
    def n_samples_seen_(self) -> int:
        """How many rows the forest has been given, the dropped ones too."""
        model = self._fitted()
        with model.reading:
            return model.forest.seen

    @property
    def nbytes_(self) -> int:
        """The memory that the examples and the trees take."""
        model = self._fitted()
        with model.reading:
            return model.forest.memory

    @property
    def example_ids_(self) -> Array:
        """The ids of the stored examples, the ``replay`` sample included, in the order learned."""
        model = self._fitted()
        with model.reading:
            return model.forest.ids()

    @property
    def estimators_(self) -> list[BoundaryTree]:
        """The trees, read-only."""
        model = self._fitted()
        count = model.forest.settings.trees
        return [BoundaryTree._of(model, index, is_view=True) for index in range(count)]

    def get_examples(self, ids: IdsLike) -> Array:
        """The stored rows with these ids.

        Parameters
        ----------
        ids : array-like of int or str, of any shape

        Returns
        -------
        ndarray of the shape of ``ids``, with one more dimension for the columns
        """
        model = self._fitted()
        given = np.array(ids, dtype=object) if isinstance(ids, list | tuple) else ids
        shape = given.shape if isinstance(given, np.ndarray) and given.ndim > 1 else (-1,)
        names = as_ids(given.ravel() if isinstance(given, np.ndarray) else given)
        with model.reading:
            rows = model.forest.rows(names)
        return rows.reshape(*shape, rows.shape[1])

    def explain(self, X: ArrayLike) -> Explanation:
        """The stored example that each tree answers with, and the weight of its vote.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        model = self._fitted()
        rows = self._rows(X)
        with model.reading:
            forest = model.forest
            ids, targets, distances, weights = forest.ballots(*self._question(forest, rows))
            return Explanation(ids, self._explained_labels(model, ids, targets), distances, weights)

    def decision_path(self, x: ArrayLike, tree: int = 0) -> Array:
        """The ids from one tree's root to the node that is locally closest to one row.

        Parameters
        ----------
        x : array-like of shape (columns,) or (1, columns)
        tree : int, default=0
        """
        model = self._fitted()
        rows = one_row(self, x)
        with model.reading:
            forest = model.forest
            count = forest.settings.trees
            index = whole_number("tree", tree, -count, count - 1) % count
            return forest.node_ids(index)[forest.paths(index, rows, 1)[0]]

    def _get_state(self) -> dict[str, Any]:
        self._fitted()
        return write_state(self)

    @classmethod
    def _from_state(cls, state: dict[str, Any], supplied: dict[str, Any]) -> Self:
        estimator: Self = read_state(cls, state, supplied)
        return estimator
