"""Hashes of cells, which are equal for equal values whatever type holds them."""

from collections.abc import Collection

import numpy as np
from xxhash import xxh3_64_intdigest

from hedgerow._types import Array
from hedgerow.tables._table import Table
from hedgerow.tables.reading.strings import Strings


def mixed(bits: Array) -> Array:
    """SplitMix64's step, which spreads each bit of a uint64 over all the others."""
    bits = bits * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def text_key(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="surrogatepass"))


def cell_keys(cells: Array | Strings) -> Array:
    """One for each cell, and 0 for a missing one."""
    if isinstance(cells, Strings):
        return cells.map(text_key, 0, np.uint64)
    if cells.dtype.kind in "mM":
        bits = cells.astype(f"{cells.dtype.kind}8[us]").view(np.uint64)
    else:
        wide = cells.astype(np.float64) + 0.0
        # A fraction may have come as float32. Whole numbers, which may be ids, keep every digit.
        with np.errstate(over="ignore"):
            bits = np.where(np.abs(wide) < 2**23, wide.astype(np.float32), wide).view(np.uint64)
    return np.where(np.isnan(cells), np.uint64(0), mixed(bits ^ (bits >> np.uint64(32)) ^ _ODD))


_ODD = np.uint64(0xD6E8FEB86659FD93)


def _factors(positions: Array) -> Array:
    return mixed(positions.astype(np.uint64) + _ODD) | np.uint64(1)


def row_keys(table: Table, skipped: Collection[int] = ()) -> Array:
    """One for each row. A missing cell adds nothing, so a later column changes no key."""
    block = table.block
    if table.schema.source == "sparse":
        terms = cell_keys(block.data) * _factors(block.indices)
        terms[(block.data == 0) | np.isin(block.indices, list(skipped))] = 0
        return np.asarray(np.diff(np.append(np.uint64(0), terms.cumsum())[block.indptr]))
    positions = np.array(table.schema.numeric, np.int64)
    factors = _factors(positions) * ~np.isin(positions, list(skipped))
    keys: Array = (cell_keys(block) * factors).sum(axis=1, dtype=np.uint64)
    for j, cells in table.others.items():
        if j not in skipped:
            own = cell_keys(cells).reshape(len(table), -1)
            keys += (own * _factors((j + 1 << 32) + np.arange(own.shape[1]))).sum(axis=1)
    return keys
