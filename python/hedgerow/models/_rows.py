"""The rows that a model keeps, with their targets and ids."""

from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow._wording import show
from hedgerow.forest._ids import as_ids, id_array
from hedgerow.tables._schema import Schema
from hedgerow.tables._state import require
from hedgerow.tables._store import RowStore
from hedgerow.tables._table import Table


class Facts(NamedTuple):
    """What is known of some rows besides their cells."""

    targets: Array
    weights: Array
    ids: Array
    serials: Array  # each row's position in all the input so far
    is_correction: Array

    def take(self, rows: Any) -> "Facts":
        return Facts._make(column[rows] for column in self)


class KeptRows:
    """Rows in order of arrival. A row's position is its slot, here and in the trees."""

    def __init__(self, schema: Schema, like: Facts) -> None:
        self.store = RowStore(schema)
        self.size = 0
        self._columns = like.take(np.arange(0))
        self._slots: dict[Any, int] | None = None

    @property
    def facts(self) -> Facts:
        return self._columns.take(slice(self.size))

    def table(self) -> Table:
        return self.store.take(np.arange(self.size))

    def append(self, table: Table, facts: Facts) -> None:
        """If it raises, `truncate` takes back what it did."""
        begin, end = self.size, self.size + len(table)
        if begin == end:
            return
        columns = self._columns
        if facts.ids.dtype == object and columns.ids.dtype != object:
            columns = columns._replace(ids=columns.ids.astype(object))
        if end > len(columns.ids):
            columns = Facts._make(_grown(column, max(end, begin * 3 // 2)) for column in columns)
        self._columns = columns
        self.store.put(begin, table)
        for column, values in zip(columns, facts, strict=True):
            column[begin:end] = values
        if self._slots is not None:
            self._slots.update(zip(facts.ids.tolist(), range(begin, end), strict=True))
        self.size = end

    def truncate(self, size: int) -> None:
        self._slots = None
        self.size = size

    def subset(self, is_kept: Array | None = None) -> Self:
        """A copy with the flagged rows, or all, and no trace of the others."""
        is_kept = np.ones(self.size, bool) if is_kept is None else is_kept
        rest = type(self)(self.store.schema, self._columns)
        rest._columns, rest.size = self.facts.take(is_kept), int(is_kept.sum())
        rest.store = self.store.subset(is_kept)
        return rest

    def find(self, ids: Array) -> Ints:
        """The slot of each id, or -1."""
        slots = self._slots
        if slots is None:
            slots = dict(zip(self.facts.ids.tolist(), range(self.size), strict=True))
            self._slots = slots
        return np.array([slots.get(name, -1) for name in ids.tolist()], np.int64)

    def require(self, ids: Array) -> Ints:
        slots = self.find(ids)
        if (slots < 0).any():
            raise ValueError(f"no stored example has the id {show(ids[slots.argmin()])}")
        return slots

    @property
    def nbytes(self) -> int:
        return self.store.nbytes + sum(column.nbytes for column in self._columns)

    def state(self) -> dict[str, Any]:
        facts = self.facts.take(np.arange(self.size))
        return {"cells": self.store.state(np.arange(self.size)), **facts._asdict()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        facts = Facts._make(np.array(state[name]) for name in Facts._fields)
        facts = facts._replace(ids=read_ids(facts.ids, len(facts.ids)))
        size, store = len(facts.targets), RowStore.from_state(state["cells"])
        require(all(column.shape == (size,) for column in facts[1:]), "rows")
        require(facts.weights.dtype == np.float64 and facts.serials.dtype == np.int64, "rows")
        require(np.all((facts.weights > 0) & (facts.weights <= 1e150)), "weights")
        require(facts.is_correction.dtype == bool and store.capacity == size, "rows")
        rows = cls(store.schema, facts)
        rows.store, rows._columns, rows.size = store, facts, size
        return rows


def _grown(column: Array, capacity: int) -> Array:
    grown = np.zeros((capacity, *column.shape[1:]), column.dtype)
    grown[: len(column)] = column
    return grown


def read_ids(ids: Any, count: int | None = None) -> Array:
    """Ids as an array. Those that name ``count`` rows must differ."""
    names = id_array(as_ids(ids, count))
    if count is not None and len(set(listed := names.tolist())) < count:
        first: dict[Any, int] = {}
        row = next(row for row, name in enumerate(listed) if first.setdefault(name, row) != row)
        raise ValueError(f"the id {show(listed[row])} comes a second time in row {row}")
    return names


def read_nested_ids(ids: Any) -> tuple[Array, tuple[int, ...]]:
    """Ids of any shape as a flat array, and that shape."""
    given = np.array(ids, object) if isinstance(ids, list | tuple) else ids
    if isinstance(given, np.ndarray) and given.ndim > 1:
        return read_ids(given.ravel()), given.shape
    names = read_ids(given)
    return names, names.shape


def choose_sample(facts: Facts, size: int, seed: int, *, newest: bool) -> Array:
    """A flag for each of the ``size`` rows to keep: corrections first, then a random sample.

    A row's rank follows from its serial number, so the sample is uniform over all rows ever seen,
    however they came. The first few of each class go ahead, which saves rare classes.
    """
    if newest:
        ranks = -facts.serials
    else:
        bits = (facts.serials.astype(np.uint64) + np.uint64(seed)) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
        ranks = (bits >> np.uint64(1)).astype(np.int64)
    turns = np.zeros(len(ranks), np.int64)
    if facts.targets.ndim == 1 and not newest:
        turns = np.minimum(rank_in_class(facts.targets, np.argsort(ranks)), 5)
    is_kept = np.zeros(len(ranks), bool)
    is_kept[np.lexsort((ranks, turns, ~facts.is_correction))[:size]] = True
    return is_kept


def rank_in_class(labels: Array, order: Array) -> Ints:
    """For each row, how many of its class come before it in ``order``."""
    grouped = order[np.argsort(labels[order], kind="stable")]
    ranks = np.empty(len(labels), np.int64)
    ranks[grouped] = np.arange(len(labels)) - np.searchsorted(labels[grouped], labels[grouped])
    return ranks
