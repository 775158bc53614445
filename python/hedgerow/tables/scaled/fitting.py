"""Fits a `Scaler` on the columns that a TableEncoder chooses."""

from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import listed
from hedgerow.tables._derived import CYCLES
from hedgerow.tables._hints import Declared
from hedgerow.tables._report import ALL_MISSING, CONSTANT
from hedgerow.tables._roles import Roles
from hedgerow.tables._schema import EMPTY, NUMBER, STRING, TIME, VECTOR, Column, Name, Schema
from hedgerow.tables._table import Table, read_table
from hedgerow.tables.reading.strings import Strings
from hedgerow.tables.reading.text import name_key
from hedgerow.tables.scaled.parts import Category, Measure, Text, Vector, as_numbers, on_circle
from hedgerow.tables.scaled.scaler import Scaler, fits

_DAY = CYCLES["day"]


def fit_scaler(
    declared: dict[str, Any], X: Any, y: Any, scaling: str | None
) -> tuple[Scaler, Table, dict[Name, str]]:
    """The scaler, the rows as it reads them, and what was made of each column.

    ``scaling`` is "standard" or "none". By default, numbers are scaled unless they are like pixels.
    Dates always are.
    """
    roles = Roles(X, Declared(**declared, ignore=[]), y)
    table, notes = roles.table, dict(roles.notes)
    schema, kinds = table.schema, [column.kind for column in table.schema.columns]
    notes |= {j: ALL_MISSING for j in schema.others if kinds[j] == EMPTY}
    used = [j for j in range(schema.width) if j not in notes]
    are_plain = all(kinds[j] == NUMBER and j not in roles.roles for j in used)
    scale = scaling == "standard"
    if scaling is None:
        scale = not (are_plain and _like_pixels([table.cells(j) for j in used]))
    if scale:
        notes |= {j: CONSTANT for j in used if not _varies(table.cells(j))}
        # The order of the table's columns must not change the model, not even by rounding.
        used = sorted(set(used) - set(notes), key=lambda j: (name_key(str(schema.name(j))), j))
    left_out = {schema.name(j): note for j, note in sorted(notes.items())}
    if not used:
        reasons = listed(f"{name!r} ({note})" for name, note in left_out.items())
        raise ValueError(f"there is no column to learn from{': ' * bool(notes)}{reasons}")
    columns = [Column(STRING) if j in roles.roles else schema.columns[j] for j in used]
    parts = [_fit_part(roles, j, scale) for j in used]
    pairs = zip(used, parts, strict=True)
    measures = [(table.cells(j), part) for j, part in pairs if isinstance(part, Measure)]
    own = Schema("pandas", columns, [schema.name(j) for j in used])
    scaler = Scaler(own, parts, _dtype(measures, are_plain and not scale))
    return scaler, read_table(table, own), scaler.columns_ | left_out


def _varies(cells: Array | Strings) -> bool:
    values = cells.codes if isinstance(cells, Strings) else cells
    return bool((values != values[0]).any())


def _fit_part(roles: Roles, j: int, scale: bool) -> Any:
    cells, column = roles.table.cells(j), roles.table.schema.columns[j]
    if roles.roles.get(j) == "text":
        return Text()
    if roles.roles.get(j) == "categories":
        return Category.fit(roles.table.labels(j))
    if column.kind == VECTOR:
        return Vector.fit(cells)
    values = as_numbers(cells)
    part = Measure.fit(values, scale or column.kind != NUMBER)
    # A cycle that the target does not follow would only add noise to every distance.
    for cycle, period in CYCLES.items() if column.kind == TIME else ():
        is_seen = np.nanmax(values) - np.nanmin(values) >= 2 * period
        has_times = period > _DAY or np.nanstd(np.mod(values, _DAY)) > 0
        if is_seen and has_times and roles.tells(np.array(on_circle(values[roles.rows], cycle))):
            part.cycles.append(cycle)
    return part


def _like_pixels(columns: list[Array]) -> bool:
    """Many columns of bytes on one scale. Scaling each would blow up those that are seldom used."""
    if len(columns) < 16 or not all(fits(values[~np.isnan(values)], "uint8") for values in columns):
        return False
    tops = np.array([np.nanmax(values) for values in columns], float)
    tops = tops[tops > 0]
    if not len(tops) or tops.max() == 1:
        return True
    # A yes-or-no column beside larger numbers would count for nothing unless scaled.
    has_flags = any(np.nanmax(values) == 1 and np.nanmean(values) > 0.05 for values in columns)
    return bool(np.mean(2 * tops >= tops.max()) >= 0.75) and not has_flags


def _dtype(measures: list[tuple[Array, Measure]], are_raw: bool) -> str:
    """The narrowest type that keeps the values as they were typed."""
    if are_raw and all(fits(cells[~np.isnan(cells)], "uint8") for cells, _ in measures):
        return "uint8"
    # Hundreds of columns are an embedding, where speed counts for more than the eighth digit.
    if not are_raw and len(measures) > 100:
        return "float32"
    return "float32" if all(_float32_holds(*measure) for measure in measures) else "float64"


def _float32_holds(cells: Array, part: Measure) -> bool:
    values = as_numbers(cells[~np.isnan(cells)])
    reach = np.abs(values - part.center).max()
    if cells.dtype.kind == "M":
        step = next((step for step in (_DAY, 60, 1) if not np.mod(values, step).any()), 0)
        return bool(reach < step * 2**22)
    decimals = next((n for n in range(8) if (np.round(values, n) == values).all()), None)
    return decimals is not None and bool(reach * 10**decimals < 2**22)
