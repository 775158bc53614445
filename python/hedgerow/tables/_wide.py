"""Many numbers on one scale, such as pixels, embeddings and sparse rows, kept together."""

import re
from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import scipy

from hedgerow._records import require
from hedgerow._types import Array
from hedgerow.tables._numbers import fits
from hedgerow.tables._schema import NUMBER, VECTOR, Schema
from hedgerow.tables._table import Table

MAX_SEPARATE = 1024  # More numbers than this are too many for features of their own.
MANY, _VERY_MANY = 96, 256
_MAX_SPARSE = 40_000
_LARGEST = 1e15  # Leaves float32 room for the weights.


@dataclass(eq=False)
class DenseBlock:
    """Numeric columns, or one column of vectors, which ``columns`` then repeats."""

    columns: Annotated[Array, "i8 w"]
    fill: Annotated[Array, "f8 w"]  # For missing cells.
    offset: Annotated[Array, "f8 w"]  # Taken off where the cast to float32 would lose digits.
    IS_SPARSE, COMPONENTS = False, 384

    @classmethod
    def fit(cls, columns: Array, sample: Table, on_one_scale: bool = True) -> Self:
        block = cls(columns, np.zeros(0), np.zeros(0))
        cells = block._cells(sample.take(slice(2000))).astype(np.float64)
        present = ~np.isnan(cells)
        cells = np.clip(np.where(present, cells, 0), -1e150, 1e150)
        counts = np.maximum(present.sum(axis=0), 1)
        fill = cells.sum(axis=0) / counts
        spread = np.sqrt((((cells - fill) * present) ** 2).sum(axis=0) / counts)
        is_far = np.abs(fill) > 100 * (spread.mean() if on_one_scale else spread)
        return cls(columns, fill, np.where(is_far, fill, 0.0))

    @cached_property
    def _is_shifted(self) -> bool:
        return bool(self.offset.any())

    def _cells(self, table: Table) -> Array:
        cells: Array | None = table.others.get(int(self.columns[0]))
        if cells is not None:
            return cells
        block: Array = table.block
        if len(self.columns) == block.shape[1]:
            return block
        first, last = table.schema.places_of([int(self.columns[0]), int(self.columns[-1])])
        if last - first == len(self.columns) - 1:
            return block[:, first : last + 1]
        return block.take(table.schema.places_of(self.columns.tolist()), axis=1)

    def read(self, table: Table) -> Array:
        cells = self._cells(table)
        if not self._is_shifted:
            if cells.dtype == np.uint8:
                return np.ascontiguousarray(cells)
            is_whole = cells.dtype.kind != "f"
            if is_whole or (cells.dtype != np.float16 and np.vdot(cells, cells) < _LARGEST**2):
                return np.ascontiguousarray(cells, np.float32)
        cells = np.where(np.isnan(cells), self.fill, cells) - self.offset
        return np.ascontiguousarray(np.clip(cells, -_LARGEST, _LARGEST, out=cells), np.float32)

    def check_saved(self, schema_: Schema) -> None:
        first = schema_.column(self.columns[0])
        if first.kind == VECTOR:
            require(self.columns.tolist() == [self.columns[0]] * first.width, "block")
        else:
            require(all(schema_.column(j).kind == NUMBER for j in self.columns), "block")
            require((np.diff(self.columns) > 0).all() and schema_.source != "sparse", "block")


@dataclass(eq=False)
class SparseBlock:
    """The columns of a sparse matrix that are in use."""

    columns: Annotated[Array, "i8 v"]
    IS_SPARSE, COMPONENTS = True, 384

    @classmethod
    def fit(cls, rows: Any, taken: list[int]) -> Self:
        columns, uses = np.unique(rows.indices[np.abs(rows.data) > 0], return_counts=True)
        columns = columns[np.argsort(-uses, kind="stable")].astype(np.int64)
        return cls(np.sort(columns[~np.isin(columns, taken)][:_MAX_SPARSE]))

    def read(self, table: Table) -> Any:
        rows = sparse_columns(table.block, self.columns)
        if (data := rows.data).dtype.kind == "f" and not np.vdot(data, data) < _LARGEST**2:
            data = np.nan_to_num(data.astype(float)).clip(-_LARGEST, _LARGEST)
        rows = copy(rows)
        rows.data = data.astype(np.float32, copy=False)
        return rows

    def check_saved(self, schema_: Schema) -> None:
        require((np.diff(self.columns) > 0).all() and schema_.source == "sparse", "block")


def sparse_columns(rows: Any, columns: Array) -> Any:
    """These ascending columns. SciPy's indexing would cost the whole width."""
    if len(columns) == rows.shape[1]:
        return rows
    places = np.searchsorted(columns, rows.indices).clip(max=len(columns) - 1)
    kept, dtype = columns[places] == rows.indices, rows.indptr.dtype
    ends = np.append(0, kept.cumsum())[rows.indptr].astype(dtype)
    parts = rows.data[kept], places[kept].astype(dtype), ends
    return scipy.sparse.csr_array(parts, shape=(rows.shape[0], len(columns)))


def separate_columns(rows: Any) -> list[int]:
    """The columns of a sparse matrix that are ordinary numbers: all of a few, or the full ones."""
    if rows.shape[1] < MANY:
        return list(range(rows.shape[1]))
    columns, uses = np.unique(rows.indices, return_counts=True)
    full: list[int] = columns[uses > 0.9 * rows.shape[0]].tolist()
    return full if len(full) < MANY and rows.shape[0] >= 100 else []


def dense_scales(rows: Array) -> Array:
    """One over each column's spread. The range stands in for it where one row is far out."""
    ranges = rows.max(axis=0).astype(float) - rows.min(axis=0)
    spreads = np.maximum(rows[:: len(rows) // 2000 + 1].std(axis=0, dtype=float), ranges / 8)
    is_trace = (spreads < 1e-20) | (
        (ranges < 1e-4 * np.median(ranges)) & ((rows != rows[0]).mean(axis=0) < 0.01)
    )
    return np.where(is_trace, 0, 1 / np.maximum(spreads, 1e-20))


def sparse_scales(rows: Any) -> Array:
    """Scales that keep a few columns of large numbers from drowning out the marks beside them."""
    width = rows.shape[1]
    uses = np.maximum(np.bincount(rows.indices, minlength=width), 1)
    sizes = np.sqrt(np.bincount(rows.indices, rows.data.astype(float) ** 2, width) / uses)
    usual = max(np.median(sizes), 1e-30)
    return np.where(sizes > 4 * usual, usual / np.maximum(sizes, usual), 1.0)


def are_pixels(cells: Array) -> bool:
    """Many columns of bytes on one scale. Scaling each would blow up those that are seldom used."""
    if cells.shape[1] < 16 or not fits(cells := np.nan_to_num(cells), "uint8"):
        return False
    tops = cells.max(axis=0).astype(float)
    if tops.max() <= 1:
        return True
    # A yes-or-no column beside larger numbers would count for nothing unless scaled.
    has_flags = (cells[:, tops == 1].mean(axis=0) > 0.05).any()
    return bool(np.mean(2 * tops[tops > 0] >= tops.max()) >= 0.75 and not has_flags)


def find_blocks(sample: Table, columns: list[int]) -> list[Array]:
    """The groups among these numeric columns that share one scale."""
    schema = sample.schema
    families = defaultdict(list)  # emb_0, emb_1 and so on are one family.
    for j in columns:
        families[re.sub(r"\d+", "", str(schema.name(j)))].append(j)
    groups = [family for family in families.values() if len(family) >= MANY]
    groups.append(sorted(set(columns).difference(*groups)))
    blocks = []
    for group in groups:
        if len(group) >= MANY:
            cells = sample.block[:2000].take(schema.places_of(group), axis=1)
            inside = _on_one_scale(cells.astype(np.float64))
            if inside is not None:
                blocks.append(np.array(group, np.int64)[inside])
    return blocks


def _on_one_scale(cells: Array) -> Array | None:
    cells = np.clip(cells, -1e150, 1e150, out=cells)
    low, high = np.fmin.reduce(cells), np.fmax.reduce(cells)
    ranges = np.nan_to_num(high - low)
    at_ends = ((cells == low) | (cells == high) | np.isnan(cells)).all(axis=0)
    is_flag = at_ends & (np.abs(low) <= 1) & (high == 1) & (low == np.round(low))
    graded = ranges[(ranges > 0) & ~is_flag]
    if len(graded) < MANY:
        return None
    usual = np.median(graded)
    alike = ((graded > usual / 4) & (graded < 3 * usual)).sum()
    if alike < max(MANY, 0.7 * np.count_nonzero(ranges)) or not 1e-12 < usual < 1e12:
        return None
    # The edges of images and the dead units of a network have small ranges, and still belong.
    is_quiet = ((cells == low).mean(axis=0) > 0.9) | (ranges < 1e-4 * usual)
    inside: Array = is_quiet | ((ranges > usual / 10) & ~is_flag)
    inside &= ranges < 10 * usual
    if inside.sum() < _VERY_MANY and are_independent(cells[:, inside & (ranges > 0)]):
        return None
    return inside


def are_independent(cells: Array) -> bool:
    """Whether components would gain nothing, and only hide which of the columns matter."""
    cells = np.nan_to_num(cells - np.nanmean(cells, axis=0))
    cells /= np.maximum(np.linalg.norm(cells, axis=0), 1e-150)
    count, width = cells.shape
    by_chance = 1 + (width - 1) / max(count - 1, 1)
    return bool(((cells.T @ cells) ** 2).sum() / width < by_chance + 0.25)
