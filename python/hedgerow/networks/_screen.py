"""Finding the few useful numbers in a table of many."""

import numpy as np

from hedgerow.networks._task import Task
from hedgerow.tables._screen import chances_of_noise

_FEWEST_COLUMNS = 32
_FEWEST_ROWS, _MOST_ROWS, _MOST_TARGETS = 24, 5000, 8
_FALSE_DISCOVERIES = 0.1


def useless_numbers(task: Task) -> list[int]:
    """The numbers that alone tell nothing of the targets, if they are many and the majority."""
    waves = {first + k for first in task.outline.dates for k in range(7)}
    columns = [j for j in task.outline.numbers if j not in waves and j not in task.signs]
    rows = np.flatnonzero(task.folds != 0)
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    if len(columns) < _FEWEST_COLUMNS or task.inputs.numbers is None or len(rows) < _FEWEST_ROWS:
        return []
    targets = task.numeric_targets(_MOST_TARGETS)[rows].astype(np.float64)
    chances = chances_of_noise(task.inputs.numbers[rows][:, columns], targets)
    # Benjamini and Hochberg's rule.
    ranked = np.sort(chances)
    passing = ranked[ranked <= _FALSE_DISCOVERIES * np.arange(1, len(ranked) + 1) / len(ranked)]
    if not 0 < len(passing) < len(columns) / 2:
        return []
    return [j for j, chance in zip(columns, chances, strict=True) if chance > passing[-1]]
