"""The rows that a model keeps, with their targets and ids."""

from itertools import repeat
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from hedgerow._ids import as_ids
from hedgerow._records import from_state, to_state
from hedgerow._types import Array, Ints
from hedgerow._wording import show
from hedgerow.models.objectives import Objective
from hedgerow.tables._keys import row_keys
from hedgerow.tables._store import RowStore, with_room
from hedgerow.tables._table import Table

# What a row is besides a vote. A relabeled row yields to stored rows that equal it.
ORDINARY, CORRECTED, RELABELED = np.int8(0), np.int8(1), np.int8(2)


class RowInfo(NamedTuple):
    """What is known of some rows besides their cells."""

    targets: Array
    weights: Annotated[Array, "f8 targets", "(0, 1e150]"]
    ids: Annotated[Array, "i8|O targets"]
    serials: Annotated[Array, "i8 targets"]  # each row's position in all the input so far
    roles: Annotated[Array, "i1 targets", "[0, 2]"]
    groups: Annotated[Array, "u8 targets"]  # a hash of the row's group, or 0

    def take(self, rows: Any) -> "RowInfo":
        return RowInfo._make(column[rows] for column in self)


class KeptRows:
    """Rows in order of arrival. A row keeps its slot, here and in the trees, until `subset`.

    Attributes
    ----------
    size, count : the number of slots, and of those that hold a row
    """

    def __init__(self, store: RowStore, info: RowInfo) -> None:
        """It takes over the arrays."""
        self.store, self._columns = store, info
        self.size, self._erased = len(info.ids), 0
        self._slots: dict[Any, int] | None = None
        self._corrections: dict[int, int] | None = None

    @classmethod
    def of(cls, table: Table, info: RowInfo) -> Self:
        return cls(RowStore.of(table), RowInfo._make(map(np.array, info)))

    @property
    def count(self) -> int:
        return self.size - self._erased

    @property
    def info(self) -> RowInfo:
        """By slot. An empty one has the weight 0."""
        return self._columns.take(slice(self.size))

    def slots(self) -> Ints:
        """Those that hold a row."""
        return np.flatnonzero(self._columns.weights[: self.size])

    def since(self, seen: int) -> Ints:
        """The slots of the rows that came after so many."""
        return np.flatnonzero((self.info.serials >= seen) & (self.info.weights > 0))

    def sample(self, size: int, seed: int) -> Ints:
        """Slots at random, whatever empty ones lie between them."""
        places = np.random.default_rng(seed).choice(self.count, min(size, self.count), False)
        return places if self.count == self.size else self.slots()[places]

    def take(self, slots: Ints) -> tuple[Table, RowInfo]:
        return self.store.take(slots), self._columns.take(slots)

    def table(self) -> Table:
        return self.store.take(self.slots())

    def append(self, table: Table, info: RowInfo) -> None:
        """If it raises, `truncate` takes back what it did."""
        begin, end = self.size, self.size + len(table)
        if begin == end:
            return
        self.store.put(begin, table)
        if (room := self.store.capacity) > len(self._columns.ids) or info.ids.dtype == object:
            self._columns = RowInfo._make(map(with_room, self._columns, info, repeat(room)))
        for column, values in zip(self._columns, info, strict=True):
            column[begin:end] = values
        if self._slots is not None:
            self._slots.update(zip(info.ids.tolist(), range(begin, end), strict=True))
        if np.count_nonzero(info.roles):
            self._corrections = None
        self.size = end

    def truncate(self, size: int) -> None:
        self._slots = self._corrections = None
        self.size = size

    def erase(self, slots: Ints, count: int) -> None:
        """Wipe these rows, which leaves ``count``. After an interruption, call it again."""
        self._corrections = None
        self.store.erase(slots, self.size)
        if self._slots is not None:
            for name, slot in zip(self._columns.ids[slots].tolist(), slots.tolist(), strict=True):
                if self._slots.get(name) == slot:  # Its id may have passed to a newer row.
                    del self._slots[name]
        for column in self._columns:
            column[slots] = 0
        self._erased = self.size - count

    def subset(self, slots: Ints) -> Self:
        """A copy of these rows, with no empty slot and no trace of the others."""
        return type(self)(self.store.subset(slots, self.size), self._columns.take(slots))

    @property
    def index(self) -> dict[Any, int]:
        """The slot of each id. It is made when first needed."""
        if self._slots is None:
            held = self.slots()
            self._slots = dict(zip(self._columns.ids[held].tolist(), held.tolist(), strict=True))
        return self._slots

    @property
    def corrections(self) -> dict[int, int]:
        """The slot of the newest correction with each key of cells. Any removal makes it afresh."""
        if self._corrections is None:
            slots = np.flatnonzero(self.info.roles)
            keys = row_keys(self.store.take(slots))
            self._corrections = dict(zip(keys.tolist(), slots.tolist(), strict=True))
        return self._corrections

    def find(self, ids: Array) -> Ints:
        """The slot of each id, or -1."""
        index = self.index
        return np.array([index.get(name, -1) for name in ids.tolist()], np.int64)

    def require(self, ids: Array) -> Ints:
        slots = self.find(ids)
        if (slots < 0).any():
            raise ValueError(f"no stored example has the id {show(ids[slots.argmin()])}")
        return slots

    @property
    def nbytes(self) -> int:
        return self.store.nbytes + sum(column.nbytes for column in self._columns)

    def state(self) -> dict[str, Any]:
        slots = self.slots()
        return {"cells": self.store.state(slots), **to_state(self._columns.take(slots))}

    @classmethod
    def from_state(cls, state: dict[str, Any], objective: Objective) -> Self:
        store, info = RowStore.from_state(state["cells"]), from_state(RowInfo, state)
        objective.check(info.targets)
        info = info._replace(ids=read_ids(info.ids, store.capacity))
        return cls(store, RowInfo._make(map(np.array, info)))


def read_ids(ids: Any, count: int | None = None) -> Array:
    """Ids as an array. Those that name ``count`` rows must differ."""
    names = as_ids(ids, count)
    if count is not None and len(set(listed := names.tolist())) < count:
        first: dict[Any, int] = {}
        row = next(row for row, name in enumerate(listed) if first.setdefault(name, row) != row)
        raise ValueError(f"the id {show(listed[row])} comes a second time in row {row}")
    return names
