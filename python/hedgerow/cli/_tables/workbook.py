"""Excel workbooks, read a row at a time."""

import datetime as dt
import decimal
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from hedgerow.cli._console import BadInput, listed, quoted
from hedgerow.cli._tables.layout import HEAD_ROWS, Expected, Grid, Record, filled, find_header
from hedgerow.cli._tables.rows import Source, folded


def read_workbook(file: IO[bytes], source: Source, expected: Expected, stack: ExitStack) -> Grid:
    """The sheet that was asked for, or else the one that looks most like the expected table."""
    source.line_word = "sheet row"
    book = _Book(file, source, stack)
    found = []
    for title in book.titles():
        grid = book.grid(title)
        head = list(islice(grid.records, HEAD_ROWS))
        grid.records = chain(head, grid.records)
        header, named = find_header(head, expected)
        is_table = len(head) > header + 1 and filled(head[header][1]) > 1
        found.append(((named, is_table), title, grid))
    score, title, grid = max(found, key=lambda sheet: sheet[0])
    rivals = [name for other, name, _ in found if other == score and name != title]
    if rivals and score[1]:
        source.notice(
            "sheet",
            f"{source.name}: read sheet {quoted(title)} and not {listed(rivals)}; --sheet chooses",
        )
    if len(found) > 1:
        source.name += f", sheet {quoted(title)}"
    return grid


class _Book:
    def __init__(self, file: IO[bytes], source: Source, stack: ExitStack) -> None:
        self._file, self._source, self._stack = file, source, stack
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        with self._reading():
            self._formulas = self._open(data_only=False)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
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

    def titles(self) -> list[str]:
        sheets, wanted = self._formulas.worksheets, self._source.options.sheet
        if wanted is None:
            chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        else:
            chosen = [sheet for sheet in sheets if folded(sheet.title) == folded(wanted)]
        if not chosen:
            raise BadInput(
                f"{self._source.name} has no sheet {quoted(wanted or 'with cells')}. "
                f"Its sheets are {listed(self._formulas.sheetnames)}"
            )
        return [sheet.title for sheet in chosen]

    def grid(self, title: str) -> Grid:
        sheet = self._formulas[title]
        total, line = sheet.max_row, 0
        exact: set[int] = set()

        def records() -> Iterator[Record]:
            nonlocal line
            results = None
            with self._reading():
                for line, row in enumerate(_rows(sheet), 1):
                    # Only a second reader gives the formulas' results, so it opens on demand.
                    if results is None and any(cell.data_type == "f" for cell in row):
                        results = islice(_rows(self._open(data_only=True)[title]), line - 1, None)
                    if results is not None:
                        row = tuple(map(self._result, row, next(results)))
                    cells = list(map(_text, row))
                    exact.update(n for n, cell in enumerate(row) if type(cell.value) is float)
                    if filled(cells):
                        yield line, cells

        return Grid(records(), lambda: min(line / total, 1) if total else None, exact=exact)

    def _result(self, formula: Any, result: Any) -> Any:
        if formula.data_type != "f" or result.value is not None or result.data_type != "n":
            return result
        self._source.notice(
            "formula",
            f"{self._source.name}, cell {formula.coordinate}: the formula has no saved result, "
            "so it was read as text",
        )
        return formula


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
    yield from sheet.iter_rows()


def _text(cell: Any) -> str:
    """A cell as its owner would have typed it."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return str(unescape(value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dt.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(getattr(value, "text", value))
    style = cell.number_format or ""
    if re.search(r"[0#] ?%", style):
        return f"{decimal.Decimal(repr(value)).scaleb(2):f}%"
    if digits := re.fullmatch(r"(0+)(?:\.(0+))?", style):  # such as 007 and 1.0
        shown = f"{value:0{len(style)}.{len(digits[2] or '')}f}"
        if float(shown) == value:
            return shown
    return repr(value).removesuffix(".0")
