"""Classification."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from hedgerow._arguments import whole_number
from hedgerow._class_weight import ClassWeight, check_class_weight, warn_about_keys
from hedgerow._core import forest as core
from hedgerow._ids import IdsLike
from hedgerow._labels import as_labels, labels_for
from hedgerow._types import Array, Floats, Metric
from hedgerow.forest._base import SupervisedForest
from hedgerow.forest._calibration import Calibration, check_reject
from hedgerow.forest._columns import later_rows
from hedgerow.forest._engine import Voting
from hedgerow.forest._recipe import Recipe


class BoundaryForestClassifier(ClassifierMixin, SupervisedForest):  # type: ignore[misc]
    """An online classifier that answers with a vote among stored examples.

    Each tree stores the rows that it would have answered wrongly, and drops the rest. Straight
    after learning a row, the forest gives that row its label.

    Parameters
    ----------
    n_estimators : int, default=50
        The number of trees.
    max_children : int or None, default=50
        The most children that a node may have.
    metric : {"euclidean", "cosine", "manhattan"} or callable, default="euclidean"
        A function takes two float64 rows and returns their distance. It is slow.
    weights : {"distance", "uniform"}, default="distance"
        Whether a vote counts as one over its distance, or as one.
    vote_lead : "auto", int or None, default="auto"
        Stop consulting trees once one class leads the next by this many. None consults them all,
        as published. With "auto", ``predict`` stops at a lead of 7 or if the first 5 trees agree
        (10 and 6 with under 5,000 stored examples), and ``predict_proba`` and ``explain`` consult
        all. "auto" is None with a ``class_weight``.
    max_nodes : int or None, default=None
        The most nodes in a tree. At the limit, a tree drops the leaves that have been of least use.
    shuffle : bool, default=True
        Whether ``fit`` shuffles the rows. ``partial_fit`` never does.
    replay : int, default=0
        The size of a random sample of dropped rows, kept for ``rebuild``.
    clean : bool, default=False
        Whether ``fit`` and ``rebuild`` leave out rows whose neighbors contradict their labels.
    class_weight : {"balanced", "sqrt"}, dict or None, default=None
        A factor on each class's votes: one over the number of its rows so far, one over the root
        of that number, or as given, with 1 for a class that is not. With "sqrt", a class taught
        with a few examples can compete with large ones.
    random_state : int, NumPy generator or None, default=None
    n_jobs : int or None, default=-1
        The most threads to use; -1 is all that the process may. It never changes a result.
    verbose : bool, default=False
        Whether to show a progress bar while learning.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns of ``X`` had names.
    metadata_ : dict
        The caller's notes, as JSON data. They are saved with the model.
    """

    _task = "classification"

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        max_children: int | None = 50,
        metric: Metric = "euclidean",
        weights: str = "distance",
        vote_lead: int | str | None = "auto",
        max_nodes: int | None = None,
        shuffle: bool = True,
        replay: int = 0,
        clean: bool = False,
        class_weight: ClassWeight = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_children = max_children
        self.metric = metric
        self.weights = weights
        self.vote_lead = vote_lead
        self.max_nodes = max_nodes
        self.shuffle = shuffle
        self.replay = replay
        self.clean = clean
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, *, ids: IdsLike | None = None) -> Self:
        """Start afresh, and learn these rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,)
            Whole numbers, booleans or text.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions.
        """
        engine = self._fit(X, y, ids)._fitted
        if self.class_weight is not None:
            warn_about_keys(self.class_weight, engine.forest.classes, engine.unknown_keys)
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        *,
        ids: IdsLike | None = None,
    ) -> Self:
        """Go on learning, in the order given. New classes may appear at any time.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of shape (rows,)
        classes : array-like, optional
            Classes to add to ``classes_``, even if ``y`` lacks them.
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions in all the input so far. A stored
            example's id, with the same row, corrects its label.
        """
        if classes is None:
            return self._partial_fit(X, y, ids)
        return self._partial_fit(X, y, ids, declared=as_labels(classes, "classes"))

    def predict(self, X: ArrayLike) -> Array:
        """The class with the weightiest vote, and the first of them in a tie.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        engine, own = self._require_fit(), self.__dict__
        answer = None if "feature_names_in_" in own else engine.single.predict(engine, own, X)
        if answer is not None:
            return answer
        rows = later_rows(self, X)
        if rows is not X and (answer := engine.single.predict(engine, own, rows)) is not None:
            return answer
        rules = {name: getattr(self, name) for name in ("weights", "vote_lead", "class_weight")}
        voting = self._voting()
        if rules["class_weight"] is None:
            engine.single.allow_answers(rules, voting[0], voting[1])
        winners, classes = engine.vote(core.Forest.winners, rows, *voting)
        return classes.take(winners)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's fraction of the vote or, after ``calibrate``, its probability.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of ``classes_``.
        """
        engine, rows = self._require_fit(), later_rows(self, X)
        return engine.calibrated(*engine.vote(core.Forest.fractions, rows, *self._voting()))

    def calibrate(self, X: ArrayLike, y: ArrayLike, reject: float = 0.05) -> Self:
        """Make ``predict_proba`` a probability, and set the limit of ``is_unknown``.

        ``predict`` does not change, so it may name a rare class that is not the likeliest. The
        calibration outlasts more learning, but not ``fit``.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Rows that the forest has not learned; several hundred or more.
        y : array-like of shape (rows,)
        reject : float, default=0.05
            The share of rows like these that ``is_unknown`` should flag.
        """
        engine = self._require_fit()
        rows = later_rows(self, X)
        labels = labels_for(y, len(rows))
        check_reject(reject)

        def fractions_of(some: slice) -> Floats:
            return engine.vote(core.Forest.fractions, rows[some], *self._voting())[0]

        with engine.lock.between_updates:
            novelty, classes = engine.novelty(rows, self.n_jobs), engine.forest.classes
            engine.calibration = Calibration.fit(fractions_of, classes, labels, novelty, reject)
        return self

    def novelty(self, X: ArrayLike) -> Floats:
        """How far each row is from the stored examples, in the units of the metric.

        It is the harmonic mean distance of the three nearest examples that the trees answer with,
        raised a little where the trees disagree. It is 0 on such an example, and does not depend
        on ``weights``, ``vote_lead`` or ``class_weight``.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._require_fit().novelty(later_rows(self, X), self.n_jobs)

    def is_unknown(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row's ``novelty`` is beyond the limit that ``calibrate`` set.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        return self._require_fit().novelty_limit() < self.novelty(X)

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted."""
        return self._require_fit().forest.classes

    @property
    def suspect_ids_(self) -> Array:
        """With ``clean=True``, the rows that the last ``fit`` or ``rebuild`` left out."""
        suspects = self._require_fit().suspect_ids
        if suspects is None:
            raise AttributeError("suspect_ids_ is set by fit or rebuild, with clean=True")
        return suspects

    def _voting(self) -> Voting:
        if isinstance(self.vote_lead, str) and self.vote_lead == "auto":
            # A lead in numbers says little once some classes' votes count for more.
            lead = core.AUTO_LEAD if self.class_weight is None else 0
        else:
            name = "vote_lead (unless 'auto')"
            lead = whole_number(name, self.vote_lead, 1, core.MAX_TREES, optional=True)
        return super()._voting()[0], lead, self.class_weight, self.n_jobs

    def _recipe(self) -> Recipe:
        check_class_weight(self.class_weight)
        return super()._recipe()
