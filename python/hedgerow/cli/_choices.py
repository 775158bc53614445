"""The options that several commands share. Nothing heavy is imported, so help starts quickly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

from hedgerow.cli._console import BadInput

COLUMNS, _READING = "Columns", "Reading the table (each is detected if left out)"
OUTPUT = ("--output", "-o")


@dataclass(frozen=True)
class Help:
    """Declares an option, whose flag is by default its name. One that is () may be repeated."""

    metavar: str | None
    text: str
    panel: str | None = None
    name: str = ""  # where it is not the name in Python
    flags: tuple[str, ...] = ()
    least: int | None = None
    most: int | None = None
    parse: Callable[[Any], Any] | None = None
    is_argument: bool = False


class LabelMethod(StrEnum):
    BAYES = "bayes"
    NEAREST = "nearest"


class Task(StrEnum):
    AUTO = "auto"
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Scale(StrEnum):
    AUTO = "auto"
    STANDARD = "standard"
    NONE = "none"

    @property
    def choice(self) -> bool | None:
        return None if self is Scale.AUTO else self is Scale.STANDARD


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"

    @property
    def mark(self) -> str:
        return "." if self is Decimal.POINT else ","


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise BadInput(f"--seed must be from 0 to {2**32 - 1}, got {seed}")
    return seed


ModelFile = Annotated[str, Help("MODEL", "A model file.", is_argument=True)]
Seed = Annotated[int, Help("N", "The same seed gives the same result.", parse=_seed)]
Plot = Annotated[str | None, Help("FILE", "Also draw it, as .png, .svg or .pdf.")]
Id = Annotated[str | None, Help("COLUMN", "The column that names the rows.", COLUMNS)]
_TABLE = "CSV, TSV, xlsx or Parquet, compressed or not. - is standard input."
_RESULTS = "Write to a .csv, .tsv, .csv.gz, .xlsx or .parquet file, not to standard output."
_ESCAPING = "Put an apostrophe before CSV cells such as =1+1. By default only in files."


def columns(text: str, name: str = "", panel: str = COLUMNS) -> Help:
    return Help("COLUMN", f"{text} May be repeated.", panel, name)


def switch(name: str, text: str, panel: str | None = None) -> Help:
    return Help(None, text, panel, flags=(f"--{name}/--no-{name}",))


@dataclass(frozen=True)
class Input:
    """A table's path, and what the user said about its form."""

    path: Annotated[str, Help("TABLE", _TABLE, name="table", is_argument=True)] = "-"
    separator: Annotated[str | None, Help("CHAR", "One character, tab or space.", _READING)] = None
    decimal: Annotated[Decimal | None, Help(None, "The decimal mark of numbers.", _READING)] = None
    dates: Annotated[DateOrder | None, Help(None, "How to read 01/02/2024.", _READING)] = None
    encoding: Annotated[str | None, Help("NAME", "Such as cp1251 or shift_jis.", _READING)] = None
    sheet: Annotated[str | None, Help("NAME", "The sheet of a workbook.", _READING)] = None


@dataclass(frozen=True)
class Output:
    """Where results go: a path, or None for standard output."""

    path: Annotated[str | None, Help("OUT", _RESULTS, name="output", flags=OUTPUT)] = None
    escape_formulas: Annotated[bool | None, switch("escape-formulas", _ESCAPING)] = None


@dataclass(frozen=True)
class Roles:
    """The columns that are not for learning from."""

    id: Id = None
    ignore: Annotated[Sequence[str], columns("Leave a column out.")] = ()


@dataclass(frozen=True)
class Features(Roles):
    """Also what to make of the others."""

    categories: Annotated[Sequence[str], columns("Treat a column as categories.", "category")] = ()
    text: Annotated[Sequence[str], columns("Treat a column as free text.")] = ()
    scale: Annotated[
        Scale, Help(None, "Give all numbers one spread. auto does, except for pixels.", COLUMNS)
    ] = Scale.AUTO
