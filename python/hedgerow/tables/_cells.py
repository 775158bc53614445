"""One column's cells: reading them from Python objects, and as another kind."""

import numbers
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow._wording import show
from hedgerow.tables._schema import DURATION, EMPTY, NUMBER, STRING, TIME, VECTOR, Column, time_zone
from hedgerow.tables.reading.numbers import write_number
from hedgerow.tables.reading.strings import CellError, Strings
from hedgerow.tables.reading.text import NO_VALUE, category_key

_EXACT = 2**53
_UNITS = [(unit, 1) for unit in ("s", "ms", "us", "ns")]
_NOTHING = {type(None), type(pd.NA), type(pd.NaT)}
_KINDS: list[tuple[Any, str]] = [
    (timedelta | np.timedelta64 | time, DURATION),  # First, since timedelta64 is an integer.
    (str | bytes | Enum | UUID | PurePath | pd.Interval, STRING),
    (numbers.Real | np.bool_ | Decimal, NUMBER),
    (date | np.datetime64 | pd.Period, TIME),
    (list | tuple | np.ndarray, VECTOR),
]


class Typed(NamedTuple):
    column: Column
    cells: Any


def refuse(where: str, row: object, problem: str) -> CellError:
    return CellError(f"{where}, row {row}: {problem}")


def label_of(value: Any) -> str:
    """A cell as a category's name, the same for 1 and 1.0."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating):
        value = float(value)
        if value.is_integer():
            return str(int(value))
        if abs(value) < 1e30 and float(np.float32(value)) == value:
            return str(np.float32(value))  # So that 0.1 has one name in both precisions.
    return str(value)


def blank(column: Column, count: int) -> Any:
    """``count`` missing cells."""
    if column.kind == STRING:
        return Strings(np.full(count, -1, np.int32), [])
    if column.kind in (TIME, DURATION):
        return np.full(count, "NaT", "M8[s]" if column.kind == TIME else "m8[s]")
    shape = (count, column.width) if column.kind == VECTOR else (count,)
    return None if column.kind == EMPTY else np.full(shape, np.nan, np.float32)


def is_missing(cells: Array | Strings) -> Array:
    if isinstance(cells, Strings):
        return cells.codes < 0
    missing: Array = np.isnan(cells)
    return np.asarray(missing.all(axis=1)) if missing.ndim == 2 else missing


def plain(array: Array) -> Array:
    """The array in a dtype that the rest of the package knows."""
    dtype = array.dtype
    if dtype.kind in "mM" and np.datetime_data(dtype) not in _UNITS:
        unit = "ns" if np.datetime_data(dtype)[0] in ("ps", "fs", "as") else "s"
        return array.astype(f"{dtype.kind}8[{unit}]")
    if dtype.kind == "f" and dtype.itemsize > 8:
        with np.errstate(over="ignore"):
            return array.astype(np.float64)
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))


def read_array(array: Array, where: str) -> Typed:
    """A column that NumPy holds."""
    kind = array.dtype.kind
    if kind == "c":
        raise CellError(f"Complex data not supported, but {where} has complex numbers")
    if kind not in "biufmM":
        return read_cells(array.tolist(), where)
    array = plain(array)
    if kind in "iu" and array.itemsize == 8 and max(int(array.max()), -int(array.min())) > _EXACT:
        # Beside floats they would be rounded, and they are mostly ids.
        return Typed(Column(STRING, array.dtype.name), Strings.of(list(map(str, array.tolist()))))
    return Typed(Column({"M": TIME, "m": DURATION}.get(kind, NUMBER), str(array.dtype)), array)


def read_cells(cells: Sequence[Any], where: str) -> Typed:
    """A column of Python objects, as the kind that holds them all."""
    types = set(map(type, cells))
    if types <= {str, type(None)}:
        return Typed(Column(STRING), Strings.of(cells))
    kinds = {cls: _kind_of(cls) for cls in types - _NOTHING}
    if set(kinds.values()) != {NUMBER} or types & _NOTHING:
        objects = np.fromiter(cells, object, len(cells))
        objects[pd.isna(objects)] = None
        cells = objects.tolist()
        kinds = {cls: kinds[cls] for cls in set(map(type, cells)) - _NOTHING}
    if set(kinds) == {str}:
        return Typed(Column(STRING), Strings.of(cells))
    found = set(kinds.values())
    if not found:
        return Typed(Column(EMPTY), None)
    if found == {VECTOR, STRING} or (found == {VECTOR} and _are_of_words(cells)):
        return _read_labels([np.asarray(x).tolist() or None for x in cells], "")
    if "" in found or (VECTOR in found and len(found) > 1):
        wrong = {""} if "" in found else found - {VECTOR}
        row = next(i for i, cell in enumerate(cells) if kinds.get(type(cell)) in wrong)
        if isinstance(cells[row], complex):
            raise CellError(f"Complex data not supported, but {where} has one in row {row}")
        rule = "the argument must be a string, a number, a date, a duration or a list of numbers"
        rule = rule if "" in found else "other rows hold lists of numbers"
        raise refuse(where, row, f"cannot read {show(cells[row])}: {rule}")
    if found == {NUMBER}:
        return _read_numbers(cells, set(kinds))
    if found == {VECTOR}:
        return _read_vectors(cells, where)
    if found == {TIME}:
        return _read_times(cells, set(kinds), where)
    if found == {DURATION}:
        spans = _each(_length, cells, where, "a duration", "m8[us]")
        return Typed(Column(DURATION, "time" * (set(kinds) == {time})), spans)
    has_fractions = any(isinstance(cell, float | np.floating) and cell % 1 > 0 for cell in cells)
    return _read_labels(cells, "mixed" if has_fractions else "")


def _are_of_words(lists: Sequence[Any]) -> bool:
    are_words = (
        isinstance(x[0], str) for x in lists if getattr(x, "ndim", x is not None) and len(x)
    )
    return next(are_words, False) and all(are_words)


def _kind_of(cls: type) -> str:
    for bases, kind in _KINDS:
        if issubclass(cls, bases):
            return kind
    return VECTOR if cls.__name__ == "Tensor" else ""


def _read_labels(cells: Sequence[Any], dtype: str) -> Typed:
    labels = [cell if cell is None else label_of(cell) for cell in cells]
    return Typed(Column(STRING, dtype), Strings.of(labels))


def _read_numbers(cells: Sequence[Any], types: set[type]) -> Typed:
    try:
        values = np.array(cells, np.float64)
    except OverflowError:
        return _read_labels(cells, "")
    if types <= {bool, np.bool_}:
        return Typed(Column(NUMBER, "bool"), values)
    if not all(issubclass(cls, numbers.Integral) for cls in types):
        return Typed(Column(NUMBER, "float64"), values)
    if (np.abs(values) >= _EXACT).any():
        return _read_labels(cells, "int64")
    return Typed(Column(NUMBER, "int64"), values)


def _read_vectors(cells: Sequence[Any], where: str) -> Typed:
    """An empty list is a missing one."""
    vectors, width = {}, 0
    for row, cell in ((row, cell) for row, cell in enumerate(cells) if cell is not None):
        try:
            vector = np.asarray(cell.detach() if hasattr(cell, "detach") else cell)
            vector = vector.astype(float) if vector.dtype == object else vector
        except (TypeError, ValueError):
            vector = np.array("")
        if vector.dtype.kind not in "biuf" or vector.ndim != 1:
            raise refuse(where, row, f"cannot read {show(cell)} as a flat list of numbers")
        if len(vector):
            vectors[row], width = vector, width or len(vector)
        if len(vector) not in (0, width):
            raise refuse(where, row, f"has {len(vector)} numbers, but earlier rows have {width}")
    if not width:
        return Typed(Column(EMPTY), None)
    values = present = plain(np.array(list(vectors.values())))
    if len(vectors) < len(cells):
        values = np.full((len(cells), width), np.nan, np.result_type(present, np.float32))
        values[list(vectors)] = present
    return Typed(Column(VECTOR, width=width), values)


def zone_name(zone: Any) -> str:
    """A name that `time_zone` knows. A zone that has none becomes UTC."""
    if zone is None:
        return ""
    name = getattr(zone, "key", None) or getattr(zone, "zone", None) or str(zone)
    try:
        time_zone(name)
    except (KeyError, ValueError):
        return "UTC"
    return name


def _each(read: Any, cells: Sequence[Any], where: str, what: str, dtype: str) -> Array:
    values = np.full(len(cells), "NaT", dtype)
    for row, cell in enumerate(cells):
        try:
            values[row] = None if cell is None else read(cell).to_numpy()
        except (OverflowError, ValueError):
            raise refuse(where, row, f"cannot read {show(cell)} as {what}") from None
    return values


def _instant(cell: Any) -> Any:
    return cell.to_timestamp() if isinstance(cell, pd.Period) else pd.Timestamp(cell)


def _length(cell: Any) -> Any:
    is_clock = isinstance(cell, time)
    return pd.Timedelta(datetime.combine(date.min, cell, None) - datetime.min if is_clock else cell)


def _read_times(cells: Sequence[Any], types: set[type], where: str) -> Typed:
    zones = [getattr(cell, "tzinfo", None) for cell in cells if cell is not None]
    if any(zones) and not all(zones):
        return _read_labels(cells, "")  # As strings, those that differ from the rest are named.
    values = _each(_instant, cells, where, "a date", "M8[us]")
    return Typed(Column(TIME, "date" * (types == {date}), zone=zone_name(zones[0])), values)


def labels_of(values: Array | Strings, column: Column) -> Strings:
    """Typed cells as strings, such as the names of categories."""
    if isinstance(values, Strings):
        return values
    if values.ndim == 2:
        pairs = zip(values.tolist(), is_missing(values), strict=True)
        return Strings.of([None if gap else str(vector) for vector, gap in pairs])
    distinct, codes = (values, [0]) if len(values) == 1 else np.unique(values, return_inverse=True)
    if values.dtype.kind == "M":
        labels = np.datetime_as_string(distinct, "auto", "UTC" if column.zone else "naive").tolist()
    elif values.dtype.kind == "m":
        labels = list(map(str, pd.to_timedelta(distinct)))
    elif column.dtype.startswith("bool"):
        labels = [str(bool(x)) for x in distinct.tolist()]
    elif column.written:  # They may be read again, in that form.
        texts = (write_number(x).replace(".", column.mark or ".") for x in distinct.tolist())
        labels = [text + "%" * (column.unit == "%") for text in texts]
    else:
        labels = [label_of(x + 0) for x in distinct.tolist()]
    named = [None if gap else x for x, gap in zip(labels, np.isnan(distinct), strict=True)]
    return Strings(np.asarray(codes), labels).renamed(named)


def merged_spellings(cells: Strings) -> Strings:
    """The column with each category in its commonest spelling, and words such as n/a as gaps."""
    keys = list(map(category_key, cells.values))
    # Beside other gaps, None may well be a category, and so may NA among short codes.
    are_codes = all(len(x) <= 4 and x.isupper() for x in cells.values if x.lower() not in NO_VALUE)
    words = NO_VALUE.intersection(keys)
    if cells.counts.sum() < len(cells) or len(words) > 1:
        words -= {"none", "na"} if are_codes else {"none"}
    spellings: dict[str, str | None] = dict.fromkeys(words)
    for _, text, key in sorted(zip((-cells.counts).tolist(), cells.values, keys, strict=True)):
        spellings.setdefault(key, text.strip())
    return cells.renamed([spellings[key] for key in keys])
