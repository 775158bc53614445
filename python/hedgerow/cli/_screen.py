"""Tables for a person at a terminal. Every cell is plain text, never markup."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hedgerow.cli._choices import Output
from hedgerow.cli._console import printable


def goes_to_screen(output: Output) -> bool:
    return output.path is None and sys.stdout.isatty()


def show(text: str = "", style: str = "") -> None:
    Console().print(Text(printable(text), style=style))


def show_table(header: Sequence[str] | None, rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_header=header is not None, show_edge=False)
    cells = [[Text(printable(cell)) for cell in row] for row in rows]
    for n, name in enumerate(header or [""] * len(cells[0])):
        table.add_column(Text(printable(name)), style="bold" if n == 0 else "", overflow="fold")
    for row in cells:
        table.add_row(*row)
    Console().print(table)
