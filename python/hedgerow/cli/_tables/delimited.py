"""Text with separators.

pandas reads the blocks in which every line is one whole row. The others are split a row at a time,
since pandas pads a short row without a word, and cannot say on which line a row stood.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._decoding import decoded
from hedgerow._schema.rows import Source
from hedgerow.cli._choices import Input
from hedgerow.cli._console import BadInput, quoted
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, MOST_COLUMNS, Block, Expected, Grid, Record
from hedgerow.cli._tables.streams import Bytes

# Commas and spaces come last, as they also stand inside the cells of other files.
_SEPARATORS = "\t;|, "
_NO_SEPARATOR = "\x1f"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
# Before 3.1, pandas loses the last digit of a float unless it is told not to.
_EXACT: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


def read_delimited(content: Bytes, source: Source, options: Input, expected: Expected) -> Grid:
    text = _Text(_lines(content, source, options.encoding), source, "")
    head, separator = text.peek(layout.HEAD_ROWS), options.separator
    if head and (declared := re.fullmatch(r'"?sep=(.)"?', head[0], re.I)):
        head[0] = text.ahead[0] = ""
        separator = separator or declared[1]
    separator = _SPELLED.get(separator or "", separator) or _guess(head, expected)
    if len(separator) != 1 or separator in '"\r\n':
        raise BadInput(
            f"--separator must be one character, 'tab' or 'space', got {quoted(separator)}"
        )
    source.separator = text.separator = separator
    return Grid(text.records(), content.share_read, text.block)


def _lines(content: Bytes, source: Source, encoding: str | None) -> Iterator[list[str]]:
    """The lines without their ends, some at a time."""
    name, head = source.name, content.head
    controls = sum(0 < byte < 9 or 13 < byte < 26 for byte in head)
    if not encoding and controls > len(head) / 50 and head.count(0) <= len(head) / 50:
        raise BadInput(f"{name} is not a table: expected text, xlsx or Parquet")
    guess = f"{name} is not UTF-8, and was read as Windows-1252; --encoding names another"
    pieces = decoded(io.BufferedReader(content), lambda: source.notice("encoding", guess), encoding)
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), io.StringIO()
    try:
        for piece in pieces:
            *lines, last = newlines.decode(piece.replace("\0", "")).split("\n")
            if lines:
                lines[0], rest = rest.getvalue() + lines[0], io.StringIO()
                yield lines
            if rest.write(last) and rest.tell() >= LONGEST_CELL:
                raise BadInput(f"{name} has a line of over {LONGEST_CELL:,} characters")
    except LookupError as error:
        raise BadInput(f"--encoding: {quoted(encoding or '')} is not a known encoding") from error
    except UnicodeError as error:
        raise BadInput(
            f"{name}: the text is cut short, or in another encoding ({error})"
        ) from error
    yield [rest.getvalue()] if rest.tell() else []


class _Text:
    def __init__(self, lines: Iterator[list[str]], source: Source, separator: str) -> None:
        self._lines, self._source, self.separator = lines, source, separator
        self.ahead: deque[str] = deque()
        self._line, self._width, self._has_breaks = 0, 0, False

    def peek(self, count: int) -> list[str]:
        """The next lines, or as many of them as a block may hold."""
        size = sum(map(len, self.ahead))
        while len(self.ahead) < count and 4 * size < layout.BLOCK_BYTES:
            if (lines := next(self._lines, None)) is None:
                break
            self.ahead.extend(lines)
            size += sum(map(len, lines))
        return list(islice(self.ahead, count))

    def records(self) -> Iterator[Record]:
        while self.ahead or self.peek(1):
            line, start = self.ahead.popleft(), self._line + 1
            self._line = start
            if len(line) >= MOST_COLUMNS and line.count(self.separator) >= MOST_COLUMNS:
                raise BadInput(f"{self._source.name} has over {MOST_COLUMNS:,} columns")
            is_plain = '"' not in line and self.separator != " "
            cells = line.split(self.separator) if is_plain else self._split(line)
            self._width = len(cells) if line else self._width
            yield start, cells

    def _split(self, first: str) -> list[str]:
        """The cells of the row that starts with this line. Quotes may take in further lines."""
        taken, mark = [first], self.separator
        where = f"{self._source.name}, line {self._line}"

        def lines() -> Iterator[str]:
            while True:
                yield (taken[-1].strip() if mark == " " else taken[-1]) + "\n"
                if not (self.ahead or self.peek(1)):
                    raise csv.Error
                taken.append(self.ahead.popleft())

        csv.field_size_limit(LONGEST_CELL)
        try:
            cells = next(csv.reader(lines(), delimiter=mark, skipinitialspace=True))
        except csv.Error:
            raise BadInput(f'{where}: a cell opens with a quote (") that never closes') from None
        if len(taken) > 1 and self._are_rows(taken, len(cells)):
            cause = 'a quote (") would join lines that are each a whole row, so it was read as text'
            self._source.notice("quote", f"{where}: {cause}")
            self.ahead.extendleft(reversed(taken[1:]))
            return first.split(mark)
        self._has_breaks |= len(taken) > 1
        self._line += len(taken) - 1
        return cells

    def _are_rows(self, lines: list[str], joined_width: int) -> bool:
        """Whether the quotes around these lines are strays, such as inch marks."""
        mark = self.separator
        widths = {line.count(mark) + 1 for line in lines if line.strip()}
        is_prose = mark in ",;" and len({f"{mark} " in line for line in lines}) > 1
        is_regular = len(widths) == 1 and widths <= {self._width, joined_width} - {1}
        return is_regular and not is_prose and not self._has_breaks

    def block(self, count: int, header: list[str], needs: layout.Needs) -> Block | None:
        """The next rows at once, if none needs a closer look."""
        lines, mark, width = self.peek(count), self.separator, len(header)
        if not lines or mark == " " or not mark.isascii() or layout.TOTAL.search(lines[-1]):
            return None
        # With a 1 after every line, a short row shows as a gap in the last column.
        text = f"{mark}1\n".join([*lines, ""])
        words = r"\W*".join(re.findall(r"\w+", " ".join(header))[:8])
        if re.search(rf"\n[^\w\n]*+(?:1\n|{words}\b)", "\n" + text):
            return None
        gaps: Any = {place: ["", "NA"] for place in needs.numeric}
        try:
            frame: Any = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=mark,
                header=None,
                dtype={place: object for place in range(width) if place not in needs.numeric},
                na_values=gaps,
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
                **_EXACT,
            )
        except ValueError:
            return None
        if frame.shape != (len(lines), width + 1) or frame[width].dtype.kind != "i":
            return None
        self.ahead = deque(islice(self.ahead, len(lines), None))
        self._line += len(lines)
        return frame, np.arange(-len(lines), 0) + self._line + 1


def _guess(lines: list[str], expected: Expected) -> str:
    """The separator that gives the expected names, or else the most rows as wide as the header."""
    text = "".join(lines)
    best, chosen = (-1, 0.0), _NO_SEPARATOR
    for separator in (_NO_SEPARATOR, *(mark for mark in _SEPARATORS if mark in text)):
        head: list[Record] = []
        with suppress(BadInput):  # The sample may end inside quotes.
            records = _Text(iter([lines]), Source(""), separator).records()
            head.extend(row for row in records if layout.filled(row[1]))
        if not head:
            continue
        header, named = layout.find_header(head, expected)
        width = len(head[header][1]) + layout.has_row_names(head[header:])
        regular = (1 + sum(len(cells) == width for _, cells in head[header + 1 :])) / len(head)
        if separator == _NO_SEPARATOR:
            if any(mark in head[header][1][0] for mark in _SEPARATORS.strip(" ")):
                named = 0
            regular = 0.0
        elif width == 1 or (
            separator == " " and (best[1] or regular < 0.8 or expected.has_one_column)
        ):
            continue
        if (named, regular) > best:
            best, chosen = (named, regular), separator
    return chosen
