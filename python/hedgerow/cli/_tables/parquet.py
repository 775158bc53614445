"""Parquet files, read a batch at a time."""

import re
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from hedgerow.cli._console import BadInput, refusing_on
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, Block, Grid
from hedgerow.cli._tables.rows import Source
from hedgerow.cli._tables.streams import check_growth
from hedgerow.cli._tables.text import as_text, packed


def read_parquet(file: IO[bytes], source: Source) -> Grid:
    import_module("pandas.core.arrays.arrow.extension_types")  # periods and intervals
    damage = pa.ArrowException, OSError, UnicodeError
    reading = partial(refusing_on, damage, f"{source.name}: the Parquet file is damaged (", ")")
    source.line_word, file_size, done, unpacked = "", file.seek(0, 2), 0, 0
    with reading():
        # Buffered reads keep a large row group from being loaded whole.
        table = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        # pandas stores an index of evenly spaced numbers as a note, and not as a column.
        notes = (table.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    names, count = table.schema_arrow.names, table.metadata.num_rows
    indexes = {
        str(note["name"]): index
        for note in notes
        if isinstance(note, dict) and note["name"] not in (None, *names)
        if len(index := range(note["start"], note["stop"], note["step"])) == count
    }
    header = [*indexes, *("" if name.startswith("__index_level_") else name for name in names)]
    for place, field in enumerate(table.schema_arrow, len(indexes)):
        if pa.types.is_floating(field.type) or pa.types.is_decimal(field.type):
            source.style.settled[place] = "."  # as they are written when they are needed as text
    batches: Iterator[Any] | None = None

    def block(wanted: int, _: list[str], needs: layout.Needs) -> Block | None:
        nonlocal done, unpacked, batches
        stored = dict(enumerate(names, len(indexes)))
        if needs.used is not None and len(set(names)) == len(names):
            stored = {place: name for place, name in stored.items() if place in needs.used}
        with reading():
            if batches is None:
                step = _batch_rows(file, table.metadata, set(stored.values()), source)
                columns = list(stored.values()) if len(stored) < len(names) else None
                batches = table.iter_batches(step, columns=columns, use_threads=False)
            taken, height, size, budget = [], 0, 0, _budget(len(stored))
            while height < wanted and size < budget and (b := next(batches, None)):
                # Every batch of a categorical column comes with all its categories.
                plain = [c.dictionary_decode() if hasattr(c, "dictionary") else c for c in b]
                taken.append(b := pa.record_batch(plain, names=b.schema.names))
                height, size = height + len(b), size + b.nbytes
                if b.nbytes > LONGEST_CELL:
                    _check_row(source, max(b.slice(n, 1).nbytes for n in range(len(b))))
            if not taken:
                return None
            check_growth(source.name, unpacked := unpacked + size, file_size, 10_000)
            typed = map(_typed, pa.Table.from_batches(taken).columns)
            found = dict(zip(stored, typed, strict=True))
        places, done = np.arange(height) + done, done + height
        for n, index in enumerate(indexes.values()):
            found[n] = pd.Series(index.start + index.step * places)
        return found, places

    return Grid(iter([(0, header)]), lambda: done / max(count, 1), block)


def _budget(columns: int) -> int:
    """A block's bytes in Arrow's form. Copies of it take memory, and each column takes time."""
    return layout.BLOCK_BYTES * min(8 + columns, 128) // 256


def _typed(column: Any) -> Any:
    kind = column.type
    if re.match("(large_)?(string|binary)|bool|null", str(kind)):
        return packed(map(as_text, column.to_pylist()))
    if pa.types.is_time64(kind):  # Python's times have no nanoseconds.
        column = column.cast(pa.time64("us"), safe=False)
    if any(kind.field(n).type.num_fields for n in range(kind.num_fields)):
        return pd.Series(column.to_pylist(), dtype=object)  # pandas would nest NumPy's arrays.
    return column.to_pandas(integer_object_nulls=True)


def _check_row(source: Source, size: int) -> None:
    if size > LONGEST_CELL:
        raise BadInput(f"{source.name} has a row of over {LONGEST_CELL:,} bytes")


def _batch_rows(file: IO[bytes], metadata: Any, names: set[str], source: Source) -> int:
    """How many rows of these columns may be unpacked at once."""
    paths = {n: column.path for n, column in enumerate(metadata.schema)}
    paths = {n: path for n, path in paths.items() if names & {path, path.partition(".")[0]}}
    texts = [p for n, p in paths.items() if metadata.schema[n].physical_type == "BYTE_ARRAY"]
    coded, most = pq.ParquetFile(file, read_dictionary=texts, buffer_size=1 << 16), 512
    for n in range(metadata.num_row_groups):
        group = metadata.row_group(n)
        total = sum(c.total_uncompressed_size + 8 * c.num_values for c in map(group.column, paths))
        _check_row(source, size := total // max(group.num_rows, 1) + 1)
        # A repeated text is stored only once, so it may be long though rows seem short.
        for column in next(coded.iter_batches(1, [n], texts, False), ()) if size < 9999 else ():
            if hasattr(column, "dictionary"):
                size += pc.max(pc.binary_length(column.dictionary)).as_py() or 0
        _check_row(source, size)
        # In a large group, the long texts may all stand together.
        is_uneven = texts and total > 4 * layout.BLOCK_BYTES
        most = min(most, _budget(len(paths)) // size, 32 if is_uneven else most)
    return max(most, 1)
