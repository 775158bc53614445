"""The arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from hedgerow.cli import _choices
from hedgerow.cli._console import BadInput

_READING = "Reading the table (each is detected if left out)"
COLUMNS = "Columns"


def examples(*lines: str) -> str:
    return "\n\n".join(["Examples:", *(f"hedgerow {line}" for line in lines)])


def _check_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise BadInput(f"--seed must be from 0 to {2**32 - 1}, got {seed}")
    return seed


Table = Annotated[
    str,
    Argument(
        metavar="TABLE",
        help="CSV, TSV, xlsx or Parquet, compressed or not. - is standard input.",
        show_default=False,
    ),
]
Model = Annotated[str, Argument(metavar="MODEL", help="A model file.", show_default=False)]
Out = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="Write to a .csv, .tsv, .csv.gz, .xlsx or .parquet file, not to standard output.",
    ),
]
EscapeFormulas = Annotated[
    bool | None,
    Option(
        "--escape-formulas/--no-escape-formulas",
        help="Put an apostrophe before CSV cells such as =1+1. By default only in files.",
        rich_help_panel="Writing CSV",
        show_default=False,
    ),
]
Seed = Annotated[
    int,
    Option(
        "--seed", metavar="N", callback=_check_seed, help="The same seed gives the same result."
    ),
]
Id = Annotated[
    str | None,
    Option(
        "--id", metavar="COLUMN", help="The column that names the rows.", rich_help_panel=COLUMNS
    ),
]
Ignore = Annotated[
    list[str] | None,
    Option(
        "--ignore",
        metavar="COLUMN",
        help="Leave a column out. May be repeated.",
        rich_help_panel=COLUMNS,
    ),
]
Category = Annotated[
    list[str] | None,
    Option(
        "--category",
        metavar="COLUMN",
        help="Treat a column as categories, whatever it holds. May be repeated.",
        rich_help_panel=COLUMNS,
    ),
]
Scale = Annotated[
    _choices.Scale,
    Option(
        "--scale",
        help="Give each column of numbers the same spread. auto does, except for pixels.",
        rich_help_panel=COLUMNS,
    ),
]
Separator = Annotated[
    str | None,
    Option(
        "--separator", metavar="CHAR", help="One character, tab or space.", rich_help_panel=_READING
    ),
]
Decimal = Annotated[
    _choices.Decimal | None,
    Option("--decimal", help="The decimal mark of numbers.", rich_help_panel=_READING),
]
Dates = Annotated[
    _choices.DateOrder | None,
    Option("--dates", help="How to read 01/02/2024.", rich_help_panel=_READING),
]
Encoding = Annotated[
    str | None,
    Option(
        "--encoding", metavar="NAME", help="Such as cp1251 or shift_jis.", rich_help_panel=_READING
    ),
]
Sheet = Annotated[
    str | None,
    Option("--sheet", metavar="NAME", help="The sheet of a workbook.", rich_help_panel=_READING),
]
Plot = Annotated[
    str | None, Option("--plot", metavar="FILE", help="Also draw it, as .png, .svg or .pdf.")
]
