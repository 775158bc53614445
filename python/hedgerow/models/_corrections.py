"""Which rows a correction answers: those equal to it, and near copies that nothing opposes."""

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import RELABELED, KeptRows
from hedgerow.tables._keys import row_keys
from hedgerow.tables._serving import inputs_with_unknowns
from hedgerow.tables._table import Table


class Corrections:
    """An index of the corrections by their cells. It is made afresh after any change to them.

    The forest finds the rows that lie near one in the views; see cpp/counting/corrections.hpp.
    """

    def __init__(self, predictor: Predictor, rows: KeptRows) -> None:
        self._predictor, self._rows = predictor, rows
        slots = np.flatnonzero(rows.info.roles)
        # The newest of equal rows wins.
        self._slots = dict(zip(row_keys(rows.store.take(slots)).tolist(), slots, strict=True))
        self._outvoted: set[int] = set()

    def match(self, table: Table, reached: Ints) -> Ints:
        """For rows near a correction, the slot of the one that answers each, or -1.

        ``reached`` has the slot of the correction that reaches each row in the views, or -1.
        """
        encoder, slots = self._predictor.encoder, reached.copy()
        if encoder.categories and len(rows := np.flatnonzero(slots >= 0)):
            # All unknown categories are one point in the views, but they are not near copies.
            pair = table.take(rows), self._rows.store.take(slots[rows])
            ours, theirs = (np.asarray(inputs_with_unknowns(encoder, x).codes) for x in pair)
            slots[rows[((theirs < -1) & (ours != theirs)).any(axis=1)]] = -1
        # A correction that came without its left-out columns holds whatever those are.
        for skipped in (encoder.unused, ()):
            keys, places = np.unique(row_keys(table, skipped), return_inverse=True)
            equal = np.array([self._equal_to(key) for key in keys.tolist()])[places]
            slots = np.where(equal >= 0, equal, slots)
        return slots

    def are_final(self) -> Array:
        """For each correction, whether it answers the rows that equal it."""
        final = [self._equal_to(key) for key in self._slots]
        return np.isin(np.flatnonzero(self._rows.info.roles), final)

    def _equal_to(self, key: int) -> int:
        """The slot of the correction with these cells, or -1."""
        slot = int(self._slots.get(key, -1))
        if slot < 0 or slot in self._outvoted:
            return -1
        if self._rows.info.roles[slot] == RELABELED:
            copies = self._predictor.forest.opposing_copies(slot)
            if len(copies) and (row_keys(self._rows.store.take(copies)) == np.uint64(key)).any():
                self._outvoted.add(slot)
                return -1
        return slot
