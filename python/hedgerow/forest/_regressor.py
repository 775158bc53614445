"""Regression."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hedgerow._arrays import MAX_COLUMNS, required, to_numpy
from hedgerow._core import forest as core
from hedgerow._ids import IdsLike
from hedgerow._types import Array, Floats, Metric
from hedgerow.forest._base import BaseForest, Targets, by_distance, engine_of, relabel
from hedgerow.forest._columns import later_rows
from hedgerow.forest._engine import ForestEngine, Voting


class Numbers(Targets):
    task = "regression"

    def check(self, y: Any, count: int) -> Floats:
        given = np.asarray(to_numpy(required(y, "regressor")))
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

    def outputs(self, y: Floats) -> int:
        return y.size // len(y)

    def encode(self, engine: ForestEngine, y: Floats) -> Floats:
        return y.reshape(len(y), -1)

    def decode(self, engine: ForestEngine, ids: Array, stored: Array, classes: Array) -> Array:
        return stored.reshape(ids.shape if engine.is_flat else (*ids.shape, -1))

    def state(self, engine: ForestEngine) -> dict[str, Any]:
        return {"is_flat": engine.is_flat}

    def restore(self, engine: ForestEngine, state: dict[str, Any]) -> None:
        super().restore(engine, state)
        engine.is_flat = bool(state["is_flat"])
        if engine.is_flat and engine.forest.settings.outputs != 1:
            raise ValueError("a flat target has one output")


class BoundaryForestRegressor(RegressorMixin, BaseForest):  # type: ignore[misc]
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

    _targets = Numbers()
    _structural = (*BaseForest._structural, "max_nodes", "replay", "tolerance")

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
        return self._fit(X, y, ids)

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
        return self._partial_fit(X, y, ids)

    relabel = relabel

    def predict(self, X: ArrayLike) -> Floats:
        """The weighted mean of the examples that the trees answer with.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs), as ``y`` was
        """
        engine = engine_of(self)
        values, _ = engine.vote(core.Forest.values, later_rows(self, X), *self._voting())
        return values[:, 0] if engine.is_flat else values

    @property
    def tolerance_(self) -> float:
        """The tolerance now in force."""
        engine = engine_of(self)
        with engine.lock.reading:
            return engine.forest.tolerance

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

    def _voting(self) -> Voting:
        return by_distance(self.weights), 0, None, self.n_jobs
