"""Parquet files, read a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from hedgerow.cli._console import BadInput, require
from hedgerow.cli._tables.layout import Grid, Record
from hedgerow.cli._tables.rows import Source


def read_parquet(file: IO[bytes], source: Source) -> Grid:
    require("pyarrow", "parquet", "reading Parquet")
    import pyarrow as pa
    import pyarrow.parquet as pq

    @contextmanager
    def reading() -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise BadInput(f"{source.name}: the Parquet file is damaged ({error})") from error

    def texts(column: Any) -> list[str]:
        """Cells as pandas would write them to CSV."""
        try:
            cells = list(column.cast(pa.string()).fill_null("").to_pylist())
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records and raw bytes
            return ["" if value is None else str(value) for value in column.to_pylist()]
        if pa.types.is_floating(column.type):
            return [f"{c}.0" if c.lstrip("-").isdigit() else c.replace("nan", "") for c in cells]
        return list(map(str.title, cells)) if pa.types.is_boolean(column.type) else cells

    source.line_word = ""
    with reading():
        # Buffered reads keep a large row group from being loaded whole.
        table = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        fields = list(table.schema_arrow)
    done = 0

    def records() -> Iterator[Record]:
        nonlocal done
        # pandas stores a nameless index under such a name.
        yield 0, ["" if f.name.startswith("__index_level_") else f.name for f in fields]
        with reading():
            for batch in table.iter_batches(batch_size=1024, use_threads=False):
                for cells in zip(*map(texts, batch.columns), strict=True):
                    done += 1
                    yield done, list(cells)

    exact = {
        n
        for n, field in enumerate(fields)
        if pa.types.is_floating(field.type) or pa.types.is_decimal(field.type)
    }
    return Grid(records(), lambda: done / max(table.metadata.num_rows, 1), header=0, exact=exact)
