"""One column's cells as the kind that fit settled, or at first as the kind that they stand for."""

import re
from typing import Any

import numpy as np

from hedgerow.tables._cells import Strings, Typed, blank, is_missing, labels_of, refuse
from hedgerow.tables._schema import EMPTY, NUMBER, STRING, TIME, VECTOR, Column
from hedgerow.tables.reading import columns
from hedgerow.tables.reading.dates import zone_problem
from hedgerow.tables.reading.strings import Parsed, Style, Written
from hedgerow.tables.reading.text import TRUTHS
from hedgerow.tables.reading.text import is_missing as says_missing

_WHOLE, _FRACTION = re.compile(r"-?\d{1,15}", re.A), re.compile(r"-?\d+\.\d+", re.A)


class _Unreported(Written):
    def warn(self, message: str, problem: str, count: int) -> None:
        pass


def as_written(typed: Typed, where: str, style: Style, is_quiet: bool = False) -> Written:
    """A column of strings, ready to be read. Those of a file are so already."""
    cells = typed.cells
    if isinstance(cells, Written) and not is_quiet:
        return cells
    if typed.column.dtype == "mixed":
        style.settled[where] = "."  # as its true fractions were written
    return (_Unreported if is_quiet else Written)(cells.values, cells.codes, where, style)


def as_strings(cells: Strings | Written) -> Strings:
    """In a file, an empty cell is a missing one."""
    if isinstance(cells, Strings):
        return cells
    named = Strings.of([text or None for text in cells.values])
    return Strings(named.codes[cells.codes], named.values)


def column_of(cells: Written, kind: str, parsed: Parsed) -> Column:
    """The column that `columns.detect` found in these strings."""
    unit, mark, order, zone, width, _ = parsed.form
    is_bool = all(x.strip().lower() in TRUTHS or says_missing(x) for x in cells.values)
    dtype = "bool" if is_bool else ""
    if kind == NUMBER and not is_bool:
        dtype = "int64" if (parsed.values % 1 == 0).all() and not mark else "float64"
    return Column(kind, dtype, width, zone, written=True, unit=unit, mark=mark, order=order)


def settle(cells: Written) -> Typed | None:
    """The numbers, dates, durations or vectors that the strings stand for, if they do."""
    if (found := columns.detect(cells)) is None:
        return None
    values = _narrowed(columns.finish(cells, *found).values)
    return Typed(column_of(cells, *found), values)


def read_plainly(cell: Any, column: Column) -> Any:
    """A lone string as a number, where it needs no care. Any other cell stays as it is."""
    if type(cell) is not str or column.kind != NUMBER or column.dtype == "float32":
        return cell
    is_plain = _WHOLE.fullmatch(cell) or (column.mark == "." and _FRACTION.fullmatch(cell))
    return float(cell) if is_plain else cell or None


def _narrowed(values: Any) -> Any:
    """Pixels from a file should take a byte each."""
    if values.dtype == np.float64 and len(values) > 1 and values.min() >= 0 and values.max() < 256:
        narrow = values.astype(np.uint8)
        return narrow if (narrow == values).all() else values
    return values


def convert(
    typed: Typed, to: Column, count: int, where: str, style: Style, is_quiet: bool = False
) -> Any:
    """The cells as the kind of column ``to``."""
    column, cells = typed
    if column.kind == STRING and to.kind == STRING:
        return as_strings(cells)
    if column.kind == STRING:
        written = as_written(typed, where, style, is_quiet)
        values = columns.read(written, to.kind, to.form, has_notes=to.written).values
        if to.dtype == "float32" and not (np.abs(values) > 1e38).any():
            return values.astype(np.float32)  # so that 0.1 equals the 0.1 that fit saw
        return _narrowed(values)
    if (column.kind, column.width) == (to.kind, to.width):
        if to.kind == TIME and (problem := zone_problem(column.zone, to.form)):
            if not (missing := is_missing(cells)).all():
                raise refuse(where, missing.argmin(), f"{cells[missing.argmin()]} {problem}")
        elif to.unit == "%" != column.unit and (doubtful := np.abs(cells) > 0).any():
            value = cells[row := doubtful.argmax()]
            readings = f"could be {value:g}% or {100.0 * value:g}%"
            raise refuse(where, row, f"{value:g} {readings}. Write it with %, as in fit")
        return cells
    if column.kind == EMPTY or (missing := is_missing(cells)).all():
        return blank(to, count)
    if to.kind == STRING:
        return labels_of(cells, column)
    found, wanted = (
        f"list of {c.width} numbers" if c.kind == VECTOR else c.kind for c in (column, to)
    )
    raise refuse(where, missing.argmin(), f"expected a {wanted}, got a {found}")
