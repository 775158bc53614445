"""Excel workbooks, read a row at a time."""

import decimal
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape

from hedgerow._schema.rows import Source
from hedgerow._schema.text import folded
from hedgerow.cli._console import BadInput, listed, quoted
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, Expected, Grid, Record, filled
from hedgerow.cli._tables.streams import check_growth

SHEET_ROWS, MOST_GAPS = 1_048_576, 1 << 26
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")


def read_workbook(
    file: IO[bytes], source: Source, wanted: str | None, expected: Expected, stack: ExitStack
) -> Grid:
    """The sheet that was asked for, or else the one that looks most like the expected table."""
    source.line_word, found = "sheet row", []
    book = _Book(file, source, stack)
    sheets = [sheet for sheet in book.sheets if sheet.sheet_state == "visible"] or book.sheets
    if wanted is not None:
        sheets = [sheet for sheet in book.sheets if folded(sheet.title) == folded(wanted)]
    for sheet in sheets:
        head = layout.as_texts(layout.take(book.records(sheet), layout.HEAD_ROWS))
        at, named = layout.find_header(head, expected)
        is_table = len(head) > at + 1 and filled(head[at][1]) > 1
        found.append(((named, is_table), sheet, head[at][0] if head else 0))
    if not found:
        raise BadInput(
            f"{source.name} has no sheet {quoted(wanted or 'with cells')}. "
            f"Its sheets are {listed(sheet.title for sheet in book.sheets)}"
        )
    score, sheet, header_line = max(found, key=lambda entry: entry[0])
    rivals = [other.title for own, other, _ in found if own == score and other is not sheet]
    if rivals and score[1]:
        choice = f"read sheet {quoted(sheet.title)} and not {listed(rivals)}; --sheet chooses"
        source.notice("sheet", f"{source.name}: {choice}")
    if len(found) > 1:
        source.name += f", sheet {quoted(sheet.title)}"
    source.drop_notices_of_cells()
    source.marks.clear()
    merged = [area for area in book.merged(sheet) if area[1] > header_line]
    return Grid(_unmerged(book.records(sheet), merged), lambda: book.share_read)


class _Book:
    def __init__(self, file: IO[bytes], source: Source, stack: ExitStack) -> None:
        self._file, self._source, self._stack = file, source, stack
        self.share_read: float | None = None
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with self._reading():
            unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            check_growth(source.name, unpacked, file.seek(0, 2), 100)
            self.sheets = self._open(data_only=False).worksheets
            self._heights = {sheet.title: sheet.max_row for sheet in self.sheets}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (MemoryError, BadInput):
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise.
            raise BadInput(
                f"{self._source.name} is damaged, or is not an xlsx workbook ({error}). "
                "Save it as xlsx or CSV"
            ) from error

    def _open(self, data_only: bool) -> Any:
        book = openpyxl.load_workbook(self._file, read_only=True, data_only=data_only)
        self._stack.callback(book.close)
        return book

    def records(self, sheet: Any) -> Iterator[Record]:
        results, gaps, height = None, 0, self._heights[sheet.title]
        with self._reading():
            for line, row in enumerate(_rows(sheet), 1):
                cells = [cell for cell in row if cell is not EMPTY_CELL]
                if (gaps := gaps + len(row) - len(cells)) > MOST_GAPS or line > SHEET_ROWS:
                    raise BadInput(
                        f"{self._source.name}: a sheet may span {SHEET_ROWS:,} rows and "
                        f"{MOST_GAPS:,} empty cells at most. Delete what lies outside the table"
                    )
                # Only a second reader gives the formulas' results, so it opens on demand.
                if results is None and any(cell.data_type == "f" for cell in cells):
                    saved = self._open(data_only=True)[sheet.title]
                    results = islice(_rows(saved), line - 1, None)
                shown, values = row if results is None else next(results), [""] * len(row)
                for cell in cells:
                    values[cell.column - 1] = self._value(cell, shown[cell.column - 1])
                self.share_read = min(line / height, 1) if height else None
                if any(str(values[cell.column - 1]).strip() for cell in cells):
                    yield line, values

    def _value(self, cell: Any, result: Any) -> Any:
        if isinstance(result.value, str) and len(result.value) > LONGEST_CELL:
            raise BadInput(f"{self._source.name} has a cell of over {LONGEST_CELL:,} characters")
        if cell.data_type != "f" or result.value is not None or result.data_type != "n":
            shown = _shown(result)
            if result.data_type == "n" and isinstance(shown, str) and "." in shown:
                self._source.marks[cell.column - 1] = "."  # Only typed text can be ambiguous.
            return shown
        cause = "the formula has no saved result, so it was read as text"
        self._source.notice(("formula",), f"{self._source.name}, cell {cell.coordinate}: {cause}")
        return str(getattr(cell.value, "text", cell.value))

    def merged(self, sheet: Any) -> list[Any]:
        """The merged areas: left, top, right and bottom. openpyxl's streaming reader skips them."""
        areas, text = set(), b""
        with self._reading(), sheet._get_source() as xml:
            while chunk := xml.read(1 << 20):
                text = text[-99:] + chunk
                areas.update(_MERGED.findall(text))
            return [range_boundaries(area.decode()) for area in areas]


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    yield from sheet.iter_rows()


def _unmerged(records: Iterator[Record], areas: list[Any]) -> Iterator[Record]:
    """Each cell of a merged area with the area's value, which the file holds only in the first."""
    areas.sort(key=lambda area: -area[1])
    spans: list[tuple[int, int, int, Any]] = []
    for line, cells in records:
        spans = [span for span in spans if span[2] >= line]
        while areas and areas[-1][1] <= line:
            left, top, right, bottom = areas.pop()
            # A note that is merged across the table stays one cell.
            if top == line and left <= len(cells) and (left == right or filled(cells) > 1):
                spans.append((left, min(right, 1 << 14), bottom, cells[left - 1]))
        for left, right, _, value in spans:
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [value] * (right - left + 1)
        yield line, cells


def _shown(cell: Any) -> Any:
    """A cell's value, or its text where the format adds to its meaning."""
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return "" if value is None else value
    style = cell.number_format or ""
    if re.search(r"[0#] ?%", style):
        return f"{decimal.Decimal(repr(value)).scaleb(2):f}%"
    if digits := re.fullmatch(r"(0+)(?:\.(0+))?", style):  # such as 007 and 1.0
        shown = f"{value:0{len(style)}.{len(digits[2] or '')}f}"
        if float(shown) == value:
            return shown
    return int(value) if value % 1 == 0 and abs(value) < 1e16 else value
