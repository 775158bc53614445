"""Regression."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hedgerow._core import forest as core
from hedgerow._types import Array, Floats, Metric
from hedgerow.forest._ids import CoreIds, IdsLike
from hedgerow.forest._model import Model
from hedgerow.forest._rows import MAX_COLUMNS, to_numpy
from hedgerow.forest._supervised import SupervisedForest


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

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        tolerance: float | str = "auto",
        max_children: int | None = 50,
        metric: Metric = "euclidean",
        weights: str = "distance",
        max_nodes: int | None = None,
        shuffle: bool = True,
        replay: int = 0,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.tolerance = tolerance
        self.max_children = max_children
        self.metric = metric
        self.weights = weights
        self.max_nodes = max_nodes
        self.shuffle = shuffle
        self.replay = replay
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, *, ids: IdsLike | None = None) -> Self:
        """Start afresh, and learn these rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, outputs)
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions.
        """
        self._start(X, y, ids)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: object = None, *, ids: IdsLike | None = None
    ) -> Self:
        """Go on learning, in the order given.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,) or (rows, outputs)
        classes : ignored
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions in all the input so far.
        """
        self._go_on(X, y, ids)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The weighted mean of the examples that the trees answer with.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs), as ``y`` was
        """
        model = self._fitted()
        rows = self._rows(X)
        with model.reading:
            values = model.forest.values(*self._question(model.forest, rows))
        return values[:, 0] if model.is_flat else values

    @property
    def tolerance_(self) -> float:
        """The tolerance now in force."""
        model = self._fitted()
        with model.reading:
            return model.forest.tolerance

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _structure(self) -> dict[str, Any]:
        value = self.tolerance
        if isinstance(value, str) and value == "auto":
            return {**super()._structure(), "tolerance": None}
        if not isinstance(value, Real) or not float(value) >= 0:
            raise ValueError(f"tolerance must be 'auto' or a number of at least 0, got {value!r}")
        return {**super()._structure(), "tolerance": float(value)}

    def _targets(self, y: Any, count: int) -> Floats:
        given = np.asarray(to_numpy(self._require(y)))
        if given.dtype.kind not in "buifO":
            raise ValueError(f"y must hold real numbers, got the type {given.dtype}")
        if given.ndim not in (1, 2) or len(given) != count or given.size == 0:
            raise ValueError(
                f"y must have the shape ({count},) or ({count}, outputs), got {given.shape}"
            )
        if given.size > count * MAX_COLUMNS:
            raise ValueError(f"y has {given.shape[1]:,} outputs, and the limit is {MAX_COLUMNS:,}")
        try:
            return given.astype(np.float64, copy=False)
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"y must hold real numbers: {error}") from None

    def _first_model(self, rows: Array, targets: Floats) -> Model:
        model = self._new_model(rows, outputs=targets.size // len(rows))
        model.is_flat = targets.ndim == 1
        return model

    def _first_targets(self, model: Model, targets: Floats) -> Floats:
        return targets.reshape(len(targets), -1)

    def _absorb(
        self,
        model: Model,
        rows: Array,
        targets: Floats,
        ids: CoreIds | None,
        *,
        is_new: bool = True,
    ) -> None:
        self._teach(model, rows, targets.reshape(len(rows), -1), ids, is_new=is_new)

    def _rule(self, forest: core.Forest) -> tuple[bool, int, None]:
        return self._by_distance(), 0, None

    def _explained_labels(self, model: Model, ids: Array, targets: Array) -> Array:
        return targets.reshape(ids.shape if model.is_flat else (*ids.shape, -1))
