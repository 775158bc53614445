"""Finding pairs of columns whose joint levels tell more than the two do apart.

A network learns how a few common levels interact. It cannot learn what one airport was like on one
day, or how one department treats one resource, but the mean target of that pair says so.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from hedgerow._types import Array
from hedgerow.networks._settings import Settings
from hedgerow.networks._task import Task

_MOST_ROWS, _MOST_PAIRS, _MOST_COARSE = 40_000, 150, 40
_BUCKETS = 2**17
_PRIOR = 5  # in rows
_LEAST_EVIDENCE = 2.0
# Of what a factor or a pair explains. Taking all would make the rows of a level disagree.
_MAIN_SHARE, _CROSS_SHARE = 0.35, 0.5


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


def find_crosses(
    task: Task, fine: list[Factor], coarse: list[Factor], settings: Settings
) -> list[tuple[Factor, Factor]]:
    """Each pair has a factor with more levels than can have marks."""
    if not fine:
        return []
    # One row of each group, since rows that go together would seem to predict each other.
    rows = np.full(task.groups.max() + 1, -1)
    rows[task.groups[task.folds != 0]] = np.flatnonzero(task.folds != 0)
    rows = rows[rows >= 0][:_MOST_ROWS]
    levels = {factor: levels_of(factor.steps(rows))[1] for factor in fine}
    large = [factor for factor in fine if levels[factor].max(initial=0) > settings.marks]
    if not large:
        return []
    levels = {x: levels_of(x.steps(rows))[1] for x in coarse[:_MOST_COARSE]} | levels
    residuals = task.numeric_targets(1)[rows, 0].astype(np.float64)
    residuals -= residuals.mean()
    explained = dict.fromkeys(levels, 0.0)
    for factor in [*levels] * 2:
        explained[factor] += _take_away(residuals, levels[factor], _MAIN_SHARE)

    def joint(pair: tuple[Factor, Factor]) -> Array:
        cells: Array = levels[pair[0]] * (levels[pair[1]].max() + 1) + levels[pair[1]]
        return cells * 2654435761 >> 12 & (_BUCKETS - 1) if cells.max() >= _BUCKETS else cells

    others = [factor for factor in levels if factor not in large]
    pairs = [*combinations(large, 2), *product(large, others)]
    pairs = [(a, b) for a, b in pairs if a.source != b.source]
    pairs.sort(key=lambda pair: -explained[pair[0]] * explained[pair[1]])
    scored = [(_evidence(residuals, joint(pair)), pair) for pair in pairs[:_MOST_PAIRS]]
    crosses: list[tuple[Factor, Factor]] = []
    for evidence, pair in sorted(scored, key=lambda item: -item[0]):
        if evidence < _LEAST_EVIDENCE or len(crosses) == settings.crosses:
            break
        cells = joint(pair)
        # Where one factor all but gives the other, the pair is nothing new.
        most = max(levels[factor].max() for factor in pair)
        is_new = np.count_nonzero(np.bincount(cells)) > 1.3 * most
        if is_new and _evidence(residuals, cells) >= _LEAST_EVIDENCE:
            _take_away(residuals, cells, _CROSS_SHARE)
            crosses.append(pair)
    return crosses


def _means_of_others(residuals: Array, levels: Array) -> Array:
    sums, counts = np.bincount(levels, residuals)[levels], np.bincount(levels)[levels]
    means: Array = (sums - residuals) / (counts + (_PRIOR - 1))
    return means


def _take_away(residuals: Array, levels: Array, share: float) -> float:
    """Takes a share of what the levels explain from the residuals, and returns its size."""
    means = share * _means_of_others(residuals, levels)
    residuals -= means
    return float(means @ means)


def _evidence(residuals: Array, levels: Array) -> float:
    """By how many standard errors the rows agree with the others of their level."""
    products = residuals * _means_of_others(residuals, levels)
    return float(products.sum() / max(np.sqrt(2 * products @ products), 1e-300))
