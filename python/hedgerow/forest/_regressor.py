"""Regression."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from hedgerow._arguments import number_or_auto
from hedgerow._types import Floats
from hedgerow.forest._base import SupervisedForest
from hedgerow.forest._columns import later_rows


@dataclass(eq=False, repr=False, kw_only=True)
class BoundaryForestRegressor(MultiOutputMixin, RegressorMixin, SupervisedForest):  # type: ignore[misc]
    """An online regressor that answers with a weighted mean of stored examples.

    Parameters
    ----------
    tolerance : float or "auto", default="auto"
        A tree stores a row if its answer is off by more than this (in Euclidean norm, for several
        outputs). "auto" is a quarter of the standard deviation of the targets so far.
    n_estimators, max_children, metric, weights, max_nodes, shuffle, replay
        As in `BoundaryForestClassifier`.
    random_state, n_jobs, verbose
        As in `BoundaryForestClassifier`.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns of ``X`` had names.
    metadata_ : dict
        The caller's notes, as JSON data. They are saved with the model.
    """

    _task = "regression"
    _structural = (*SupervisedForest._structural, "tolerance")

    tolerance: float | str = "auto"

    def predict(self, X: ArrayLike) -> Floats:
        """The weighted mean of the examples that the trees answer with.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs), as ``y`` was
        """
        engine = self._fitted
        values, _ = engine.vote("values", later_rows(self, X), *self._voting())
        return values[:, 0] if engine.is_flat else values

    @property
    def tolerance_(self) -> float:
        """The tolerance now in force."""
        return self._fitted.read(lambda forest: forest.tolerance)

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"tolerance": number_or_auto("tolerance", self.tolerance)}
