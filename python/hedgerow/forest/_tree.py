"""One boundary tree, for other code to build on. NumPy only."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arguments import whole_number
from hedgerow._arrays import as_rows, to_numpy
from hedgerow._core import forest as core
from hedgerow._ids import IdsLike, as_ids
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Ints, Metric
from hedgerow.forest._engine import ForestEngine

_NO_ROWS = np.empty((0, 1))


@dataclass(frozen=True, eq=False)
class Paths:
    """The descents of some rows through a tree, as flat index arrays like a CSR matrix's.

    Attributes
    ----------
    nodes, row_offsets : ndarray of int64
        Row ``i`` visits ``nodes[row_offsets[i]:row_offsets[i + 1]]``, from the root to its locally
        closest node.
    candidates, step_offsets : ndarray of int64
        The neighborhood of ``nodes[s]`` is ``candidates[step_offsets[s]:step_offsets[s + 1]]``:
        the node itself, unless it is full, then its children, oldest first.
    """

    nodes: Ints
    row_offsets: Ints
    candidates: Ints
    step_offsets: Ints


class BoundaryTree:
    """One boundary tree, with integer labels.

    Nodes are numbered by age: the root is 0, and a parent comes before its children. The arrays
    that the attributes give are copies. The members of a forest's ``estimators_`` are read-only
    trees that follow the forest as it learns.

    Parameters
    ----------
    max_children : int or None, default=None
        The most children that a node may have.
    metric : {"euclidean", "cosine", "manhattan"} or callable, default="euclidean"
        A function takes two float64 rows and returns their distance.
    """

    def __init__(self, max_children: int | None = None, metric: Metric = "euclidean") -> None:
        limit = whole_number("max_children", max_children, 1, core.MAX_NODES, optional=True)
        settings = core.Settings(trees=1, max_children=limit)
        # The first rows decide the width and the type, and replace this forest.
        self._engine = ForestEngine(core.Forest(settings, _NO_ROWS, metric))
        self._index = 0
        self._is_view = False

    def insert(
        self, X: ArrayLike, y: ArrayLike, *, ids: IdsLike | None = None
    ) -> NDArray[np.bool_]:
        """Learn rows, in the order given.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        y : array-like of int, of shape (rows,)
        ids : array-like of non-negative int or str, of shape (rows,), optional
            Names for the rows. By default, their positions in all the input so far.

        Returns
        -------
        kept : ndarray of bool, of shape (rows,)
            Whether each row became a node, or took over the node of an identical row.
        """
        if self._is_view:
            raise ValueError("this tree belongs to a forest and is read-only; teach the forest")
        rows, labels = as_rows(X), np.asarray(to_numpy(y))
        if labels.shape != (len(rows),):
            raise ValueError(f"y must have the shape ({len(rows)},), got {labels.shape}")
        if labels.size and labels.dtype.kind not in "biu":
            raise ValueError(f"y must hold 64-bit integers, got the type {labels.dtype}")
        if labels.dtype == np.uint64 and int(labels.max(initial=0)) >= 2**63:
            raise ValueError(f"y must hold integers below 2**63, got {labels.max()}")
        names = None if ids is None else as_ids(ids, len(rows))
        with self._engine.lock.writing:
            forest = self._engine.forest
            if forest.seen == 0:
                forest = core.Forest(forest.settings, rows, forest.metric)
            try:
                return forest.learn(rows, labels, names, None, True, 1, None)
            finally:
                if forest.seen:
                    self._engine.forest = forest

    def query(self, X: ArrayLike) -> tuple[Ints, Floats]:
        """Find the locally closest node of each row.

        Parameters
        ----------
        X : array-like of shape (rows, columns)

        Returns
        -------
        nodes : ndarray of int64, of shape (rows,)
        distances : ndarray of float64, of shape (rows,)
        """
        threads = resolve_threads(-1, len(rows := as_rows(X)))
        return self._engine.read(core.Forest.query, self._index, rows, threads)

    def paths(self, X: ArrayLike) -> Paths:
        """Trace the descent of each row, with the candidates of every step.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
        """
        threads = resolve_threads(-1, len(rows := as_rows(X)))
        return Paths(*self._engine.read(core.Forest.paths, self._index, rows, threads))

    def with_points(self, P: ArrayLike) -> Self:
        """Make a separate tree with the same shape, labels and ids, and new coordinates.

        Parameters
        ----------
        P : array-like of shape (len(tree), any number of columns)
        """
        rows = as_rows(P, "P")
        try:
            core.check_values(rows)
        except ValueError as error:
            raise ValueError(f"P{str(error).removeprefix('X')}") from None
        with self._engine.lock.reading:
            moved = self._engine.forest.tree_with_points(self._index, rows)
            moved.seen = self._engine.forest.seen if len(rows) else 0
        return self._of(ForestEngine(moved), 0, is_view=moved.settings.outputs > 0)

    @classmethod
    def _of(cls, engine: ForestEngine, index: int, *, is_view: bool) -> Self:
        tree = cls.__new__(cls)
        tree._engine, tree._index, tree._is_view = engine, index, is_view
        return tree

    def __len__(self) -> int:
        return self._engine.read(core.Forest.node_count, self._index)

    def __repr__(self) -> str:
        return f"<BoundaryTree of {len(self)} nodes>"

    @property
    def max_children(self) -> int | None:
        """The most children that a node may have."""
        return self._engine.forest.settings.max_children or None

    @property
    def metric(self) -> Metric:
        """The name or function of the distance."""
        return self._engine.forest.metric

    @property
    def parent(self) -> Ints:
        """Each node's parent, and -1 for the root."""
        return self._engine.read(core.Forest.node_parents, self._index)

    @property
    def labels(self) -> Array:
        """Each node's label. In a forest, an index into ``classes_`` or a regression target."""
        labels = self._engine.read(core.Forest.node_targets, self._index)
        return labels[:, 0] if labels.shape[1:] == (1,) else labels

    @property
    def ids(self) -> Array:
        """The id of each node's example."""
        return self._engine.read(core.Forest.node_ids, self._index)

    @property
    def points(self) -> Array:
        """Each node's row, of shape (nodes, columns)."""
        return self._engine.read(core.Forest.node_rows, self._index)


def trees_of(engine: ForestEngine) -> list[BoundaryTree]:
    """Read-only views of the engine's trees."""
    return [BoundaryTree._of(engine, k, is_view=True) for k in range(engine.forest.settings.trees)]


def tree_from_nodes(rows: Array, targets: Array, ids: Array, parent: Ints) -> BoundaryTree:
    """A Euclidean tree with a node for each row, and no child limit."""
    tree = BoundaryTree()
    empty = core.Forest(tree._engine.forest.settings, rows, tree.metric)
    tree._engine.forest = empty.with_trees(rows, targets, ids, [(np.arange(len(rows)), parent)])
    return tree
