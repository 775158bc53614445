"""Regression on real data."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hedgerow._core import counting as core
from hedgerow._types import Array, Floats
from hedgerow.models._asking import Question
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._calibration import HeldOut, half_widths
from hedgerow.models._learner import Snapshot
from hedgerow.models._predictor import REJECT
from hedgerow.models._targets import first_numbers, read_numbers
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

    _read_y = read_numbers
    _first_targets = first_numbers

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
        learner = self._fitted()
        with learner.lock.updating:
            question = self._ask(X)
            now, votes = question.now, question.votes()
            truth = now.predictor.units.targets(
                now.targets.encode(self._targets(y, len(question.table)))
            )
            held = HeldOut.of(votes, truth, votes.distances, REJECT)
            learner.current = replace(now, predictor=now.predictor.calibrated(held, now.targets))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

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
