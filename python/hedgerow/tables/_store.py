"""The rows that a model keeps, addressed by slot."""

import sys
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy

from hedgerow._types import Array
from hedgerow.tables._cells import blank, plain
from hedgerow.tables._restore import restore
from hedgerow.tables._schema import DURATION, EMPTY, STRING, TIME, VECTOR, Schema
from hedgerow.tables._state import are_within, checking, is_list_of, require
from hedgerow.tables._table import Table, read_table
from hedgerow.tables.reading.strings import Strings


class _Dense:
    """Numbers, times or vectors, in a dtype that holds all that were put."""

    def __init__(self, cells: Array) -> None:
        self.cells = cells

    def reserve(self, capacity: int) -> None:
        if capacity > len(self.cells):
            cells = np.zeros((capacity, *self.cells.shape[1:]), self.cells.dtype)
            cells[: len(self.cells)] = self.cells
            self.cells = cells

    def widen(self, cells: Array, is_first: bool) -> None:
        held = self.cells
        if cells.dtype != held.dtype:
            dtype = cells.dtype if is_first else np.result_type(held, cells)
            if dtype.kind in "mM" and not (_fits(held, dtype) and _fits(cells, dtype)):
                dtype = min(held.dtype, cells.dtype)  # Nanoseconds reach only to the year 2262.
            self.cells = np.zeros(held.shape, dtype) if is_first else held.astype(dtype, copy=False)

    def put(self, slots: slice, cells: Array) -> None:
        self.cells[slots] = cells

    def erase(self, slots: Array, size: int) -> None:
        self.cells[slots] = 0

    def take(self, slots: Array) -> Array:
        cells: Array = self.cells[slots]
        return cells

    @property
    def nbytes(self) -> int:
        return self.cells.nbytes


def _fits(times: Array, dtype: Any) -> bool:
    ticks = np.abs(times[~np.isnat(times)].view(np.int64)).max(initial=0)
    step = np.ones((), times.dtype.str.replace("M", "m")).astype(dtype.str.replace("M", "m"))
    return int(ticks) * int(step.view(np.int64)) < 2**63


class _Pooled:
    """Strings, each held once."""

    def __init__(self, capacity: int) -> None:
        self.codes = _Dense(np.full(capacity, -1, np.int32))
        self.values: list[str] = []
        self.index: dict[str, int] = {}
        # How many of the first so many slots hold each value. Only erasing needs to know.
        self._uses, self._counted = np.zeros(0, np.int64), 0

    def reserve(self, capacity: int) -> None:
        self.codes.reserve(capacity)

    def widen(self, cells: Strings, is_first: bool) -> None:
        pass

    def put(self, slots: slice, cells: Strings) -> None:
        if len(cells.values) > len(cells):
            cells = cells[:]  # A few rows of a categorical come with all its categories.
        self.codes.put(slots, cells.map(self._code, -1, np.int32))

    def _code(self, value: str) -> int:
        if value not in self.index:
            self.values.append(value)
            self.index[value] = len(self.values) - 1
        return self.index[value]

    def erase(self, slots: Array, size: int) -> None:
        codes = self.codes.cells
        uses, counted = self._uses, self._counted
        self._uses, self._counted = uses[:0], 0  # If this is interrupted, count again.
        if len(uses) < len(self.values):
            uses = np.pad(uses, (0, len(self.values) * 5 // 4 - len(uses)))
        more, gone = (part[part >= 0] for part in (codes[counted:size], codes[slots]))
        np.add.at(uses, more, 1)
        np.subtract.at(uses, gone, 1)
        for code in np.unique(gone[uses[gone] == 0]).tolist():
            if self.index.get(self.values[code]) == code:
                del self.index[self.values[code]]
            self.values[code] = ""
        codes[slots] = -1
        self._uses, self._counted = uses, size

    def take(self, slots: Array) -> Strings:
        return Strings(self.codes.cells, self.values)[slots]

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + sum(map(sys.getsizeof, [self.values, self.index, *self.values]))


class _Sparse:
    """Sparse rows, each as the bytes of its (column, value) pairs."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.rows: list[bytes] = []
        self.pair = _pair(np.float32)

    def reserve(self, capacity: int) -> None:
        self.rows += [b""] * (capacity - len(self.rows))

    def widen(self, cells: Any, is_first: bool) -> None:
        pair = _pair(cells.dtype if is_first else np.result_type(self.pair["value"], cells.dtype))
        if pair != self.pair:
            rows = [np.frombuffer(row, self.pair).astype(pair).tobytes() for row in self.rows]
            self.rows, self.pair = rows, pair

    def put(self, slots: slice, cells: Any) -> None:
        pairs = np.empty(cells.nnz, self.pair)
        pairs["column"], pairs["value"] = cells.indices[: cells.nnz], cells.data[: cells.nnz]
        self.rows[slots] = [pairs[a:b].tobytes() for a, b in pairwise(cells.indptr.tolist())]

    def erase(self, slots: Array, size: int) -> None:
        for slot in slots.tolist():
            self.rows[slot] = b""

    def take(self, slots: Array) -> Any:
        rows = [self.rows[slot] for slot in slots.tolist()]
        pairs = np.frombuffer(b"".join(rows), self.pair)
        ends = np.cumsum([0, *map(len, rows)]) // self.pair.itemsize
        ends = ends.astype(np.int32) if len(pairs) < 2**31 else ends
        parts = (pairs["value"].copy(), pairs["column"].copy(), ends)
        return scipy.sparse.csr_array(parts, shape=(len(rows), self.width))

    @property
    def nbytes(self) -> int:
        return sys.getsizeof(self.rows) + sum(sys.getsizeof(row) for row in self.rows if row)


def _pair(dtype: Any) -> Any:
    return np.dtype([("column", np.int32), ("value", dtype)])


class RowStore:
    """Rows as they came. The categories that a column's type names go with their last rows."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._capacity = 0
        self._block: Any = (
            _Sparse(schema.width)
            if schema.source == "sparse"
            else _Dense(np.zeros((0, len(schema.numeric)), np.uint8))
        )
        self._others: dict[int, Any] = {}
        self._block, self._others = self._parts(schema)

    @classmethod
    def of(cls, table: Table) -> Self:
        store = cls(table.schema)
        store.put(0, table)
        return store

    def _parts(self, schema: Schema) -> tuple[Any, dict[int, Any]]:
        """The parts for a schema that extends the present one. Old rows miss the new cells."""
        block, others = self._block, dict(self._others)
        for j in schema.others:
            column = schema.columns[j]
            if j not in others and column.kind == STRING:
                others[j] = _Pooled(self._capacity)
            elif j not in others and column.kind != EMPTY:
                others[j] = _Dense(blank(column, self._capacity))
        if schema.source != "sparse" and schema.numeric != self.schema.numeric:
            shape = (self._capacity, len(schema.numeric))
            cells = np.full(shape, np.nan, np.result_type(block.cells, np.float32))
            cells[:, [schema.places[j] for j in self.schema.numeric]] = block.cells
            block = _Dense(cells)
        return block, others

    def put(self, begin: int, table: Table) -> None:
        """Keep the rows in the slots from ``begin`` on. Earlier slots survive any failure."""
        table, end = read_table(table, self.schema), begin + len(table)
        if begin == end:
            return
        schema, block, others = self.schema, self._block, self._others
        if table.schema is not schema and table.schema.layout != schema.layout:
            schema = table.schema
            block, others = self._parts(schema)
        capacity = self._capacity if end <= self._capacity else max(end, self._capacity * 3 // 2)
        pairs = [(block, table.block), *[(others[j], table.others[j]) for j in others]]
        for part, cells in pairs:
            part.widen(cells, not self._capacity)
            part.reserve(capacity)
        self.schema, self._block, self._others, self._capacity = schema, block, others, capacity
        for part, cells in pairs:
            part.put(slice(begin, end), cells)

    def erase(self, slots: Array, size: int) -> None:
        """Wipe these of the ``size`` slots in use."""
        had = self._levels_in(slots)
        for part in (self._block, *self._others.values()):
            part.erase(slots, size)
        self._drop_levels(had)

    def subset(self, slots: Array, size: int) -> Self:
        """A store of these of the ``size`` slots in use, with no trace of the others."""
        rest = self.of(self.take(slots))
        rest._drop_levels(self._levels_in(np.delete(np.arange(size), slots)))
        return rest

    def _levels_in(self, slots: Array) -> dict[int, list[str]]:
        columns = self.schema.columns
        return {j: x.take(slots).values for j, x in self._others.items() if columns[j].levels}

    def _drop_levels(self, candidates: dict[int, list[str]]) -> None:
        """Those that no row has."""
        columns = list(self.schema.columns)
        for j, values in candidates.items():
            if gone := {value for value in values if value not in self._others[j].index}:
                levels = tuple(level for level in columns[j].levels if level not in gone)
                columns[j] = columns[j]._replace(levels=levels)
        if tuple(columns) != self.schema.columns:
            self.schema = Schema(self.schema.source, columns, self.schema.names)

    def take(self, slots: Any) -> Table:
        slots = np.asarray(slots, np.intp)
        others = {j: part.take(slots) for j, part in self._others.items()}
        return Table(self.schema, self._block.take(slots), others)

    def restore(self, slots: Any) -> Any:
        """The rows in the form that the first ones came in."""
        return restore(self.take(slots))

    @property
    def capacity(self) -> int:
        """The number of slots. A store from a state has none to spare."""
        return self._capacity

    @property
    def nbytes(self) -> int:
        return int(sum(part.nbytes for part in (self._block, *self._others.values())))

    def state(self, slots: Any) -> dict[str, Any]:
        """These rows, which `from_state` puts in slots 0, 1, 2 and so on."""
        table = self.take(slots)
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
            require(is_list_of(values, str) and are_within(codes, -1, len(values)), "strings")
            others[j] = Strings(codes, values)
        elif column.kind == VECTOR:
            others[j] = _sound(cells, "biuf", (count, column.width))
        else:
            others[j] = _sound(cells, {TIME: "M", DURATION: "m"}[column.kind], (count,))
    return Table(schema, block, others)
