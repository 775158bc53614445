"""Which of many numbers, each taken alone, tell anything of a target."""

import numpy as np
import scipy

from hedgerow._types import Array

_BINS = 6


def chances_of_noise(cells: Array, targets: Array) -> Array:
    """For each column of the cells, the chance that noise would follow the targets as closely.

    It compares the targets' means between a few ranges of the column, so a bend counts too.
    """
    (rows, columns), cells = cells.shape, cells.T
    targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-12)
    edges = np.sort(cells, axis=1)[:, np.arange(1, _BINS) * rows // _BINS]
    # Values at the last edge have a bin apart, so that a rare 0 among 1s is seen too.
    bins = (cells >= edges[:, -1:]).astype(np.intp) + sum(cells > x[:, None] for x in edges.T)
    bins[np.isnan(cells)] = _BINS + 1
    bins = (bins + (_BINS + 2) * np.arange(columns)[:, None]).ravel()
    counts = np.bincount(bins, minlength=columns * (_BINS + 2)).reshape(columns, -1)
    freedom, least = np.maximum(np.count_nonzero(counts, axis=1) - 1, 1), np.ones(columns)
    for target in targets.T:
        sums = np.bincount(bins, np.tile(target, columns), counts.size).reshape(counts.shape)
        explained = (sums**2 / np.maximum(counts, 1)).sum(axis=1)
        least = np.minimum(least, scipy.special.chdtrc(freedom, explained))
    chances: Array = np.minimum(least * targets.shape[1], 1)
    return chances
