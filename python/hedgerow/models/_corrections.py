"""Which rows a correction answers: those equal to it, and near copies that nothing opposes."""

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import RELABELED, KeptRows
from hedgerow.tables._cells import Strings
from hedgerow.tables._keys import row_keys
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

    def match(self, table: Table, points: Array) -> tuple[Ints, Ints]:
        """The rows that a correction answers, and the slot of each one's correction."""
        rows, slots = self._predictor.forest.match(points)
        if not len(rows):
            return rows, slots
        near = table.take(rows)
        self._require_same_categories(near, slots)
        # A correction that came without its left-out columns holds whatever those are.
        for skipped in (self._predictor.unused_columns, ()):
            keys, places = np.unique(row_keys(near, skipped), return_inverse=True)
            equal = np.array([self._equal_to(key) for key in keys.tolist()])[places]
            slots = np.where(equal >= 0, equal, slots)
        return rows[slots >= 0], slots[slots >= 0]

    def are_final(self) -> Array:
        """For each correction, whether it answers the rows that equal it."""
        final = [self._equal_to(key) for key in self._slots]
        return np.isin(np.flatnonzero(self._rows.info.roles), final)

    def _require_same_categories(self, table: Table, slots: Ints) -> None:
        """All unknown categories are one point in the views, but they are not near copies."""
        reached = np.flatnonzero(slots >= 0)
        encoder = self._predictor.encoder
        if not len(reached) or (columns := encoder.input_columns().codes) is None:
            return
        ours, theirs = table.take(reached), self._rows.store.take(slots[reached])
        for j, codes in zip(columns.tolist(), encoder.inputs(theirs).codes.T, strict=True):  # type: ignore[union-attr]
            a, b = ours.cells(j), theirs.cells(j)
            if isinstance(a, Strings) and not encoder.notes[j].startswith("text"):
                slots[reached[(codes < 0) & (a.objects() != b.objects())]] = -1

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
