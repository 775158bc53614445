"""Scores: a linear model on the principal components of text, embeddings and pixels."""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy

from hedgerow._core import networks as core
from hedgerow._types import Array
from hedgerow.networks._task import Task
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Weights

_FEW_EXAMPLES = 25  # of each class, on average
_MOST_ROWS, _MOST_DECIDING = 20_000, 4000


class Scores(NamedTuple):
    """Raw outputs less the prior."""

    bias: Array
    dense_weights: Array
    sparse_weights: Array
    # (networks, rows, outputs): fitted without the network's fold and the row's. With no networks
    # to follow, (1, rows, outputs): fitted without the row's fold.
    by_row: Array

    def arrays(self) -> dict[str, Array]:
        """See cpp/networks/features.hpp."""
        names = "score_bias", "dense_weights", "sparse_weights"
        padding = (0, 0), (0, -len(self.bias) % 16)
        return {
            name: np.pad(np.atleast_2d(part), padding).astype(np.float32)
            for name, part in zip(names, self, strict=False)
        }


def principal_axes(encoder: Encoder, most: int) -> Weights | None:
    """The weights that give each block's leading components, ``most`` in all, or None."""
    blocks = encoder.layout.block
    ranks = np.arange(len(blocks)) - np.searchsorted(blocks, blocks)
    chosen = np.flatnonzero((blocks >= 0) & (ranks * (blocks.max() + 1) < most))
    return encoder.fold(np.arange(len(blocks))[:, None] == chosen) if len(chosen) else None


def fit_scores(task: Task, axes: Weights, *, for_networks: bool) -> Scores | None:
    """None if they tell the held-out rows no more than the prior does."""
    is_few = task.loss.name == "softmax" and len(task.folds) <= _FEW_EXAMPLES * len(task.prior)
    ridge = _Logistic(task, axes) if is_few and not for_networks else _Ridge(task, axes)
    deciding = np.flatnonzero(task.folds > 0)[:_MOST_DECIDING]
    if not len(deciding):
        return None

    def tried(penalty: float) -> tuple[float, float, float]:
        scores = ridge.held_out(deciding, penalty)
        # A ridge regression is not on the scale of logits.
        best = scipy.optimize.minimize_scalar(
            lambda x: task.error(task.prior + np.exp(x) * scores, deciding),
            bounds=(-4, 6),
            options={"xatol": 0.05},
        )
        return best.fun, penalty, np.exp(best.x)

    error, penalty, gain = min(map(tried, ridge.PENALTIES))
    if not error < task.error(np.tile(task.prior, (len(deciding), 1)), deciding):
        return None
    by_row = ridge.seen(penalty) if for_networks else ridge.held_out(ridge.rows, penalty)[None]
    solution = gain * ridge.solve(penalty)
    bias = axes.bias @ solution[:-1] + solution[-1]
    dense, sparse = (part @ solution[:-1] for part in (axes.dense_weights, axes.sparse_weights))
    return Scores(bias, dense, sparse, gain * by_row)


class _Ridge:
    """Ridge regressions or linear discriminants that leave out any folds."""

    # In rows, times the components' mean variance.
    PENALTIES: tuple[float, ...] = (10, 100, 500, 2000, 10_000)

    def __init__(self, task: Task, axes: Weights) -> None:
        self.folds, self.rows = task.folds, np.arange(len(task.folds))
        self.networks = task.networks
        self.features = np.ones((len(self.rows), len(axes.bias) + 1), np.float32)
        components = self.features[:, :-1]
        components[:] = axes.bias
        for part, weights in zip(task.inputs[2:], axes[-2:], strict=True):
            if part is not None:
                for start in range(0, len(self.rows), _MOST_ROWS):
                    rows = slice(start, start + _MOST_ROWS)
                    components[rows] += part[rows] @ weights
        sample = self.rows[:: 1 + len(self.rows) // _MOST_ROWS]
        targets = task.numeric_targets()[sample].astype(np.float32)
        self.are_classes = task.loss.name == "softmax"
        if not self.are_classes:
            targets -= np.average(targets, axis=0, weights=task.weights[sample])
        roots = np.sqrt(task.weights[sample] / task.weights[sample].mean(), dtype=np.float32)
        self.grams, self.products = {}, {}
        for fold in range(-1, self.networks):
            inside = self.folds[sample] == fold
            scaled = self.features[sample[inside]] * roots[inside, None]
            self.grams[fold] = (scaled.T @ scaled).astype(np.float64)
            self.products[fold] = scaled.T @ (targets[inside] * roots[inside, None])
        self.variance = max(float(components[sample].var(axis=0).mean()), 1e-12)

    def solve(self, penalty: float, without: tuple[int, ...] = ()) -> Array:
        used = [fold for fold in self.grams if fold not in without]
        gram = penalty * self.variance * np.eye(self.features.shape[1])
        products = np.zeros(self.products[-1].shape)
        for fold in used:
            gram += self.grams[fold]
            products += self.products[fold]
        if self.are_classes:
            # With many classes, a regression masks some. Linear discriminants do not.
            counts = np.maximum(products[-1], 1e-9)
            means = products[:-1] / counts
            within = gram[:-1, :-1] - means @ products[:-1].T
            slopes = np.linalg.solve(within / (counts.sum() + penalty), means)
            solution = np.vstack([slopes, -0.5 * (means * slopes).sum(axis=0)])
        else:
            solution = np.linalg.solve(gram, products)
        return solution.astype(np.float32)

    def held_out(self, rows: Array, penalty: float) -> Array:
        scores = np.empty((len(rows), self.products[-1].shape[1]), np.float32)
        for fold in np.unique(self.folds[rows]):
            inside = self.folds[rows] == fold
            scores[inside] = self.features[rows[inside]] @ self.solve(penalty, (fold,))
        return scores

    def seen(self, penalty: float) -> Array:
        scores = np.empty((self.networks, len(self.rows), self.products[-1].shape[1]), np.float32)
        for pair in combinations_with_replacement(range(-1, self.networks), 2):
            solution = self.solve(penalty, pair)
            for network, fold in (pair, pair[::-1]):
                if network >= 0:
                    inside = self.folds == fold
                    scores[network, inside] = self.features[inside] @ solution
        return scores


class _Logistic(_Ridge):
    """With few examples of each class, logistic regression is worth its time."""

    PENALTIES = (0,)  # Stopping early does their work.
    STEPS = 15

    def __init__(self, task: Task, axes: Weights) -> None:
        super().__init__(task, axes)
        self.task = task
        self.solved: dict[tuple[int, ...], Array] = {}

    def solve(self, penalty: float, without: tuple[int, ...] = ()) -> Array:
        if without not in self.solved:
            self.solved[without] = self._descend(np.flatnonzero(~np.isin(self.folds, without)))
        return self.solved[without]

    def _descend(self, rows: Array) -> Array:
        """Nesterov's method, with a step that the largest class's curvature allows."""
        task, features = self.task, self.features[rows, :-1]
        weights, labels = task.weights[rows] / task.weights[rows].sum(), task.targets[rows]
        share = np.bincount(labels[:, 0].astype(np.intp), weights).max()
        variances = features.var(axis=0)
        curvature = share * max(0.25 * variances.sum(), variances.max(), 1e-12)
        steps = (features * (weights / curvature)[:, None]).astype(np.float32).T
        prior = task.prior.astype(np.float32)
        ahead = slopes = np.zeros((features.shape[1], len(prior)), np.float32)
        for step in range(self.STEPS):
            errors = core.slopes(task.loss, features @ ahead + prior, labels).astype(np.float32)
            last, slopes = slopes, ahead - steps @ errors
            ahead = slopes + step / (step + 3) * (slopes - last)
        return np.pad(slopes, [(0, 1), (0, 0)])
