"""What the two semi-supervised classifiers share."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from hedgerow._arguments import draw_seed, one_of, whole_number
from hedgerow._core import forest as core
from hedgerow._records import from_state
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Ints, Metric
from hedgerow.forest._columns import column_names, first_rows, later_rows
from hedgerow.forest._engine import saved_metric
from hedgerow.forest._estimator import RowEstimator
from hedgerow.semi_supervised._answers import Answers, Rate
from hedgerow.semi_supervised._labeling import NO_LABELS, as_column, as_row_numbers
from hedgerow.semi_supervised._precomputed import as_distances
from hedgerow.semi_supervised._structure import Recipe, Structure, check_metric, check_row_count

_MAX_NEIGHBORS = 1_000
_MAX_COUNT = 2**63 - 1


@dataclass(eq=False, repr=False)
class BaseTreeClassifier(ClassifierMixin, RowEstimator[Answers]):  # type: ignore[misc]
    """Every change builds new `Answers` and then swaps them in, so a failed one changes nothing."""

    n_estimators: int = 16
    _: KW_ONLY
    linkage: str = "diffusion"
    metric: Metric = "euclidean"
    n_neighbors: int = 10
    random_state: Any = None
    n_jobs: int | None = -1
    verbose: bool = False

    def _rate(self) -> Rate:
        """The rate parameter, checked. Tree Nearest Neighbor has none."""
        return None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.metric == "precomputed"
        return tags

    def _check_parameters(self) -> Recipe:
        trees = whole_number("n_estimators", self.n_estimators, 1, core.MAX_TREES)
        k = whole_number("n_neighbors", self.n_neighbors, 1, _MAX_NEIGHBORS)
        one_of("linkage", self.linkage, ("diffusion", "average"))
        check_metric(self.metric)
        if self.metric == "precomputed" and self.linkage == "average":
            raise ValueError("metric='precomputed' needs linkage='diffusion', got 'average'")
        self._rate()
        return Recipe(self.metric, k, trees, resolve_threads(self.n_jobs), bool(self.verbose))

    @property
    def classes_(self) -> Array:
        """The classes that have a label, sorted."""
        return self._fitted.labels.classes

    @property
    def transduction_(self) -> Array:
        """The class of each row given to `fit`. A labeled row keeps its label.

        All are −1 while no row has one.
        """
        return self._fitted.best_by_row

    @property
    def label_distributions_(self) -> Floats:
        """The class probabilities of the rows given to `fit`, of shape (rows, classes)."""
        return self._fitted.by_row

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Build the trees over all rows, and label them.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            With ``metric="precomputed"``, distances of shape (rows, rows), best as a sparse graph.
        y : array-like of shape (rows,)
            −1, None or NaN marks a row with no label. If no row has one, use −1 or None; then
            `suggest` says where to begin.
        """
        recipe = self._check_parameters()
        # Converting X could take far more memory than X itself.
        shape = getattr(X, "shape", (len(X),) if isinstance(X, list | tuple) else ())
        check_row_count(shape[0] if shape else 0, self.linkage)
        rows: Any
        if self.metric == "precomputed":
            rows, names = as_distances(X), None
        else:
            rows, names = first_rows(self, X), column_names(X)
            core.check_values(rows)
        check_row_count(count := rows.shape[0], self.linkage)
        column = as_column(y, count)
        if column.dtype.kind == "f" and np.isnan(column).all():
            raise ValueError("y contains only NaN; if no row has a label yet, pass -1 for each")
        labeling = NO_LABELS.updated(np.arange(count), column)

        seed = draw_seed(self.random_state)
        if self.linkage == "average":
            structure = Structure.by_average(rows, recipe)
        else:
            structure = Structure.by_diffusion(rows, recipe, seed)
        self._install(Answers.solve(structure, labeling, self._rate(), recipe.threads), names)
        return self

    def add_labels(self, rows: ArrayLike, y: ArrayLike) -> Self:
        """Add, correct or remove labels, without building the trees again.

        The result is that of `fit` with all the labels and the same seed. Other threads may go on
        asking meanwhile.

        Parameters
        ----------
        rows : int or array-like of int, of shape (labels,)
            Positions in the ``X`` given to `fit`, or a boolean mask over it. If a row is listed
            twice, its last label counts.
        y : label or array-like of shape (labels,)
            New classes are welcome. −1, None or NaN removes a row's label.
        """
        while True:
            old = self._fitted
            numbers = as_row_numbers(rows, len(old.structure.leaf_of_row))
            is_single = y is None or getattr(y, "ndim", 1) == 0 or np.isscalar(y)
            labels = [np.asarray(y).item()] * len(numbers) if is_single else y
            labeling = old.labels.updated(numbers, as_column(labels, len(numbers)))
            new = Answers.solve(old.structure, labeling, self._rate(), resolve_threads(self.n_jobs))
            if self._fitted is old:  # Otherwise another thread's labels came first.
                self._fitted = new
                return self

    def suggest(self, n: int = 10) -> Ints:
        """The unlabeled rows that are most worth labeling next, best first.

        They are typical rows of large groups that are in doubt or far from any label, and they are
        spread out: each is chosen as if those before it had labels.

        Parameters
        ----------
        n : int, default=10

        Returns
        -------
        ndarray of int, of shape (n,)
            Positions in the ``X`` given to `fit`. Shorter if fewer rows lack a label.
        """
        answers, count = self._fitted, whole_number("n", n, 0, _MAX_COUNT)
        return answers.structure.core.suggest(answers.labels.core, answers.proba, count)

    def suspects(self, n: int = 10) -> Ints:
        """The labeled rows that the other labels contradict most, worst first.

        Rows are ranked by the probability that the trees give to their class when their own label
        is left out. Outliers get the benefit of the doubt. The only example of a class ranks high.

        Parameters
        ----------
        n : int, default=10

        Returns
        -------
        ndarray of int, of shape (n,)
            Positions in the ``X`` given to `fit`. Shorter if fewer rows have a label.
        """
        answers, count = self._fitted, whole_number("n", n, 0, _MAX_COUNT)
        return answers.suspects(resolve_threads(self.n_jobs))[:count]

    def _ask(self, X: ArrayLike) -> tuple[Array, Floats]:
        answers = self._fitted
        rows: Any
        if answers.structure.metric == "precomputed":
            rows = as_distances(X, answers.columns)
        else:
            rows = later_rows(self, X)
        if len(answers.labels.classes) == 0:
            raise NotFittedError("no row has a label yet: call add_labels before you predict")
        nearest = answers.structure.neighbors(rows, resolve_threads(self.n_jobs))
        return answers.labels.classes, answers.structure.core.blend(*nearest, answers.proba)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Class probabilities for new rows, from their ``n_neighbors`` nearest fitted rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            With ``metric="precomputed"``, the distances to the fitted rows.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        return self._ask(X)[1]

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of new rows. For the rows given to `fit`, see ``transduction_``.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
        """
        classes, proba = self._ask(X)
        predicted: Array = classes[proba.argmax(axis=1)]
        return predicted

    def _supplied(self) -> dict[str, Any]:
        return {"metric": self._fitted.structure.metric}

    def _get_state(self) -> dict[str, Any]:
        self._check_parameters()
        return super()._get_state()

    def _restore(self, state: dict[str, Any], supplied: dict[str, Any]) -> Answers:
        metric = check_metric(saved_metric(state["structure"]["metric"], supplied.get("metric")))
        answers = from_state(Answers, state, metric=metric)
        if state["parameters"]["metric"] is None:
            self.metric = supplied.get("metric", metric)
        self._check_parameters()
        if (answers.rate is None) != (self._rate() is None or len(answers.labels.rows) == 0):
            raise ValueError("only Tree-Based Bayes with labels has a rate")
        return answers
