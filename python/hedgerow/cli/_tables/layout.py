"""Tells a table from what stands around it: titles, the header, totals and notes."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from hedgerow._schema.numbers import is_number
from hedgerow._schema.text import as_text, loose, tidy
from hedgerow._types import Array

Record = tuple[int, list[Any]]  # the line on which a row starts, and its cells; "" is an empty one
Block = tuple[pd.DataFrame, Array]  # rows, and their lines
HEAD_ROWS = 100
BLOCK_BYTES = 32 << 20
LONGEST_CELL, MOST_COLUMNS = 1 << 24, 1 << 20
TOTAL = re.compile(r"\b((grand )?totals?|sum|summe|gesamt)\b:?", re.I)


@dataclass(frozen=True)
class Expected:
    """What a command knows of a table before reading it."""

    names: Sequence[str] = ()
    # The target column: at the end of a line, people leave it out along with its separator.
    optional: str | None = None
    # Whether the first row, given as cells, is data. If so the table has no header.
    is_data: Callable[[list[str]], bool] = lambda cells: False
    has_one_column: bool = False  # Then spaces stand between words, and not between cells.
    last_is_optional: bool = False  # as `optional`, whatever the last column is called


@dataclass(frozen=True)
class Needs:
    """What a command needs of each block."""

    used: Collection[int] | None = None  # the columns that it looks at, if not all
    numeric: Collection[int] = ()  # those that it takes as numbers, and never as text
    row_bytes: int = 1  # the memory that it takes for each row


@dataclass
class Grid:
    """A file as rows of cells, before any row is known to be the header."""

    records: Iterator[Record]
    share_read: Callable[[], float | None]
    # Given a count and the header: up to that many data rows, or None.
    block: Callable[[int, list[str], Needs], Block | None] = lambda *_: None


def take(records: Iterable[Record], count: int) -> list[Record]:
    """The next `count` records, or as many as a block may hold."""
    taken, size = [], 0
    for record in islice(records, count):
        taken.append(record)
        if (size := size + sum(map(sys.getsizeof, record[1]))) > BLOCK_BYTES:
            break
    return taken


def as_texts(records: Iterable[Record]) -> list[Record]:
    return [(line, list(map(as_text, cells))) for line, cells in records]


def filled(cells: Sequence[Any]) -> int:
    return len(cells) - list(map(str.strip, map(str, cells))).count("")


def extent(cells: Sequence[Any]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if str(cells[n - 1]).strip()), 0)


def find_header(head: Sequence[Record], expected: Expected) -> tuple[int, int]:
    """The header's place in `head`, which has no blank rows, and the expected names in it."""
    wanted = {loose(tidy(name)) for name in expected.names}
    scores, sizes = [], []
    for _, cells in head:
        scores.append(len(wanted.intersection(map(loose, map(tidy, set(cells))))) if wanted else 0)
        sizes.append(0 if is_remark(cells) else filled(cells))
        if wanted and scores[-1] == len(wanted) and sizes[-1] > 2:
            break
    best = max(scores, default=0)
    if best:
        # A title may be just the target's name, so the header must also be among the fuller rows.
        fullest = max(size for size, score in zip(sizes, scores, strict=True) if score == best)
        found = (n for n, score in enumerate(scores) if score == best and 2 * sizes[n] > fullest)
        at = next(found, scores.index(best))
        if max(sizes[:at], default=0) < sizes[at] or not _is_data(head, at, wanted):
            return at, best
    extents = Counter(extent(cells) for (_, cells), n in zip(head, sizes, strict=False) if n > 1)
    usual = max(extents, key=lambda width: (extents[width], width), default=1)
    found = (n for n, size in enumerate(sizes) if size >= min(usual, 2))
    full = (n for n in found if extent(head[n][1]) >= usual and 2 * sizes[n] > usual)
    at = next(full, 0)
    is_short = at and sizes[at - 1] > 1 and any(map(is_number, head[at][1][1:]))
    return at - bool(is_short and has_row_names(head[at - 1 :])), 0


def has_row_names(table: Sequence[Record]) -> bool:
    """Whether the header lacks the cell above a first column of names, as R writes tables."""
    header, *rows = (cells for _, cells in table)
    if not rows or len(header) < 2 or any(len(row) != len(header) + 1 for row in rows):
        return False
    names = [tidy(row[0]) for row in rows]
    # Separators after each row, or unquoted decimal commas, also make rows longer.
    numbers = [int(name) for name in names if name.isdecimal()]
    are_names = not any(map(is_number, names)) and len(names) > 1
    are_counts = len(numbers) == len(names) and (numbers[0] == 1 or len(names) > 9)
    return (are_names or are_counts) and len(set(names)) == len(names) and any(r[-1] for r in rows)


def signs_of_data(table: Sequence[Record], target: int) -> int:
    """How many cells of the header, the target's first, look like the cells below them."""
    header, *rows = ([tidy(cell) for cell in cells] for _, cells in table)
    signs = {}
    for n, name in enumerate(header):
        below = [row[n] for row in rows if row != header and any(row[n : n + 1])]
        is_numeric = bool(below) and all(map(is_number, below[:10]))
        if is_numeric and name and not is_number(name):
            return 0
        signs[n] = name in below or (is_numeric and (n != target or not name.isdecimal()))
    is_counted = [name for name in header if name][:2] == ["0", "1"] and all(
        name in ("", str(n), str(n - 1)) for n, name in enumerate(header)
    )
    return sum(signs.values()) if signs[target] and not is_counted else 0


def _is_data(head: Sequence[Record], at: int, wanted: set[str]) -> bool:
    """Whether a row has an expected name only as a value, as when --target is given a class."""
    cells = head[at][1]
    named = [n for n, cell in enumerate(cells) if loose(tidy(cell)) in wanted]
    others = (row for _, row in head if row != cells)
    repeats = any(row[n : n + 1] == [cells[n]] for row in others for n in named[:1])
    return len(named) == 1 and (repeats or any(is_number(tidy(cell)) for cell in cells))


def is_remark(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("# ", "```"))
