"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import IO, Any

import numpy as np

from hedgerow._schema.rows import Source
from hedgerow.cli._console import BadInput, require
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, Block, Grid
from hedgerow.cli._tables.streams import check_growth


def read_parquet(file: IO[bytes], source: Source) -> Grid:
    require("pyarrow", "parquet", "reading Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    import_module("pandas.core.arrays.arrow.extension_types")  # periods and intervals

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise BadInput(f"{source.name}: the Parquet file is damaged ({error})") from error

    source.line_word, done = "", 0
    with reading():
        # Buffered reads keep a large row group from being loaded whole.
        table = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        # pandas stores an index of evenly spaced numbers as a note, and not as a column.
        indexes = (table.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    names = ["" if name.startswith("__index_level_") else name for name in table.schema_arrow.names]
    ranges = [own for own in indexes if isinstance(own, dict) and own["name"] not in (None, *names)]
    header = [*(str(index["name"]) for index in ranges), *names]
    batches: Iterator[Any] | None = None
    pending: list[Any] = []

    def block(count: int, _: list[str], needs: layout.Needs) -> Block | None:
        nonlocal done, batches, pending
        stored = dict(enumerate(table.schema_arrow.names, len(ranges)))
        if needs.used is not None and len(set(stored.values())) == len(stored):
            stored = {place: name for place, name in stored.items() if place in needs.used}
        with reading():
            if batches is None:
                step = min(layout.BLOCK_BYTES / 4 / _row_bytes(file, table.metadata, source), 512)
                columns = list(stored.values()) if len(stored) < len(names) else None
                batches = table.iter_batches(max(int(step), 1), columns=columns, use_threads=False)
            height, size = sum(map(len, pending)), sum(batch.nbytes for batch in pending)
            while (
                height < count and 4 * size < layout.BLOCK_BYTES and (more := next(batches, None))
            ):
                pending.append(more)
                height, size = height + len(more), size + more.nbytes
            if not pending:
                return None
            rows = pa.Table.from_batches(pending)
            pending = [batch for batch in rows[count:].to_batches() if len(batch)]
            frame = rows[:count].to_pandas(ignore_metadata=True, integer_object_nulls=True)
        places, done = np.arange(len(frame)) + done, done + len(frame)
        frame = frame.set_axis(list(stored), axis=1).reindex(columns=range(len(header)))
        for n, index in enumerate(ranges):
            frame[n] = index["start"] + index["step"] * places
        return frame, places

    return Grid(iter([(0, header)]), lambda: done / max(table.metadata.num_rows, 1), block)


def _row_bytes(file: IO[bytes], metadata: Any, source: Source) -> float:
    """About the most that a row takes in memory. A repeated text is stored only once."""
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
    coded, most = pq.ParquetFile(file, read_dictionary=texts, buffer_size=1 << 16), 1.0
    for n in range(metadata.num_row_groups):
        group = metadata.row_group(n)
        size = group.total_byte_size / max(group.num_rows, 1) + 8 * group.num_columns
        if size > LONGEST_CELL:
            raise BadInput(f"{source.name} has rows of over {LONGEST_CELL:,} bytes")
        check_growth(source.name, group.total_byte_size, file.seek(0, 2), 10_000)
        # A look at the stored texts is cheap where rows seem short, and only there is it needed.
        first = (
            next(coded.iter_batches(1, [n], texts, use_threads=False), ()) if size < 9999 else ()
        )
        for column in first:
            if hasattr(column, "dictionary"):
                size += pc.max(pc.binary_length(column.dictionary)).as_py() or 0
        most = max(most, size)
    return most
