"""What the training rows say of each level of a column: its count, and its mean targets."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow._types import Array
from hedgerow.networks._task import Task

_PRIORS = (1, 3, 10, 30, 100)  # in rows
_PARTS, _MOST_MEANS = 20, 8
_LEAST_EXPLAINED = 0.001
# The additive model behind `Estimator.adjusted`. It is too coarse to learn any one row's target.
_BINS, _ROWS_PER_BIN, _MOST_ROWS, _PASSES, _BIN_PRIOR = 16, 50, 20_000, 3, 20


class Statistic(NamedTuple):
    by_level: Array  # for rows to come; an unknown level has 0
    by_row: Array  # (networks, rows): as each network sees the training rows


class Estimator:
    """Mean targets in which no row sees its own target, and no network those that it holds out.

    Each fold is cut into parts. A row's mean leaves out its own part and the network's fold.
    """

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        self.task, targets = task, task.numeric_targets(_MOST_MEANS)
        self.weights, self.networks = task.weights / task.weights.mean(), task.networks
        self.residuals = targets - np.average(targets, axis=0, weights=self.weights)
        self.folds = np.where(task.folds < 0, self.networks, task.folds)
        self.parts_of_fold = _PARTS // self.networks
        parts = rng.integers(self.parts_of_fold, size=task.groups.max() + 1)[task.groups]
        self.parts = self.folds * self.parts_of_fold + parts
        self.group_sizes = np.bincount(task.groups)[task.groups]
        self.deciding = self.weights * (task.folds != 0)

    @cached_property
    def adjusted(self) -> Array:
        """The targets less each column's own effect, so that a few rows show that of a level."""
        task, rows = self.task, np.flatnonzero(self.deciding)
        rows = rows[:: 1 + len(rows) // _MOST_ROWS]
        targets = task.numeric_targets(_MOST_MEANS)
        # The root brings effects that multiply nearer to adding up.
        left: Array = np.sqrt(targets) if task.loss.name == "tweedie" else targets.astype(float)
        left = left - np.average(left, axis=0, weights=self.weights)
        columns, weights = _binned(task, rows), self.weights[rows]
        for bins in _PASSES * columns:
            own, size = bins[rows], int(bins.max()) + 1
            masses = np.bincount(own, weights, size) + _BIN_PRIOR
            for output in left.T:
                output -= (np.bincount(own, weights * output[rows], size) / masses)[bins]
        return left

    def count(self, levels: Array, size: int) -> Statistic:
        """``levels`` are below ``size``, or equal to it where unknown."""
        counts = np.bincount(levels, minlength=size + 1)
        # A row to come is not among those counted, so neither is a training row or its group.
        others = np.log1p(np.maximum(counts[levels] - self.group_sizes, 0)) * (levels < size)
        return Statistic(
            np.log1p(counts[:size]), np.broadcast_to(others, (self.networks, len(others)))
        )

    def means(self, levels: Array, size: int, targets: Array) -> list[Statistic | None]:
        """One for each column of centered targets, or None where it explains next to nothing."""
        weights = self.weights * (levels < size)
        shape = (size + 1, self.networks + 1, self.parts_of_fold)
        cells = levels * shape[1] * shape[2] + self.parts
        masses, found = _Sums(levels, cells, shape, weights), []
        for residuals in targets.T:
            sums = _Sums(levels, cells, shape, weights * residuals)
            means = [sums.others / (masses.others + prior) for prior in _PRIORS]
            errors = [self.deciding @ (residuals - mean) ** 2 for mean in means]
            prior, statistic = _PRIORS[np.argmin(errors)], None
            if min(errors) < (1 - _LEAST_EXPLAINED) * (self.deciding @ residuals**2):
                by_row = sums.seen(self.folds) / (masses.seen(self.folds) + prior)
                statistic = Statistic((sums.totals / (masses.totals + prior))[:size], by_row)
            found.append(statistic)
        return found


def _binned(task: Task, rows: Array) -> list[Array]:
    """Each column in a few bins that many of these rows share."""
    found, inputs = [], task.inputs
    shares = np.linspace(0, 1, min(_BINS, 2 + len(rows) // _ROWS_PER_BIN) + 1)[1:-1]
    waves = {first + k for first in task.outline.dates for k in range(1, 7)}
    for j in (j for j in task.outline.numbers if j not in waves):
        values = inputs.numbers[:, j]  # type: ignore[index]
        edges = np.unique(np.sort(values[rows])[(shares * len(rows)).astype(int)])
        found.append(np.searchsorted(edges, values).astype(np.uint8))
    for codes in () if inputs.codes is None else inputs.codes.T + 1:
        is_common = np.bincount(codes[rows], minlength=codes.max() + 1) >= 2 * _ROWS_PER_BIN
        found.append((np.cumsum(is_common) * is_common).astype(np.uint8)[codes])
    return found


class _Sums:
    """Sums of some values over the rows of each level. ``cells`` are by level, fold and part."""

    def __init__(self, levels: Array, cells: Array, shape: tuple[int, ...], values: Array) -> None:
        by_cell = np.bincount(cells, values, math.prod(shape))
        self.levels, self.own = levels, by_cell[cells]
        self.by_fold = np.einsum("lfp->fl", by_cell.reshape(shape))
        self.totals = self.by_fold.sum(axis=0)
        self.others = self.totals[levels] - self.own

    def seen(self, folds: Array) -> Array:
        """For each network and row, the sum without that network's fold and the row's part."""
        outside = (self.totals - self.by_fold[:-1]).take(self.levels, axis=1)
        sums: Array = outside - self.own * (folds != np.arange(len(outside))[:, None])
        return sums
