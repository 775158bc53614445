"""The loss that a view is learned by, one query at a time, in float64."""

import numpy as np

SOFTENING = 1e-3


def view_loss(points, targets, weights, queries):
    """Each of the first rows takes another's target, with the softmax of minus their distance."""
    losses = []
    for i in range(queries):
        is_other = np.arange(len(points)) != i
        distances = np.sqrt(((points[is_other] - points[i]) ** 2).sum(axis=1) + SOFTENING)
        chances = weights[is_other] * np.exp(distances.min() - distances)
        chances /= chances.sum()
        if targets.ndim == 1:
            losses.append(-np.log(0.02 + chances[targets[is_other] == targets[i]].sum()))
        else:
            losses.append(((chances @ targets[is_other] - targets[i]) ** 2).sum())
    mean = np.average(losses, weights=weights[:queries])
    return mean if targets.ndim == 1 else np.log(mean + 1e-8)
