"""The rows that a model keeps, addressed by slot."""

import sys
from collections import defaultdict
from typing import Any, Self

import numpy as np
import scipy

from hedgerow._core import tables as core
from hedgerow._records import are_within, checking, from_state, require, to_state
from hedgerow._types import Array
from hedgerow.tables._cells import blank, plain
from hedgerow.tables._restore import restore
from hedgerow.tables._schema import DURATION, EMPTY, STRING, TIME, VECTOR, Schema
from hedgerow.tables._table import Table, read_table
from hedgerow.tables.reading.strings import Strings

_BLOCK = -1  # Its key among the other columns' positions.


def with_room(held: Array, cells: Array, capacity: int) -> Array:
    """``held``, or a copy that has so many slots, in a dtype that holds these cells too."""
    dtype = cells.dtype
    if dtype != held.dtype and len(held):
        dtype = np.result_type(held, cells)
        if dtype.kind in "mM" and not (_fits(held, dtype) and _fits(cells, dtype)):
            dtype = min(held.dtype, cells.dtype)  # Nanoseconds reach only to the year 2262.
    if dtype == held.dtype and capacity == len(held):
        return held
    grown = np.zeros((capacity, *held.shape[1:]), dtype)
    grown[: len(held)] = held
    return grown


def _fits(times: Array, dtype: Any) -> bool:
    ticks = np.abs(times[~np.isnat(times)].view(np.int64)).max(initial=0)
    step = np.ones((), times.dtype.str.replace("M", "m")).astype(dtype.str.replace("M", "m"))
    return int(ticks) * int(step.view(np.int64)) < 2**63


class RowStore:
    """Rows as they came. The categories that a column's type names go with their last rows.

    The block and each other column are an array by slot, which has 0 in an empty one. It
    holds a sparse row as bytes, and a string as its number in the column's pool.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema, self._is_sparse = schema, schema.source == "sparse"
        self._dtype: Any = np.dtype(bool)  # of the values in sparse rows
        self._pools: dict[int, core.Pool] = defaultdict(core.Pool)
        block = np.zeros(0, "O") if self._is_sparse else np.zeros((0, len(schema.numeric)), "u1")
        self._held = self._extended({_BLOCK: block}, schema)

    @classmethod
    def of(cls, table: Table) -> Self:
        store = cls(table.schema)
        store.put(0, table)
        return store

    def _extended(self, held: dict[int, Array], schema: Schema) -> dict[int, Array]:
        """The arrays for a schema that extends the present one. Old rows miss the new cells."""
        held, block = dict(held), held[_BLOCK]
        for j, column in ((j, schema.columns[j]) for j in schema.others if j not in held):
            self._pools.pop(j, None)  # An interrupted put may have left one.
            if column.kind != EMPTY:
                held[j] = self._as_held(j, blank(column, len(block)))
        if schema.numeric != self.schema.numeric:
            dtype = np.result_type(block, np.float32)
            held[_BLOCK] = np.full((len(block), len(schema.numeric)), np.nan, dtype)
            held[_BLOCK][:, schema.places_of(self.schema.numeric)] = block
        return held

    def _as_held(self, j: int, cells: Any) -> Any:
        if isinstance(cells, Strings):
            return self._pools[j].numbers(cells.codes, cells.values)
        if not self._is_sparse:
            return cells
        if (dtype := np.result_type(self._dtype, cells.dtype)) != self._dtype:
            old = self._cells(j, np.arange(self.capacity))
            self._held[j], self._dtype = core.pack_rows(old, dtype), dtype
        return core.pack_rows(cells, dtype)

    def _cells(self, j: int, slots: Any) -> Any:
        held = self._held[j].take(slots, axis=0)
        if self._is_sparse:
            parts = core.unpack_rows(held, self._dtype)
            return scipy.sparse.csr_array(parts, shape=(len(held), self.schema.width))
        return Strings(held - (held == 0), self._pools[j].values)[:] if j in self._pools else held

    def put(self, begin: int, table: Table) -> None:
        """Keep the rows in the slots from ``begin`` on. Earlier slots survive any failure."""
        table, end = read_table(table, self.schema), begin + len(table)
        if begin == end:
            return
        schema, held, capacity = self.schema, self._held, self.capacity
        if table.schema is not schema and table.schema.layout != schema.layout:
            schema, held = table.schema, self._extended(held, table.schema)
        new = {j: self._as_held(j, x) for j, x in [(_BLOCK, table.block), *table.others.items()]}
        capacity = capacity if end <= capacity else max(end, capacity * 3 // 2)
        self.schema, self._held = schema, {j: with_room(held[j], new[j], capacity) for j in held}
        for j, cells in new.items():
            self._held[j][begin:end] = cells

    def erase(self, slots: Array, size: int) -> None:
        """Wipe these of the ``size`` slots in use."""
        had = self._levels_in(slots)
        for j, cells in self._held.items():
            if j in self._pools:
                self._pools[j].erase(cells[:size], slots)
            cells[slots] = 0
        self._drop_levels(had)

    def subset(self, slots: Array, size: int) -> Self:
        """A store of these of the ``size`` slots in use, with no trace of the others."""
        rest = self.of(self.take(slots))
        rest._drop_levels(self._levels_in(np.delete(np.arange(size), slots)))
        return rest

    def _levels_in(self, slots: Array) -> dict[int, list[str]]:
        places = (j for j in self._pools if j in self._held and self.schema.columns[j].levels)
        return {j: self._cells(j, slots).values for j in places}

    def _drop_levels(self, candidates: dict[int, list[str]]) -> None:
        """Those that no row has."""
        columns = list(self.schema.columns)
        for j, values in candidates.items():
            if gone := {value for value in values if value not in self._pools[j].index}:
                levels = tuple(level for level in columns[j].levels if level not in gone)
                columns[j] = columns[j]._replace(levels=levels)
        self.schema = self.schema.with_columns(columns)

    def take(self, slots: Any) -> Table:
        slots = np.asarray(slots, np.intp)
        cells = {j: self._cells(j, slots) for j in self._held}
        return Table(self.schema, cells.pop(_BLOCK), cells)

    def restore(self, slots: Any) -> Any:
        """The rows in the form that the first ones came in."""
        return restore(self.take(slots))

    @property
    def capacity(self) -> int:
        """The number of slots. A store from a state has none to spare."""
        return len(self._held[_BLOCK])

    @property
    def nbytes(self) -> int:
        objects = [x for own in self._pools.values() for x in (own.values, own.index, *own.index)]
        objects += filter(None, self._held[_BLOCK]) if self._is_sparse else ()
        return sum(cells.nbytes for cells in self._held.values()) + sum(map(sys.getsizeof, objects))

    def state(self, slots: Any = None) -> dict[str, Any]:
        """These rows, or all, which `from_state` puts in slots 0, 1, 2 and so on."""
        table = self.take(range(self.capacity) if slots is None else slots)
        block, others = table.block, [table.others[j] for j in sorted(table.others)]
        if self._is_sparse:
            block = {"data": block.data, "indices": block.indices, "indptr": block.indptr}
        others = [to_state(x) if isinstance(x, Strings) else x for x in others]
        return {"schema": self.schema.state(), "block": block, "others": others}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        with checking("the kept rows"):
            return cls.of(_table_from_state(state))


def _sound(array: Any, kinds: str, shape: tuple[int, ...]) -> Any:
    require(isinstance(array, np.ndarray) and array.dtype.kind in kinds, "type of cells")
    require(array.shape == shape and plain(array) is array, "shape of cells")
    require(array.dtype.kind != "f" or not np.isinf(array).any(), "infinite cell")
    return array


def _table_from_state(state: dict[str, Any]) -> Table:
    schema, block = Schema.from_state(state["schema"]), state["block"]
    if schema.source == "sparse":
        ends = _sound(block["indptr"], "i", (len(block["indptr"]),))
        require(ends[0] == 0 and (ends[1:] >= ends[:-1]).all(), "sparse rows")
        data = _sound(block["data"], "biuf", (ends[-1],))
        indices = _sound(block["indices"], "i", (ends[-1],))
        require(are_within(indices, 0, schema.width), "sparse columns")
        block = scipy.sparse.csr_array((data, indices, ends), shape=(len(ends) - 1, schema.width))
        require(block.has_canonical_format, "sparse rows")
    else:
        _sound(block, "biuf", (len(block), len(schema.numeric)))
    count, others = block.shape[0], {}
    positions = [j for j in schema.others if schema.columns[j].kind != EMPTY]
    for j, cells in zip(positions, state["others"], strict=True):
        column = schema.columns[j]
        if column.kind == STRING:
            others[j] = from_state(Strings, cells, rows=count, values=cells["values"])
        elif column.kind == VECTOR:
            others[j] = _sound(cells, "biuf", (count, column.width))
        else:
            others[j] = _sound(cells, {TIME: "M", DURATION: "m"}[column.kind], (count,))
    return Table(schema, block, others)
