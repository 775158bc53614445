"""Rows that have the last word on themselves and on their near copies."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hedgerow._core import counting as core
from hedgerow._types import Array, Ints
from hedgerow.models._rows import Facts
from hedgerow.tables._store import RowStore
from hedgerow.tables._table import Table

# A correction reaches this part of the way to the nearest row with another target.
_REACH = 0.3
# Rounding to bytes can move a copy by up to 1 in each. This is the mean square that is allowed for.
_ROUNDING = 0.1
_PAIRS_AT_ONCE = 2**22


def _squared_distances(a: Array, b: Array) -> Array:
    """Exact: sums of products of bytes stay far below 2**53."""
    a, b = a.astype(np.float64, copy=False), b.astype(np.float64, copy=False)
    squares: Array = (
        np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * a @ b.T
    )
    return squares


@dataclass(frozen=True, eq=False)
class Corrections:
    slots: Ints  # the newest first, so that it wins a tie
    points: Array
    reaches: Array  # squared

    @classmethod
    def of(cls, forest: core.Forest, facts: Facts, known: Array | None = None) -> Self | None:
        """The corrections among the kept rows. ``known`` has the reaches of the oldest ones."""
        slots = np.flatnonzero(facts.is_correction)[::-1]
        if not len(slots):
            return None
        points = np.vstack([forest.points(slot, slot + 1) for slot in slots]).astype(np.float64)
        known = np.zeros(0) if known is None else known
        new = slots[: len(slots) - len(known)]
        least = _ROUNDING * points.shape[1]
        nearest, step = np.full(len(new), np.inf), 1 + _PAIRS_AT_ONCE // max(len(new), 256)
        kinds = (
            np.unique(facts.targets, axis=0, return_inverse=True)[1].ravel() if len(new) else new
        )
        for begin in range(0, len(kinds), step):
            squares = _squared_distances(points[: len(new)], forest.points(begin, begin + step))
            # Copies of the row itself are what the correction overrules.
            squares[(squares <= least) | (kinds[new, None] == kinds[begin : begin + step])] = np.inf
            nearest = np.minimum(nearest, squares.min(axis=1))
        reaches = np.maximum(np.where(np.isinf(nearest), 0, _REACH**2 * nearest), least)
        return cls(slots, points, np.r_[reaches, known])

    def match(self, points: Array) -> tuple[Ints, Ints]:
        """The rows that a correction reaches, and the slot of the nearest one that does."""
        found, step = np.full(len(points), -1), 1 + _PAIRS_AT_ONCE // max(len(self.slots), 256)
        for begin in range(0, len(points), step):
            squares = _squared_distances(points[begin : begin + step], self.points)
            squares[squares > self.reaches] = np.inf
            is_reached = squares.min(axis=1) < np.inf
            found[begin : begin + step] = np.where(
                is_reached, self.slots[squares.argmin(axis=1)], -1
            )
        rows = np.flatnonzero(found >= 0)
        return rows, found[rows]

    @cached_property
    def twins(self) -> dict[int, list[int]]:
        """The slots of corrections that share a point, by the newest of them."""
        groups: dict[bytes, list[int]] = {}
        for slot, point in zip(self.slots.tolist(), self.points, strict=True):
            groups.setdefault(point.tobytes(), []).append(slot)
        return {group[0]: group for group in groups.values() if len(group) > 1}

    def tell_apart(self, slots: Ints, rows: Ints, table: Table, store: RowStore) -> None:
        """Give each row the twin whose strings are most like its own: views miss unknown words."""
        for i, slot in enumerate(slots.tolist()):
            if group := self.twins.get(slot):
                differences = table.take([rows[i]] * len(group)).differing_strings(
                    store.take(group)
                )
                slots[i] = group[differences.argmin()]
