"""Classification of real data."""

from collections.abc import Mapping
from copy import copy
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from hedgerow._arguments import finite_number, whole_number
from hedgerow._core import counting as core
from hedgerow._types import Array, Floats
from hedgerow.forest._class_weight import ClassWeight, check_class_weight, warn_about_keys
from hedgerow.forest._ids import IdsLike
from hedgerow.forest._labels import as_labels
from hedgerow.models._asking import Question
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._batch import Batch
from hedgerow.models._calibration import HeldOut, conformal_limit, doubt, doubt_limit, novelty
from hedgerow.models._decision import ClassDecision, TagDecision
from hedgerow.models._learner import Learner
from hedgerow.models._predictor import REJECT, Settings
from hedgerow.models._snapshot import Snapshot
from hedgerow.models._targets import Classes, Numbers, Tags, Targets, first_labels, read_labels
from hedgerow.tables import TableEncoder


class HedgerowClassifier(ClassifierMixin, BaseHedgerow):  # type: ignore[misc]
    """A classifier for tables, embeddings and text that answers by example, and goes on learning.

    Parameters
    ----------
    n_estimators : int, default=48
        The number of trees, shared among the views.
    n_views : int, default=3
    encoder : TableEncoder, optional
        Overrides what is made of the columns.
    class_weight : {"balanced", "sqrt"}, dict or None, default=None
        A factor on each class's probability, as in `BoundaryForestClassifier`.
    max_rows : int or None, default=None
        The most rows to keep. Past it, the model keeps its corrections and a random sample.
    drift : bool, default=False
        Whether the rows are in time order and their pattern changes.
    vote_lead : "auto", int or None, default="auto"
        Stop consulting trees once one class leads by this many. "auto" lets ``predict`` stop as
        early as the held-out rows allowed, and takes the probabilities from all the trees.
    random_state, n_jobs, verbose
        As in `BoundaryForestClassifier`.
    """

    def __init__(
        self,
        n_estimators: int = 48,
        *,
        n_views: int = 3,
        encoder: TableEncoder | None = None,
        class_weight: ClassWeight = None,
        max_rows: int | None = None,
        drift: bool = False,
        vote_lead: int | str | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_views = n_views
        self.encoder = encoder
        self.class_weight = class_weight
        self.max_rows = max_rows
        self.drift = drift
        self.vote_lead = vote_lead
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        ids: IdsLike | None = None,
    ) -> Self:
        """Go on learning, from the very first row. Each row is one more vote.

        New classes may come at any time, or be announced in ``classes``. Now and then, as the rows
        grow, a call does a `rebuild`. A stored example's id with another target corrects it.
        """
        declared = None if classes is None else as_labels(classes, "classes")
        return self._partial_fit(X, y, sample_weight, ids, declared)

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row or, for tags, a table of 0 and 1."""
        question = self._ask(X)
        with question.reading:
            return self._answers(question)

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probability of each class or tag, in the order of ``classes_``."""
        return self._probabilities(self._ask(X))[1]

    def predict_set(self, X: Any, coverage: float = 0.95) -> NDArray[np.bool_]:
        """For each row and class, whether it is in a set that holds the true class that often.

        The rate is an average over rows like the held-out ones. A set may be empty.
        """
        question = self._ask(X)
        decision, probabilities, distances = self._probabilities(question)
        limit = conformal_limit(decision.doubts.of_truth, coverage)
        sets = np.asarray(doubt(probabilities, distances[:, None]) <= limit)
        sets[question.corrected] = probabilities[question.corrected] > 0.5
        return sets

    def is_confident(self, X: Any, max_error: float = 0.02) -> NDArray[np.bool_]:
        """The rows that ``predict`` can answer with at most that share wrong, on average."""
        question = self._ask(X)
        decision, probabilities, distances = self._probabilities(question)
        limit = doubt_limit(decision.doubts.of_answers, decision.doubts.is_wrong, max_error)
        is_confident = doubt(decision.confidence(probabilities), distances) <= limit
        is_confident[question.corrected] = True
        return is_confident

    def novelty(self, X: Any) -> Floats:
        """How far each row is from the examples, in the views, raised where they disagree."""
        return self._novelty(self._ask(X))

    def is_unknown(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row's ``novelty`` is beyond that of 95% of the held-out rows."""
        question = self._ask(X)
        return self._novelty(question) > question.now.predictor.held.checked_novelty_limit()

    def calibrate(self, X: Any, y: ArrayLike, reject: float = REJECT) -> Self:
        """Take the probabilities and stated rates from these new rows, until the next `rebuild`.

        ``reject`` is the share of rows like them that ``is_unknown`` should flag.
        """
        reject = finite_number("reject", reject, below=1)

        def measure(question: Question, truth: Array) -> HeldOut:
            if truth.ndim == 1 and truth.max() < 0:
                raise ValueError("y has none of the model's classes")
            votes = question.votes(self._decision(question.now).lead)
            return HeldOut.of(votes, truth, novelty(question.votes()), reject)

        return self._calibrate(X, y, measure)

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted. For tags, their column numbers."""
        targets = self._fitted().current.targets
        assert not isinstance(targets, Numbers)
        return targets.classes.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _settings(self) -> Settings:
        check_class_weight(self.class_weight)
        self._lead()
        return super()._settings()

    def _lead(self) -> int | None:
        """None is automatic, and 0 never stops."""
        if isinstance(self.vote_lead, str) and self.vote_lead == "auto":
            return None
        return whole_number(
            "vote_lead, unless 'auto',", self.vote_lead, 1, core.MAX_TREES, optional=True
        )

    def _read_y(self, y: Any) -> Array:
        return read_labels(y, type(self).__name__)

    def _first_targets(self, y: Array) -> Targets:
        targets = first_labels(y)
        self._check_weighable(targets)
        return targets

    def _check_weighable(self, targets: Targets) -> None:
        if self.class_weight is not None and not isinstance(targets, Classes):
            raise ValueError("class_weight does not apply to several tags a row")

    def _start(self, batch: Batch, declared: Array | None = None) -> Learner:
        learner = super()._start(batch, declared)
        self.__dict__.pop("_unknown_keys", None)
        self._warn_about_keys(learner.current.targets)
        return learner

    def _warn_about_keys(self, targets: Targets) -> None:
        if isinstance(self.class_weight, Mapping) and isinstance(targets, Classes):
            warned = self.__dict__.setdefault("_unknown_keys", set())
            warn_about_keys(self.class_weight, targets.classes, warned)

    def _decision(self, now: Snapshot) -> ClassDecision | TagDecision:
        """Kept between calls, for one row's sake, while all that it follows from stays the same."""
        targets, weight, memo = now.targets, self.class_weight, now.predictor.memo
        counts = now.progress.seen if isinstance(weight, str) else now.young_counts
        key = targets, self.vote_lead, weight, counts
        last_key, decision = memo.get("decision", (None, None))
        if key != last_key:
            self._check_weighable(targets)
            self._warn_about_keys(targets)
            if isinstance(targets, Classes):
                decision = ClassDecision(now, targets, weight, self._lead())
            else:
                decision = TagDecision(now, cast("Tags", targets))
            memo["decision"] = (*key[:2], copy(weight), key[3]), decision
        return cast("ClassDecision | TagDecision", decision)

    def _rule(self, now: Snapshot) -> core.VotingRule:
        return self._decision(now).rule

    def _answers(self, question: Question) -> Array:
        return self._decision(question.now).answers(question)

    def _probabilities(
        self, question: Question
    ) -> tuple[ClassDecision | TagDecision, Floats, Floats]:
        with question.reading:
            decision = self._decision(question.now)
            return decision, *decision.probabilities(question)

    def _novelty(self, question: Question) -> Floats:
        with question.reading:
            novelties = novelty(question.votes())
        novelties[question.corrected] = 0
        return novelties
