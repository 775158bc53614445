"""The wording that errors and warnings share."""

import inspect
import reprlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80
_OURS = ("hedgerow", "contextlib")


def show(value: object) -> str:
    """A value as the caller would type it, cut short if it is long."""
    return _SHORT.repr(value.item() if isinstance(value, np.generic) else value)


def listed(texts: Iterable[str], most: int = 5) -> str:
    first = list(islice(texts, most + 1))
    return ", ".join(first[:most]) + (", ..." if len(first) > most else "")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def how_to_install(extra: str) -> str:
    """No index has this package, so its name there could fetch someone else's."""
    return f'run pip install ".[{extra}]" in your clone of hedgerow'


@contextmanager
def needing(extra: str, purpose: str, *packages: str) -> Iterator[None]:
    """Say how to get these packages if one is missing. A broken install keeps its own error."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in packages:
            raise
        raise ModuleNotFoundError(f"{purpose}: {how_to_install(extra)}", name=error.name) from None


def warn(message: str) -> None:
    """Warn at the first line outside the package, which is the one that the caller can fix."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _OURS:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)
