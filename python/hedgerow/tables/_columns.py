"""Matches the caller's columns to a schema's, and reads them one at a time."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import listed, show, warn
from hedgerow.tables._cells import Typed, blank, is_missing, labels_of, refuse
from hedgerow.tables._frames import read_column
from hedgerow.tables._hints import Hints
from hedgerow.tables._schema import EMPTY, NUMBER, STRING, TIME, VECTOR, Column, Name, Schema
from hedgerow.tables.reading.columns import detect, finish, read
from hedgerow.tables.reading.dates import zone_problem
from hedgerow.tables.reading.numbers import common_mark
from hedgerow.tables.reading.strings import CellError, FileRows, Style, Written
from hedgerow.tables.reading.text import name_key, respelled

SURE_ROWS = 30  # Fewer strings stay strings, as the next rows may show them to be no numbers.
_ABSENT = Typed(Column(EMPTY), None)


def match_names(like: Schema, names: list[Name] | None, hints: Hints, owner: str) -> Sequence[int]:
    """Where in X each of the schema's columns is, or -1. With no ``owner``, any may be absent."""
    if names is None or like.names is None:
        return range(like.width)
    found = {name: j for j, name in enumerate(names)}
    if len(found) < len(names):
        twice = [show(x) for x, n in Counter(names).items() if n > 1 and x in like.positions]
        if twice:
            raise ValueError(f"X has more than one column named {listed(twice)}")
    origins = [found.get(name, -1) for name in like.names]
    if not owner or not (gone := [j for j, origin in enumerate(origins) if origin < 0]):
        return origins
    spare = [(name_key(str(name)), j) for name, j in found.items() if name not in like.positions]
    counts, respelled = Counter(key for key, _ in spare), dict(spare)
    for j in gone:
        if counts[key := name_key(str(like.names[j]))] == 1:
            origins[j] = respelled.pop(key, -1)
    if absent := [like.names[j] for j in gone if origins[j] < 0 and not hints.is_optional(like, j)]:
        raise ValueError(
            f"X is missing columns that {owner} learned from: {listed(map(show, absent))}. "
            f"It has {listed(map(show, names))}"
        )
    return origins


def match_keys(like: Schema, keys: list[Name], hints: Hints, owner: str) -> list[Name]:
    """A dict's keys, the usual ones as fit spelled them. New ones may not replace most of those."""
    if not hints.usual or like.positions.keys() >= set(keys):
        return keys
    keys, absent = respelled(keys, like.positions, (x for x in like.positions if x in hints.usual))
    new = [key for key in keys if key not in like.positions]
    if new and 3 * len(absent) >= 2 * len(hints.usual):
        raise ValueError(
            f"X lacks the keys {listed(map(show, absent))}, which {owner} learned from, "
            f"and has {listed(map(show, new))} in their place"
        )
    return keys


def convert(typed: Typed, to: Column, count: int, where: str) -> Any:
    """The cells as the kind of column ``to``, unless they are strings that have to be read."""
    column, cells = typed
    if isinstance(cells, Written):  # A file's empty cell is missing, unless kept as written.
        return cells.renamed([text or ("" if to.written else None) for text in cells.values])
    if (column.kind, column.width) == (to.kind, to.width):
        if to.kind == TIME and (problem := zone_problem(column.zone, to)):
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


def as_written(typed: Typed, where: str, style: Style, is_quiet: bool = False) -> Written:
    """A column of strings, ready to be read. Those of a file are so already."""
    column, cells = typed
    if column.dtype == "mixed":
        style.settled[where] = "."  # as its true fractions were written
    own = cells if isinstance(cells, Written) else Written(cells.values, cells.codes, where, style)
    own.is_quiet = is_quiet
    return own


@dataclass
class ColumnReader:
    """``given`` is a file's rows, or holds the columns of X as `read_column` takes them.

    Strings in a column of no kind yet are typed if there are ``sure_rows`` of them. That is
    infinite for the rows of a Table, which have been read before.
    """

    like: Schema
    hints: Hints
    given: Any
    count: int
    is_first: bool
    sure_rows: float

    def read(self, origins: Sequence[int]) -> tuple[Schema, Array, dict[int, Any]]:
        """The parts of a table."""
        style = Style(common_mark=cache(lambda: self._common_mark(origins)))
        style = self.given.style if isinstance(self.given, FileRows) else style
        style.fitted_marks = {column.mark for column in self.like.columns if column.mark}
        found = [self._column(j, origin, style) for j, origin in enumerate(origins)]
        schema = self.like.with_columns([column for column, _ in found])
        numeric = [found[j].cells for j in schema.numeric]
        block = np.array(numeric).T if numeric else np.empty((self.count, 0), np.uint8)
        return schema, block, {j: x for j in schema.others if (x := found[j].cells) is not None}

    def _typed(self, j: int, origin: int, where: str) -> Typed:
        if not isinstance(self.given, FileRows):
            return read_column(self.given[origin], where)
        written, to = self.given.cells(origin), self.like.columns[j]
        is_text = to.kind == EMPTY and self.like.name(j) in self.hints.strings
        with suppress(CellError):  # As text, a faulty cell is named by its line.
            if not is_text and (cells := written.typed(to.kind == NUMBER)) is not None:
                typed = read_column(cells, where)
                if to.kind != EMPTY:
                    typed = Typed(to, convert(typed, to, self.count, where))
                if not (isinstance(typed.cells, np.ndarray) and np.isinf(typed.cells).any()):
                    return typed
        return Typed(Column(STRING), written)

    def _column(self, j: int, origin: int, style: Style) -> Typed:
        to, where, typed = self.like.columns[j], self.like.label(j), _ABSENT
        is_ignored = self.hints.is_ignored(self.like, j)
        try:
            typed = _ABSENT if origin < 0 else self._typed(j, origin, where)
            if is_ignored and typed.column.kind == NUMBER and np.isinf(typed.cells).any():
                typed = _ABSENT
            if typed.column.kind == STRING and to.kind not in (STRING, EMPTY):
                values = read(as_written(typed, where, style, is_ignored), to.kind, to).values
                return Typed(to, _narrowed(values, to))
            if to.kind != EMPTY:
                return Typed(to, convert(typed, to, self.count, where))
        except CellError as error:
            # That kept strings mean numbers is a guess, which must not stop a stream.
            is_guess = self.sure_rows == math.inf and to.written and typed.column.kind == STRING
            if not (is_ignored or is_guess):
                raise
            if not is_ignored:
                warn(f"{error}. For now, the column counts as missing in these rows")
            return Typed(to, blank(to, self.count))
        if typed.column.kind == STRING:
            typed = self._first_strings(j, typed, where, style)
        if typed.cells is None or is_missing(typed.cells).all():
            return Typed(Column(EMPTY, typed.column.dtype) if self.is_first else to, None)
        return typed

    def _first_strings(self, j: int, typed: Typed, where: str, style: Style) -> Typed:
        """As the numbers, dates, durations or vectors that they stand for, if they do."""
        strings = Typed(typed.column, convert(typed, Column(STRING), self.count, where))
        if typed.column.categorical or self.hints.keeps_strings(self.like, j):
            return strings
        # Vectors have no form to settle, and are large as text.
        if self.hints.is_part and not any(text[:1] == "[" for text in strings.cells.values[:9]):
            return strings
        filled = np.count_nonzero(strings.cells.codes >= 0)
        is_sure = bool(filled >= self.sure_rows)
        if is_sure or (filled > 2 and self.sure_rows == SURE_ROWS):  # A few may still be refused.
            cells = as_written(typed, where, style, is_quiet=not is_sure)
            if (found := detect(cells)) and (found := finish(cells, found)) and is_sure:
                return Typed(found.column, _narrowed(found.values, found.column))
        return strings

    def _common_mark(self, origins: Sequence[int]) -> str:
        columns = []
        for origin in origins:
            with suppress(CellError):
                column, cells = _ABSENT if origin < 0 else read_column(self.given[origin], "")
                columns += [cells.values[:100]] if column.kind == STRING else []
        return common_mark(columns)


def _narrowed(values: Array, column: Column) -> Array:
    """So that 0.1 equals the float32 that fit saw, and pixels from a file take a byte each."""
    if column.dtype == "float32" and not (np.abs(values) > 1e38).any():
        return values.astype(np.float32)
    if values.dtype == np.float64 and len(values) > 1 and values.min() >= 0 and values.max() < 256:
        return narrow if ((narrow := values.astype(np.uint8)) == values).all() else values
    return values
