"""Text with separators: its lines, and which separator it has."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from hedgerow._decoding import decoded
from hedgerow.cli._console import BadInput, quoted, refusing_on
from hedgerow.cli._options import Options
from hedgerow.cli._tables import layout
from hedgerow.cli._tables.layout import LONGEST_CELL, Expected, Grid, Record
from hedgerow.cli._tables.rows import Source
from hedgerow.cli._tables.streams import Bytes
from hedgerow.cli._tables.text import tidy
from hedgerow.cli._tables.text_rows import TextRows
from hedgerow.tables.reading.numbers import is_number

# Commas and spaces come last, as they also stand inside the cells of other files.
_SEPARATORS = "\t;|, "
_NO_SEPARATOR = "\x1f"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_DECIMAL_COMMA = re.compile(r"(^|,)-?\d+,\d+(,|$)")


def read_delimited(content: Bytes, source: Source, options: Options, expected: Expected) -> Grid:
    text = TextRows(_pieces(content, source, options.encoding), source, "")
    text.fill(layout.HEAD_ROWS)
    lines, separator = list(islice(text.ahead, layout.HEAD_ROWS)), options.separator
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.I)):
        lines[0] = text.ahead[0] = ""
        separator = separator or declared[1]
    separator = _SPELLED.get(separator or "", separator) or _guess(lines, expected)
    if len(separator) != 1 or separator in '"\r\n':
        raise BadInput(f"--separator must be one character, tab or space, got {quoted(separator)}")
    source.separator = text.separator = separator
    if line := _short_header(_sample(lines, separator), lines, separator, expected):
        text.ahead[line - 1] = f'""{separator}{lines[line - 1]}'
        cause = "took the rows' extra first cells for their names"
        source.notice("names", f"{source.name}, line {line}: {cause}")
    return Grid(text.records(), content.share_read, text.block)


def _pieces(content: Bytes, source: Source, encoding: str | None) -> Iterator[str]:
    """The text, some whole lines at a time. Each line ends in a line feed."""
    name, head = source.name, content.head
    controls = sum(0 < byte < 9 or 13 < byte < 26 for byte in head)
    if not encoding and controls > len(head) / 50 and head.count(0) <= len(head) / 50:
        raise BadInput(f"{name} is not a table: expected text, xlsx or Parquet")
    guess = f"{name} is not UTF-8, and was read as Windows-1252; --encoding names another"
    pieces = decoded(io.BufferedReader(content), lambda: source.notice("encoding", guess), encoding)
    newlines, rest = io.IncrementalNewlineDecoder(None, translate=True), io.StringIO()
    advice = ". Save it as UTF-8, or name its encoding with --encoding"
    with refusing_on(LookupError, "--encoding: "), refusing_on(UnicodeError, f"{name}: ", advice):
        for piece in pieces:
            lines, end, last = newlines.decode(piece.replace("\0", "")).rpartition("\n")
            if end:
                lines, rest = f"{rest.getvalue()}{lines}\n", io.StringIO()
                yield lines
            if rest.write(last) and rest.tell() >= LONGEST_CELL:
                raise BadInput(f"{name} has a line of over {LONGEST_CELL:,} characters")
    yield rest.getvalue() + "\n" if rest.tell() else ""


def _sample(lines: list[str], separator: str) -> list[Record]:
    head: list[Record] = []
    with suppress(BadInput):  # The sample may end inside quotes.
        records = TextRows(iter(["\n".join([*lines, ""])]), Source(""), separator).records()
        head.extend(row for row in records if layout.filled(row[1]))
    return head


def _guess(lines: list[str], expected: Expected) -> str:
    """The separator that gives the expected names, or else the most rows as wide as the header."""
    text = "".join(lines)
    best, chosen = (-1, 0.0), _NO_SEPARATOR
    for separator in (_NO_SEPARATOR, *(mark for mark in _SEPARATORS if mark in text)):
        if not (head := _sample(lines, separator)):
            continue
        header, named = layout.find_header(head, expected)
        is_short = _short_header(head, lines, separator, expected)
        width = len(head[-1 if is_short else header][1])
        regular = (1 + sum(len(cells) == width for _, cells in head[header + 1 :])) / len(head)
        if separator == _NO_SEPARATOR:
            if any(mark in head[header][1][0] for mark in _SEPARATORS.strip(" ")):
                named = 0
            regular = 0.0
        elif is_short and separator == " " and not best[1]:
            regular = 1.0
        elif width == 1 or (
            separator == " " and (best[1] or regular < 0.8 or expected.has_one_column)
        ):
            continue
        if (named, regular) > best:
            best, chosen = (named, regular), separator
    return chosen


def _short_header(head: list[Record], lines: list[str], separator: str, expected: Expected) -> int:
    """The line of a header that lacks the cell above the rows' names, as R writes it, or else 0."""
    at, named = layout.find_header(head, expected)
    if at and not named and (separator == " " or any(map(is_number, head[at][1][1:]))):
        at -= 1  # Being short, it passed for a title.
    rows = [cells for _, cells in head[at + 1 :]]
    if not rows or {len(cells) for cells in rows} != {len(head[at][1]) + 1}:
        return 0
    names = {tidy(cells[0]) for cells in rows}
    # Separators after each row, or unquoted commas in its cells, also make rows longer.
    if len(names) < len(rows) or 2 * sum(bool(tidy(cells[-1])) for cells in rows) <= len(rows):
        return 0
    is_quoted = all(re.match(r'"[^"]*"[\t;|, ]', lines[line - 1]) for line, _ in head[at + 1 :])
    are_fractions = all(re.fullmatch(r"-?\d+[.,]\d+", name) for name in names) or (
        separator == "," and all(_DECIMAL_COMMA.search(",".join(cells)) for cells in rows)
    )
    is_likely = len(rows) > 1 and len(rows[0]) > 2 and not are_fractions
    return head[at][0] if is_quoted or is_likely else 0
