"""Everything said to a person: notes, warnings, refusals, progress, and tables on the screen."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

# Control characters, direction overrides and lone surrogates: a terminal would act on them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# The library's advice on what to call in Python, and what to say in its place.
_ADVICE: dict[str, Any] = {
    r"Shuffle the rows, as fit does.*|Call rebuild\(\) after.*": "Shuffle the table's rows first",
    r", as fit and rebuild\(\) do|, or forget that one first|\. To mark unlabeled rows .*": "",
    r": call rebuild\(\) to apply.*": ": fit the model again",
    r"row \d+ has (the id .*), which (already names .* row); forget .*": r"\1 \2: use another id",
    r"^path (must name a file, .*): use RootedTree.*": r"--tree \1",
    r"with model='(\w+)', (the matrix in )?rate": r"with --model \1, \2--rate",
    r"^(root_prior .*); classes= adds.*": r"\1. To give the root a new class, add a row named root",
    r"(^|: )root_prior": r"\1--root-prior",
    r"\bclasses must include every label, but lacks": "--rate has no rates for",
    r"^(rate|signal) must": r"--\1 must",
    r"^(burn|default)_(in|length) must": r"--\1-\2 must",
    r"ask for less, (fit on more rows.*), or call calibrate with new ones": r"ask for less, or \1",
    "Convert the column to numbers first": "Name the decimal mark with --decimal point or comma",
    "Convert the column to dates first": "Say which with --dates day-first or month-first",
    r"(is in '[A-Za-z]+', but the numbers [^.]*)$": r"\1. If they are codes, fit with --category",
    "is_unknown needs a limit: .*": "--unknown needs a model that was calibrated on held-out rows",
    r"\bmonotonic_cst\b": "--increasing or --decreasing",
    r"(?<=in row )\d+(?=.*far from all the other values)": lambda row: str(int(row[0]) + 1),
    r"(takes no negative target, got \S+) in row \d+": r"\1",
    r"with partial_fit\b": "with update",
    r"\b(clamp|default|text)_(negative|length|model)=(?:True)?": r"--\1-\2 ",
    r"\b(rate|loss)=": r"--\1 ",
}


class BadInput(ValueError):
    """A fault that the user can put right. It ends the command line with status 2."""


def printable(text: str) -> str:
    """`text` on one line, with the characters that steer a terminal spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listed(texts: Iterable[object], most: int = 8) -> str:
    items = list(map(str, texts))
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def in_our_terms(message: object) -> str:
    """A message from the library on one line, naming our options in place of its arguments."""
    text = " ".join(str(message).split())
    for advice, ours in _ADVICE.items():
        text = re.sub(advice, ours, text)
    return " ".join(text.split())


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


@contextmanager
def refusing(subject: str = "") -> Iterator[None]:
    """Pass the library's refusal of some input on to the user."""
    try:
        yield
    except BadInput:
        raise
    except ValueError as error:
        text = in_our_terms(error)
        raise BadInput(text if subject in text else f"{subject}: {text}") from error


@contextmanager
def refusing_on(kinds: Any, start: str, end: str = "") -> Iterator[None]:
    """Turn these kinds of error into a refusal, with their cause between `start` and `end`."""
    try:
        yield
    except (BadInput, MemoryError):
        raise
    except kinds as error:
        raise BadInput(f"{start}{getattr(error, 'strerror', None) or error}{end}") from error


def installed(package: str) -> bool:
    return find_spec(package) is not None


def require(package: str, extra: str, purpose: str) -> None:
    if not installed(package):
        from hedgerow._wording import how_to_install  # It loads NumPy, which help does not need.

        raise BadInput(f"{purpose} needs {package}: {how_to_install(extra)}")


def interactive() -> bool:
    """Whether someone is watching standard error, so that progress bars are of use."""
    return sys.stderr.isatty()


def goes_to_screen(path: str | None) -> bool:
    return path is None and sys.stdout.isatty()


def show(text: str, bold: bool = False) -> None:
    """A paragraph on standard output. Text is never taken for markup."""
    from rich.console import Console
    from rich.text import Text

    Console().print(Text(printable(text) + "\n", "bold" * bold))


def show_table(header: Sequence[str] | None, rows: Iterable[Sequence[str]]) -> None:
    from rich import box, console, table, text

    made = table.Table(box=box.SIMPLE_HEAD, show_header=header is not None, show_edge=False)
    titles, *cells = ([text.Text(printable(x)) for x in row] for row in [header or ("", ""), *rows])
    for n, title in enumerate(titles):
        made.add_column(title, style="bold" if n == 0 else "", overflow="fold")
    for row in cells:
        made.add_row(*row)
    console.Console().print(made, "")
