"""CSV files as spreadsheets save and open them, for the examples beside this file."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import chardet

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
# Where a formula could start: in a cell, or after the separator of another locale.
_SIGN = r"(?='*\s*[=@+\uff1d\uff20\uff0b\uff0d-])"
_FORMULA = re.compile(rf"(?:^|(?<=[;\t])){_SIGN}")
_ESCAPE = re.compile(rf"(?:^|(?<=[;\t]))'{_SIGN}")


def read_table(path: Path, columns: Sequence[str] | None = None) -> list[list[str]]:
    """The cells under these names, or else under the first two, as text.

    The header is the first line that has such columns, so a title may stand above it.
    """
    data = path.read_bytes()
    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    text = data.decode(found["encoding"] or "utf-8")
    headed = [found for mark in ",;\t|" if (found := _below_header(text, mark, columns))]
    if not headed:
        wanted = "two columns" if columns is None else f"the columns {' and '.join(columns)}"
        raise ValueError(f"{path} needs {wanted}")
    _, width, places, lines = min(headed)
    for line in lines:
        if any(line[width:]):
            raise ValueError(f"{path} has more cells than column names in the row {line}")
    return [[_unescaped(line[i]) if i < len(line) else "" for i in places] for line in lines]


def write_table(path: Path, header: Sequence[object], lines: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe. `read_table` drops it."""
    draft = path.with_suffix(".tmp")
    with draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_escaped, line) for line in [header, *lines])
    draft.replace(path)


def _below_header(
    text: str, separator: str, columns: Sequence[str] | None
) -> tuple[int, int, list[int], list[list[str]]] | None:
    """The header's line and width, the places of the columns, and the lines that follow."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    lines = [[cell.strip() for cell in line] for line in reader]
    for number, line in enumerate(lines):
        names = [cell.lower() for cell in line]
        if columns is None:
            places = [0, 1] if any(names[1:2]) else []  # R and pandas leave the first unnamed.
        else:
            places = [names.index(column) for column in columns if column in names]
        if len(places) == (2 if columns is None else len(columns)):
            return number, len(line), places, list(filter(any, lines[number + 1 :]))
    return None


def _escaped(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def _unescaped(cell: str) -> str:
    return _ESCAPE.sub("", cell)
