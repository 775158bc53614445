"""Finding the rows whose labels their neighbors contradict."""

import numpy as np

from hedgerow._core import forest as core
from hedgerow.forest._inputs import Array, Ints, Metric


def find_suspects(rows: Array, labels: Ints, metric: Metric, seed: int, threads: int) -> Array:
    """A flag for each row that is probably mislabeled."""
    _, near = core.exact_neighbors(rows, rows, min(11, len(rows)), metric, threads)
    agree = (labels[near[:, 1:]] == labels[:, None]).sum(axis=1)
    return (agree < 2) & (np.bincount(labels)[labels] > 10)
