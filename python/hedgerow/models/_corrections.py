"""Which rows a correction answers: those equal to it, and near copies that nothing opposes.

The forest finds the rows that lie near one in the views; see cpp/counting/corrections.hpp.
"""

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.models._fitted import Fitted
from hedgerow.models._rows import RELABELED
from hedgerow.tables._keys import row_keys
from hedgerow.tables._serving import inputs_with_unknowns
from hedgerow.tables._table import Table


def match(now: Fitted, table: Table, slots: Ints, close: Ints) -> Ints:
    """For rows near a correction, the slot of the one that answers each, or -1.

    ``slots`` has that of the correction that reaches each in the views, or -1. Only the ``close``
    ones may equal a correction.
    """
    encoder = now.predictor.encoder
    if encoder.categories and len(rows := np.flatnonzero(slots >= 0)):
        # All unknown categories are one point in the views, but they are not near copies.
        pair = table.take(rows), now.rows.store.take(slots[rows])
        ours, theirs = (np.asarray(inputs_with_unknowns(encoder, x).codes) for x in pair)
        slots[rows[((theirs < -1) & (ours != theirs)).any(axis=1)]] = -1
    # A correction that came without its left-out columns holds whatever those are.
    for skipped in (encoder.unused, ()) if len(close) else ():
        keys, places = np.unique(row_keys(table.take(close), skipped), return_inverse=True)
        equal = np.array([_equal_to(now, key) for key in keys.tolist()])[places]
        slots[close[equal >= 0]] = equal[equal >= 0]
    return slots


def final_keys(now: Fitted, table: Table) -> tuple[Array, Array]:
    """For the rows of all the corrections: the key of each that answers the rows equal to it, or 0.

    And whether it does so whatever their left-out cells are. One with an id is for that id alone.
    """
    keys, slots = row_keys(table), np.flatnonzero(now.rows.info.roles)
    is_final = np.array([_equal_to(now, key) for key in keys.tolist()]) == slots
    varied = set(now.predictor.encoder.unused).difference(now.unknown_values.idle)
    return keys * is_final, is_final & (keys == row_keys(table, varied))


def _equal_to(now: Fitted, key: int) -> int:
    """The slot of the correction with these cells, or -1."""
    slot = now.rows.corrections.get(key, -1)
    if slot >= 0 and now.rows.info.roles[slot] == RELABELED:
        copies = now.predictor.forest.opposing_copies(slot)
        if len(copies) and (row_keys(now.rows.store.take(copies)) == np.uint64(key)).any():
            slot = now.rows.corrections[key] = -1  # It stays outvoted until rows are removed.
    return slot
