"""The rows that a model keeps, addressed by slot."""

import sys
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from hedgerow._types import Array
from hedgerow.tables._cells import Strings, blank, plain
from hedgerow.tables._restore import restore, to_frame
from hedgerow.tables._schema import DURATION, EMPTY, STRING, TIME, VECTOR, Schema
from hedgerow.tables._state import are_within, checking, is_list_of, require
from hedgerow.tables._table import Table, read_table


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

    def put(self, slots: Any, cells: Array) -> None:
        self.cells[slots] = cells

    def wipe(self, slots: Array) -> None:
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
    """Strings, each held once, and only while a row uses it."""

    def __init__(self, capacity: int) -> None:
        self.codes = _Dense(np.zeros(capacity, np.int32))  # Code 0 is a missing cell.
        self.values = [""]
        self.uses = [0]
        self.index: dict[str, int] = {}
        self.free: list[int] = []
        self.dropped: list[str] = []

    def reserve(self, capacity: int) -> None:
        self.codes.reserve(capacity)

    def widen(self, cells: Strings, is_first: bool) -> None:
        pass

    def put(self, slots: Any, cells: Strings) -> None:
        old = self.codes.cells[slots].copy()
        codes = [0] * (len(cells.values) + 1)
        for own, count in _counts(cells.codes):
            if own >= 0:
                codes[own] = self._code(cells.values[own])
                self.uses[codes[own]] += count
        self.codes.cells[slots] = np.array(codes)[cells.codes]
        self._release(old)

    def _code(self, value: str) -> int:
        code = self.index.get(value)
        if code is None:
            if not self.free:
                self.free.append(len(self.values))
                self.values.append("")
                self.uses.append(0)
            code = self.index[value] = self.free.pop()
            self.values[code] = value
        return code

    def _release(self, codes: Array) -> None:
        for code, count in _counts(codes):
            if code:
                self.uses[code] -= count
                if not self.uses[code]:
                    self.dropped.append(self.values[code])
                    del self.index[self.values[code]]
                    self.values[code] = ""
                    self.free.append(code)

    def wipe(self, slots: Array) -> None:
        self._release(self.codes.cells[slots])
        self.codes.wipe(slots)

    def take(self, slots: Array) -> Strings:
        codes = self.codes.cells[slots]
        return Strings(np.where(codes == 0, -1, codes), self.values)[:]

    @property
    def nbytes(self) -> int:
        parts = [self.values, self.uses, self.index, *self.index]
        return self.codes.nbytes + sum(map(sys.getsizeof, parts))


def _counts(codes: Array) -> Any:
    if len(codes) == 1:
        return [(codes.item(), 1)]
    return zip(*(part.tolist() for part in np.unique(codes, return_counts=True)), strict=True)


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

    def put(self, slots: Any, cells: Any) -> None:
        pairs = np.empty(cells.nnz, self.pair)
        pairs["column"], pairs["value"] = cells.indices[: cells.nnz], cells.data[: cells.nnz]
        ends = cells.indptr.tolist()
        for i, slot in enumerate([slots.start] if isinstance(slots, slice) else slots.tolist()):
            self.rows[slot] = pairs[ends[i] : ends[i + 1]].tobytes()

    def wipe(self, slots: Array) -> None:
        for slot in slots.tolist():
            self.rows[slot] = b""

    def take(self, slots: Array) -> Any:
        rows = [self.rows[slot] for slot in slots.tolist()]
        pairs = np.frombuffer(b"".join(rows), self.pair)
        ends = np.cumsum([0, *map(len, rows)]) // self.pair.itemsize
        ends = ends.astype(np.int32) if len(pairs) < 2**31 else ends
        parts = (pairs["value"].copy(), pairs["column"].copy(), ends)
        return sparse.csr_array(parts, shape=(len(rows), self.width))

    @property
    def nbytes(self) -> int:
        return sys.getsizeof(self.rows) + sum(sys.getsizeof(row) for row in self.rows if row)


def _pair(dtype: Any) -> Any:
    return np.dtype([("column", np.int32), ("value", dtype)])


class RowStore:
    """Rows as they came. A slot that was wiped, or never put, holds zeros and missing strings."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._capacity = 0
        self._is_new = True
        self._block: Any = (
            _Sparse(schema.width)
            if schema.source == "sparse"
            else _Dense(np.zeros((0, len(schema.numeric)), np.uint8))
        )
        self._others: dict[int, Any] = {}
        self._block, self._others = self._parts(schema)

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

    def put(self, slots: Any, table: Table) -> None:
        """Keep the table's rows in these slots. Of two rows for one slot, the later stays."""
        table = read_table(table, self.schema)
        slots = _as_slots(slots)
        if len(slots) != len(table):
            raise ValueError(f"got {len(slots)} slots for {len(table)} rows")
        if len(slots) == 1:
            first = last = slots.item()
            slots = slice(first, first + 1)
        elif len(slots):
            distinct, latest = np.unique(slots[::-1], return_index=True)
            first, last = int(distinct[0]), int(distinct[-1])
            if len(distinct) < len(slots):
                slots, table = distinct, table.take(len(slots) - 1 - latest)
        else:
            return
        if first < 0:
            raise ValueError(f"slots must not be negative, got {first}")
        schema, block, others = self.schema, self._block, self._others
        if table.schema is not schema and table.schema.layout != schema.layout:
            schema = table.schema
            block, others = self._parts(schema)

        # All that can run out of memory comes first, and leaves the rows as they are.
        capacity = self._capacity
        if last >= capacity:
            capacity = max(last + 1, capacity + capacity // 2)
        pairs = [(block, table.block), *[(others[j], table.others[j]) for j in others]]
        for part, cells in pairs:
            part.widen(cells, self._is_new)
            part.reserve(capacity)
        self.schema, self._block, self._others = schema, block, others
        self._capacity, self._is_new = capacity, False
        for part, cells in pairs:
            part.put(slots, cells)
        self._drop_levels()

    def wipe(self, slots: Any) -> None:
        slots = np.unique(self._held(slots))
        for part in (self._block, *self._others.values()):
            part.wipe(slots)
        self._drop_levels()

    def _drop_levels(self) -> None:
        """A categorical's type names its categories, which go with their last rows.

        Those of an ordered one are a scale, not data, and would lose their place in it.
        """
        for j, part in self._others.items():
            if isinstance(part, _Pooled) and part.dropped:
                dropped, part.dropped = set(part.dropped), []
                columns = list(self.schema.columns)
                if not columns[j].ordered and dropped.intersection(columns[j].levels):
                    levels = tuple(x for x in columns[j].levels if x not in dropped)
                    columns[j] = columns[j]._replace(levels=levels)
                    self.schema = Schema(self.schema.source, columns, self.schema.names)

    def _held(self, slots: Any) -> Array:
        held = _as_slots(slots)
        if not are_within(held, 0, self._capacity):
            raise IndexError(f"slots must be from 0 to {self._capacity - 1}")
        return held

    def take(self, slots: Any) -> Table:
        slots = self._held(slots)
        others = {j: part.take(slots) for j, part in self._others.items()}
        return Table(self.schema, self._block.take(slots), others)

    def restore(self, slots: Any) -> Any:
        """The rows in the form that the first ones came in."""
        return restore(self.take(slots))

    def to_frame(self, slots: Any) -> pd.DataFrame:
        return to_frame(self.take(slots))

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
        store = cls(table.schema)
        store.put(np.arange(len(table)), table)
        return store


def _as_slots(slots: Any) -> Array:
    array = np.asarray(slots)
    if array.ndim != 1 or (array.dtype.kind not in "iu" and array.size):
        raise ValueError("slots must be a list of whole numbers")
    return array.astype(np.intp, copy=False)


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
        block = sparse.csr_array((data, indices, ends), shape=(len(ends) - 1, schema.width))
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
