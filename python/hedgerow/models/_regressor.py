"""Regression on real data."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hedgerow._ids import IdsLike
from hedgerow._rates import conformal_limit
from hedgerow._types import Array, Floats
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._calibration import REJECT, Calibrator
from hedgerow.models._fitted import Fitted
from hedgerow.models._query import Decision
from hedgerow.models._targets import read_numbers
from hedgerow.models._trees import plain_rule
from hedgerow.models.objectives import Numbers, Objective
from hedgerow.tables import TableEncoder

_RULE = plain_rule(0)


class HedgerowRegressor(RegressorMixin, BaseHedgerow):  # type: ignore[misc]
    """A regressor for tables, embeddings and text that answers by example, and goes on learning.

    Parameters
    ----------
    n_estimators, n_views, encoder, max_rows, drift, random_state, n_jobs, verbose
        As in `HedgerowClassifier`.
    """

    def __init__(
        self,
        n_estimators: int = 48,
        *,
        n_views: int = 3,
        encoder: TableEncoder | None = None,
        max_rows: int | None = None,
        drift: bool = False,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_views = n_views
        self.encoder = encoder
        self.max_rows = max_rows
        self.drift = drift
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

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
        """The weighted mean of the cases near each row, in the shape that ``y`` had."""
        return self._predict(X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold the true value that often, and are wider where the cases disagree.

        The rate is an average over rows like the held-out ones. The shape is (rows, 2), or
        (rows, outputs, 2).
        """
        found = self._answers(X)
        margins = np.empty(found.values.shape)
        for decision, rows in found.parts:
            held = decision.calibrator.held.votes
            scores = decision.scores.of_truth / Numbers.widths(held.spreads, held)
            limit = conformal_limit(scores, coverage)
            margins[rows] = limit * Numbers.widths(found.spreads[rows], held)
        margins[found.corrected] = 0
        bounds = found.values - margins, found.values + margins
        return np.stack([found.objective.decode(bound) for bound in bounds], axis=-1)

    def calibrate(self, X: Any, y: ArrayLike, *, ids: IdsLike | None = None) -> Self:
        """Take the intervals' rates from these new rows, as the classifier does."""
        return self._calibrate(X, y, ids, REJECT)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², averaged over the outputs."""
        return float(super().score(X, self._in_order(y), sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_y(self, y: Any) -> Array:
        return read_numbers(y, type(self).__name__)

    def _objective(self, y: Array, names: list[str] | None) -> Objective:
        return Numbers(y[0].size, y.ndim == 1, names)

    def _decision(self, now: Fitted, calibrator: Calibrator) -> Decision:
        memo = now.predictor.memo
        decision: Decision = memo.get(calibrator) or Decision(now.objective, calibrator, _RULE)
        memo[calibrator] = decision
        return decision
