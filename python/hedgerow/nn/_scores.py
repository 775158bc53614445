"""Graded class scores from one tree, whose own answer is all or nothing."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from hedgerow._types import Floats, Ints

# The encoder has seen the rows that set the temperature, so they are taken to be this unreliable.
_SMOOTHING = 0.01


def class_probabilities(distances: Floats, answers: Ints, temperature: float) -> Floats:
    """A softmax of minus the distances, in which each row's answer comes first."""
    logits = (distances.min(axis=1, keepdims=True) - distances) / temperature
    # Where the descent missed a nearer class, the two come out nearly even.
    logits[np.arange(len(logits)), answers] = 1e-6
    return np.asarray(softmax(logits, axis=1))


def fit_temperature(distances: Floats, labels: Ints) -> float:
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
