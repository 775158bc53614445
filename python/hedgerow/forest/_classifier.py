"""Classification."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import flag, whole_number
from hedgerow._core import forest as core
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Ints, Metric
from hedgerow.forest._calibration import Calibration, check_reject
from hedgerow.forest._class_weight import ClassWeight, check_class_weight, class_factors
from hedgerow.forest._classes import known_numbers, more_classes, set_first_classes
from hedgerow.forest._cleaning import find_suspects
from hedgerow.forest._columns import install
from hedgerow.forest._ids import CoreIds, IdsLike, as_ids
from hedgerow.forest._labels import as_labels, held_out_numbers
from hedgerow.forest._model import Model, threads_for
from hedgerow.forest._supervised import SupervisedForest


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
    vote_lead : int or None, default=None
        Stop consulting trees once one class leads the next by this many. With 8, answers come
        several times sooner and are nearly all the same.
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
        vote_lead: int | None = None,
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
        self._start(X, y, ids)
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
        self._go_on(X, y, ids, declared=None if classes is None else as_labels(classes, "classes"))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The class with the weightiest vote, and the first of them in a tie.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        model = self._fitted()
        rows = self._rows(X)
        with model.reading:
            forest = model.forest
            return forest.classes[forest.winners(*self._question(forest, rows))]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the vote or, after ``calibrate``, its probability.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of ``classes_``.
        """
        model = self._fitted()
        rows = self._rows(X)
        with model.reading:
            shares = model.forest.fractions(*self._question(model.forest, rows))
        calibration = model.calibration
        return shares if calibration is None else calibration.apply(shares)

    def calibrate(self, X: ArrayLike, y: ArrayLike, reject: float = 0.05) -> Self:
        """Make ``predict_proba`` a probability, and set the limit of ``is_unknown``.

        ``predict`` does not change. The calibration outlasts more learning, but not ``fit``.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Rows that the forest has not learned; several hundred or more.
        y : array-like of shape (rows,)
        reject : float, default=0.05
            The share of rows like these that ``is_unknown`` should flag.
        """
        model = self._fitted()
        rows = self._rows(X)
        labels = self._targets(y, len(rows))
        check_reject(reject)
        with model.reading:
            forest = model.forest
            truth = held_out_numbers(labels, forest.classes)
            shares = forest.fractions(*self._question(forest, rows))
            novelty = self._novelty(forest, rows)
        model.calibration = Calibration.fit(shares, truth, novelty, reject)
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
        model = self._fitted()
        rows = self._rows(X)
        with model.reading:
            return self._novelty(model.forest, rows)

    def is_unknown(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row's ``novelty`` is beyond the limit that ``calibrate`` set.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        calibration = self._fitted().calibration
        if calibration is None:
            raise NotFittedError("is_unknown needs a limit: call calibrate on held-out rows first")
        return self.novelty(X) > calibration.novelty_limit

    @property
    def classes_(self) -> Array:
        """The classes so far, sorted."""
        return self._fitted().forest.classes

    @property
    def suspect_ids_(self) -> Array:
        """With ``clean=True``, the rows that the last ``fit`` or ``rebuild`` left out."""
        suspects = self._fitted().suspect_ids
        if suspects is None:
            raise AttributeError("suspect_ids_ is set by fit or rebuild, with clean=True")
        return suspects

    def _novelty(self, forest: core.Forest, rows: Array) -> Floats:
        """All trees vote, by distance alone, so a calibrated limit outlasts a change of rule."""
        return forest.novelty(rows, True, 0, None, threads_for(rows, self.n_jobs), None)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._lead()
        check_class_weight(self.class_weight)
        flag("clean", self.clean)

    def _lead(self) -> int:
        lead = self.vote_lead
        return 0 if lead is None else whole_number("vote_lead", lead, 1, core.MAX_TREES)

    def _rule(self, forest: core.Forest) -> tuple[bool, int, Floats | None]:
        setting = self.class_weight
        factors = (
            None if setting is None else class_factors(setting, forest.classes, forest.class_counts)
        )
        return self._by_distance(), self._lead(), factors

    def _targets(self, y: Any, count: int) -> Array:
        labels = as_labels(self._require(y))
        if len(labels) != count:
            raise ValueError(f"y must have one label for each of {count} rows, got {len(labels)}")
        return labels

    def _first_targets(self, model: Model, targets: Array) -> Ints:
        return set_first_classes(model, targets)

    def _absorb(
        self,
        model: Model,
        rows: Array,
        targets: Array,
        ids: CoreIds | None,
        *,
        is_new: bool = True,
        declared: Array | None = None,
    ) -> None:
        numbers = known_numbers(model, targets)
        if numbers is not None and (declared is None or known_numbers(model, declared) is not None):
            self._teach(model, rows, numbers, ids, is_new=is_new)
            return
        with more_classes(model, targets, declared) as numbers:
            self._teach(model, rows, numbers, ids, is_new=is_new)

    def _suspects(self, forest: core.Forest, rows: Array, targets: Array | None) -> Array | None:
        if not self.clean or targets is None:
            return None
        return find_suspects(
            rows, targets, self.metric, forest.settings.seed, resolve_threads(self.n_jobs)
        )

    def _explained_labels(self, model: Model, ids: Array, targets: Array) -> Array:
        return model.forest.classes[np.maximum(targets, 0).reshape(ids.shape)]

    def _adopt(
        self, X: ArrayLike, y: ArrayLike, ids: IdsLike, shapes: Sequence[tuple[Ints, Ints]]
    ) -> Self:
        """Become these trees, with a wide root. A shape gives each node's row and parent."""
        rows = self._table(X)
        labels = self._targets(y, len(rows))
        empty = self._new_model(rows, wide_root=True)
        examples = rows, set_first_classes(empty, labels), as_ids(ids, len(rows))
        model = Model.from_shapes(empty.forest, examples, shapes, len(rows))
        install(self, rows.shape[1], None, _model=model)
        return self
