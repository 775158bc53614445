"""Tables of counts, in which a row's weight says how many cases it stands for."""

import numpy as np

from hedgerow._types import Ints
from hedgerow.models._rows import RowInfo
from hedgerow.tables._keys import row_keys
from hedgerow.tables._table import Table

_MOST_CASES = 30_000


def as_repeated(table: Table, info: RowInfo) -> tuple[Table, RowInfo, Ints] | None:
    """The rows repeated by their weights, with the place of each one's first copy, or None.

    Such a table lists the same cells once for each outcome. Holding out such a row would take
    away all the cases of that outcome, so its cases are held out one by one instead.
    """
    counts = np.where(info.roles, 1, info.weights)
    if len(table) > _MOST_CASES / 2 or (counts % 1).any() or counts.mean() < 2:
        return None
    _, sets, sizes = np.unique(row_keys(table), return_inverse=True, return_counts=True)
    if np.mean(sizes[sets] > 1) < 0.5:
        return None
    repeats = np.ceil(counts * min(1, _MOST_CASES / counts.sum())).astype(np.int64)
    rows = np.repeat(np.arange(len(table)), repeats)
    cases = info._replace(weights=info.weights / repeats).take(rows)
    return table.take(rows), cases, np.cumsum(repeats) - repeats
