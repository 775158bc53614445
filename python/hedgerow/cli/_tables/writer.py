"""Writes results as CSV, TSV, xlsx or Parquet, a block at a time. Text stays text in each."""

import gzip
import io
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from hedgerow._atomic import replacing
from hedgerow.cli._console import BadInput, printable, quoted, require, warn
from hedgerow.cli._destination import check_destination
from hedgerow.cli._options import OUTPUT_KINDS, Options
from hedgerow.cli._tables.text import FORMULA

# Each is an array of floats (NaN for none), or any other sequence, which is written as text.
Columns = dict[str, Any]

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_BLOCK_CELLS = 1 << 20
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SIGN = re.compile("[=@+\uff1d\uff20\uff0b\uff0d-]")
_SHORT_NUMBER = re.compile(r"-?(?=[\d.]{1,15}\Z)([1-9]\d*|0(?=\.))(\.\d*[1-9])?|0", re.A)


def check_output(path: str | None, *inputs: str | None, option: str = "-o") -> None:
    check_destination(path, *inputs, option=option)
    suffix = Path(path or "").suffix.lower()
    if suffix in (".xls", ".ods", ".json", ".xlsm", ".zip", ".bz2", ".xz"):
        raise BadInput(f"{option} cannot write {suffix}: use {OUTPUT_KINDS}")
    if suffix == ".parquet":
        require("pyarrow", "parquet", "writing Parquet")


def beside(taken: Iterable[str], columns: Iterable[tuple[str, Any]]) -> Columns:
    """The columns, with a number added to each name that is taken or came before."""
    names, renamed = set(taken), {}
    for name, column in columns:
        new, count = name, 1
        while new in names or new in renamed:
            new = f"{name} ({(count := count + 1)})"
        renamed[new] = column
    return renamed


def write(options: Options, blocks: Iterable[Columns], copied: Collection[int] = ()) -> None:
    """`copied` are the places of input columns, whose plain numbers stay numbers in a workbook."""
    path, escape, blocks = options.output or "-", options.escape_formulas, _short(blocks)
    if path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
        _delimited(sys.stdout, blocks, ",", escape)
        return
    with ExitStack() as stack:
        file: Any = stack.enter_context(replacing(path))
        if (name := path.lower()).endswith(".xlsx"):
            _workbook(file, blocks, copied)
        elif name.endswith(".parquet"):
            _parquet(file, blocks)
        else:
            if name.endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
            stack.callback(text.detach)  # The file must stay open, to be synced.
            separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
            _delimited(text, blocks, separator, escape is not False)


def _short(blocks: Iterable[Columns]) -> Iterator[Columns]:
    """Blocks of arrays, which are small enough to be made text at once."""
    for block in blocks:
        size = max(_BLOCK_CELLS // len(block), 1)
        for start in range(0, len(next(iter(block.values()))) or 1, size):
            yield {name: _array(own[start : start + size]) for name, own in block.items()}
        del block  # before the next one is made


def _array(cells: Any) -> Any:
    return cells if isinstance(cells, np.ndarray) else np.fromiter(cells, object, len(cells))


def _texts(column: Any) -> list[str]:
    if column.dtype.kind == "f":
        form = ("%.15g " if column.itemsize > 4 else "%.7g ") * len(column)
        return (form % tuple(column.tolist())).replace("nan", "").split(" ")[:-1]
    return list(column.tolist() if column.dtype.kind == "U" else map(str, column.tolist()))


def _delimited(
    text: IO[str], blocks: Iterable[Columns], separator: str, escape: bool | None
) -> None:
    """With `escape` None, formulas are left as they are, and the user is told."""
    # The csv module would leave bare the separators of other locales.
    unless_harmless = "" if separator == "," else f"(?:(?<!,)| *{_SIGN.pattern})"
    needs_quotes, on_screen = re.compile(f'[,;\t"\r\n]{unless_harmless}').search, text.isatty()
    told = escape is False or (escape is None and on_screen)

    def guarded(column: Any) -> list[str]:
        nonlocal told
        texts = _texts(column)
        if column.dtype.kind == "f":
            return texts
        joined = "".join(distinct := set(texts))
        risky = set(filter(FORMULA.search, distinct)) if _SIGN.search(joined) else None
        if risky and not told:
            told, cause = True, f"a spreadsheet would run {quoted(min(risky))} as a formula"
            if escape:
                warn(f"{cause}, so an apostrophe was put before it; xlsx needs none")
            else:
                warn(f"{cause}; to open these results in one, use -o or --escape-formulas")
        if risky and escape:
            texts = [FORMULA.sub("'", cell) if cell in risky else cell for cell in texts]
        if on_screen:
            texts = list(map(printable, texts))
        if needs_quotes(joined):
            texts = ['"' + c.replace('"', '""') + '"' if needs_quotes(c) else c for c in texts]
        return texts

    for n, block in enumerate(blocks):
        header = [separator.join(guarded(_array(list(block))))] if n == 0 else []
        rows = map(separator.join, zip(*map(guarded, block.values()), strict=True))
        if len(block) == 1:  # An empty line would be no row.
            rows = (row or '""' for row in rows)  # type: ignore[assignment]
        text.write("\n".join([*header, *rows, ""]))
        text.flush()


def _workbook(file: IO[bytes], blocks: Iterable[Columns], copied: Collection[int]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, count = Workbook(write_only=True), 1
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"

    def cell(text: str) -> Any:
        if len(text) > CELL_CHARACTERS:
            raise BadInput(f"{quoted(text)} is too long for a workbook's cell; write CSV instead")
        made = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
        made.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error.
        return made if text else None

    def cells(place: int, column: Any) -> list[Any]:
        if column.dtype.kind == "f":
            return [None if value != value else value for value in column.tolist()]
        is_copied = place in copied
        return [
            float(x) if is_copied and _SHORT_NUMBER.fullmatch(x) else cell(x)
            for x in _texts(column)
        ]

    try:
        for n, block in enumerate(blocks):
            count += len(next(iter(block.values())))
            if count > SHEET_ROWS or len(block) > SHEET_COLUMNS:
                raise BadInput(
                    f"a workbook holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most; "
                    "write CSV or Parquet instead"
                )
            rows = zip(*map(cells, range(len(block)), block.values()), strict=True)
            for row in [list(map(cell, block)), *rows] if n == 0 else rows:
                sheet.append(row)
    except BaseException:
        sheet.close()  # Left open, it complains when it is collected.
        raise
    book.save(packed := io.BytesIO())  # A zip file whose write fails complains when collected.
    file.write(packed.getbuffer())


def _parquet(file: IO[bytes], blocks: Iterable[Columns]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def typed(own: Any) -> Any:
        if own.dtype.kind == "f":
            return pa.array(own, from_pandas=True)
        return pa.array(_texts(own), pa.string())

    tables = (pa.table({name: typed(own) for name, own in block.items()}) for block in blocks)
    waiting = [next(tables)]
    with pq.ParquetWriter(file, waiting[0].schema) as writer:
        for table in tables:
            # The writer keeps a note on each column of each row group, so groups must not be tiny.
            if sum(each.nbytes for each in waiting) > min(table.num_columns << 14, 48 << 20):
                writer.write_table(pa.concat_tables(waiting))
                waiting.clear()
            waiting.append(table)
        writer.write_table(pa.concat_tables(waiting))
