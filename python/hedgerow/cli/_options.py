"""How a command declares its options, and those that several commands share."""

from types import NoneType, SimpleNamespace
from typing import Any, cast

import click

from hedgerow.cli._console import BadInput

CLASSES, NUMBERS = "classification", "regression"
COUNT = click.IntRange(1)


class Options(SimpleNamespace):
    """By name, each option's value. It is None if left out or ``auto``, or () if repeatable."""

    # Those of reading and writing, for a file that has no options of its own.
    separator = decimal = dates = encoding = sheet = id = escape_formulas = cast(Any, None)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of these options that were given, with their values."""
        values = {name: getattr(self, name) for name in names}
        return {name: x for name, x in values.items() if type(x) not in (NoneType, tuple) or x}

    def refuse(self, cause: str, *names: str) -> None:
        """Refuses the first of these options that was given."""
        for name, value in self.given(*names).items():
            raise BadInput(f"--{'no-' * (value is False)}{name.replace('_', '-')} {cause}")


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


MODEL = click.Argument(["model"])
_SEEDS = click.IntRange(0, 2**32 - 1)
SEED = option("--seed N", "The same seed gives the same result.", _SEEDS, default=0)
TASK = option(f"--task auto|{CLASSES}|{NUMBERS}", "auto looks at the target's values.")
PLOT = option("--plot FILE", "Also draw it, as .png, .svg or .pdf.")
NEW_MODEL = option("-o --output MODEL", "Write here, and leave the old file as it is.")
FEATURES = [
    option("--category COLUMN...", "Treat a column as categories."),
    option("--text COLUMN...", "Treat a column as free text."),
]
SCALE = option("--scale auto|standard|none", "Give numbers one spread. auto does, but for pixels.")
OUTPUT = [
    option("-o --output OUT", "Write to a .csv, .tsv, .csv.gz, .xlsx or .parquet file."),
    option(
        "--escape-formulas/--no-escape-formulas",
        "Put an apostrophe before CSV cells such as =1+1. By default only in files.",
    ),
]
TABLE = [
    click.Argument(["table"], default="-"),
    option("--id COLUMN", "The column that names the rows."),
    option("--separator CHAR", "One character, tab or space."),
    option("--decimal point|comma", "The decimal mark of numbers."),
    option("--dates day-first|month-first", "How to read 01/02/2024."),
    option("--encoding NAME", "Such as cp1251 or shift_jis."),
    option("--sheet NAME", "The sheet of a workbook."),
]
_IGNORE = option("--ignore COLUMN...", "Leave a column out.")
READING = {"Reading TABLE (text, xlsx or Parquet; - is standard input)": [*TABLE, _IGNORE]}
