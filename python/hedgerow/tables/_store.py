"""The rows that a model keeps, addressed by slot."""

import sys
from collections import defaultdict
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy

from hedgerow._records import are_within, checking, require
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


class _Pool:
    """A column's strings, each held once. Their numbers count from 1, and 0 is a missing cell."""

    def __init__(self) -> None:
        self.values, self.index = [""], dict[str, int]()
        # How many of the first so many slots hold each value. Only erasing needs to know.
        self._uses, self._counted = np.zeros(0, np.int64), 0

    def numbers(self, cells: Strings) -> Array:
        if len(cells.values) > len(cells):
            cells = cells[:]  # A few rows of a categorical come with all its categories.
        return cells.map(self._number, 0, np.int32)

    def _number(self, value: str) -> int:
        if value not in self.index:
            self.values.append(value)
            self.index[value] = len(self.values) - 1
        return self.index[value]

    def strings(self, numbers: Array) -> Strings:
        return Strings(numbers - (numbers == 0), self.values)[:]

    def erase(self, numbers: Array, slots: Array) -> None:
        """``numbers`` are those of all the slots in use."""
        uses, counted, gone = self._uses, self._counted, numbers[slots]
        self._uses, self._counted = uses[:0], 0  # If this is interrupted, count again.
        if len(uses) < len(self.values):
            uses = np.pad(uses, (0, len(self.values) * 5 // 4 - len(uses)))
        np.add.at(uses, numbers[counted:], 1)
        np.subtract.at(uses, gone, 1)
        for number in np.unique(gone[uses[gone] == 0]).tolist():
            if self.index.get(self.values[number]) == number:
                del self.index[self.values[number]]
            self.values[number] = ""
        numbers[slots] = 0
        self._uses, self._counted = uses, len(numbers)


def _pair(dtype: Any) -> Any:
    return np.dtype([("column", np.int32), ("value", dtype)])


def _packed(rows: Any, pair: Any) -> Array:
    """Each sparse row as the bytes of its (column, value) pairs."""
    pairs = np.empty(rows.nnz, pair)
    pairs["column"], pairs["value"] = rows.indices[: rows.nnz], rows.data[: rows.nnz]
    return np.array([pairs[a:b].tobytes() for a, b in pairwise(rows.indptr.tolist())], object)


def _unpacked(packed: Array, pair: Any, width: int) -> Any:
    rows = [row or b"" for row in packed.tolist()]
    pairs = np.frombuffer(b"".join(rows), pair)
    ends = np.cumsum([0, *map(len, rows)]) // pair.itemsize
    ends = ends.astype(np.int32) if len(pairs) < 2**31 else ends
    parts = pairs["value"].copy(), pairs["column"].copy(), ends
    return scipy.sparse.csr_array(parts, shape=(len(rows), width))


class RowStore:
    """Rows as they came. The categories that a column's type names go with their last rows.

    The block and each other column are an array by slot, which has 0 in an empty one.
    """

    def __init__(self, schema: Schema) -> None:
        self.schema, self._pair = schema, _pair(bool) if schema.source == "sparse" else None
        self._pools: dict[int, _Pool] = defaultdict(_Pool)
        block = np.zeros(0, object) if self._pair else np.zeros((0, len(schema.numeric)), np.uint8)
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
        if j != _BLOCK or not self._pair:
            return self._pools[j].numbers(cells) if isinstance(cells, Strings) else cells
        if (pair := _pair(np.result_type(self._pair["value"], cells.dtype))) != self._pair:
            rows = _unpacked(self._held[j], self._pair, self.schema.width)
            self._held[j], self._pair = _packed(rows, pair), pair
        return _packed(cells, pair)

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
        return {j: self._pools[j].strings(self._held[j][slots]).values for j in places}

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
        others: dict[int, Any] = {j: cells[slots] for j, cells in self._held.items()}
        block = others.pop(_BLOCK)
        block = _unpacked(block, self._pair, self.schema.width) if self._pair else block
        for j in self._pools.keys() & others.keys():
            others[j] = self._pools[j].strings(others[j])
        return Table(self.schema, block, others)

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
        objects += filter(None, self._held[_BLOCK]) if self._pair else ()
        return sum(cells.nbytes for cells in self._held.values()) + sum(map(sys.getsizeof, objects))

    def state(self, slots: Any = None) -> dict[str, Any]:
        """These rows, or all, which `from_state` puts in slots 0, 1, 2 and so on."""
        table = self.take(range(self.capacity) if slots is None else slots)
        block, others = table.block, [table.others[j] for j in sorted(table.others)]
        if self.schema.source == "sparse":
            block = {"data": block.data, "indices": block.indices, "indptr": block.indptr}
        others = [
            {"codes": x.codes, "values": x.values} if isinstance(x, Strings) else x for x in others
        ]
        return {"schema": self.schema.state(), "block": block, "others": others}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        with checking("the kept rows"):
            table = _table_from_state(state)
        return cls.of(table)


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
            codes, values = _sound(cells["codes"], "i", (count,)), cells["values"]
            require(type(values) is list and set(map(type, values)) <= {str}, "strings")
            require(are_within(codes, -1, len(values)), "strings")
            others[j] = Strings(codes, values)
        elif column.kind == VECTOR:
            others[j] = _sound(cells, "biuf", (count, column.width))
        else:
            others[j] = _sound(cells, {TIME: "M", DURATION: "m"}[column.kind], (count,))
    return Table(schema, block, others)
