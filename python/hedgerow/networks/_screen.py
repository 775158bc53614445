"""Finding the few useful numbers in a table of many."""

import numpy as np
from scipy import special

from hedgerow.networks._task import Task

_FEWEST_COLUMNS = 32
_BINS, _MOST_ROWS, _MOST_TARGETS = 6, 5000, 8
_FALSE_DISCOVERIES = 0.1


def useless_numbers(task: Task) -> list[int]:
    """The numbers that alone tell nothing of the targets, if they are many and the majority."""
    waves = {first + k for first in task.outline.dates for k in range(7)}
    columns = [j for j in task.outline.numbers if j not in waves and j not in task.signs]
    rows = np.flatnonzero(task.folds != 0)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if len(columns) < _FEWEST_COLUMNS or task.inputs.numbers is None or len(rows) < 4 * _BINS:
        return []
    targets = task.numeric_targets(_MOST_TARGETS)[rows].astype(np.float64)
    targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-12)
    cells = task.inputs.numbers[rows][:, columns].T
    edges = np.sort(cells, axis=1)[:, np.arange(1, _BINS) * len(rows) // _BINS]
    # Values at the last edge have a bin apart, so that a rare 0 among 1s is seen too.
    bins = (cells >= edges[:, -1:]).astype(np.intp) + sum(cells > x[:, None] for x in edges.T)
    bins[np.isnan(cells)] = _BINS + 1
    bins = (bins + (_BINS + 2) * np.arange(len(columns))[:, None]).ravel()
    size = len(columns) * (_BINS + 2)
    counts = np.bincount(bins, minlength=size).reshape(len(columns), -1)
    freedom = np.maximum(np.count_nonzero(counts, axis=1) - 1, 1)
    chances = np.ones(len(columns))
    for target in targets.T:
        sums = np.bincount(bins, np.tile(target, len(columns)), size).reshape(counts.shape)
        explained = (sums**2 / np.maximum(counts, 1)).sum(axis=1)
        chances = np.minimum(chances, special.chdtrc(freedom, explained) * targets.shape[1])
    # Benjamini and Hochberg's rule.
    ranked = np.sort(chances)
    passing = ranked[ranked <= _FALSE_DISCOVERIES * np.arange(1, len(ranked) + 1) / len(ranked)]
    if not 0 < len(passing) < len(columns) / 2:
        return []
    return [j for j, chance in zip(columns, chances, strict=True) if chance > passing[-1]]
