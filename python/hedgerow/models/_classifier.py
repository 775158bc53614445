"""Classification of real data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from hedgerow._arguments import finite_number, flag
from hedgerow._class_weight import ClassWeight, check_class_weight, warn_about_keys
from hedgerow._ids import IdsLike
from hedgerow._labels import as_labels, in_order
from hedgerow._rates import conformal_limit, doubt_limit
from hedgerow._types import Array, Floats
from hedgerow._wording import show
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._calibration import REJECT
from hedgerow.models._decisions import Decision, Decisions, decisions_of, read_lead
from hedgerow.models._fitted import Fitted
from hedgerow.models._predictor import Settings
from hedgerow.models._targets import read_labels
from hedgerow.models.objectives import Classes, Objective, Tags
from hedgerow.models.objectives._base import doubt

_EVEN = np.log(2)  # the doubt about a class that is as likely as not


@dataclass(eq=False, repr=False, kw_only=True)
class HedgerowClassifier(ClassifierMixin, BaseHedgerow):  # type: ignore[misc]
    """A classifier for tables, embeddings and text that answers by example, and goes on learning.

    Parameters
    ----------
    n_estimators : int or None, default=None
        The number of trees, shared among the views. By default, 12 beside networks, and 48 where
        the vote answers alone or does best, but 27 for two classes with ``drift``.
    n_views : int, default=3
    encoder : TableEncoder, optional
        Overrides what is made of the columns.
    class_weight : {"balanced", "sqrt"}, dict or None, default=None
        A factor on each class's probability, as in `BoundaryForestClassifier`. The size of a class
        is the weight of its kept rows.
    monotonic_cst : dict from columns to 1 or -1, or a list with 1, -1 or 0 for each, optional
        With 1, the second of two classes never gets less likely when only that column grows. With
        -1, it never gets likelier. Only a correction overrides that.
    max_rows : int or None, default=None
        The most rows to keep. Past it, the model keeps its corrections and a random sample.
    drift : bool, default=False
        Whether the rows are in time order and their pattern changes.
    vote_lead : "auto", int or None, default="auto"
        Stop consulting trees once one class leads by this many. Where that pays, "auto" lets
        ``predict`` stop as early as the held-out rows allowed, and takes the probabilities from all
        the trees. The stated rates always use all.
    random_state, n_jobs, verbose
        As in `BoundaryForestClassifier`.
    """

    class_weight: ClassWeight = None
    vote_lead: int | str | None = "auto"

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        ids: IdsLike | None = None,
        groups: Any = None,
    ) -> Self:
        """Go on learning, from the very first row. Each row is one more vote.

        New classes may come at any time, or be announced in ``classes``. Now and then, as the rows
        grow, the model does a `rebuild`. A stored example's id with another target relabels it.
        """
        declared = None if classes is None else as_labels(classes, "classes")
        return self._partial_fit(X, y, sample_weight, ids, groups, declared)

    def predict(self, X: Any) -> Array:
        """The likeliest class of each row or, for tags, a table of 0 and 1."""
        return self._predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """The calibrated probability of each class or tag, in the order of ``classes_``."""
        return self._predict(X, as_values=True)

    def predict_set(
        self, X: Any, coverage: float = 0.95, *, per_class: bool = False
    ) -> NDArray[np.bool_]:
        """For each row and class, whether it is in a set that holds the true class that often.

        The rate is an average over rows like the held-out ones. With ``per_class``, it holds for
        the rows of each class, rare ones too. A set may be empty.
        """
        flag("per_class", per_class)
        found = self._ask(X).answers()
        doubts = doubt(found.values, found.distances[:, None])
        sets = np.empty(doubts.shape, bool)
        for decision, rows in found.parts:
            sets[rows] = doubts[rows] <= decision.limit(_set_limits, coverage, per_class)
        sets[found.corrected] = found.values[found.corrected] > 0.5
        return sets

    def is_confident(self, X: Any, max_error: float = 0.02) -> NDArray[np.bool_]:
        """The rows that ``predict`` can answer with at most that share wrong.

        The limit holds in nine fits of ten, on rows like the held-out ones.
        """
        found = self._ask(X).answers()
        doubts = found.objective.doubts(found.values, found.distances)
        is_confident = np.empty(len(doubts), bool)
        for decision, rows in found.parts:
            is_confident[rows] = doubts[rows] <= decision.limit(_doubt_limit, max_error)
        is_confident[found.corrected] = True
        return is_confident

    def novelty(self, X: Any) -> Floats:
        """How far each row is from the examples, in the views, raised where they disagree.

        It is far higher for a text of unknown words, for a new category where those are rare, and
        for a number far outside the training range.
        """
        query = self._ask(X)
        return self._learner.read(lambda _: query.novelty())

    def is_unknown(self, X: Any) -> NDArray[np.bool_]:
        """Whether each row's ``novelty`` is beyond that of 95% of the held-out rows."""
        query = self._ask(X)
        return self._learner.read(lambda _: query.unknown())

    def calibrate(
        self, X: Any, y: ArrayLike, reject: float = REJECT, *, ids: IdsLike | None = None
    ) -> Self:
        """Take the probabilities and stated rates from these new rows, until the next ``fit``.

        The model keeps the rows, without learning them, and measures itself on them again after
        each `rebuild`. `forget` removes them by their ``ids``, which are in ``calibration_ids_``.
        ``reject`` is the share of rows like them that ``is_unknown`` should flag.
        """
        reject = finite_number("reject", reject, below=1)
        return self._calibrate(X, y, ids, reject)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are answered rightly."""
        return float(super().score(X, in_order(y, self.target_names_in_), sample_weight))

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted. For tags, their column numbers."""
        return cast("Classes | Tags", self._learner.current.objective).classes.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _settings(self) -> Settings:
        check_class_weight(self.class_weight)
        read_lead(self.vote_lead)
        return super()._settings()

    def _read_y(self, y: Any) -> Array:
        return read_labels(y, type(self).__name__)

    def _objective(self, y: Array, names: list[str] | None) -> Objective:
        objective = Classes.of(y) if y.ndim == 1 else Tags(y.shape[1], y.dtype.name, names)
        self.__dict__.pop("_unknown_keys", None)
        self._check_class_weight(objective)
        return objective

    def _check_class_weight(self, objective: Objective) -> None:
        if self.class_weight is not None and not isinstance(objective, Classes):
            raise ValueError("class_weight does not apply to several tags a row")
        if isinstance(self.class_weight, Mapping) and isinstance(objective, Classes):
            warned = self.__dict__.setdefault("_unknown_keys", set())
            warn_about_keys(self.class_weight, objective.classes, warned)

    def _decide(self, now: Fitted) -> Decisions:
        return decisions_of(now, self.class_weight, self.vote_lead, self._check_class_weight)


def _doubt_limit(decision: Decision, max_error: float) -> float:
    scores, clusters = decision.scores, decision.calibrator.held.clusters
    return doubt_limit(scores.of_answers, scores.is_wrong, clusters, max_error)


def _set_limits(decision: Decision, coverage: float, per_class: bool) -> Floats:
    """The most doubt about a class in a set: one for all the classes, or one for each."""
    objective = cast("Classes | Tags", decision.mapping.objective)
    scores, truth = decision.scores.of_truth, decision.calibrator.held.truth
    own, names = [scores], [""]
    if per_class:
        own = (
            [scores[truth == x] for x in objective.numbers]
            if isinstance(objective, Classes)
            else [*scores.T]
        )
        names = [f" of the class {show(name)}" for name in objective.classes]
    pairs = zip(own, names, strict=True)
    limits = [conformal_limit(x[~np.isnan(x)], coverage, of, tied=_EVEN) for x, of in pairs]
    # A class that came after the held-out rows takes probability from the others.
    is_outdated = decision.calibrator.held.votes.means.shape[1] < objective.places
    return np.array(limits).clip(_EVEN * is_outdated)
