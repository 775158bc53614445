"""Finds the header among a table's first rows, whatever stands above it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from hedgerow.cli._tables.numbers import is_number
from hedgerow.cli._tables.rows import loose, tidy

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells
HEAD_ROWS = 100


@dataclass(frozen=True)
class Expected:
    """What a command knows of a table before reading it."""

    names: Sequence[str] = ()
    # The target column: at the end of a line, people leave it out along with its separator.
    optional: str | None = None
    # Whether the first row, given as cells, is data. If so the table has no header.
    is_data: Callable[[list[str]], bool] = lambda cells: False
    last_is_optional: bool = False  # as `optional`, whatever the last column is called


@dataclass
class Grid:
    """A file as rows of cells, before any row is known to be the header."""

    records: Iterator[Record]
    share_read: Callable[[], float | None]
    header: int | None = None  # given, if the format says where it is
    # The columns in which the format has given true fractions, written with a point.
    exact: set[int] = field(default_factory=set)


def filled(cells: Sequence[str]) -> int:
    return len(cells) - list(map(str.strip, cells)).count("")


def extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def find_header(head: Sequence[Record], expected: Expected) -> tuple[int, int]:
    """The header's place in `head`, which has no blank rows, and the expected names in it."""
    wanted = {loose(tidy(name)) for name in expected.names}
    scores, sizes = [], []
    for _, cells in head:
        scores.append(len(wanted.intersection(map(loose, map(tidy, set(cells))))) if wanted else 0)
        sizes.append(0 if _is_remark(cells) else filled(cells))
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


def _is_data(head: Sequence[Record], at: int, wanted: set[str]) -> bool:
    """Whether a row has an expected name only as a value, as when --target is given a class."""
    cells = head[at][1]
    named = [n for n, cell in enumerate(cells) if loose(tidy(cell)) in wanted]
    others = (row for _, row in head if row != cells)
    repeats = any(row[n : n + 1] == [cells[n]] for row in others for n in named[:1])
    return len(named) == 1 and (repeats or any(is_number(tidy(cell)) for cell in cells))


def _is_remark(cells: Sequence[str]) -> bool:
    return cells[0].startswith(("# ", "```"))
