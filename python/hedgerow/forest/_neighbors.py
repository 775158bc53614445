"""Approximate nearest neighbors."""

from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike

from hedgerow._arguments import whole_number
from hedgerow._progress import progress
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Metric
from hedgerow.forest._base import BaseForest, engine_of
from hedgerow.forest._columns import later_rows
from hedgerow.forest._ids import IdsLike


class BoundaryForestNeighbors(BaseForest):
    """Approximate nearest neighbors, from trees that store every row and learn online.

    Parameters
    ----------
    n_estimators : int, default=50
        More trees find more of the true neighbors, in more time.
    max_children, metric, shuffle, random_state, n_jobs, verbose
        As in `BoundaryForestClassifier`.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns of ``X`` had names.
    metadata_ : dict
        The caller's notes, as JSON data. They are saved with the model.
    """

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        max_children: int | None = 50,
        metric: Metric = "euclidean",
        shuffle: bool = True,
        random_state: Any = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_children = max_children
        self.metric = metric
        self.shuffle = shuffle
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None, *, ids: IdsLike | None = None) -> Self:
        """Start afresh, and store these rows.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : ignored
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions.
        """
        return self._fit(X, None, ids)

    def partial_fit(
        self, X: ArrayLike, y: object = None, classes: object = None, *, ids: IdsLike | None = None
    ) -> Self:
        """Store more rows, in the order given. One already stored under its id is skipped.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y, classes : ignored
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions in all the input so far.
        """
        return self._partial_fit(X, None, ids)

    @overload
    def kneighbors(
        self, X: ArrayLike, n_neighbors: int = 5, return_distance: Literal[True] = True
    ) -> tuple[Floats, Array]: ...
    @overload
    def kneighbors(
        self, X: ArrayLike, n_neighbors: int = 5, *, return_distance: Literal[False]
    ) -> Array: ...

    def kneighbors(
        self, X: ArrayLike, n_neighbors: int = 5, return_distance: bool = True
    ) -> tuple[Floats, Array] | Array:
        """Find the nearest of the stored rows that the trees compare with each row.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        n_neighbors : int, default=5
            At most the number of stored rows.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (rows, n_neighbors)
            Exact, and nearest first. Only if ``return_distance``.
        ids : ndarray of shape (rows, n_neighbors)
            Distinct in each row.
        """
        engine = engine_of(self)
        rows = later_rows(self, X)
        count = whole_number("n_neighbors", n_neighbors, 1, 2**31 - 1)
        with engine.lock.reading:
            if len(rows) == 1:
                distances, ids = engine.forest.neighbors(rows, count, 1, None)
            else:
                threads = resolve_threads(self.n_jobs)
                with progress(self.verbose, "searching", len(rows)) as report:
                    distances, ids = engine.forest.neighbors(rows, count, threads, report)
        return (distances, ids) if return_distance else ids
