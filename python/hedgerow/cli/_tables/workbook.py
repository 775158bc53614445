"""Excel workbooks, read a row at a time."""

import decimal
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from hedgerow.cli._console import BadInput, listed, quoted, refusing_on
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, Expected, Grid, Record, filled
from hedgerow.cli._tables.rows import Source
from hedgerow.cli._tables.streams import check_growth
from hedgerow.cli._tables.text import as_text
from hedgerow.tables.reading.text import category_key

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
        sheets = [own for own in book.sheets if category_key(own.title) == category_key(wanted)]
    for sheet in sheets:
        head = layout.take(book.records(sheet), layout.HEAD_ROWS)
        at, named = layout.find_header(head, expected)
        is_table = len(head) > at + 1 and filled(head[at][1]) > 1
        found.append(((named, is_table), sheet, head, at))
    if not found:
        raise BadInput(
            f"{source.name} has no sheet {quoted(wanted or 'with cells')}. "
            f"Its sheets are {listed(sheet.title for sheet in book.sheets)}"
        )
    score, sheet, head, at = max(found, key=lambda entry: entry[0])
    rivals = [other.title for own, other, *_ in found if own == score and other is not sheet]
    if rivals and score[1]:
        choice = f"read sheet {quoted(sheet.title)} and not {listed(rivals)}; --sheet chooses"
        source.notice("sheet", f"{source.name}: {choice}")
    if len(found) > 1:
        source.name += f", sheet {quoted(sheet.title)}"
    source.drop_notices_of_cells()
    source.style.settled.clear()
    records = _unmerged(book.records(sheet), book.merged(sheet), head, at)
    return Grid(records, lambda: book.share_read)


class _Book:
    def __init__(self, file: IO[bytes], source: Source, stack: ExitStack) -> None:
        self._source, self._size = source, file.seek(0, 2)
        self.share_read: float | None = None
        # openpyxl lets through whatever its zip and XML readers raise.
        damaged = f"{source.name} is damaged, or is not an xlsx workbook ("
        self._reading = partial(refusing_on, Exception, damaged, "). Save it as xlsx or CSV")
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with self._reading(), zipfile.ZipFile(file) as archive:
            self._areas = {part.filename: self._scan(archive, part) for part in archive.infolist()}
            book = openpyxl.load_workbook(file, read_only=True)
            self.sheets: list[Any] = stack.enter_context(closing(book)).worksheets

    def _scan(self, archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> set[bytes]:
        """Checks the limits before openpyxl reads a part, and gives its merged areas."""
        areas, rest, tags, name = set(), b"", 0, self._source.name
        with archive.open(part) as xml:
            while part.filename.endswith((".xml", ".rels")) and (chunk := xml.read(1 << 20)):
                text, _, rest = (rest + chunk).rpartition(b"<")
                if len(rest) > LONGEST_CELL:
                    raise BadInput(f"{name} has a cell of over {LONGEST_CELL:,} bytes")
                tags += chunk.count(b"<")
                check_growth(name, part.file_size, part.compress_size, 100, 256 * tags)
                areas.update(_MERGED.findall(text))
        return areas

    def merged(self, sheet: Any) -> list[Any]:
        """Left, top, right and bottom of each area. They stand after the rows in the file."""
        with self._reading():
            return [range_boundaries(area.decode()) for area in self._areas[sheet._worksheet_path]]

    def records(self, sheet: Any) -> Iterator[Record]:
        results, gaps, size, name = None, 0, 0, self._source.name
        with self._reading():
            for n, (line, cells) in enumerate(_rows(sheet, data_only=False)):
                # Only a second reader gives the formulas' results, so it starts on demand.
                if results is None and any(cell.data_type == "f" for cell in cells):
                    results = islice(_rows(sheet, data_only=True), n, None)
                pairs = zip(cells, cells if results is None else next(results)[1], strict=True)
                found = {
                    c.column: self._value(c, saved) for c, saved in pairs if c.value is not None
                }
                values = [""] * max(found, default=0)
                for column, value in found.items():
                    values[column - 1] = value
                if (gaps := gaps + len(values) - len(found)) > MOST_GAPS or line > SHEET_ROWS:
                    raise BadInput(
                        f"{name}: a sheet may span {SHEET_ROWS:,} rows and {MOST_GAPS:,} empty "
                        "cells at most. Delete what lies outside the table"
                    )
                text = "".join(values)  # A repeated text is stored only once.
                check_growth(name, size := size + len(text), self._size, 10_000)
                self.share_read = min(line / sheet.max_row, 1) if sheet.max_row else None
                if text.strip():
                    yield line, values

    def _value(self, cell: Any, result: Any) -> str:
        if cell.data_type != "f" or result.value is not None or result.data_type != "n":
            shown = as_text(_shown(result))
            if result.data_type == "n" and "." in shown:  # Only typed text can be ambiguous.
                self._source.style.settled[cell.column - 1] = "."
            return shown
        cause = "the formula has no saved result, so it was read as text"
        self._source.notice(("formula",), f"{self._source.name}, cell {cell.coordinate}: {cause}")
        return str(getattr(cell.value, "text", cell.value))


def _rows(sheet: Any, data_only: bool) -> Iterator[tuple[int, list[Any]]]:
    """`iter_rows` would pad each row with empty cells, and keep every row's height in memory."""
    book = sheet.parent
    with sheet._get_source() as xml:
        formats = book.epoch, book._date_formats, book._timedelta_formats
        parser = WorkSheetParser(xml, sheet._shared_strings, data_only, *formats)
        for line, cells in parser.parse():
            parser.row_dimensions.clear()
            yield line, [ReadOnlyCell(sheet, **cell) for cell in cells]


def _unmerged(
    records: Iterator[Record], areas: list[Any], head: list[Record], at: int
) -> Iterator[Record]:
    """Each cell of a merged area with the area's value, which the file holds only in the first."""
    areas.sort(key=lambda area: -area[1])
    spans: dict[int, tuple[int, int, Any]] = {}  # by their left columns
    for line, cells in records:
        spans = {left: span for left, span in spans.items() if span[1] >= line}
        while areas and areas[-1][1] <= line:
            left, top, right, bottom = areas.pop()
            # A note that is merged across the table stays one cell.
            is_value = left <= len(cells) and (left == right or filled(cells) > 1)
            if is_value and top == line > head[at][0]:
                spans[left] = max(min(right, len(head[at][1])), left), bottom, cells[left - 1]
        for left, (right, _, value) in spans.items():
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
        return value
    style = cell.number_format or ""
    if re.search(r"[0#] ?%", style):
        return f"{decimal.Decimal(repr(value)).scaleb(2):f}%"
    if digits := re.fullmatch(r"(0+)(?:\.(0+))?", style):  # such as 007 and 1.0
        shown = f"{value:0{len(style)}.{len(digits[2] or '')}f}"
        if float(shown) == value:
            return shown
    return int(value) if value % 1 == 0 and abs(value) < 1e16 else value
