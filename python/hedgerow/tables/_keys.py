"""Hashes of cells, which are equal for equal values whatever their type or letter case."""

from collections.abc import Collection

import numpy as np
from xxhash import xxh3_64_intdigest

from hedgerow._core.tables import mixed as mixed
from hedgerow._core.tables import number_keys, time_keys
from hedgerow._types import Array
from hedgerow.tables._table import Table
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import category_key


def text_key(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="surrogatepass"))


def cell_keys(cells: Array | Strings) -> Array:
    """One for each cell, and 0 for a missing one."""
    if isinstance(cells, Strings):
        return cells.map(lambda text: text_key(category_key(text)), 0, np.uint64)
    if cells.dtype.kind in "mM":
        return time_keys(cells.astype(f"{cells.dtype.kind}8[us]").view(np.int64))
    return number_keys(cells)


def _factors(positions: Array) -> Array:
    return mixed(positions.astype(np.uint64) + np.uint64(0xD6E8FEB86659FD93)) | np.uint64(1)


def row_keys(table: Table, skipped: Collection[int] = ()) -> Array:
    """One for each row. A missing cell adds nothing, so a later column changes no key."""
    block = table.block
    if table.schema.source == "sparse":
        terms = cell_keys(block.data) * _factors(block.indices)
        terms[(block.data == 0) | np.isin(block.indices, list(skipped))] = 0
        return np.asarray(np.diff(np.append(np.uint64(0), terms.cumsum())[block.indptr]))
    positions = np.array(table.schema.numeric, np.int64)
    keys: Array = cell_keys(block) @ (_factors(positions) * ~np.isin(positions, list(skipped)))
    for j, cells in table.others.items():
        if j not in skipped:
            own = cell_keys(cells).reshape(len(table), table.schema.columns[j].width or 1)
            keys += own @ _factors((j + 1 << 32) + np.arange(own.shape[1]))
    return keys
