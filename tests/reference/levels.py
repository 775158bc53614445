"""The statistics of levels and the search for crosses, as cpp/networks finds them."""

from collections import namedtuple
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from tests.reference.counting import split_mix

# One of a row's values, in steps of a unit.
Factor = namedtuple("Factor", "source unit cells")


def steps_of(factor):
    with np.errstate(over="ignore"):
        return np.floor(factor.cells / factor.unit)


def levels_of(keys):
    """The distinct keys, and each row's place among them, which is past the last if it has none."""
    found, levels = np.unique(np.where(np.abs(keys) < 1e300, keys, np.inf), return_inverse=True)
    return found[np.isfinite(found)], levels


def single(values):
    """As the core keeps them."""
    return np.asarray(values).astype(np.float32).astype(float)


class Estimator:
    def __init__(self, task, seed):
        self.task, self.weights = task, single(task.weights / task.weights.mean())
        self.targets = single(task.numeric_targets(8))
        self.residuals = self.centered(self.targets)
        self.deciding = self.weights * (task.folds != 0)
        parts = [next(split_mix(seed, int(group))) % (5 // task.networks) for group in task.groups]
        self.parts = 5 * task.folds + parts
        self.adjusted = self.without_effects()

    def centered(self, targets):
        return single(targets - np.average(targets, axis=0, weights=self.weights))

    def bins(self, rows):
        task, count = self.task, min(16, 2 + len(rows) // 50)
        waves = {first + k for first in task.outline.dates for k in range(1, 7)}
        for j in task.outline.numbers:
            if j not in waves:
                values = task.inputs.numbers[:, j]
                edges = np.sort(values[rows])[np.arange(1, count) * len(rows) // count]
                yield np.searchsorted(np.unique(edges), values)
        for codes in () if task.inputs.codes is None else task.inputs.codes.T + 1:
            is_common = np.bincount(codes[rows], minlength=codes.max() + 1) >= 100
            yield (np.cumsum(is_common) * is_common)[codes]

    def without_effects(self):
        rows = np.flatnonzero(self.deciding)
        rows = rows[:: 1 + len(rows) // 20_000]
        is_amount = self.task.loss.name == "tweedie"
        left = self.centered(single(np.sqrt(self.targets)) if is_amount else self.targets)
        for bins in 3 * list(self.bins(rows)):
            own, weights, size = bins[rows], self.weights[rows], bins.max() + 1
            masses = np.bincount(own, weights, size) + 20
            for output in left.T:
                output -= (np.bincount(own, weights * output[rows], size) / masses)[bins]
        return single(left)

    def count(self, levels, size):
        """By level, and by network and row."""
        counts, groups = np.bincount(levels, minlength=size + 1), self.task.groups
        _, cells = np.unique(np.c_[levels, groups], axis=0, return_inverse=True)
        others = (counts[levels] - np.bincount(cells)[cells]) * (levels < size)
        return np.log1p(counts[:size]), np.tile(np.log1p(others), (self.task.networks, 1))

    def mean(self, levels, size, targets, least=0.001):
        """Likewise, or None."""

        def by_level(is_used, prior):
            weights = self.weights * is_used * (levels < size)
            sums, masses = (np.bincount(levels, x, size + 1) for x in (weights * targets, weights))
            return sums / (masses + prior)

        def by_row(is_used, prior):
            means = np.empty(len(levels))
            for part in np.unique(self.parts):
                own = self.parts == part
                means[own] = by_level(is_used & ~own, prior)[levels[own]]
            return means

        error, prior = min(
            (self.deciding @ (targets - by_row(True, prior)) ** 2, prior)
            for prior in (1, 3, 10, 30, 100)
        )
        if not error < (1 - least) * self.deciding @ targets**2:
            return None
        seen = [by_row(self.task.folds != k, prior) for k in range(self.task.networks)]
        return by_level(True, prior)[:size], np.array(seen)


class Regression:
    """Of a target on the mean target of a level's other rows, and on the log of its count."""

    def __init__(self, target):
        self.target = self.residuals = target - target.mean()
        self.basis = []

    def new_parts(self, levels):
        sums, counts = np.bincount(levels, self.target)[levels], np.bincount(levels)[levels]
        parts = []
        for k, statistic in enumerate([(sums - self.target) / (counts + 4), np.log(counts)]):
            part = statistic - statistic.mean()
            least = 0.1 * np.linalg.norm(part) + 1e-3 * k
            for known in self.basis + parts:
                part = part - (part @ known) * known
            length = np.linalg.norm(part)
            parts.append(part / length if length > least else 0 * part)
        return parts

    def evidence(self, levels):
        products = self.residuals * self.new_parts(levels)
        errors = np.maximum(np.sqrt(2) * np.linalg.norm(products, axis=1), 1e-30)
        mean, count = products.sum(axis=1) / errors
        return mean, abs(count)

    def add(self, levels):
        for part in self.new_parts(levels):
            self.basis.append(part)
            self.residuals = self.residuals - (self.residuals @ part) * part


def separate_rows(task):
    last = {task.groups[row]: row for row in np.flatnonzero(task.folds != 0)}
    return [last[group] for group in sorted(last)][:40_000]


def is_like_codes(task, factor, knots, target):
    rows = separate_rows(task)
    regression = Regression(target[rows])
    regression.add(np.searchsorted(knots, factor.cells[rows]))
    return regression.evidence(levels_of(steps_of(factor)[rows])[1])[0] >= 4


def joint_levels(first, second):
    cells = first * (second.max() + 1) + second
    return (cells * 2654435761 >> 12) % 2**17 if cells.max() >= 2**17 else cells


def agreement(levels, target):
    """Over the pairs of rows that share a level, in standard errors."""
    x, counts = target - target.mean(), np.bincount(levels)[levels]
    shares = (counts > 1) / (counts + 4)
    others, squares = (np.bincount(levels, y)[levels] - y for y in (x, x**2))
    variance = 2 * np.sum(shares**2 * x**2 * squares)
    return np.sum(shares * x * others) / np.sqrt(variance) if variance > 0 else 0


def find_missed(task, columns, misses, most):
    """``columns`` have their counts of values, and their factors from coarse to fine."""
    rows, scaled, pairs, crosses = separate_rows(task), [], [], []
    for _, factors in sorted(columns, key=lambda column: -column[0])[:24]:
        scaled.append([])
        for factor in factors:
            levels = levels_of(steps_of(factor)[rows])[1]
            if not scaled[-1] or levels.max() > scaled[-1][-1][1].max():
                scaled[-1].append((factor, levels))
    for a, b in combinations_with_replacement(scaled, 2):
        for k in range(max(len(a), len(b))):
            factors, levels = zip(a[min(k, len(a) - 1)], b[min(k, len(b) - 1)], strict=True)
            joint = joint_levels(*levels)
            pairs.append((agreement(joint, misses[rows]), factors, joint))
    regression = Regression(misses[rows])
    for promise, factors, joint in sorted(pairs, key=lambda pair: -pair[0])[:150]:
        if len(crosses) < most and min(promise, regression.evidence(joint)[0]) >= 3.5:
            regression.add(joint)
            crosses.append(factors)
    return crosses


def find_crosses(task, fine, coarse, target, most):
    rows, factors = separate_rows(task), coarse[:40] + fine
    levels = [levels_of(steps_of(factor)[rows])[1] for factor in factors]
    large = [i for i in range(len(factors) - len(fine), len(factors)) if levels[i].max() > 100]
    regression = Regression(target[rows])
    strengths = [max(regression.evidence(own)) for own in levels]
    for own in levels:
        regression.add(own)

    def joint(pair):
        return joint_levels(levels[pair[0]], levels[pair[1]])

    others = [i for i in range(len(factors)) if i not in large]
    pairs = [*combinations(large, 2), *product(large, others)]
    pairs = [(a, b) for a, b in pairs if factors[a].source != factors[b].source]
    pairs.sort(key=lambda pair: -(1 + strengths[pair[0]]) * (1 + strengths[pair[1]]))
    scored, crosses = [(max(regression.evidence(joint(pair))), pair) for pair in pairs[:150]], []
    for evidence, pair in sorted(scored, key=lambda item: -item[0]):
        if len(crosses) < most and min(evidence, max(regression.evidence(joint(pair)))) >= 2.5:
            regression.add(joint(pair))
            crosses.append([factors[i] for i in pair])
    return crosses
