"""Opens any table, and hands out its data rows in blocks."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, zip_longest

import numpy as np

from hedgerow._progress import progress
from hedgerow._wording import counted
from hedgerow.cli._console import BadInput, interactive, printable, quoted, refusing, require
from hedgerow.cli._options import Options
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.delimited import read_delimited
from hedgerow.cli._tables.layout import TOTAL, Block, Expected, Grid, Needs, Record, extent, filled
from hedgerow.cli._tables.rows import Rows, Source
from hedgerow.cli._tables.streams import Bytes
from hedgerow.cli._tables.text import packed, tidy
from hedgerow.tables.reading.numbers import common_mark, is_number
from hedgerow.tables.reading.strings import Style

BLOCK_ROWS = 1 << 13
MOST_EMPTY_ROWS = 1 << 21  # twice a whole sheet, which some exports are padded to
_FOOTER_ROWS = 10
_PROSE_BYTES = 32  # for each character, once it is in n-grams
_GAP_WORDS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?")
_ALL = Needs()
_RULE = re.compile(r"\s*(:?-{3,}:?)?\s*")  # under the header of a Markdown table


@contextmanager
def open_table(options: Options, expected: Expected) -> Iterator["Table"]:
    """The library's refusals name the table. Warnings come at the end, if nothing was refused."""
    with ExitStack() as stack:
        table = Table(options, expected, stack)
        with refusing(table.name):
            yield table
    table.give_notices()


def _grid(source: Source, options: Options, expected: Expected, stack: ExitStack) -> Grid:
    """Content tells the format: a pipe has no name, and names are often wrong."""
    content = Bytes.open(options.table, source.name, stack)
    if content.head.startswith(b"PK\3\4"):
        from hedgerow.cli._tables.workbook import read_workbook

        return read_workbook(content.as_file(stack), source, options.sheet, expected, stack)
    if options.sheet is not None:
        raise BadInput(f"--sheet is for xlsx workbooks, and {source.name} is not one")
    if content.head.startswith(b"PAR1\x15"):
        require("pyarrow", "parquet", "reading Parquet")
        from hedgerow.cli._tables.parquet import read_parquet

        return read_parquet(content.as_file(stack), source)
    if content.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(
            f"{source.name} is an old xls workbook, or has a password. Save it as xlsx or CSV"
        )
    return read_delimited(content, source, options, expected)


class Table(Source):
    """A table whose header has been read. Its rows can be read once."""

    def __init__(self, options: Options, expected: Expected, stack: ExitStack) -> None:
        style = Style({"point": ".", "comma": ","}.get(options.decimal, ""), options.dates or "")
        name = "standard input" if options.table == "-" else options.table
        super().__init__(name, style, options)
        self._grid = _grid(self, options, expected, stack)
        self._records = self._not_blank(self._grid.records)
        if not (head := layout.take(self._records, layout.HEAD_ROWS)):
            raise BadInput(f"{self.name} is empty")
        at = layout.find_header(head, expected)[0]
        # Rows of data above the header would mean that it is no header.
        first = next((n for n in range(at + 1) if expected.is_data(head[n][1])), None)
        if first is not None and self.line_word:
            at, self._head = first, head[first:]
            self._header = [""] * max(extent(cells) for _, cells in self._head)
        else:
            header = [tidy(name) for name in head[at][1]]
            self._head, self._header = head[at + 1 :], header[: extent(header)]
            self.unnamed = {n for n, name in enumerate(self._header) if not name}
        self.names = [name or f"column {n}" for n, name in enumerate(self._header, 1)]
        if at:
            start = f"{self.line_word} {head[at][0]}"
            message = f"skipped {counted(at, 'row')} above the table, which starts at {start}"
            self.notice("title", f"{self.name}: {message}")
        self._waiting = list(self._head)
        self._top = [(head[at][0], self._header), *head[at + 1 :]]
        target = self.find(expected.optional) if expected.optional else None
        if target is not None:
            self.check_header(target)
        may_omit = expected.last_is_optional or target == len(self.names) - 1
        self._shortest = len(self.names) - may_omit if self.separator else 0
        columns = list(zip_longest(*(cells for _, cells in self._head), fillvalue=""))
        for n, cells in enumerate(columns):  # R writes NA for a missing number and label alike.
            words = {cell for cell in cells if cell in _GAP_WORDS}
            others = (cell for cell in cells if cell and cell not in words)
            if words and n != target and all(map(is_number, others)):
                self.gaps |= words
        # A workbook's true numbers say nothing of how those stored as text are written.
        mark = common_mark(own for n, own in enumerate(columns) if n not in self.style.settled)
        self.style.common_mark = lambda: mark
        # A spreadsheet leaves as text the numbers that are written in another locale's way.
        self.style.doubts_points = self.separator == ";" or self.line_word == "sheet row"

    def check_header(self, target: int) -> None:
        """Refuses or warns if the name of the `target` column may be its first value."""
        signs = layout.signs_of_data(self._top, target) if self._header[target] else 0
        cause = f"{quoted(self._header[target])} looks like a value, and not like a column's name"
        if signs > 1:
            raise BadInput(f"{self.name}: {cause}. Add a header that names the columns")
        if signs:
            self._notice("data", self._top[0][0], f"{cause}; if the table has no header, add one")

    def _notice(self, kind: str, line: int, message: str) -> None:
        self.notice(kind, f"{self.name}, {self.line_word} {line}: {message}")

    def blocks(self, title: str, needs: Needs = _ALL, is_shown: bool = True) -> Iterator[Rows]:
        done, line = 0, 0
        size = max(min(layout.BLOCK_BYTES * 3 // 4 // needs.row_bytes, 8 * BLOCK_ROWS), 1)
        with progress(is_shown and interactive(), printable(f"{title} {self.name}"), 0) as report:
            while block := self._block(size, needs, done, line):
                if count := len(lines := block[1]):
                    numbers, done, line = np.arange(count) + done + 1, done + count, lines[-1]
                    yield from _within_memory(Rows(self, block[:1], numbers, lines), needs)
                    if report:
                        report(done, self._grid.share_read())
                del block  # or two blocks would be in memory at once
        if not done:
            raise BadInput(f"{self.name} has a header but no rows")

    def whole(self) -> Rows:
        parts = list(self.blocks("Reading"))
        lines = np.concatenate([rows.lines for rows in parts])
        return Rows(self, [rows.blocks[0] for rows in parts], np.arange(len(lines)) + 1, lines)

    def _not_blank(self, records: Iterator[Record]) -> Iterator[Record]:
        run = 0
        for line, cells in records:
            if cells.count("") < len(cells) and any(map(str.strip, cells)):
                run = max(run - 100, 0)
                yield line, cells
            elif (run := run + 1 + len(cells) // 64) > MOST_EMPTY_ROWS:
                raise BadInput(f"{self.name} has millions of empty rows or cells")

    def _block(self, size: int, needs: Needs, done: int, line: int) -> Block | None:
        """The next rows, without filler or footer, and each as wide as the header."""
        if not self._waiting and (block := self._grid.block(size, self._header, needs)):
            return block
        records = chain((self._waiting.pop(0) for _ in self._waiting.copy()), self._records)
        if not (rows := layout.take(records, min(size, BLOCK_ROWS))):
            return None
        for _ in range(_FOOTER_ROWS + 1):  # Only the end of the file makes a row a footer.
            if not TOTAL.fullmatch(_first_cell(rows[-1][1])[1]) and not self._is_lone(rows[-1][1]):
                break
            if (following := next(records, None)) is None:
                del rows[self._footer_start(rows, line) :]
                break
            rows.append(following)
        width, lines = len(self._header), []
        kept: list[list[str]] = []
        for line, cells in rows:
            lead = cells[0].strip()
            if len(cells) != width or not lead[:1].isalnum() or lead == self._header[0]:
                if self._is_filler(cells, line):
                    continue
                cells = self._fitted(cells, done + len(kept) + 1, line)
            lines.append(line)
            kept.append(cells)
        return dict(enumerate(map(packed, zip(*kept, strict=True)))), np.array(lines)

    def _is_filler(self, cells: list[str], line: int) -> bool:
        if all(_RULE.fullmatch(cell) or not tidy(cell) for cell in cells):
            return True
        if len(cells) != len(self._header) and layout.is_remark(cells):
            self._notice("remark", line, f"skipped the remark {quoted(cells[0])}")
            return True
        pairs = zip(cells, self._header, strict=False)
        repeats = len(cells) >= len(self._header) > 1 and all(tidy(a) == b for a, b in pairs)
        if repeats and not all(map(str.isdecimal, self._header)):
            self._notice("header", line, "skipped a repeat of the header")
            return True
        return False

    def _fitted(self, cells: list[str], row: int, line: int) -> list[str]:
        width = len(self._header)
        if len(cells) < self._shortest:
            advice = "Fill it up, or delete it if it is a note or was cut short"
        elif len(cells) <= width or extent(cells) <= width:
            return cells[:width] + [""] * (width - len(cells))
        elif self.separator:
            advice = f"A cell that holds {quoted(self.separator)} needs quotes around it"
            advice += ", and a column of row names needs a name in the header" * (row == 1)
        else:
            place = self.place(row, line)
            self.notice("beside", f"{place}: ignored a cell to the right of the last column")
            return cells[:width]
        raise BadInput(
            f"{self.place(row, line)}: the row that starts with {quoted(cells[0])} has "
            f"{counted(len(cells), 'cell')}, but the header has {width}. {advice}"
        )

    def _is_lone(self, cells: list[str]) -> bool:
        return len(self._header) > 2 and filled(cells) == 1

    def _footer_start(self, rows: list[Record], line_before: int) -> int:
        """Where the totals and notes start among the table's last rows."""
        start = len(rows)
        for n in range(len(rows))[-_FOOTER_ROWS:][::-1]:
            (line, cells), before = rows[n], rows[n - 1][0] if n else line_before
            column, word = _first_cell(cells)
            above = (row[column : column + 1] for at, row in self._head if at < line)
            # A total is data if rows near the top are called so too.
            is_total = TOTAL.fullmatch(word) and all(_first_cell(own)[1] != word for own in above)
            if not before or not (is_total or self._is_lone(cells)):
                break
            if is_total or line > before + 1:  # A note is a lone cell, set off by an empty row.
                start = n
        for line, cells in rows[start:]:
            word = _first_cell(cells)[1]
            self._notice("footer", line, f"skipped the row {quoted(word)} under the table")
        return start


def _within_memory(rows: Rows, needs: Needs) -> Iterator[Rows]:
    costs = np.full(len(rows), needs.row_bytes)
    for cells in map(rows.cells, needs.prose):
        costs += _PROSE_BYTES * np.array(list(map(len, cells.values)))[cells.codes]
    ends = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // layout.BLOCK_BYTES)) + 1
    return map(rows.take, np.split(np.arange(len(rows)), ends)) if len(ends) else iter([rows])


def _first_cell(cells: list[str]) -> tuple[int, str]:
    return next(((n, text) for n, cell in enumerate(cells) if (text := tidy(cell))), (0, ""))
