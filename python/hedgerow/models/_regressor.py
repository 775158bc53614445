"""Regression on real data."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from hedgerow._arguments import finite_number, one_of
from hedgerow._ids import IdsLike
from hedgerow._labels import in_order
from hedgerow._types import Array, Floats
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._calibration import REJECT
from hedgerow.models._predictor import Settings
from hedgerow.models._quantiles import quantiles_of
from hedgerow.models._targets import read_numbers
from hedgerow.models.objectives import Numbers, Objective
from hedgerow.models.objectives._shape import LOSSES, check_signs


@dataclass(eq=False, repr=False, kw_only=True)
class HedgerowRegressor(MultiOutputMixin, RegressorMixin, BaseHedgerow):  # type: ignore[misc]
    """A regressor for tables, embeddings and text that answers by example, and goes on learning.

    Parameters
    ----------
    n_estimators, n_views, encoder, max_rows, drift, random_state, n_jobs, verbose
        As in `HedgerowClassifier`.
    loss : {"auto", "squared_error", "absolute_error", "poisson", "tweedie"}, default="auto"
        "absolute_error" estimates the median, and the others the mean. "poisson" suits counts, and
        "tweedie" amounts that are often 0; neither takes a negative target. "auto" chooses among
        the three by the shape of the target.
    monotonic_cst : dict from columns to 1 or -1, or a list with 1, -1 or 0 for each, optional
        With 1, the answer never falls when only that column grows. With -1, it never rises. Only a
        correction overrides that.
    """

    loss: str = "auto"

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        classes: object = None,
        ids: IdsLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Go on learning, from the very first row, as the classifier does. Ignores ``classes``."""
        return self._partial_fit(X, y, sample_weight, ids, groups)

    def predict(self, X: Any) -> Floats:
        """Each row's estimated mean, or median if ``loss`` says so, in the shape that ``y`` had."""
        return self._predict(X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold the true value that often, and are wider where the cases disagree.

        The rate is an average over rows like the held-out ones. The shape is (rows, 2), or
        (rows, outputs, 2).
        """
        rate = finite_number("coverage", coverage, positive=True, below=1)
        return self.predict_quantiles(X, [(1 - rate) / 2, (1 + rate) / 2])

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> Floats:
        """For each row, the values that the true one is below that often. They never cross.

        The rates are averages over rows like the held-out ones. The shape is (rows, quantiles), or
        (rows, outputs, quantiles).
        """
        given = np.atleast_1d(np.asarray(quantiles, object))
        if given.ndim != 1 or not len(given):
            raise ValueError(f"quantiles must be a list of numbers, got the shape {given.shape}")
        levels = np.array([finite_number("quantiles", x, positive=True, below=1) for x in given])
        query = self._ask(X)
        found, predictor = query.answers(), query.now.predictor
        is_symmetric = predictor.calibration.is_symmetric
        values = quantiles_of(found, levels, predictor.units, is_symmetric=is_symmetric)
        return np.stack([found.objective.decode(x) for x in np.moveaxis(values, -1, 0)], axis=-1)

    @property
    def loss_(self) -> str:
        """The loss that the model was last trained by."""
        return self._learner.current.predictor.units.loss

    def calibrate(self, X: Any, y: ArrayLike, *, ids: IdsLike | None = None) -> Self:
        """Take the intervals' rates from these new rows, as the classifier does."""
        return self._calibrate(X, y, ids, REJECT)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², averaged over the outputs."""
        return float(super().score(X, in_order(y, self.target_names_in_), sample_weight))

    def _read_y(self, y: Any) -> Array:
        numbers = read_numbers(y, type(self).__name__)
        check_signs(numbers, self.loss)
        return numbers

    def _settings(self) -> Settings:
        return replace(super()._settings(), loss=one_of("loss", self.loss, ("auto", *LOSSES)))

    def _objective(self, y: Array, names: list[str] | None) -> Objective:
        return Numbers(y[0].size, y.ndim == 1, names)
