"""Splits lines of text into rows of cells.

The core splits the blocks in which every line is one whole row. The others go a row at a time.
"""

import csv
import re
import sys
from collections import deque
from collections.abc import Iterator

import numpy as np

from hedgerow._core import text as core
from hedgerow.cli._console import BadInput
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, MOST_COLUMNS, Block, Record
from hedgerow.cli._tables.rows import Source


class TextRows:
    """Takes text in pieces of whole lines, each of which ends in a line feed."""

    def __init__(self, pieces: Iterator[str], source: Source, separator: str) -> None:
        self._pieces, self._source, self.separator = pieces, source, separator
        self.ahead: deque[str] = deque()  # lines, without their ends
        self._line, self._odd_until, self._width, self._has_strays = 0, 0, 0, False

    def _take(self, count: int) -> tuple[str, int]:
        """The text and the number of the next lines: `count` or more, unless they are long."""
        parts, height = ["\n".join([*self.ahead, ""])], len(self.ahead)
        size = sys.getsizeof(parts[0])
        self.ahead.clear()
        while height < count and 8 * size < layout.BLOCK_BYTES and (p := next(self._pieces, "")):
            parts.append(p)
            height, size = height + p.count("\n"), size + sys.getsizeof(p)
        return "".join(parts), height

    def fill(self, count: int = 1) -> bool:
        self.ahead.extend(self._take(count)[0].split("\n")[:-1])
        return bool(self.ahead)

    def block(self, count: int, header: list[str], needs: layout.Needs) -> Block | None:
        """The next rows at once, if none needs a closer look."""
        if self._line < self._odd_until:
            return None
        (text, height), mark = self._take(count), self.separator
        words = r"\W*".join(re.findall(r"\w+", " ".join(header))[:8])
        odd = rf"\n[^\w\n]*+(?:\n|{words}\b|{layout.TOTAL.pattern})"  # blank, a header or a total
        is_odd = mark == " " or not mark.isascii() or re.search(odd, "\n" + text)
        if is_odd or not (columns := core.split(text.encode(), mark, len(header))):
            self._odd_until = self._line + height
            self.ahead.extend(text.split("\n")[:-1])
            return None
        self._line += height
        return dict(enumerate(columns)), np.arange(-height, 0) + self._line + 1

    def records(self) -> Iterator[Record]:
        while self.ahead or self.fill():
            line, start = self.ahead.popleft(), self._line + 1
            self._line = start
            if len(line) >= MOST_COLUMNS and line.count(self.separator) >= MOST_COLUMNS:
                raise BadInput(f"{self._source.name} has over {MOST_COLUMNS:,} columns")
            is_plain = '"' not in line and self.separator != " "
            cells = line.split(self.separator) if is_plain else self._split(line)
            self._width = max(self._width, len(cells))
            yield start, cells

    def _plain(self, line: str) -> list[str]:
        return line.split(self.separator.strip(" ") or None)

    def _split(self, first: str) -> list[str]:
        """The cells of the row that starts with this line. Quotes may take in further lines."""
        taken, mark = [first], self.separator
        where = f"{self._source.name}, line {self._line}"

        def lines() -> Iterator[str]:
            size = 0
            while True:  # R, which separates with spaces, puts a backslash before an inner quote.
                yield (taken[-1].strip().replace('\\"', '""') if mark == " " else taken[-1]) + "\n"
                size += len(taken[-1]) + 1
                if size > LONGEST_CELL or not (self.ahead or self.fill()):
                    raise csv.Error
                taken.append(self.ahead.popleft())

        csv.field_size_limit(LONGEST_CELL)
        try:
            cells = next(csv.reader(lines(), delimiter=mark, skipinitialspace=True))
            is_odd = len(taken) > 1 or (len(cells) < self._width and mark != " ")
            is_stray = is_odd and self._is_stray(taken, cells, where)
        except csv.Error:
            if not (is_stray := self._has_strays):
                cause = "never closes, or not within the limit of a row"
                raise BadInput(f'{where}: a cell opens with a quote (") that {cause}') from None
        if not is_stray:
            self._line += len(taken) - 1
            return cells
        cause = 'a quote (") would join cells or lines that stand alone, so it was read as text'
        self._source.notice("stray", f"{where}: {cause}")
        self._has_strays = True
        self.ahead.extendleft(reversed(taken[1:]))
        return self._plain(first)

    def _is_stray(self, lines: list[str], cells: list[str], where: str) -> bool:
        """Whether the quote that makes these cells of these lines is text, as in 12" pipe."""
        mark, raw, inner = self.separator, "\n".join(lines), "\0".join(cells)
        widths = [len(self._plain(line)) for line in lines if line.strip()]
        width, sign = max(widths), re.escape(mark)
        if mark not in inner or width < 2:
            return False
        if len(lines) > 1 and re.match(rf'[^"]*(?<!\\)"(?! *(?:{sign}|\Z)|")', lines[-1]):
            return widths[0] in (self._width, self._width - 1)  # No writer closes a cell so.
        has_more_quoting = len(re.findall(rf'(?m)(?:^|{sign}) *"(?!{sign}|$)|""', raw)) > 1
        if has_more_quoting or width not in (self._width, len(cells)) or min(widths) < width - 1:
            return False
        is_regular = min(widths) == width
        if mark in "\t ":
            return is_regular or (mark == "\t" and len(cells) <= widths[-1])
        if is_regular and len(lines) > 1 and all('"' in self._plain(lines[n]) for n in (0, -1)):
            return True  # ditto marks
        # Prose has a space after a separator, where the table has none, and a number has digits.
        gap = "" if is_regular and raw.count(f"{mark} ") == raw.count(mark) else r"\s"
        bare = re.findall(rf"(\d?){sign}(?![{gap}\0]|\Z)(?=(\d?))", inner)
        if sum(not all(digits) for digits in bare) >= max(len(lines) - 1, 2):
            return True
        if is_regular and (bare or " " not in inner or re.search(r'\d"', lines[-1])):
            cause = 'quotes (") join what could be separate cells; check that they are meant to'
            self._source.notice("quote", f"{where}: {cause}")
        return False
