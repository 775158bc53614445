"""Which of many columns, each taken alone, tell anything of a target."""

import numpy as np
import scipy

from hedgerow._types import Array
from hedgerow.tables._roles import Roles
from hedgerow.tables._wide import are_independent

_BINS = 6
_MOST_CELLS, _MOST_RELATED_CELLS = 4_000_000, 500_000


def screen(roles: Roles, columns: Array) -> tuple[list[int], list[int]]:
    """The few of many columns that tell of the target, and the others if they look like noise."""
    if not roles.targets:
        return [], []
    table, limit = roles.table, 0.01 / len(columns)
    rows = np.arange(len(table))[roles.rows]
    some = slice(None, None, 1 + len(rows) * len(columns) // _MOST_CELLS)
    if columns[0] in table.others:
        cells = np.column_stack([table.others[j].codes[rows[some]] for j in columns])
    else:
        cells = table.block[rows[some]][:, table.schema.places_of(columns.tolist())]
    classes = np.hstack([x[some, None] % 8 == np.unique(x % 8) for x in roles.targets[:2]])
    if are_related := not are_independent(cells[:, :: 1 + len(columns) // 300].astype(np.float64)):
        step = 1 + cells.size // _MOST_RELATED_CELLS
        cells, classes = cells[::step], classes[::step] & (classes.mean(axis=0) > 0.05)
    is_telling = (chances := chances_of_noise(cells, classes)) < limit
    # An embedding or an image tells a little everywhere, so its best columns must stand far out.
    is_diffuse = are_related and (is_telling.mean() > 0.05 or chances.min() > limit**4)
    if is_diffuse or is_telling.mean() > 0.1:
        return [], []
    are_noise = not are_related and bool(np.mean(chances[~is_telling] < 0.05) < 0.08)
    if are_noise and not is_telling.any():  # With nothing else to go by, they may tell together.
        are_noise = roles.any_tells(np.setdiff1d(range(table.schema.width), columns).tolist())
    return columns[is_telling].tolist(), columns[~is_telling & are_noise].tolist()


def chances_of_noise(cells: Array, targets: Array) -> Array:
    """For each column of the cells, the chance that noise would follow the targets as closely.

    It compares the targets' means between a few ranges of the column, so a bend counts too.
    """
    (rows, columns), cells = cells.shape, cells.T
    targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-12)
    edges = np.sort(cells, axis=1)[:, np.arange(1, _BINS) * rows // _BINS]
    # Values at the last edge have a bin apart, so that a rare 0 among 1s is seen too.
    bins = (cells >= edges[:, -1:]).astype(np.intp) + sum(cells > x[:, None] for x in edges.T)
    bins[np.isnan(cells)] = _BINS + 1
    bins = (bins + (_BINS + 2) * np.arange(columns)[:, None]).ravel()
    counts = np.bincount(bins, minlength=columns * (_BINS + 2)).reshape(columns, -1)
    counts = np.where(counts > 1, counts, np.inf)  # One row of a rare class would pass for proof.
    freedom, least = np.maximum(np.isfinite(counts).sum(axis=1) - 1, 1), np.ones(columns)
    for target in targets.T:
        sums = np.bincount(bins, np.tile(target, columns), counts.size).reshape(counts.shape)
        explained = (sums**2 / counts).sum(axis=1)
        least = np.minimum(least, scipy.special.chdtrc(freedom, explained))
    chances: Array = np.minimum(least * targets.shape[1], 1)
    return chances
