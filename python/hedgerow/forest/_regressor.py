"""Regression."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hedgerow._types import Floats, Metric
from hedgerow.forest._base import SupervisedForest
from hedgerow.forest._columns import later_rows


@dataclass(eq=False, repr=False)
class BoundaryForestRegressor(RegressorMixin, SupervisedForest):  # type: ignore[misc]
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

    n_estimators: int = 50
    _: KW_ONLY
    tolerance: float | str = "auto"
    max_children: int | None = 50
    metric: Metric = "euclidean"
    weights: str = "distance"
    max_nodes: int | None = None
    shuffle: bool = True
    replay: int = 0
    random_state: Any = None
    n_jobs: int | None = -1
    verbose: bool = False

    def predict(self, X: ArrayLike) -> Floats:
        """The weighted mean of the examples that the trees answer with.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs), as ``y`` was
        """
        engine = self._require_fit()
        values, _ = engine.vote("values", later_rows(self, X), *self._voting())
        return values[:, 0] if engine.is_flat else values

    @property
    def tolerance_(self) -> float:
        """The tolerance now in force."""
        return self._require_fit().read(lambda forest: forest.tolerance)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _settings(self) -> dict[str, Any]:
        value = self.tolerance
        if isinstance(value, str) and value == "auto":
            return {**super()._settings(), "tolerance": None}
        if not isinstance(value, Real) or not float(value) >= 0:
            raise ValueError(f"tolerance must be 'auto' or a number of at least 0, got {value!r}")
        return {**super()._settings(), "tolerance": float(value)}
