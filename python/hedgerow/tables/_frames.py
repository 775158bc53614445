"""The columns of frames, arrays and lists, as typed cells."""

from typing import Any

import numpy as np
import pandas as pd

from hedgerow.tables._cells import Typed, label_of, plain, read_array, read_cells, zone_name
from hedgerow.tables._schema import STRING, TIME, VECTOR, Column
from hedgerow.tables.reading.strings import Strings


def read_column(cells: Any, where: str) -> Typed:
    """``where`` names the column in errors."""
    if isinstance(cells, Typed):
        return cells
    if isinstance(cells, list | tuple):
        return read_cells(cells, where)
    if isinstance(cells, np.ndarray):
        return read_array(cells, where)
    return (_read_pandas if isinstance(cells, pd.Series) else _read_polars)(cells, where)


def _read_pandas(series: Any, where: str) -> Typed:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(series)
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        column, cells = read_array(series.to_numpy(), where)
    elif isinstance(dtype, pd.StringDtype) and dtype.storage != "python":
        codes, values = series.array.factorize()
        column, cells = Column(STRING), Strings(codes.astype(np.int32), values.to_numpy().tolist())
    elif isinstance(dtype, pd.DatetimeTZDtype):
        column = Column(TIME, zone=zone_name(dtype.tz))
        cells = series.array.tz_convert(None).to_numpy()
        return Typed(column._replace(dtype=str(cells.dtype)), cells)
    elif dtype.kind in "biuf" and not (series.hasnans and _is_huge(series)):
        values = series.to_numpy(float, na_value=np.nan) if series.hasnans else series.to_numpy()
        column, cells = read_array(values, where)
    else:
        column, cells = read_cells(series.tolist(), where)
    if dtype == np.dtype(object) and column.dtype in ("date", "time", "mixed"):
        return Typed(column, cells)
    return Typed(column._replace(dtype=str(dtype)), cells)


def _is_huge(series: Any) -> bool:
    return series.dtype.kind in "iu" and bool((series.dropna().abs() > 2**53).any())


def _read_categorical(series: Any) -> Typed:
    levels = series.cat.categories
    labels = [x if type(x) is str else label_of(x) for x in levels.tolist()]
    cells = Strings(series.cat.codes.to_numpy(np.int32), labels).renamed(labels)
    column = Column(STRING, str(levels.dtype), 0, "", True, bool(series.cat.ordered))
    # Held as names even if they are numbers, so that a later category may be a word.
    return Typed(column._replace(levels=tuple(cells.values)), cells[:])


def _read_polars(series: Any, where: str) -> Typed:
    dtype = series.dtype
    name = dtype.base_type().__name__
    if name in ("Datetime", "Duration", "Date"):
        column, cells = read_array(series.to_numpy(), where)
        if zone := getattr(dtype, "time_zone", None):
            column = column._replace(zone=zone_name(zone))
        return Typed(column._replace(dtype="date") if name == "Date" else column, cells)
    if name == "Array" and dtype.inner.is_numeric():
        cells = series.to_numpy()
        if cells.ndim == 2 and cells.size and cells.dtype.kind in "iuf":
            if series.null_count():
                cells = np.where(series.is_null().to_numpy()[:, None], np.nan, cells)
            return Typed(Column(VECTOR, name, cells.shape[1]), plain(cells))
    if name.startswith(("Float", "Int", "UInt", "Boolean")) and not name.endswith("128"):
        if series.null_count() and not name.startswith("Float"):
            column, cells = read_cells(series.to_list(), where)
        else:
            column, cells = read_array(series.to_numpy(), where)
        return Typed(column._replace(dtype=name.lower().replace("boolean", "bool")), cells)
    if name == "List" and dtype.inner.is_numeric():
        return read_cells(series.to_numpy(), where)
    column, cells = read_cells(series.to_list(), where)
    if name in ("Categorical", "Enum"):
        levels = tuple(dtype.categories.to_list()) if name == "Enum" else ()
        column = column._replace(categorical=True, ordered=name == "Enum", levels=levels)
    return Typed(column, cells)
