"""Text with separators.

The rows are split by the csv module. pandas' reader pads a short row without a word, and cannot
say on which line a row stood, so it could not name the cause of a fault.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from hedgerow.cli._console import BadInput, quoted
from hedgerow.cli._tables.layout import HEAD_ROWS, Expected, Grid, Record, filled, find_header
from hedgerow.cli._tables.rows import Source
from hedgerow.cli._tables.streams import Bytes

LONGEST_LINE = 1 << 24
# Commas and spaces come last, as they also stand inside the cells of other files.
_SEPARATORS = "\t;|, "
_NO_SEPARATOR = "\x1f"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


def read_delimited(content: Bytes, source: Source, expected: Expected) -> Grid:
    lines = _lines(content.text(), source)
    head = list(islice(lines, HEAD_ROWS))
    separator = source.options.separator
    if head:
        head[0] = head[0].lstrip("\ufeff")
        if declared := re.fullmatch(r'"?sep=(.)"?[\r\n]*', head[0], re.I):
            head[0], separator = "\n", separator or declared[1]
    separator = _SPELLED.get(separator or "", separator) or _guess(head, source, expected)
    if len(separator) != 1 or separator in '"\r\n':
        raise BadInput(
            f"--separator must be one character, 'tab' or 'space', got {quoted(separator)}"
        )
    source.separator = separator
    return Grid(_records(chain(head, lines), separator, source), content.share_read)


def _lines(text: IO[str], source: Source) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise BadInput(f"{source.name} has a line of over {LONGEST_LINE:,} characters")
        yield line


def _records(lines: Iterable[str], separator: str, source: Source) -> Iterator[Record]:
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from lines if separator != " " else (line.strip() + "\n" for line in lines)
        ended = True

    csv.field_size_limit(LONGEST_LINE)
    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):
        for cells in reader:
            if ended:  # The reader looks past a row's last line only from inside quotes.
                break
            yield line, cells
            line = reader.line_num + 1
        else:
            return
    raise BadInput(f'{source.name}, line {line}: a cell opens with a quote (") that never closes')


def _guess(lines: list[str], source: Source, expected: Expected) -> str:
    """The separator that gives the expected names, or else the most rows as wide as the header."""
    text = "".join(lines)
    best, chosen = (-1, 0.0), _NO_SEPARATOR
    for separator in (_NO_SEPARATOR, *(mark for mark in _SEPARATORS if mark in text)):
        head: list[Record] = []
        with suppress(BadInput):  # The sample may end inside quotes.
            head.extend(row for row in _records(lines, separator, source) if filled(row[1]))
        if not head:
            continue
        header, named = find_header(head, expected)
        width = len(head[header][1])
        regular = sum(len(cells) == width for _, cells in head[header:]) / len(head)
        if separator == _NO_SEPARATOR:
            if any(mark in head[header][1][0] for mark in _SEPARATORS.strip(" ")):
                named = 0
            regular = 0.0
        elif width == 1 or (separator == " " and (best[1] or regular < 0.8)):
            continue
        if (named, regular) > best:
            best, chosen = (named, regular), separator
    return chosen
