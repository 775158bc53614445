"""Rows of a table, each knowing where in the file it stood."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from hedgerow._types import Array
from hedgerow.cli._console import BadInput, in_our_terms, listed, quoted
from hedgerow.cli._tables.text import as_text, tidy
from hedgerow.tables.reading.strings import CellError, FileRows, Style, Written
from hedgerow.tables.reading.text import category_key, name_key

_NEEDS_TIDYING = re.compile(r"[^ -&(-~]| ~|~ ")  # in cells that stand between tildes
_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    **dict.fromkeys(["timedelta64", "timedelta"], "duration"),
    **dict.fromkeys(["string", "boolean", "empty"], "text"),
}


@dataclass
class Source:
    """What holds for a whole table, and what has been settled while reading it."""

    name: str
    style: Style = field(default_factory=Style)  # It knows the columns by their places.
    line_word: str = "line"
    separator: str = ""
    names: list[str] = field(default_factory=list)
    unnamed: set[int] = field(default_factory=set)
    gaps: set[str] = field(default_factory=lambda: {""})  # how the file writes a missing cell
    _notices: dict[object, tuple[str, int]] = field(default_factory=dict)
    _indexes: list[tuple[Callable[[str], str], dict[str, list[int]]]] = field(default_factory=list)

    def has_points(self, column: int) -> bool:
        """Whether 1.234 in this column is a fraction, if its other cells do not say."""
        known = self.style.settled.get(column) or self.style.mark or self.style.common_mark()
        return known == "." if known else not self.style.doubts_points

    def place(self, row: int, line: int) -> str:
        within = f" ({self.line_word} {line})" if self.line_word else ""
        return f"{self.name}, row {row}{within}"

    def find(self, name: str) -> int | None:
        """The column called `name`: exactly if there is one, else in another case or spelling."""
        if not self._indexes:
            for key in (str, category_key, name_key):
                index: dict[str, list[int]] = {}
                for column, own in enumerate(self.names):
                    index.setdefault(key(own), []).append(column)
                self._indexes.append((key, index))
        for spelling, index in self._indexes:
            found = index.get(spelling(tidy(name)), [])
            if len(found) > 1:
                raise BadInput(
                    f"{self.name}: columns {found[0] + 1} and {found[1] + 1} of the header are "
                    f"both named {quoted(name)}; rename one"
                )
            if found:
                return found[0]
        return None

    def require(self, name: str, purpose: str) -> int:
        column = self.find(name)
        if column is not None:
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

    def named(self, option: str, name: str) -> int:
        return self.require(name, f"named by {option}")

    def notice(self, kind: object, message: str, count: int = 1) -> None:
        """Keep a warning for the end. One of each `kind` is given, with a count of the rest."""
        first, before = self._notices.get(kind, (message, 0))
        self._notices[kind] = (first, before + count)

    def drop_notices_of_cells(self) -> None:
        self._notices = {k: v for k, v in self._notices.items() if not isinstance(k, tuple)}

    def notices(self, most: int = 10) -> list[str]:
        found = [
            message + (f" ({count - 1:,} more like it)" if count > 1 else "")
            for message, count in self._notices.values()
        ]
        if len(found) > most:
            found[most:] = [f"{self.name}: {len(found) - most:,} more warnings are not shown"]
        return found


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. `numbers` count data rows from 1, and `lines` the file's lines."""

    source: Source
    # Each block has the columns by their places: as Series, or as text joined by zero bytes.
    blocks: Sequence[Any]
    numbers: Array
    lines: Array
    chosen: Array | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def joined(cls, blocks: Iterable["Rows"]) -> "Rows":
        kept = [
            replace(rows, blocks=[{n: _packed(own) for n, own in rows.blocks[0].items()}])
            for rows in blocks
        ]
        return cls(
            kept[0].source,
            [rows.blocks[0] for rows in kept],
            np.concatenate([rows.numbers for rows in kept]),
            np.concatenate([rows.lines for rows in kept]),
        )

    def take(self, which: Array) -> "Rows":
        chosen = np.arange(len(self)) if self.chosen is None else self.chosen
        return replace(
            self, numbers=self.numbers[which], lines=self.lines[which], chosen=chosen[which]
        )

    def place(self, row: Any) -> str:
        return self.source.place(int(self.numbers[row]), int(self.lines[row]))

    def cells(self, column: int) -> "Cells":
        parts = [
            pd.Series(part.split("\0"), dtype=object) if isinstance(part, str) else part
            for part in (block[column] for block in self.blocks)
        ]
        data = parts[0] if len(parts) == 1 else pd.concat(parts)
        if isinstance(data.dtype, pd.CategoricalDtype):
            data = data.astype(object)
        return Cells(self, column, data if self.chosen is None else data.iloc[self.chosen])


def _packed(column: Any) -> Any:
    """Text as one string, which takes a tenth of the memory of a string for each cell."""
    with suppress(TypeError):
        text = "\0".join(column.to_numpy()) if column.dtype == object else None
        if text is not None and text.count("\0") < len(column):
            return text
    return column


class _BadCell(BadInput, CellError):
    pass


class Cells(Written):
    """One column of some rows: its `data` as the file holds them, and on demand as text."""

    column: int

    def __init__(self, rows: Rows, column: int, data: Any) -> None:
        self.rows, self.column, self.data = rows, column, data
        self.source, self.style = rows.source, rows.source.style
        self.name = rows.source.names[column]

    @cached_property
    def kind(self) -> str:
        """What every cell is, by its type: "number", "date", "duration", "text" or "mixed"."""
        return _KINDS.get(infer_dtype(self.data, skipna=True), "mixed")

    @cached_property
    def _factorized(self) -> tuple[list[str], Array]:
        data = self.data.to_numpy(None if self.data.dtype.kind == "f" else object)
        if self.kind in ("number", "mixed") and any(
            isinstance(x, float) and x % 1 > 0 for x in data
        ):
            self.style.settled[self.column] = "."  # as `as_text` writes true fractions
        if self.kind == "mixed":  # Lists have no hash, and True has that of 1.
            data = np.array(list(map(as_text, data)), dtype=object)
        codes, distinct = pd.factorize(data, use_na_sentinel=False)
        with suppress(TypeError):
            if not _NEEDS_TIDYING.search("~".join(["", *distinct, ""])):
                return distinct.tolist(), codes
        merged, distinct = pd.factorize(np.array([tidy(as_text(v)) for v in distinct], object))
        return distinct.tolist(), merged[codes]

    @cached_property
    def values(self) -> list[str]:  # type: ignore[override]
        """The distinct texts, as they first appear."""
        return self._factorized[0]

    @cached_property
    def codes(self) -> Array:  # type: ignore[override]
        """Each row's place among the `values`."""
        return self._factorized[1]

    def texts(self) -> Array:
        return np.array(self.values, dtype=object)[self.codes]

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


class Selection(FileRows):
    """Some columns of some rows, as the library's X."""

    def __init__(
        self, rows: Rows, places: list[int], names: list[str] | None, as_text: Collection[int] = ()
    ) -> None:
        self.names, self.shape, self.style = names, (len(rows), len(places)), rows.source.style
        self.rows, self._places, self._as_text = rows, places, as_text

    def cells(self, position: int) -> tuple[Written, Any]:
        cells = self.rows.cells(place := self._places[position])
        data = cells.data
        is_typed = cells.kind in ("number", "date", "duration") or (
            cells.kind == "mixed" and isinstance(next(iter(data.dropna()), None), np.ndarray)
        )
        if data.dtype.kind == "f" and place not in self.style.settled and (data % 1 > 0).any():
            self.style.settled[place] = "."
        return cells, data if is_typed and place not in self._as_text else None
