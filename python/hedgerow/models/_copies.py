"""Finding rows that are exact or near copies of each other, and share their target."""

from typing import Any

import numpy as np
from scipy import sparse

from hedgerow._types import Array, Ints

_SAMPLE, _MOST_NEIGHBORS = 250, 12
# A row's copies are this many times nearer to it than the next row is.
_GAP = 3.0
_LEAST_SHARE = 0.02
# Larger sets of equal rows are the cells of a table of categories, which new rows share.
_LARGEST_MEAN_SIZE, _FEWEST_SETS = 20, 30


def find_copies(points: Array, targets: Array, rng: np.random.Generator) -> Ints | None:
    """A number for each row that copies share, or None if copies would not flatter a model.

    ``points`` are the rows' features in a few random directions, as bytes.
    """
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    whole = points.view(f"V{points.shape[1]}").ravel()
    _, first, sets = np.unique(whole, return_index=True, return_inverse=True)
    if len(first) < max(_FEWEST_SETS, len(points) / _LARGEST_MEAN_SIZE):
        return None
    tree: Any = KDTree(points[first], balanced_tree=False, compact_nodes=False)
    sample = rng.permutation(len(points))[:_SAMPLE]
    distances, neighbors = (x[:, 1:] for x in tree.query(points[sample], _MOST_NEIGHBORS + 2))
    counts, each = _count_copies(distances), np.arange(len(sample))

    last = np.empty_like(first)
    last[sets] = np.arange(len(points))
    twins = np.where(first[sets[sample]] == sample, last[sets[sample]], first[sets[sample]])
    twins = np.where(counts > 0, first[neighbors[:, 0]], twins)
    own, copies, others = (
        targets[rows[twins != sample]] for rows in (sample, twins, first[neighbors[each, counts]])
    )
    # Rows that merely look alike agree no more than their neighbors do.
    if len(own) < _LEAST_SHARE * len(sample) or 2 * _gap(own, copies) >= _gap(own, others):
        return None
    if np.mean(counts > 0) < _LEAST_SHARE:
        return sets

    radius = np.quantile(distances[each, counts - 1][counts > 0], 0.95) * 1.2
    distances, neighbors = tree.query(
        tree.data, _MOST_NEIGHBORS + 2, distance_upper_bound=_GAP * radius
    )
    distances = np.minimum(distances[:, 1:], _GAP * radius)
    row, rank = np.nonzero(np.arange(_MOST_NEIGHBORS) < _count_copies(distances)[:, None])
    links = sparse.coo_array(
        (np.ones(len(row)), (row, neighbors[row, rank + 1])), (len(first),) * 2
    )
    count, components = connected_components(links, directed=False)
    return components[sets].astype(np.int64) if count >= _FEWEST_SETS else sets


def _count_copies(distances: Array) -> Ints:
    """For each row of rising distances, how many come before the widest gap, if that is wide."""
    ratios = distances[:, 1:] / distances[:, :-1]
    return np.where(ratios.max(axis=1) >= _GAP, ratios.argmax(axis=1) + 1, 0)


def _gap(a: Array, b: Array) -> float:
    return float(np.sum(a != b) if a.ndim == 1 else np.sum((a.astype(np.float64) - b) ** 2))
