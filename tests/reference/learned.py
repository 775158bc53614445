"""A learned tree's scaling, sketches, corrections and scores, one row at a time."""

import math

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from tests.reference.selection import reach as descend


def input_scaling(X):
    """The mean and the gain of each column, and whether it is clamped to its range."""
    spread = np.ptp(X, axis=0)
    varies = spread > 0
    typical = np.quantile(spread[varies], 0.75, method="higher") if varies.any() else 0
    tiny = varies & (spread < 1e-3 * typical)
    at_mode = np.array([np.unique(column, return_counts=True)[1].max() for column in X.T])
    varies &= ~(tiny & (spread < 1e-3) & (len(X) - at_mode <= max(1, len(X) // 100)))
    scale = np.maximum(X.std(axis=0), spread / 6)
    return X.mean(axis=0), np.divide(1, scale, out=0 * scale, where=varies), tiny & varies


def sketch(X, center, weights):
    terms = (X - center) * weights
    return np.stack([terms[:, k::32].sum(axis=1) for k in range(32)], axis=1)


def copy_radius(sketches):
    gaps = cdist(sketches, sketches)
    nearest = gaps.min(axis=1, where=gaps > 1e-6, initial=gaps.max())
    return 0.45 * len(sketches) / 1000 * np.quantile(nearest, 0.002)


def class_distances(X, points, labels, classes):
    gaps = cdist(X, points)
    return np.stack([gaps.min(1, where=labels == c, initial=np.inf) for c in range(classes)], 1)


def temperature(X, y, points, labels):
    gaps = class_distances(X, points, labels, labels.max() + 1)
    gaps -= gaps.min(axis=1, keepdims=True)

    def loss(log_temperature):
        scores = log_softmax(-gaps / gaps.mean() / math.exp(log_temperature), axis=1)
        return -0.99 * scores[np.arange(len(y)), y].mean() - 0.01 * scores.mean()

    return gaps.mean() * math.exp(minimize_scalar(loss, bounds=(-7, 3), method="bounded").x)


def best_reach(trials):
    """Each trial is a ratio, whether the tree was right, and whether the correction was."""
    if not (right := sum(by_tree for _, by_tree, _ in trials)):
        return 0
    cost = max(2, 9 * (len(trials) - right) / right)

    def gain(limit):
        within = [(a, b) for ratio, a, b in trials if ratio < limit]
        mended, spoiled = within.count((False, True)), within.count((True, False))
        return mended - cost * spoiled - 2 * math.sqrt(mended + cost**2 * (spoiled + 1))

    best = max(np.geomspace(0.02, 0.95, 60), key=gain)
    return best if gain(best) > 0 else 0


class Corrected:
    """One tree that stays as it is, and up to 1,000 corrections to it, all of distinct rows."""

    def __init__(self, points, labels, parent, radius):
        self.points, self.labels, self.parent, self.radius = points, labels, parent, radius
        self.corrections, self.trials, self.reach = [], [], 0

    def ask(self, point, sketch):
        """The node reached, the correction matched, its ratio, and whether it answers."""
        node = descend(self.points, range(len(self.points)), self.parent, point)
        if not self.corrections:
            return node, None, math.inf, False
        copy = min(self.corrections, key=lambda c: math.dist(c["sketch"], sketch))
        if math.dist(copy["sketch"], sketch) <= self.radius:
            return node, copy, math.inf, True
        near = min(self.corrections, key=lambda c: math.dist(c["point"], point))
        ratio = math.dist(near["point"], point) / math.dist(self.points[node], point)
        return node, near, ratio, ratio <= self.reach

    def learn(self, name, point, sketch, label):
        node, found, ratio, answers = self.ask(point, sketch)
        by_tree, by_correction = self.labels[node] == label, found and found["label"] == label
        self.trials = [*self.trials, (ratio, bool(by_tree), bool(by_correction))][-1000:]
        if not (by_correction if answers else by_tree) or not (self.reach or by_tree):
            self.corrections.append({"id": name, "point": point, "sketch": sketch, "label": label})
            self.reach = max(self.reach, best_reach(self.trials))

    def scores(self, point, sketch, temperature):
        node, found, _, answers = self.ask(point, sketch)
        gaps = class_distances([point], self.points, self.labels, self.labels.max() + 1)[0]
        for each in self.corrections if self.reach else [found] * answers:
            gap = math.dist(each["point"], point) / (self.reach or 1)
            gaps[each["label"]] = min(gaps[each["label"]], gap)
        logits = (gaps.min() - gaps) / temperature
        logits[found["label"] if answers else self.labels[node]] = 1e-6
        return softmax(logits)
