"""Building a tree from a sample: by selection, or by plain insertion."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hedgerow import BoundaryTree
from hedgerow._arguments import finite_number, whole_number
from hedgerow._arrays import as_rows, to_numpy
from hedgerow._core import learned
from hedgerow._types import Ints
from hedgerow.forest._tree import tree_from_nodes


class TreeNodes(NamedTuple):
    """A tree without coordinates: each node's row and parent."""

    rows: Ints
    parent: Ints

    def over(self, positions: Ints) -> "TreeNodes":
        """The same tree, if its rows were taken from these positions of a larger table."""
        return TreeNodes(positions[self.rows], self.parent)


def select_tree(
    points: ArrayLike | Tensor,
    labels: ArrayLike | Tensor,
    *,
    max_nodes: int | None = None,
    min_gain: float = 0.005,
) -> BoundaryTree:
    """A small Euclidean tree that holds every class, to train `BoundaryTreeLoss` against.

    It starts with the most central row of each class, as a root and its children. A row that is
    answered wrongly is then attached to the node that it reaches, as in any boundary tree, but
    only if that puts enough other rows right. Outliers and wrong labels therefore stay out.

    Parameters
    ----------
    points : array or tensor of shape (n_rows, D)
        The embeddings of a sample, in random order.
    labels : integer array or tensor of shape (n_rows,)
    max_nodes : int, optional
        At least the number of classes.
    min_gain : float
        The share of the rows that a further node must put right, net; never fewer than 3 rows.

    Returns
    -------
    BoundaryTree
        Its ``ids`` are positions in `points`.
    """
    X, y = np.asarray(to_numpy(points), dtype=np.float32), np.asarray(to_numpy(labels))
    if X.ndim != 2 or not X.size:
        raise ValueError(f"points must be 2-d and not empty, got shape {X.shape}")
    if y.shape != X.shape[:1] or y.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be integers of shape {X.shape[:1]}, got {y.dtype} of shape {y.shape}"
        )
    if not (finite := np.isfinite(X).all(axis=1)).all():
        raise ValueError(f"points must be finite, got NaN or infinity in row {finite.argmin()}")
    classes, codes = np.unique(y, return_inverse=True)
    check_max_nodes(max_nodes, len(classes))
    rows, parent = select(X, codes, max_nodes, finite_number("min_gain", min_gain, below=1))
    return as_tree(X[rows], y[rows], TreeNodes(rows, parent))


def check_max_nodes(max_nodes: object, n_classes: int) -> None:
    if max_nodes is not None and whole_number("max_nodes", max_nodes, 1) < n_classes:
        raise ValueError(
            f"max_nodes must be at least the number of classes, {n_classes}, got {max_nodes}"
        )


def select(
    points: NDArray[Any],
    codes: Ints,
    max_nodes: int | None,
    min_gain: float,
    start: TreeNodes | None = None,
) -> TreeNodes:
    """Grow `start`, or else a tree of each class's central row."""
    rows, parent = start or TreeNodes(*np.empty((2, 0), dtype=np.int64))
    limit = min(max_nodes or len(points), len(points))
    least = max(3, math.ceil(min_gain * len(points)))
    return TreeNodes(*learned.select_tree(points, codes, rows, parent, limit, least))


def insert(
    points: NDArray[Any], codes: Ints, max_nodes: int | None, count: int | None = None
) -> TreeNodes:
    """The boundary tree of the first `count` rows, in order. Absent classes join its root."""
    tree = BoundaryTree()
    tree.insert(points[:count], codes[:count])
    rows = np.asarray(tree.ids, dtype=np.int64)
    classes, first_row = np.unique(codes, return_index=True)
    # Insertion stops where the rest of `max_nodes` is needed for the classes still absent.
    is_spare = np.ones(len(rows), dtype=bool)
    is_spare[np.unique(codes[rows], return_index=True)[1]] = False
    size = np.count_nonzero(is_spare.cumsum() <= (max_nodes or len(points)) - len(classes))
    absent = first_row[~np.isin(classes, codes[rows[:size]])]
    parent = np.concatenate([tree.parent[:size], np.zeros_like(absent)])
    return TreeNodes(np.concatenate([rows[:size], absent]), parent)


def as_tree(points: NDArray[Any], labels: Ints, shape: TreeNodes) -> BoundaryTree:
    """`points` and `labels` are by node."""
    return tree_from_nodes(as_rows(points), labels, shape.rows, shape.parent)


def error_of(tree: BoundaryTree, points: NDArray[Any], codes: Ints) -> float:
    return float(np.mean(tree.labels[tree.query(points)[0]] != codes))
