"""Everything said on standard error: notes, warnings, refusals and progress."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

# Control characters, direction overrides and lone surrogates: a terminal would act on them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ARGUMENT = re.compile(r"\b(clamp_negative|default_length|rate|text_model|loss)=(?:True)?")
# The library's advice on what to call in Python, and what to say in its place.
_ADVICE = {
    r"Shuffle the rows, as fit does.*|Call rebuild\(\) after.*": "Shuffle the table's rows first",
    r", as fit and rebuild\(\) do": "",
    r": call rebuild\(\) to apply.*": ": fit the model again",
    r", or forget that one first": "",
    r"row \d+ has (the id .*), which (already names .* row); forget .*": r"\1 \2: use another id",
    r"^path (must name a file, .*): use RootedTree.*": r"--tree \1",
    r"with model='(\w+)', (the matrix in )?rate": r"with --model \1, \2--rate",
    r"ask for less, (fit on more rows.*), or call calibrate with new ones": r"ask for less, or \1",
    "Convert the column to numbers first": "Name the decimal mark with --decimal point or comma",
    "Convert the column to dates first": "Say which with --dates day-first or month-first",
    r"(is in '[A-Za-z]+', but the numbers [^.]*)$": r"\1. If they are codes, fit with --category",
    r"\bmonotonic_cst\b": "--increasing or --decreasing",
    r"with partial_fit\b": "with update",
    r"\. To mark unlabeled rows .*": "",
}


class BadInput(ValueError):
    """A fault that the user can put right. It ends the command line with status 2."""


def printable(text: str) -> str:
    """`text` on one line, with the characters that steer a terminal spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listed(texts: Iterable[str], most: int = 8) -> str:
    items = list(texts)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest


def in_our_terms(message: object) -> str:
    """A message from the library on one line, naming our options in place of its arguments."""
    text = " ".join(str(message).split())
    for advice, ours in _ADVICE.items():
        text = re.sub(advice, ours, text)
    return _ARGUMENT.sub(
        lambda match: (
            f"--{match[1].replace('_', '-')}" + " " * (match[1] in ("text_model", "loss"))
        ),
        text,
    )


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


def installed(package: str) -> bool:
    return find_spec(package) is not None


def require(package: str, extra: str, purpose: str) -> None:
    if not installed(package):
        from hedgerow._wording import how_to_install  # It loads NumPy, which help does not need.

        raise BadInput(f"{purpose} needs {package}: {how_to_install(extra)}")


def interactive() -> bool:
    """Whether someone is watching standard error, so that progress bars are of use."""
    return sys.stderr.isatty()


@contextmanager
def progress(title: str, enabled: bool = True) -> Iterator[Callable[[int, float | None], None]]:
    """Yield a function of the rows done and the share done, which is None for a pipe."""
    if not (enabled and interactive()):
        yield lambda rows, share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[rows]:,} rows"),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(title), total=None, rows=0)
        yield lambda rows, share: bar.update(
            task, rows=rows, completed=share, total=None if share is None else 1
        )
