"""Matches the caller's columns to a schema's, and reads them one at a time."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import listed, show, warn
from hedgerow.tables._cells import Typed, blank, is_missing
from hedgerow.tables._converting import as_strings, as_written, convert, settle
from hedgerow.tables._hints import Hints
from hedgerow.tables._schema import EMPTY, NUMBER, STRING, Column, Name, Schema
from hedgerow.tables.reading.numbers import common_mark
from hedgerow.tables.reading.strings import CellError, Style
from hedgerow.tables.reading.text import name_key

Read = Callable[[int, str], Typed]  # Takes a position in X, and the label for its errors.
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


def check_keys(like: Schema, keys: Collection[Any], hints: Hints, owner: str) -> None:
    """Refuse dicts, known to have new keys, that lack most of the usual ones."""
    if hints.usual and 3 * len(hints.usual.intersection(keys)) <= len(hints.usual):
        absent = [name for name in like.positions if name in hints.usual and name not in keys]
        new = [key for key in keys if key not in like.positions]
        raise ValueError(
            f"X lacks the keys {listed(map(show, absent))}, which {owner} learned from, "
            f"and has {listed(map(show, new))} in their place"
        )


@dataclass
class ColumnReader:
    """Strings in a column of no kind yet are typed if there are ``sure_rows`` of them.

    That is infinite for the rows of a Table, which have been read before.
    """

    like: Schema
    hints: Hints
    count: int
    is_first: bool
    sure_rows: float = SURE_ROWS
    style: Style | None = None  # Only a file brings one.

    def read(self, origins: Sequence[int], read: Read) -> tuple[Schema, Array, dict[int, Any]]:
        """The parts of a table."""
        like = self.like
        style = self.style or Style(common_mark=cache(lambda: _common_mark(origins, read)))
        style.fitted_marks = like.marks
        columns, numeric, others = list(like.columns), [], {}
        for j, origin in enumerate(origins):
            columns[j], cells = self._column(j, origin, read, style)
            if columns[j].kind == NUMBER:
                numeric.append(cells)
            elif cells is not None:
                others[j] = cells
        if tuple(columns) != like.columns:
            like = Schema(like.source, columns, like.names)
        return like, np.array(numeric).T if numeric else np.empty((self.count, 0), np.uint8), others

    def _column(self, j: int, origin: int, read: Read, style: Style) -> Typed:
        column, where = self.like.columns[j], self.like.label(j)
        is_ignored = self.hints.is_ignored(self.like, j)
        try:
            typed = _ABSENT if origin < 0 else read(origin, where)
            if is_ignored and typed.column.kind == NUMBER and np.isinf(typed.cells).any():
                typed = _ABSENT
            if column.kind != EMPTY:
                return Typed(column, convert(typed, column, self.count, where, style, is_ignored))
        except CellError as error:
            # That kept strings mean numbers is a guess, which must not stop a stream.
            is_guess = self.sure_rows == math.inf and column.written and typed.column.kind == STRING
            if not (is_ignored or is_guess):
                raise
            if not is_ignored:
                warn(f"{error}. For now, the column counts as missing in these rows")
            return Typed(column, blank(column, self.count))
        if typed.column.kind == STRING:
            typed = self._first_strings(j, typed, style)
        if typed.cells is None or is_missing(typed.cells).all():
            return Typed(Column(EMPTY, typed.column.dtype) if self.is_first else column, None)
        return typed

    def _first_strings(self, j: int, typed: Typed, style: Style) -> Typed:
        strings, where = as_strings(typed.cells), self.like.label(j)
        if not (typed.column.categorical or self.hints.keeps_strings(self.like, j)):
            filled = int(np.count_nonzero(strings.codes >= 0))
            if self.hints.is_part and not any(text[:1] == "[" for text in strings.values[:9]):
                filled = 0  # Vectors have no form to settle, and are large as text.
            if filled >= self.sure_rows and (settled := settle(as_written(typed, where, style))):
                return settled
            if 2 < filled < self.sure_rows == SURE_ROWS:
                settle(as_written(typed, where, style, is_quiet=True))  # for its refusals
        return Typed(typed.column, strings)


def _common_mark(origins: Sequence[int], read: Read) -> str:
    columns = []
    for origin in origins:
        with suppress(CellError):
            if origin >= 0 and (typed := read(origin, "")).column.kind == STRING:
                columns.append(typed.cells.values[:100])
    return common_mark(columns)
