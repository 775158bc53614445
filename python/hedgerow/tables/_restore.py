"""A table's cells in the form that they came in."""

import re
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow.tables._cells import is_missing, label_of
from hedgerow.tables._schema import DURATION, EMPTY, STRING, TIME, VECTOR, Column, time_zone
from hedgerow.tables._table import Table
from hedgerow.tables._wide import sparse_columns
from hedgerow.tables.reading.numbers import write_number
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import TRUTHS

_ALL_SHOWN = 256
# A file may name any dtype, and some would take gigabytes for one cell.
_DTYPE = re.compile(
    r"(?i)(bool|u?int|float|double|object|str|large_string|date|time|duration|period)"
    r"[a-z]*\d{0,2}(\[[\w., -]{1,16}\])?(\[pyarrow\])?"
)
_NUMBERS = [f"{name}{bits}" for name in ("Int", "UInt") for bits in (8, 16, 32, 64)]
_POLARS_TYPES = {name.lower(): name for name in (*_NUMBERS, "Float32", "Float64", "Date")}
_POLARS_TYPES["bool"] = "Boolean"


def restore(table: Table) -> Any:
    schema = table.schema
    if schema.source == "text":
        return table.others[0].objects().tolist()
    if schema.names is None:
        units = {column.unit for column in schema.columns}
        return to_frame(table).to_numpy(object) if schema.others or "%" in units else table.block
    if schema.source == "polars" and find_spec("polars"):
        pl = import_module("polars")
        return pl.DataFrame(
            {str(name): _polars(pl, table, j) for j, name in enumerate(schema.names)}
        )
    return to_frame(table)


def to_frame(table: Table) -> pd.DataFrame:
    """A wide sparse table shows only the columns that its rows use."""
    schema = table.schema
    if schema.source == "sparse":
        block = table.block
        used = np.arange(schema.width) if schema.width <= _ALL_SHOWN else np.unique(block.indices)
        cells = sparse_columns(block, used).T.tocsr()
        zero = block.dtype.type(0)  # DataFrame.sparse.from_spmatrix would show NaN for 0.0.
        columns = {
            schema.name(j): pd.arrays.SparseArray(cells[[i]].toarray()[0], fill_value=zero)
            for i, j in enumerate(used.tolist())
        }
        return pd.DataFrame(columns, pd.RangeIndex(len(table)), copy=False)
    names = [schema.name(j) for j in range(schema.width)]
    if schema.names is None and not schema.others and schema.takes_numbers:
        return pd.DataFrame(table.block, columns=names)
    series = [_series(c, table.cells(j), len(table)) for j, c in enumerate(schema.columns)]
    return pd.DataFrame(dict(zip(names, series, strict=True)), pd.RangeIndex(len(table)))


def write_cells(column: Column, cells: Any, count: int) -> list[str]:
    """Cells as text in one form, which reads back as the same values. A missing one is empty."""
    if column.kind == EMPTY:
        return [""] * count
    if column.kind == STRING:
        return [text or "" for text in cells.objects()]
    if column.kind == VECTOR:
        texts = [f"[{', '.join(map(str, vector))}]" for vector in cells]
    elif column.kind == TIME:
        times = map(str, pd.Index(cells))
        texts = [f"{x}+00:00" if column.zone else x.removesuffix(" 00:00:00") for x in times]
    elif column.kind == DURATION:
        texts = [str(span).removeprefix("0 days ") for span in pd.to_timedelta(cells)]
    elif column.dtype.startswith("bool"):
        texts = [str(bool(value)).upper() if value in (0, 1) else str(value) for value in cells]
    else:
        numbers = cells.astype(np.float32).astype(str) if column.dtype == "float32" else cells
        texts = [write_number(float(number), column.unit) for number in numbers]
    return ["" if gap else text for text, gap in zip(texts, is_missing(cells), strict=True)]


def _series(column: Column, cells: Any, count: int) -> Any:
    if column.kind == EMPTY:
        return _cast(pd.Series([None] * count, dtype=object), column.dtype)
    if column.kind == VECTOR:
        vectors = (None if gone else x for x, gone in zip(cells, is_missing(cells), strict=True))
        return pd.Series(np.fromiter(vectors, object, count))
    if column.kind == STRING:
        if not column.categorical:
            rows, used = pd.factorize(cells.codes)  # Each string is cast once.
            distinct = _values(Strings(used, cells.values).objects(), column.dtype)
            return pd.Series(distinct.array.take(rows), dtype=distinct.dtype, copy=False)
        levels = list(dict.fromkeys([*column.levels, *cells.values]))
        places = {level: i for i, level in enumerate(levels)}
        categories = _values(np.array(levels, object), column.dtype)
        dtype = pd.CategoricalDtype(categories if categories.is_unique else levels, column.ordered)
        return pd.Series(pd.Categorical.from_codes(cells.map(places.get, -1, int), dtype=dtype))
    if column.unit == "%":
        return pd.Series(_percentages(cells), dtype=object)
    series = pd.Series(cells.astype(np.float32) if cells.dtype == np.float16 else cells)
    if column.kind == TIME and column.dtype == "date":
        return series.dt.date if (series.dt.floor("D") == series)[series.notna()].all() else series
    if column.kind == DURATION and column.dtype == "time":
        return (pd.Timestamp(0) + series).dt.time
    if column.zone:
        series = _cast(series, column.dtype) if column.dtype.startswith("datetime64") else series
        zone = time_zone(column.zone)  # By name, pandas gives the kind of zone that it prefers.
        return series.dt.tz_localize("UTC").dt.tz_convert(getattr(zone, "key", zone))
    return _cast(series, column.dtype)


def _percentages(cells: Array) -> list[str | None]:
    """With their sign, without which they would not be read again."""
    return [None if x != x else f"{write_number(x)}%" for x in cells.tolist()]


def _values(labels: Array, dtype: str) -> Any:
    """Strings, or the numbers that they name if the column came as numbers."""
    series = pd.Series(labels, dtype=object)
    if dtype.lower().startswith(("int", "uint", "float", "bool")) and "interval" not in dtype:
        try:
            parse = int if "int" in dtype.lower() else float
            numbers = [x if x is None else parse(TRUTHS.get(x.lower(), x)) for x in labels]
        except ValueError:
            return series
        is_exact = "bool" in dtype or all(
            x is None or label_of(x) == label for x, label in zip(numbers, labels, strict=True)
        )
        return _cast(pd.Series(numbers, dtype=object), dtype) if is_exact else series
    return _cast(series, dtype or str(pd.Series([""]).dtype))


def _cast(series: Any, dtype: str) -> Any:
    """The series in the dtype that its column first came in, if that loses nothing."""
    if not _DTYPE.fullmatch(dtype) or str(series.dtype) == dtype:
        return series
    failures = ArithmeticError, ImportError, NotImplementedError, TypeError, ValueError
    with suppress(*failures), np.errstate(all="ignore"):
        cast = series.astype(dtype)
        new, old = (cast.dropna(), series.dropna()) if series.hasnans else (cast, series)
        return cast if new.astype(old.dtype).equals(old) else series  # The index counts.
    return series


def _polars(pl: Any, table: Table, j: int) -> Any:
    column, cells = table.schema.columns[j], table.cells(j)
    if column.unit == "%":
        return pl.Series(_percentages(cells), dtype=pl.String)
    if column.kind == STRING:
        series = pl.Series(cells.objects().tolist(), dtype=pl.String)
        if column.categorical:
            levels = list(dict.fromkeys([*column.levels, *cells.values]))
            series = series.cast(pl.Enum(levels) if column.ordered else pl.Categorical)
    elif column.kind == VECTOR:
        series = pl.Series(cells) if column.dtype == "Array" else pl.Series(cells).arr.to_list()
        series = pl.select(pl.when(pl.Series(~is_missing(cells))).then(series)).to_series()
    elif column.kind in (TIME, DURATION):
        cells = _cast(pd.Series(cells), column.dtype if "64[" in column.dtype else "").to_numpy()
        series = pl.Series(cells.astype(cells.dtype.str.replace("[s]", "[ms]")))
    else:
        series = pl.Series([None] * len(table) if cells is None else cells, nan_to_null=True)
    if column.kind == DURATION and column.dtype == "time":
        return series.dt.total_nanoseconds().cast(pl.Time)
    if column.zone:
        return series.dt.replace_time_zone("UTC").dt.convert_time_zone(column.zone)
    if name := _POLARS_TYPES.get(column.dtype):
        cast = series.cast(getattr(pl, name), strict=False)
        return cast if column.kind == EMPTY or cast.cast(series.dtype).equals(series) else series
    return series
