"""Graded class scores from one tree, whose own answer is all or nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from hedgerow._types import Ints

Table = NDArray[np.float64]
_BLOCK_VALUES = 1 << 20
# The encoder has seen the rows that set the temperature, so they are taken to be this unreliable.
_SMOOTHING = 0.01


def class_distances(
    queries: NDArray[Any], points: NDArray[Any], labels: Ints, n_classes: int
) -> Table:
    """Each query's distance to the nearest point of each class; infinite for a class with none."""
    order = np.argsort(labels, kind="stable")
    held, starts = np.unique(labels[order], return_index=True)
    points = points[order].astype(np.float64)
    table = np.full((len(queries), n_classes), np.inf)
    size = max(1, _BLOCK_VALUES // max(points.shape))
    for start in range(0, len(queries), size):
        block = slice(start, start + size)
        table[block, held] = np.minimum.reduceat(cdist(queries[block], points), starts, axis=1)
    return table


def class_probabilities(distances: Table, answers: Ints, temperature: float) -> Table:
    """A softmax of minus the distances, in which each row's answer comes first."""
    logits = (distances.min(axis=1, keepdims=True) - distances) / temperature
    # Where the descent missed a nearer class, the two come out nearly even.
    logits[np.arange(len(logits)), answers] = 1e-6
    return np.asarray(softmax(logits, axis=1))


def fit_temperature(distances: Table, labels: Ints) -> float:
    """The temperature that makes `labels` most likely."""
    gaps = distances - distances.min(axis=1, keepdims=True)
    unit = float(gaps.mean())
    if not unit > 0:
        return 1.0

    def loss(log_temperature: float) -> float:
        scores = log_softmax(gaps / (-unit * np.exp(log_temperature)), axis=1)
        true = scores[np.arange(len(labels)), labels]
        return float(-(1 - _SMOOTHING) * true.mean() - _SMOOTHING * scores.mean())

    best = minimize_scalar(loss, bounds=(-7, 3), method="bounded", options={"xatol": 0.01})
    return unit * float(np.exp(best.x))
