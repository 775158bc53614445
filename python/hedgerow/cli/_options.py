"""How a command declares its options, and those that several commands share."""

import math
from types import SimpleNamespace
from typing import Any, cast

import click

from hedgerow.cli._console import BadInput

CLASSES, NUMBERS = "classification", "regression"
COUNT = click.IntRange(1)


class Range(click.FloatRange):
    """click's own lets NaN through."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


class Options(SimpleNamespace):
    """By name, each option's value. It is None if left out or ``auto``, or () if repeatable."""

    # Those of reading and writing, for a file that has no options of its own.
    separator = decimal = dates = encoding = sheet = escape_formulas = cast(Any, None)

    def has(self, *names: str) -> bool:
        return any(getattr(self, name) not in (None, ()) for name in names)

    def refuse(self, cause: str, *names: str) -> None:
        """Refuses the first of these options that was given."""
        for name in filter(self.has, names):
            flag = "no-" * (getattr(self, name) is False) + name.replace("_", "-")
            raise BadInput(f"--{flag} {cause}")


def option(usage: str, text: str, kind: Any = None, **more: Any) -> click.Option:
    """``usage`` is as help shows it: ``--proba``, ``-o --output FILE`` or ``--ignore COLUMN...``.

    A value such as ``a|b`` lists the choices.
    """
    flags = [word for word in usage.split() if word.startswith("-")]
    value = usage.removeprefix(" ".join(flags)).strip()
    if "|" in value:
        kind = click.Choice(value.split("|"), case_sensitive=False)
        more.setdefault("callback", lambda _, __, chosen: None if chosen == "auto" else chosen)
    if value:
        more |= {"type": kind, "metavar": value, "multiple": value.endswith("...")}
    else:
        more = {"is_flag": True, "default": None} | more
    return click.Option(flags, help=text, **more)


MODEL, TABLE = click.Argument(["model"]), click.Argument(["table"], default="-")
SEED = option(
    "--seed N", "The same seed gives the same result.", click.IntRange(0, 2**32 - 1), default=0
)
TASK = option(f"--task auto|{CLASSES}|{NUMBERS}", "auto looks at the target's values.")
PLOT = option("--plot FILE", "Also draw it, as .png, .svg or .pdf.")
NEW_MODEL = option("-o --output MODEL", "Write here, and leave the old file as it is.")
ID = option("--id COLUMN", "The column that names the rows.")
ROLES = [ID, option("--ignore COLUMN...", "Leave a column out.")]
FEATURES = [
    *ROLES,
    option("--category COLUMN...", "Treat a column as categories."),
    option("--text COLUMN...", "Treat a column as free text."),
]
SCALE = option(
    "--scale auto|standard|none", "Give all numbers one spread. auto does, but for pixels."
)
OUTPUT = [
    option("-o --output OUT", "Write to a .csv, .tsv, .csv.gz, .xlsx or .parquet file."),
    option(
        "--escape-formulas/--no-escape-formulas",
        "Put an apostrophe before CSV cells such as =1+1. By default only in files.",
    ),
]
READING = {
    "Reading TABLE, which is text, xlsx or Parquet, or - for standard input (each is detected)": [
        TABLE,
        option("--separator CHAR", "One character, tab or space."),
        option("--decimal point|comma", "The decimal mark of numbers."),
        option("--dates day-first|month-first", "How to read 01/02/2024."),
        option("--encoding NAME", "Such as cp1251 or shift_jis."),
        option("--sheet NAME", "The sheet of a workbook."),
    ]
}
