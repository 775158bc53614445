"""How good a model's answers on the test rows are."""

import numpy as np
from sklearn.metrics import roc_auc_score


def error(answers, truth):
    """In percent."""
    return 100 * np.mean(np.asarray(answers) != truth)


def rmse(answers, truth):
    return np.sqrt(np.mean((np.asarray(answers, dtype=np.float64) - truth) ** 2))


def auc(proba, classes, truth):
    """In percent: the mean over the classes, each against the rest."""
    return 100 * roc_auc_score(truth[:, None] == classes, proba)


def brier(proba, classes, truth):
    """The squared error of the probabilities, summed over the classes and halved."""
    return np.mean(np.sum((proba - (truth[:, None] == classes)) ** 2, axis=1)) / 2
