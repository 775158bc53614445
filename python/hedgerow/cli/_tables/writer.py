"""Writes results as CSV, TSV, xlsx or Parquet, a block at a time. Text stays text in each."""

import gzip
import io
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from hedgerow._atomic import replacing
from hedgerow._types import Array
from hedgerow.cli._choices import Output
from hedgerow.cli._console import BadInput, printable, quoted, require, warn
from hedgerow.cli._destination import check_destination
from hedgerow.cli._tables.text import FORMULA

# Takes one array for each column: of floats (NaN for none), or of anything else, written as text.
Write = Callable[[Sequence[Array]], None]

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SIGN = re.compile("[=@+\uff1d\uff20\uff0b\uff0d-]")
_SHORT_NUMBER = re.compile(r"-?(?=[\d.]{1,15}\Z)([1-9]\d*|0(?=\.))(\.\d*[1-9])?|0", re.A)


def check_output(output: Output, *inputs: str | None) -> None:
    check_destination(output.path, *inputs)
    suffix = Path(output.path or "").suffix.lower()
    if suffix in (".xls", ".ods", ".json", ".xlsm", ".zip", ".bz2", ".xz"):
        raise BadInput(f"-o cannot write {suffix}: use .csv, .tsv, .csv.gz, .xlsx or .parquet")
    if suffix == ".parquet":
        require("pyarrow", "parquet", "writing Parquet")


def distinct_names(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """`theirs`, with a number added to each name that is among `ours` or came before."""
    taken, names = set(ours), []
    for name in theirs:
        new, count = name, 1
        while new in taken:
            count += 1
            new = f"{name} ({count})"
        taken.add(new)
        names.append(new)
    return names


@contextmanager
def open_writer(
    output: Output, names: Sequence[str], copied: Collection[str] = ()
) -> Iterator[Write]:
    """`copied` are the input's columns, whose plain numbers become numbers again in a workbook."""
    with ExitStack() as stack:
        if output.path is None or output.path == "-":
            text = stack.enter_context(_standard_output())
            yield _delimited(text, names, ",", output.escape_formulas)
            return
        name = output.path.lower()
        file: Any = stack.enter_context(replacing(output.path))
        if name.endswith(".xlsx"):
            yield stack.enter_context(_workbook(file, names, copied))
        elif name.endswith(".parquet"):
            yield stack.enter_context(_parquet(file, names))
        else:
            if name.endswith(".gz"):
                file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
            stack.callback(text.detach)  # The file must stay open, to be synced.
            separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
            yield _delimited(text, names, separator, output.escape_formulas is not False)


@contextmanager
def _standard_output() -> Iterator[IO[str]]:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    yield sys.stdout


def _texts(column: Array) -> list[str]:
    if column.dtype.kind == "f":
        digits = 15 if column.itemsize > 4 else 7
        return ["" if value != value else f"{value:.{digits}g}" for value in column.tolist()]
    return list(column.tolist() if column.dtype.kind == "U" else map(str, column.tolist()))


def _delimited(text: IO[str], names: Sequence[str], separator: str, escape: bool | None) -> Write:
    """With `escape` None, formulas are left as they are, and the user is told."""
    # The csv module would leave bare the separators of other locales.
    unless_harmless = "" if separator == "," else f"(?:(?<!,)| *{_SIGN.pattern})"
    needs_quotes = re.compile(f'[,;\t"\r\n]{unless_harmless}').search
    on_screen, started = text.isatty(), False
    told = escape is False or (escape is None and on_screen)

    def guarded(column: Array) -> list[str]:
        nonlocal told
        texts = _texts(column)
        if column.dtype.kind == "f" and len(names) > 1:
            return texts
        distinct = set(texts)
        joined = "".join(distinct)
        risky = set(filter(FORMULA.search, distinct)) if _SIGN.search(joined) else None
        if risky and not told:
            told = True
            cause = f"a spreadsheet would run {quoted(min(risky))} as a formula"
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
        return [cell or '""' for cell in texts] if len(names) == 1 and "" in distinct else texts

    def write(columns: Sequence[Array]) -> None:
        nonlocal started
        if not started:  # Not before, so that a fault in the first block leaves no output.
            text.write(separator.join(guarded(np.array(names, dtype=object))) + "\n")
            started = True
        rows = map(separator.join, zip(*map(guarded, columns), strict=True))
        text.write("\n".join([*rows, ""]))
        text.flush()

    return write


@contextmanager
def _workbook(file: IO[bytes], names: Sequence[str], copied: Collection[str]) -> Iterator[Write]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"
    count = 1

    def cell(text: str) -> Any:
        if len(text) > CELL_CHARACTERS:
            raise BadInput(f"{quoted(text)} is too long for a workbook's cell; write CSV instead")
        made = WriteOnlyCell(sheet, _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
        made.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error.
        return made if text else None

    def cells(name: str, column: Array) -> list[Any]:
        if column.dtype.kind == "f":
            return [None if value != value else value for value in column.tolist()]
        if name in copied:
            return [float(t) if _SHORT_NUMBER.fullmatch(t) else cell(t) for t in _texts(column)]
        return list(map(cell, _texts(column)))

    def write(columns: Sequence[Array]) -> None:
        nonlocal count
        count += len(columns[0])
        if count > SHEET_ROWS or len(names) > SHEET_COLUMNS:
            raise BadInput(
                f"a workbook holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns at most; "
                "write CSV or Parquet instead"
            )
        for row in zip(*map(cells, names, columns), strict=True):
            sheet.append(row)

    try:
        sheet.append(list(map(cell, names)))
        yield write
    except BaseException:
        sheet.close()  # Left open, it complains when it is collected.
        raise
    book.save(packed := io.BytesIO())  # A zip file whose write fails complains when collected.
    file.write(packed.getbuffer())


@contextmanager
def _parquet(file: IO[bytes], names: Sequence[str]) -> Iterator[Write]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer: Any = None
        waiting: list[Any] = []

        def write(columns: Sequence[Array]) -> None:
            nonlocal writer
            arrays = [
                pa.array(column, from_pandas=True)
                if column.dtype.kind == "f"
                else pa.array(_texts(column), pa.string())
                for column in columns
            ]
            waiting.append(pa.Table.from_arrays(arrays, names=list(names)))
            writer = writer or stack.enter_context(pq.ParquetWriter(file, waiting[0].schema))
            # The writer keeps a note on each column of each row group, so groups must not be tiny.
            if sum(table.nbytes for table in waiting) > min(len(names) << 14, 48 << 20):
                writer.write_table(pa.concat_tables(waiting))
                waiting.clear()

        yield write
        if waiting:
            writer.write_table(pa.concat_tables(waiting))
