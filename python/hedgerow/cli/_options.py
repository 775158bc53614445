"""Each command's options and examples. Help needs only these, and so waits for no library."""

import csv
from contextlib import suppress
from types import NoneType, SimpleNamespace
from typing import Any, cast

import click

from hedgerow.cli._console import BadInput, quoted

CLASSES, NUMBERS = "classification", "regression"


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
            flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
            raise BadInput(f"{'--interval or ' * (name == 'coverage')}{flag} {cause}")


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


def _number(text: str) -> float | str:
    """Or else the text, such as auto. The library checks both."""
    with suppress(ValueError):
        return float(text)
    return text


def _parts(text: str) -> list[str]:
    return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])


def _weights(text: str) -> dict[str, float | str]:
    pairs = [cell.rsplit("=", 1) if "=" in cell else [cell, "1"] for cell in _parts(text)]
    if len(weights := {name.strip(): _number(weight) for name, weight in pairs}) < len(pairs):
        raise ValueError(f"{quoted(text)} names a class twice.")
    return weights


COUNT = click.IntRange(1)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_DECIDED = "By default the held-out rows decide."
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
OUTPUT_KINDS = ".csv, .tsv, .csv.gz, .xlsx or .parquet"
OUTPUT = [
    option("-o --output OUT", f"Write to a {OUTPUT_KINDS} file."),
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

OPTIONS: dict[str, dict[str, Any]] = {}  # By command and section.
OPTIONS["fit"] = {
    "Options": [
        option("--target COLUMN", "The column to predict.", required=True),
        option("-o --output MODEL", "The file to write.", required=True),
        option("--method hedgerow|forest|learned", "The kind of model.", default="hedgerow"),
        TASK,
        option("--trees N", "How many trees.", COUNT),
        SEED,
        *FEATURES,
    ],
    "For --method hedgerow": [
        option("--group COLUMN", "Hold out its groups whole."),
        option("--loss auto|squared_error|absolute_error|poisson|tweedie", "For numbers."),
        option("--increasing COLUMN...", "The answer never falls as it grows."),
        option("--decreasing COLUMN...", "The answer never rises as it grows."),
        option("--text-model NAME", "A sentence-transformers model, in place of n-grams."),
    ],
    "For --method forest": [
        option("--clean/--no-clean", f"Drop rows whose label looks wrong. {_DECIDED}"),
        option("--weigh/--no-weigh", f"Let telling columns count for more. {_DECIDED}"),
    ],
    "For --method forest or learned": [
        option("--holdout SHARE", "To measure on; by default 0.2.", click.FloatRange(0, 0.5)),
        option("--max-nodes N", "Limit each tree's size.", click.IntRange(2)),
        SCALE,
    ],
    "For --method learned": [
        option("--epochs N", "Passes over the rows.", COUNT),
        option("--growth selected|inserted", "inserted is as published."),
        option("--unreached all-paths|floor", "What the loss does with a row that scores 0."),
    ],
    **READING,
}
OPTIONS["predict"] = {
    "Options": [MODEL, *OUTPUT],
    "Columns to add": [
        option("--proba", "Each class's probability."),
        option("--top N", "The N likeliest classes.", COUNT),
        option("--unknown", "Whether the row is unlike all that the model knows."),
        option("--max-error SHARE", "A mark on rows of which at most this share is wrong.", _SHARE),
        option("--coverage --interval SHARE", "A range or set that is right this often.", _SHARE),
        option("--reasons N", "The N columns that mattered most.", COUNT),
        option("--keep COLUMN...", "A column of the table."),
        option("--keep-all", "Every column of the table."),
    ],
    **READING,
}
_ROW = option("--row N", "1 is the first row under the header.", COUNT, required=True)
_TOP = option("--top N", "Examples to show: 5.", click.IntRange(1, 1000), default=5)
OPTIONS["explain"] = {"Options": [MODEL, _ROW, _TOP, PLOT, *OUTPUT], **READING}
_LISTED = option("--top N", "Rows to list: 20.", COUNT, default=20)
OPTIONS["suspects"] = {"Options": [MODEL, _LISTED, *OUTPUT]}
OPTIONS["info"] = {"Options": [MODEL, *OUTPUT]}
OPTIONS["update"] = {
    "Options": [
        MODEL,
        NEW_MODEL,
        option("--target COLUMN...", "If it is not the one of fit."),
        option("--correct", "Make each row the last word on rows like it."),
        option("--shuffle/--no-shuffle", "Shuffle each block of rows.", default=True),
        SEED,
    ],
    **READING,
}
OPTIONS["forget"] = {"Options": [MODEL, NEW_MODEL, *TABLE]}
_EXPORTED = option("-o --output FILE", "Where to write it.", required=True)
OPTIONS["export"] = {"Options": [MODEL, _EXPORTED]}
_ON_A_TREE = [
    option("--tree FILE", "Newick or NEXUS. Then -o also writes .nex, .nwk or .json."),
    option("--model ER|SYM|ARD|auto", "Equal, symmetric or all-different rates.", callback=None),
    option("--root-prior A=W,B=W", "Weights for the root's class, or its one class.", _weights),
    option("--missing TEXT...", "A mark for unknown."),
    TASK,
    option("--signal S", "Pagel's lambda for measurements: 0 to 1 (default), or auto.", _number),
    option("--burn-in SHARE", "Drop this share of the file's trees.", float),
    PLOT,
    option("--all-nodes", "List the inner nodes too."),
    option("--common-ancestor A,B...", "List only the ancestor of these.", _parts),
    option("--joint", "Add a column with the likeliest history."),
    option("--transitions OUT", "Write each change's count and rate."),
    option("--maps OUT", "Write whole histories, drawn with --seed."),
    option("--n-maps N", "How many histories: 100 by default.", COUNT),
    option("--clamp-negative", "Take negative lengths as 0."),
    option("--default-length L", "For branches without one.", float),
]
OPTIONS["label"] = {
    "Options": [
        option("--target COLUMN...", "The column of labels. Only --tree takes several."),
        option("--method bayes|nearest", "Tree-Based Bayes, or the nearest label on the tree."),
        option("--rate R", "How fast labels change on branches, or a table.", _number),
        option("--suggest N", "Mark the N rows to label next.", COUNT),
        option("--proba", "Add each class's probability."),
        SEED,
        *OUTPUT,
        *FEATURES,
        SCALE,
    ],
    "On a tree": _ON_A_TREE,
    **READING,
}
OPTIONS["demo"] = {"Options": [option("--pictures FOLDER", "Also draw what was learned."), SEED]}
EXAMPLES = {
    "fit": [
        "plants.xlsx --target species --id tag -o plants.model",
        "houses.csv --target price --ignore agent --increasing area -o houses.model",
        "digits.csv.gz --target digit --method learned -o digits.model",
    ],
    "predict": [
        "plants.model new.xlsx --proba --keep-all -o answers.xlsx",
        "tickets.model new.csv --top 3 --max-error 0.02",
        "houses.model --interval 0.9 < new.csv > answers.csv",
    ],
    "explain": ["plants.model new.csv --row 3", "plants.model new.csv --row 3 --plot why.png"],
    "suspects": ["plants.model --top 50 -o check.xlsx"],
    "info": ["plants.model"],
    "update": ["plants.model more.csv", "old.model more.csv -o new.model"],
    "forget": ["customers.model erased.csv"],
    "export": ["plants.model -o plants.served"],
    "label": [
        "plants.csv --target species --suggest 10 -o labeled.csv",
        "traits.csv --tree fish.nwk --plot fish.png",
        "traits.csv --tree hiv.nwk --target country --model auto -o hiv.nex",
    ],
    "demo": ["", "--pictures pictures"],
}
