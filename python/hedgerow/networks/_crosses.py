"""Finding pairs of columns whose joint levels tell more than the two do apart.

A network learns how a few common levels interact. It cannot learn what one airport was like on one
day, or how one department treats one resource, but that pair's mean target or count says so.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from hedgerow._types import Array
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import Task

_MOST_ROWS, _MOST_PAIRS, _MOST_COARSE = 40_000, 150, 40
_FEW_LEVELS = 100  # The networks learn how so few interact.
_BUCKETS = 2**17
_PRIOR = 5  # in rows
_LEAST_EVIDENCE, _EVIDENCE_OF_CODES = 2.5, 4.0  # in standard errors


@dataclass(frozen=True, eq=False)
class Factor:
    """One of a row's values, in steps of a unit."""

    source: int
    unit: float
    cells: Array

    def steps(self, rows: Array | slice = slice(None)) -> Array:
        with np.errstate(over="ignore"):
            steps: Array = np.floor(self.cells[rows].astype(np.float64) / self.unit)
        return steps


def keys_of(first: Factor, second: Factor) -> Array:
    """See cpp/networks/features.hpp."""
    with np.errstate(over="ignore", invalid="ignore"):
        return first.steps() * 2.0**26 + second.steps()


def levels_of(keys: Array) -> tuple[Array, Array]:
    """The distinct keys, and each row's place among them, which is past the last if it has none."""
    found, levels = np.unique(np.where(np.abs(keys) < 1e300, keys, np.inf), return_inverse=True)
    return found[np.isfinite(found)], levels


def _separate_rows(task: Task) -> Array:
    """One row of each group, since rows that go together would seem to predict each other."""
    rows = np.full(task.groups.max() + 1, -1)
    rows[task.groups[task.folds != 0]] = np.flatnonzero(task.folds != 0)
    found: Array = rows[rows >= 0][:_MOST_ROWS]
    return found


def are_like_codes(task: Task, factor: Factor, knots: Array, target: Array) -> bool:
    """Whether the values of a number tell more than a curve through these knots could."""
    rows = _separate_rows(task)
    regression = _Regression(target[rows], 1)
    regression.add(np.searchsorted(knots, factor.cells[rows]))
    return regression.evidence(levels_of(factor.steps(rows))[1])[0] >= _EVIDENCE_OF_CODES


def find_crosses(
    task: Task, fine: list[Factor], coarse: list[Factor], settings: Settings
) -> list[tuple[Factor, Factor]]:
    """Each pair has a factor with more levels than can have marks."""
    if not fine:
        return []
    rows = _separate_rows(task)
    levels = {factor: levels_of(factor.steps(rows))[1] for factor in fine}
    large = [factor for factor in fine if levels[factor].max(initial=0) > _FEW_LEVELS]
    if not large:
        return []
    levels = {x: levels_of(x.steps(rows))[1] for x in coarse[:_MOST_COARSE]} | levels
    regression = _Regression(task.numeric_targets(1)[rows, 0], len(levels) + settings.crosses)
    strengths = {factor: max(regression.evidence(levels[factor])) for factor in levels}
    for own in levels.values():
        regression.add(own)

    def joint(pair: tuple[Factor, Factor]) -> Array:
        cells: Array = levels[pair[0]] * (levels[pair[1]].max() + 1) + levels[pair[1]]
        return cells * 2654435761 >> 12 & (_BUCKETS - 1) if cells.max() >= _BUCKETS else cells

    others = [factor for factor in levels if factor not in large]
    pairs = [*combinations(large, 2), *product(large, others)]
    pairs = [(a, b) for a, b in pairs if a.source != b.source]
    pairs.sort(key=lambda pair: -(1 + strengths[pair[0]]) * (1 + strengths[pair[1]]))
    scored = [(max(regression.evidence(joint(pair))), pair) for pair in pairs[:_MOST_PAIRS]]
    crosses: list[tuple[Factor, Factor]] = []
    for evidence, pair in sorted(scored, key=lambda item: -item[0]):
        if evidence < _LEAST_EVIDENCE or len(crosses) == settings.crosses:
            break
        if max(regression.evidence(joint(pair))) >= _LEAST_EVIDENCE:
            regression.add(joint(pair))
            crosses.append(pair)
    return crosses


class _Regression:
    """Of a target on two statistics of each row's level, for more and more columns.

    They are the mean target of the level's other rows, and the log of its count.
    """

    def __init__(self, target: Array, most: int) -> None:
        self.target = target - target.mean()
        self.residuals = self.target.astype(np.float32)
        self.basis, self.count = np.empty((2 * most, len(target)), np.float32), 0

    def _new_parts(self, levels: Array) -> Array:
        """What the two statistics have that those so far lack, each with a length of 1 or 0."""
        sums, counts = np.bincount(levels, self.target)[levels], np.bincount(levels)[levels]
        means = (sums - self.target) / (counts + (_PRIOR - 1))
        parts = np.array([means, np.log(counts)], np.float32)
        parts -= parts.mean(axis=1, keepdims=True)
        basis, before = self.basis[: self.count], np.linalg.norm(parts, axis=1)
        parts -= parts @ basis.T @ basis
        for k, part in enumerate(parts):
            part -= parts[:k] @ part @ parts[:k]
            length = np.linalg.norm(part)
            part *= 1 / length if length > 0.1 * before[k] + 1e-3 * k else 0
        return parts

    def evidence(self, levels: Array) -> tuple[float, float]:
        """Of the mean and of the count, in standard errors."""
        products = self.residuals * self._new_parts(levels)
        # Each pair of rows in a level counts twice.
        errors = np.maximum(np.sqrt(2) * np.linalg.norm(products, axis=1), 1e-30)
        mean, count = products.sum(axis=1) / errors
        return float(mean), abs(float(count))

    def add(self, levels: Array) -> None:
        self.basis[self.count : self.count + 2] = parts = self._new_parts(levels)
        self.count += 2
        self.residuals -= parts @ self.residuals @ parts
