"""The map from fractions of a vote to probabilities, fitted on a full table by SciPy."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


def loss(found, fractions, truth, weights):
    floor, slopes, biases = found
    logs = log_softmax(biases + slopes * np.log1p(fractions / floor), axis=1)
    return -weights @ logs[np.arange(len(truth)), truth]


def best(fractions, truth, weights, own_slope_prior, bias_prior):
    classes = fractions.shape[1]

    def map_at(scores):
        own, biases = np.split(scores[2:], 2)
        floor = 0.003 / classes * np.exp(2 * scores[0])
        return floor, np.exp(0.7 * scores[1] + own_slope_prior * own), bias_prior * biases

    def objective(scores):
        return loss(map_at(scores), fractions, truth, weights) + scores @ scores / 2

    return map_at(minimize(objective, np.zeros(2 + 2 * classes)).x)


def fit(fractions, truth, weights):
    return best(fractions, truth, weights / weights.mean(), 0, 0.25)


def fit_by_class(fractions, truth):
    def fitted(rows, spread):
        sizes = np.bincount(truth[rows], minlength=fractions.shape[1])
        imbalance = np.clip(np.log1p(sizes).std(), 0.3, 1.5)
        own = fractions[rows], truth[rows], np.ones(len(rows))
        return best(*own, 0.2 * spread, imbalance * spread)

    def held_out_loss(spread):
        return sum(
            loss(fitted(a, spread), fractions[b], truth[b], np.ones(len(b)))
            for a, b in (halves, halves[::-1])
        )

    halves = np.array_split(np.random.default_rng(0).permutation(len(truth)), 2)
    return fitted(np.arange(len(truth)), min((0.05, 0.3, 1.0), key=held_out_loss))
