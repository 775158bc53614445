"""Tells a table from what stands around it: titles, the header, totals and notes."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow.cli._tables.text import tidy
from hedgerow.tables.reading.numbers import is_number
from hedgerow.tables.reading.text import is_missing, name_key

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells; "" is an empty one
Block = tuple[dict[int, Any], Array]  # the columns of some rows, by place, and their lines
HEAD_ROWS = 100
BLOCK_BYTES = 32 << 20
LONGEST_CELL, MOST_COLUMNS = 1 << 24, 1 << 20
TOTAL = re.compile(r"(?i:(?:grand )?totals?|sum|summe|gesamt)\b:?")
_YEAR = re.compile(r"(19|20)\d\d")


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
    row_bytes: int = 1  # the memory that it takes for each row
    prose: Collection[int] = ()  # the columns that it breaks into words and letters


@dataclass
class Grid:
    """A file as rows of cells, before any row is known to be the header."""

    records: Iterator[Record]
    share_read: Callable[[], float | None]
    # Given a count and the header: about that many data rows, or None.
    block: Callable[[int, list[str], Needs], Block | None] = lambda *_: None


def take(records: Iterable[Record], count: int) -> list[Record]:
    """The next `count` records, or as many as a block may hold."""
    taken, size = [], 0
    for record in islice(records, count):
        taken.append(record)
        if (size := size + sum(map(sys.getsizeof, record[1]))) > BLOCK_BYTES // 4:
            break
    return taken


def filled(cells: Sequence[str]) -> int:
    return len(cells) - list(map(str.strip, cells)).count("")


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def find_header(head: Sequence[Record], expected: Expected) -> tuple[int, int]:
    """The header's place in `head`, which has no blank rows, and the expected names in it."""
    wanted = {name_key(tidy(name)) for name in expected.names}
    scores, sizes, longest = [], [], 999 + max(map(len, expected.names), default=0)
    for _, cells in head:
        names = {cell for cell in cells if len(cell) <= longest}
        scores.append(len(wanted.intersection(map(name_key, map(tidy, names)))) if wanted else 0)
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
    return next(full, 0), 0


def signs_of_data(table: Sequence[Record], target: int) -> int:
    """Whether the header looks like the rows below it: 0 if not, 1 if it may, and else more."""
    header, *rows = ([tidy(cell) for cell in cells] for _, cells in table)
    signs, has_name = {}, False
    for n, name in enumerate(header):
        below = [row[n] for row in rows if row != header and n < len(row)]
        below = [text for text in below if not is_missing(text)]
        is_numeric = bool(below) and all(map(is_number, below[:10]))
        has_own_words = {*filter(str.isalpha, name)} - {*"".join(below), "e", "E"}  # as 10 Yr has
        if is_numeric and not is_missing(name) and (has_own_words or not is_number(name)):
            return 0
        signs[n] = name in below or (is_numeric and not _YEAR.fullmatch(name))
        has_name |= not signs[n] and 4 * len(set(below)) < len(below)
    # Columns may be named by a scale, such as 0, 1, 2 or wavelengths.
    steps = np.diff([float(name) for name in header if re.fullmatch(r"\d+(\.\d+)?", name)])
    if signs[target] and is_number(header[target]) and len(steps) and steps.min() > 0:
        return int(not np.allclose(steps, steps[0] if len(steps) > 1 else 1))
    return (1 if has_name else sum(signs.values())) if signs[target] else 0


def _is_data(head: Sequence[Record], at: int, wanted: set[str]) -> bool:
    """Whether a row has an expected name only as a value, as when --target is given a class."""
    cells = head[at][1]
    named = [n for n, cell in enumerate(cells) if name_key(tidy(cell)) in wanted]
    others = (row for _, row in head if row != cells)
    repeats = any(row[n : n + 1] == [cells[n]] for row in others for n in named[:1])
    return len(named) == 1 and (repeats or any(is_number(tidy(cell)) for cell in cells))


def is_remark(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("# ", "```"))
