"""What an estimator can do with its stored examples, if its fit is a `ForestEngine`."""

from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arguments import whole_number
from hedgerow._arrays import readable, to_numpy
from hedgerow._ids import IdsLike, as_ids, shaped_ids
from hedgerow._types import Array
from hedgerow.forest._columns import check_targets
from hedgerow.forest._engine import ForestEngine, Voting
from hedgerow.forest._estimator import RowEstimator
from hedgerow.forest._explanation import Explanation
from hedgerow.forest._tree import BoundaryTree, trees_of

Engine = TypeVar("Engine", bound=ForestEngine)


class StoredExamples(RowEstimator[Engine]):
    _task: ClassVar[str]
    n_jobs: int | None
    verbose: bool

    def _voting(self) -> Voting:
        """The arguments of the engine's ``vote``, checked."""
        return True, 0, None, self.n_jobs

    def forget(self, ids: IdsLike) -> int:
        """Remove stored examples from the answers, from memory and from files saved later.

        The nodes that hung below them are learned again: a classifier or regressor may then drop
        some of those, and retrieval drops none. Ids that are not stored are ignored.

        Parameters
        ----------
        ids : int, str or array-like of them

        Returns
        -------
        int
            How many of the examples were stored.
        """
        engine, names = self._fitted, as_ids(ids)
        with engine.lock.updating:
            count = engine.forget(names, n_jobs=self.n_jobs)
            if self._adapter:
                self._adapter.forget_all_but(self.example_ids_)
        return count

    @property
    def n_samples_seen_(self) -> int:
        """How many rows the forest has been given, the dropped ones too."""
        return self._fitted.read(lambda forest: forest.seen)

    @property
    def example_ids_(self) -> Array:
        """The ids of the stored examples, the ``replay`` sample included, in the order learned."""
        return self._fitted.read(lambda forest: forest.ids())

    @property
    def estimators_(self) -> list[BoundaryTree]:
        """The trees, read-only."""
        return trees_of(self._fitted)

    def get_examples(self, ids: IdsLike) -> Array:
        """The stored rows with these ids.

        Parameters
        ----------
        ids : array-like of int or str, of any shape

        Returns
        -------
        ndarray of the shape of ``ids``, with one more dimension for the columns
        """
        engine, (names, shape) = self._fitted, shaped_ids(ids)
        rows = engine.examples(names)
        return rows.reshape(*shape, *rows.shape[1:])

    def explain(self, X: ArrayLike) -> Explanation:
        """The stored example that each tree answers with, and the weight of its vote.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        rows = self._rows(engine := self._fitted, X)
        (ids, labels, distances, weights), classes = engine.vote("ballots", rows, *self._voting())
        if engine.has_classes:
            labels = classes[np.maximum(labels, 0).reshape(ids.shape)]
        elif labels.ndim == 2:
            labels = labels.reshape(ids.shape if engine.is_flat else (*ids.shape, -1))
        else:
            labels = ids
        return Explanation(ids, labels, distances, weights)

    def decision_path(self, x: ArrayLike, tree: int = 0) -> Array:
        """The ids from one tree's root to the node that is locally closest to one row.

        Parameters
        ----------
        x : array-like of shape (columns,) or (1, columns)
        tree : int, default=0
        """
        engine, given = self._fitted, readable(x)
        is_named = self._adapter or hasattr(self, "feature_names_in_")
        if is_named and hasattr(given, "iloc") and given.ndim == 1:
            given = given.to_frame().T.infer_objects()
        elif np.ndim(given) == engine.row_axes:
            given = np.asarray(given)[None]
        if len(row := self._rows(engine, given)) != 1:
            raise ValueError(f"x must be one row, got {len(row)}")
        with engine.lock.reading:
            count = engine.forest.settings.trees
            tree = whole_number("tree", tree, -count, count - 1) % count
            return engine.forest.path_ids(tree, row)


class LabeledExamples(StoredExamples[Engine]):
    def relabel(self, ids: IdsLike, y: ArrayLike) -> Self:
        """Correct the targets of stored examples, in every tree that holds them.

        Each is then learned again, so that the forest gives its row the new answer.

        Parameters
        ----------
        ids : int, str or array-like of them
            All must be stored; see ``example_ids_``.
        y : array-like with one target for each id, or one target for all
        """
        y = to_numpy(y)
        engine, names = self._fitted, as_ids(ids, is_paired=np.ndim(y) > 0)
        if len(names):
            is_one = np.ndim(y) == 0 or (np.ndim(y) == 1 and engine.forest.settings.outputs > 1)
            given = np.repeat(np.asarray(y)[None], len(names), axis=0) if is_one else y
            targets = check_targets(self._task, given, len(names))
            options: dict[str, Any] = {"n_jobs": self.n_jobs, "verbose": self.verbose}
            with engine.lock.updating:
                engine.teach(engine.forest.rows(names), targets, ids=names, is_new=False, **options)
        return self
