"""Selecting a small tree from a sample."""

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from hedgerow import BoundaryTree
from hedgerow._arguments import finite_number, whole_number
from hedgerow._arrays import as_rows, to_numpy
from hedgerow._core import learned
from hedgerow.forest._tree import tree_from_nodes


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
    gain = finite_number("min_gain", min_gain, below=1)
    rows, parent = learned.select_tree(X, codes, min(max_nodes or 0, len(X)), gain)
    return tree_from_nodes(as_rows(X[rows]), y[rows], rows, parent)


def check_max_nodes(max_nodes: object, n_classes: int) -> None:
    if max_nodes is not None and whole_number("max_nodes", max_nodes, 1) < n_classes:
        raise ValueError(
            f"max_nodes must be at least the number of classes, {n_classes}, got {max_nodes}"
        )
