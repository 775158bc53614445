"""Opens any table, and hands out its data rows in blocks."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice, zip_longest

import numpy as np

from hedgerow._wording import counted
from hedgerow.cli._choices import Input
from hedgerow.cli._console import BadInput, progress, quoted
from hedgerow.cli._tables.delimited import read_delimited
from hedgerow.cli._tables.layout import (
    HEAD_ROWS,
    Expected,
    Grid,
    Record,
    extent,
    filled,
    find_header,
)
from hedgerow.cli._tables.numbers import common_mark
from hedgerow.cli._tables.parquet import read_parquet
from hedgerow.cli._tables.rows import Rows, Source, pack, tidy
from hedgerow.cli._tables.streams import Bytes, reading

BLOCK_CELLS = 1 << 20
BLOCK_ROWS = 1 << 13
_FOOTER_ROWS = 10
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?", re.I)
_RULE = re.compile(r"\s*(:?-{3,}:?)?\s*")  # under the header of a Markdown table


@contextmanager
def open_table(options: Input, expected: Expected) -> Iterator["Table"]:
    """Warnings about the table are given at the end, and only if nothing was refused."""
    source = Source("standard input" if options.path == "-" else options.path, options)
    with ExitStack() as stack:
        with reading(source.name):
            table = Table(_grid(source, expected, stack), source, expected)
        yield table
    source.give_notices()


def _grid(source: Source, expected: Expected, stack: ExitStack) -> Grid:
    """Content tells the format: a pipe has no name, and names are often wrong."""
    content = Bytes(source, stack)
    if content.head.startswith(b"PK\3\4"):
        from hedgerow.cli._tables.workbook import read_workbook

        return read_workbook(content.seekable(), source, expected, stack)
    if source.options.sheet is not None:
        raise BadInput(f"--sheet is for xlsx workbooks, and {source.name} is not one")
    if content.head.startswith(b"PAR1\x15"):
        return read_parquet(content.seekable(), source)
    if content.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(
            f"{source.name} is an old xls workbook, or has a password. Save it as xlsx or CSV"
        )
    return read_delimited(content, source, expected)


class Table:
    """A table whose header has been read. Its rows can be read once."""

    def __init__(self, grid: Grid, source: Source, expected: Expected) -> None:
        self.source, self._grid = source, grid
        head = list(islice((row for row in grid.records if filled(row[1])), HEAD_ROWS))
        if not head:
            raise BadInput(f"{source.name} is empty")
        at = find_header(head, expected)[0] if grid.header is None else grid.header
        # Rows of data above the header would mean that it is no header.
        first = next((n for n in range(at + 1) if expected.is_data(head[n][1])), None)
        if first is None or grid.header is not None:
            header = [tidy(name) for name in head[at][1]]
            self._head, self._header = head[at + 1 :], header[: extent(header)]
            source.unnamed = {n for n, name in enumerate(self._header) if not name}
        else:
            at, self._head = first, head[first:]
            self._header = [""] * max(extent(cells) for _, cells in self._head)
        source.names = [name or f"column {n}" for n, name in enumerate(self._header, 1)]
        if at:
            start = f"{source.line_word} {head[at][0]}"
            message = f"skipped {counted(at, 'row')} above the table, which starts at {start}"
            source.notice("title", f"{source.name}: {message}")
        width = len(source.names)
        may_omit = expected.last_is_optional or (
            expected.optional is not None and source.find(expected.optional) == width - 1
        )
        self._shortest = width - may_omit if source.separator else 0
        source.decimal = common_mark(
            # A workbook's true numbers say nothing of how those stored as text are written.
            [text for text in column if n not in grid.exact or "," in text]
            for n, column in enumerate(
                zip_longest(*(cells for _, cells in self._head), fillvalue="")
            )
        )

    def blocks(self, title: str, show_progress: bool = True) -> Iterator[Rows]:
        size = max(min(BLOCK_CELLS // len(self.source.names), BLOCK_ROWS), 1)
        records, done = self._data(), 0
        with progress(f"{title} {self.source.name}", show_progress) as report:
            while rows := self._block(records, size, done):
                yield rows
                done += len(rows)
                report(done, self._grid.share_read())
        if not done:
            raise BadInput(f"{self.source.name} has a header but no rows")

    def whole(self) -> Rows:
        return Rows.joined(list(self.blocks("Reading")))

    def _block(self, records: Iterator[Record], size: int, done: int) -> Rows | None:
        with reading(self.source.name):
            block = list(islice(records, size))
        if not block:
            return None
        lines, cells = zip(*block, strict=True)
        self.source.marks.update(dict.fromkeys(self._grid.exact, "."))
        # A few rows at a time, so that their cells stay in the cache while they are turned.
        parts = [
            map(pack, zip(*cells[n : n + 128], strict=True)) for n in range(0, len(cells), 128)
        ]
        packed = list(map("\0".join, zip(*parts, strict=True)))
        return Rows(self.source, packed, np.arange(len(block)) + done + 1, np.array(lines))

    def _data(self) -> Iterator[Record]:
        """The data rows, each as wide as the header."""
        width, first_name, row = len(self._header), self._header[0], 0
        for line, cells in self._without_footer():
            ordinary = len(cells) == width and (lead := cells[0].strip()) and lead[0].isalnum()
            if not ordinary or lead == first_name:
                if self._is_filler(cells, line):
                    continue
                cells = self._fitted(cells, row + 1, line)
            row += 1
            yield line, cells

    def _is_filler(self, cells: list[str], line: int) -> bool:
        if all(_RULE.fullmatch(cell) or not tidy(cell) for cell in cells):
            return True
        if not self.source.line_word:
            return False
        where = f"{self.source.name}, {self.source.line_word} {line}"
        if len(cells) != len(self._header) and cells[0].startswith(("# ", "```")):
            self.source.notice("remark", f"{where}: skipped the remark {quoted(cells[0])}")
            return True
        pairs = zip(cells, self._header, strict=False)
        if len(cells) >= len(self._header) > 1 and all(tidy(cell) == name for cell, name in pairs):
            if all(name.isdecimal() for name in self._header):
                return False
            self.source.notice("header", f"{where}: skipped a repeat of the header")
            return True
        return False

    def _fitted(self, cells: list[str], row: int, line: int) -> list[str]:
        source, width = self.source, len(self._header)
        if len(cells) < self._shortest:
            advice = "Fill it up, or delete it if it is a note or was cut short"
        elif len(cells) <= width or extent(cells) <= width:
            return cells[:width] + [""] * (width - len(cells))
        elif source.separator:
            advice = f"A cell that holds {quoted(source.separator)} needs quotes around it"
        else:
            place = source.place(row, line)
            source.notice("beside", f"{place}: ignored a cell to the right of the last column")
            return cells[:width]
        raise BadInput(
            f"{source.place(row, line)}: the row that starts with {quoted(cells[0])} has "
            f"{counted(len(cells), 'cell')}, but the header has {width}. {advice}"
        )

    def _without_footer(self) -> Iterator[Record]:
        """The rows that are not blank, but for totals and notes at the very end."""
        tail: deque[Record] = deque()
        for record in chain(self._head, self._grid.records):
            if any(map(str.strip, record[1])):
                tail.append(record)
                if len(tail) > _FOOTER_ROWS:
                    yield tail.popleft()
        rows = list(tail)
        end = self._footer_start(rows) if self.source.line_word else len(rows)
        for line, cells in rows[end:]:
            where = f"{self.source.name}, {self.source.line_word} {line}"
            word = quoted(_first_cell(cells)[1])
            self.source.notice("footer", f"{where}: skipped the row {word} under the table")
        yield from rows[:end]

    def _footer_start(self, rows: list[Record]) -> int:
        start = len(rows)
        for n in range(len(rows) - 1, 0, -1):
            line, cells = rows[n]
            column, word = _first_cell(cells)
            if _TOTAL.fullmatch(word):
                # It is data if rows near the top are called so too.
                above = (row[column : column + 1] for at, row in self._head if at < line)
                if any(tidy(cell) == word for cells in above for cell in cells):
                    break
                start = n
            elif filled(cells) > 1 or len(self._header) < 3:
                break
            elif line > rows[n - 1][0] + 1:  # A note is a lone cell, set off by an empty row.
                start = n
        return start


def _first_cell(cells: list[str]) -> tuple[int, str]:
    return next(((n, tidy(cell)) for n, cell in enumerate(cells) if tidy(cell)), (0, ""))
