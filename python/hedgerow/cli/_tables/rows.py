"""Rows of a table as text, each knowing where in the file it stood."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow.cli._choices import DateOrder, Input
from hedgerow.cli._console import BadInput, listed, quoted, warn

# What a spreadsheet would run. A sign alone, or before a plain number, is harmless.
FORMULA = re.compile(r"'*\s*(?:[=@].|[+-](?![\d.,]*(?:[eE][+-]?\d+)?%?\Z))", re.S)
_NEEDS_TIDYING = re.compile(r"[^\0!-&(-~]")
_ODD_SPACES = {0xA0: " ", 0x202F: " ", 0x2009: " ", 0x200B: None, 0xFEFF: None, 0: None}


def tidy(text: str) -> str:
    """A cell without the differences that nobody sees, or the apostrophe that escapes a formula."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", text.translate(_ODD_SPACES))
    text = text.strip().replace("\r\n", "\n").replace("\r", "\n")
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def folded(text: str) -> str:
    """`text` without letter case, letter width or runs of spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def loose(name: str) -> str:
    """The same for 'Weight (kg)' and 'weight_kg'."""
    return re.sub(r"[\s_()\[\].-]+", "", folded(name)) or name


@dataclass
class Source:
    """What holds for a whole table, and what has been settled while reading it."""

    name: str
    options: Input
    line_word: str = "line"
    separator: str = ""
    names: list[str] = field(default_factory=list)
    unnamed: set[int] = field(default_factory=set)
    decimal: str | None = None  # the mark that the first rows show
    marks: dict[int, str] = field(default_factory=dict)  # by column
    orders: dict[int, DateOrder] = field(default_factory=dict)
    _notices: dict[object, tuple[str, int]] = field(default_factory=dict)
    _indexes: list[tuple[Callable[[str], str], dict[str, list[int]]]] = field(default_factory=list)

    def place(self, row: int, line: int) -> str:
        within = f" ({self.line_word} {line})" if self.line_word else ""
        return f"{self.name}, row {row}{within}"

    def find(self, name: str) -> int | None:
        """The column called `name`: exactly if there is one, else in another case or spelling."""
        if not self._indexes:
            for key in (str, folded, loose):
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

    def notice(self, kind: object, message: str, count: int = 1) -> None:
        """Keep a warning for the end. One of each `kind` is given, with a count of the rest."""
        first, before = self._notices.get(kind, (message, 0))
        self._notices[kind] = (first, before + count)

    def drop_notices_of_cells(self) -> None:
        self._notices = {k: v for k, v in self._notices.items() if not isinstance(k, tuple)}

    def give_notices(self, most: int = 10) -> None:
        notices = list(self._notices.values())
        for message, count in notices[:most]:
            warn(message + (f" ({count - 1:,} more like it)" if count > 1 else ""))
        if len(notices) > most:
            warn(f"{self.name}: {len(notices) - most:,} more warnings are not shown")
        self._notices.clear()


def pack(cells: Sequence[str]) -> str:
    """A column as one string, which takes a tenth of the memory of a string for each cell."""
    text = "\0".join(cells)
    if text.count("\0") >= len(cells):
        text = "\0".join(cell.replace("\0", "") for cell in cells)
    return text


@dataclass(frozen=True)
class Rows:
    """Some rows of a table. `numbers` count data rows from 1, and `lines` the file's lines."""

    source: Source
    packed: list[str]
    numbers: Array
    lines: Array
    chosen: Array | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    @classmethod
    def joined(cls, blocks: Sequence["Rows"]) -> "Rows":
        columns = zip(*(block.packed for block in blocks), strict=True)
        return cls(
            blocks[0].source,
            ["\0".join(parts) for parts in columns],
            np.concatenate([block.numbers for block in blocks]),
            np.concatenate([block.lines for block in blocks]),
        )

    def take(self, which: Array) -> "Rows":
        chosen = np.arange(len(self)) if self.chosen is None else self.chosen
        return replace(
            self, numbers=self.numbers[which], lines=self.lines[which], chosen=chosen[which]
        )

    def place(self, row: int) -> str:
        return self.source.place(int(self.numbers[row]), int(self.lines[row]))

    def cells(self, column: int) -> "Cells":
        texts = np.array(self.packed[column].split("\0"), dtype=object)
        codes, distinct = pd.factorize(texts if self.chosen is None else texts[self.chosen])
        if _NEEDS_TIDYING.search("\0".join(distinct)):
            merged, distinct = pd.factorize(np.array(list(map(tidy, distinct)), dtype=object))
            codes = merged[codes]
        return Cells(self, column, list(distinct), codes)


@dataclass(frozen=True)
class Cells:
    """One column of some rows: its distinct `values`, as they first appear, and each row's code."""

    rows: Rows
    column: int
    values: list[str]
    codes: Array

    @property
    def source(self) -> Source:
        return self.rows.source

    @property
    def name(self) -> str:
        return self.source.names[self.column]

    def texts(self) -> Array:
        return np.array(self.values, dtype=object)[self.codes]

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.values))

    def about(self, code: int, cause: str) -> str:
        """A message about the first cell that holds the value `code`."""
        place = self.rows.place(int(np.argmax(self.codes == code)))
        value = quoted(self.values[code]) if self.values[code] else "the empty cell"
        return f"{place}, column {quoted(self.name)}: {value} {cause}"

    def refuse(self, code: int, cause: str) -> BadInput:
        return BadInput(self.about(code, cause))

    def notice(self, codes: Iterable[int], cause: str) -> None:
        found = list(codes)
        if found:
            count = int(self.counts()[found].sum())
            self.source.notice((self.column, cause), self.about(found[0], cause), count)
