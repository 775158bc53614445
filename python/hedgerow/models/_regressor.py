"""Regression on real data."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hedgerow._core import counting as core
from hedgerow._types import Array, Floats
from hedgerow.forest._ids import IdsLike
from hedgerow.models._asking import Question
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._calibration import HeldOut, half_widths
from hedgerow.models._predictor import REJECT
from hedgerow.models._snapshot import Snapshot
from hedgerow.models._targets import Targets, first_numbers, read_numbers
from hedgerow.models._trees import plain_rule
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
    ) -> Self:
        """Go on learning, from the very first row, as the classifier does. Ignores ``classes``."""
        return self._partial_fit(X, y, sample_weight, ids)

    def predict(self, X: Any) -> Floats:
        """The weighted mean of the cases near each row, in the shape that ``y`` had."""
        question = self._ask(X)
        with question.reading:
            return self._answers(question)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold the true value that often, and are wider where the cases disagree.

        The rate is an average over rows like the held-out ones. The shape is (rows, 2), or
        (rows, outputs, 2).
        """
        question = self._ask(X)
        with question.reading:
            values, spreads = self._values(question)
        predictor, targets = question.now.predictor, question.now.targets
        widths = predictor.units.restore_widths(half_widths(predictor.held, spreads, coverage))
        widths[question.corrected] = 0
        return np.stack([targets.decode(values - widths), targets.decode(values + widths)], axis=-1)

    def calibrate(self, X: Any, y: ArrayLike) -> Self:
        """Take the intervals' rates from these new rows, until the next `rebuild`."""

        def measure(question: Question, truth: Array) -> HeldOut:
            votes = question.votes()
            return HeldOut.of(votes, truth, votes.distances, REJECT)

        return self._calibrate(X, y, measure)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _read_y(self, y: Any) -> Array:
        return read_numbers(y, type(self).__name__)

    def _first_targets(self, y: Array) -> Targets:
        return first_numbers(y)

    def _rule(self, now: Snapshot) -> core.VotingRule:
        return _RULE

    def _values(self, question: Question) -> tuple[Floats, Floats]:
        means, spreads, _ = question.means(_RULE)
        values = question.now.predictor.units.restore(means)
        if len(question.corrected):
            values[question.corrected] = question.corrections()
        return values, spreads

    def _answers(self, question: Question) -> Array:
        return question.now.targets.decode(self._values(question)[0])
