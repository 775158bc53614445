"""Approximate nearest neighbors."""

from dataclasses import dataclass
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from hedgerow._arguments import one_of, whole_number
from hedgerow._progress import progress
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats
from hedgerow.forest._base import BaseForest


@dataclass(eq=False, repr=False, kw_only=True)
class BoundaryForestNeighbors(BaseForest):
    """Approximate nearest neighbors, from trees that store every row and learn online.

    Parameters
    ----------
    n_estimators : int, default=50
        More trees find more of the true neighbors, in more time.
    beam_width : int or None, default=16
        A search descends the first 8 trees. Then it compares the parents and children, in every
        tree, of the nearest rows so far: this many, or ``n_neighbors`` if that is more. A wider
        beam finds more, in more time. None descends every tree instead, as published.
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

    _task = "retrieval"

    beam_width: int | None = 16

    @overload
    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int = 5,
        return_distance: Literal[True] = True,
    ) -> tuple[Floats, Array]: ...
    @overload
    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int = 5, *, return_distance: Literal[False]
    ) -> Array: ...

    def kneighbors(
        self, X: ArrayLike | None = None, n_neighbors: int = 5, return_distance: bool = True
    ) -> tuple[Floats, Array] | Array:
        """Find the nearest of the stored rows that the trees compare with each row.

        Parameters
        ----------
        X : array-like of shape (rows, columns), optional
            By default the stored rows, sorted by id, none of which is its own neighbor.
        n_neighbors : int, default=5
            At most the number of stored rows, or one less without ``X``.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (rows, n_neighbors)
            Exact, and nearest first. Only if ``return_distance``.
        ids : ndarray of shape (rows, n_neighbors)
            Distinct in each row.
        """
        distances, ids, _ = self._search(X, n_neighbors, by_position=False)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int = 5, mode: str = "connectivity"
    ) -> csr_matrix:
        """The result of ``kneighbors`` as a sparse matrix.

        Parameters
        ----------
        X, n_neighbors
            As in ``kneighbors``.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether a neighbor's entry is 1 or its distance.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (rows, stored rows)
            The columns are sorted by id, numbers before text, so default ids give the order of
            the input.
        """
        one_of("mode", mode, ("connectivity", "distance"))
        distances, found, stored = self._search(X, n_neighbors, by_position=True)
        values = distances.ravel() if mode == "distance" else np.ones(found.size)
        offsets = np.arange(len(found) + 1) * found.shape[1]
        return csr_matrix((values, found.ravel(), offsets), (len(found), stored))

    def _search(self, X: Any, n_neighbors: int, by_position: bool) -> tuple[Floats, Array, int]:
        """The distances, the ids or their places when sorted, and the number of stored rows."""
        engine = self._fitted
        rows = None if X is None else self._rows(engine, X)
        count, beam = whole_number("n_neighbors", n_neighbors, 1, 2**31 - 1), self._beam()
        with engine.lock.reading:
            search, stored = engine.forest.neighbors, engine.forest.size
            if rows is None and count >= stored:
                raise ValueError(
                    f"without X, n_neighbors must be below the {stored:,} examples stored, "
                    f"got {count}"
                )
            if (total := stored if rows is None else len(rows)) == 1:
                return *search(rows, count, 1, None, beam, by_position), stored
            with progress(self.verbose, "searching", total) as report:
                threads = resolve_threads(self.n_jobs)
                return *search(rows, count, threads, report, beam, by_position), stored

    def _beam(self) -> int:
        return whole_number("beam_width", self.beam_width, 1, 2**31 - 1, optional=True)

    def _settings(self) -> dict[str, Any]:
        self._beam()
        return super()._settings()
