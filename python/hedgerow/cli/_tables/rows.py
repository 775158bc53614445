"""Rows of a table, each knowing where in the file it stood."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._core import text as core
from hedgerow._types import Array
from hedgerow.cli._console import BadInput, in_our_terms, listed, quoted, warn
from hedgerow.cli._tables.text import as_text, packed, tidy
from hedgerow.tables.reading.strings import CellError, FileRows, Style, Written
from hedgerow.tables.reading.text import category_key, name_key

_NEEDS_TIDYING = re.compile(r"[^ -&(-~]| ~|~ ")  # in cells that stand between tildes
_MOST_NOTICES = 10
_SPELLINGS = str, category_key, name_key


@dataclass
class Source:
    """What holds for a whole table, and what has been settled while reading it."""

    name: str
    style: Style = field(default_factory=Style)  # It knows the columns by their places.
    options: Any = None
    line_word: str = "line"
    separator: str = ""
    names: list[str] = field(default_factory=list)
    unnamed: set[int] = field(default_factory=set)
    gaps: set[str] = field(default_factory=lambda: {""})  # how the file writes a missing cell
    _notices: dict[object, tuple[str, int]] = field(default_factory=dict)

    def place(self, row: int, line: int) -> str:
        within = f" ({self.line_word} {line})" if self.line_word else ""
        return f"{self.name}, row {row}{within}"

    @cached_property
    def _columns(self) -> dict[tuple[Any, str], list[int]]:
        columns: dict[tuple[Any, str], list[int]] = {}
        for spelling, (column, name) in product(_SPELLINGS, enumerate(self.names)):
            columns.setdefault((spelling, spelling(name)), []).append(column)
        return columns

    def find(self, name: str) -> int | None:
        """The column called `name`: exactly if there is one, else in another case or spelling."""
        matches = (self._columns.get((spelling, spelling(tidy(name)))) for spelling in _SPELLINGS)
        found = next(filter(None, matches), [])
        if len(found) > 1:
            raise BadInput(
                f"{self.name}: columns {found[0] + 1} and {found[1] + 1} of the header are "
                f"both named {quoted(name)}; rename one"
            )
        return found[0] if found else None

    def require(self, name: str, purpose: str) -> int:
        if (column := self.find(name)) is not None:
            return column
        close = difflib.get_close_matches(name, self.names, 1, 0.75)
        if all(re.fullmatch(r"[-+\d.,eE]+", own) for own in self.names[:-1] or self.names):
            advice = "The first row should name the columns"
        else:
            advice = f"Did you mean {quoted(close[0])}?" if close else ""
        raise BadInput(
            f"{self.name} has no column {quoted(name)} ({purpose}). "
            f"Its columns are {listed(self.names, 12)}. {advice}".strip()
        )

    def named(self, option: str) -> list[int]:
        """The columns that an option names."""
        given = getattr(self.options, option) or ()
        names = [given] if isinstance(given, str) else given
        return list(dict.fromkeys(self.require(name, f"named by --{option}") for name in names))

    def notice(self, kind: object, message: str, count: int = 1) -> None:
        """Keep a warning for the end. One of each `kind` is given, with a count of the rest."""
        first, before = self._notices.get(kind, (message, 0))
        self._notices[kind] = (first, before + count)

    def drop_notices_of_cells(self) -> None:
        self._notices = {k: v for k, v in self._notices.items() if not isinstance(k, tuple)}

    def give_notices(self) -> None:
        for message, count in list(self._notices.values())[:_MOST_NOTICES]:
            warn(message + (f" ({count - 1:,} more like it)" if count > 1 else ""))
        if (hidden := len(self._notices) - _MOST_NOTICES) > 0:
            warn(f"{self.name}: {hidden:,} more warnings are not shown")


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. `numbers` count data rows from 1, and `lines` the file's lines."""

    source: Source
    # Each block has the columns by their places: as packed text, or as Series from Parquet.
    blocks: Sequence[Any]
    numbers: Array
    lines: Array
    chosen: Array | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, which: Array) -> "Rows":
        chosen = (np.arange(len(self)) if self.chosen is None else self.chosen)[which]
        return replace(self, numbers=self.numbers[which], lines=self.lines[which], chosen=chosen)

    def place(self, row: Any) -> str:
        return self.source.place(int(self.numbers[row]), int(self.lines[row]))

    def cells(self, column: int) -> "Cells":
        return Cells(self, column)

    def select(self, places: list[int], names: list[str] | None) -> FileRows:
        """Some columns, as the library's X."""
        shape = len(self), len(places)
        return FileRows(names, shape, self.source.style, lambda j: self.cells(places[j]))


class _BadCell(BadInput, CellError):
    pass


class Cells(Written):
    """One column of some rows, on demand as text."""

    column: int

    def __init__(self, rows: Rows, column: int) -> None:
        self.rows, self.column, self.name = rows, column, rows.source.names[column]
        self.source, self.style = rows.source, rows.source.style
        self._parts = [block[column] for block in rows.blocks]

    def typed(self, are_numbers: bool = False) -> Any:
        if not isinstance(self._parts[0], bytes):
            series = pd.concat(self._parts)
            return series if self.rows.chosen is None else series.iloc[self.rows.chosen]
        # 1.234 is a fraction once earlier rows have shown that.
        has_points = self.style.settled.get(self.column) == "."
        if are_numbers and (has_points or not any(b"." in part for part in self._parts)):
            return core.plain_numbers(b"".join(self._parts), self.rows.chosen)
        return None

    @cached_property
    def _factorized(self) -> tuple[list[str], Array]:
        if (series := self.typed()) is None:
            values, codes = core.factorize(b"".join(self._parts), self.rows.chosen)
        elif series.dtype.kind in "fO":
            values, codes = core.factorize(packed(map(as_text, series.to_numpy())), None)
        else:
            codes, distinct = pd.factorize(series, use_na_sentinel=False)
            values = list(map(as_text, distinct))
        if not _NEEDS_TIDYING.search("~".join(["", *values, ""])):
            return values, codes
        values, merged = core.factorize(packed(map(tidy, values)), None)
        return values, merged[codes]

    @property
    def values(self) -> list[str]:  # type: ignore[override]
        """The distinct texts, as they first appear."""
        return self._factorized[0]

    @property
    def codes(self) -> Array:  # type: ignore[override]
        return self._factorized[1]

    def without(self, texts: Collection[str]) -> "Cells":
        """The column of those rows that have none of these texts."""
        is_kept = np.array([text not in texts for text in self.values], bool)
        return self.rows.take(is_kept[self.codes]).cells(self.column)

    def locate(self, row: int) -> str:
        return f"{self.rows.place(row)}, column {quoted(self.name)}"

    def refuse(self, code: Any, problem: str) -> CellError:
        return _BadCell(self.about(code, in_our_terms(problem)))

    def warn(self, message: str, problem: str, count: int) -> None:
        self.source.notice((self.column, problem), message, count)
