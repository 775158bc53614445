"""How refusals and warnings about a table are worded."""

from collections.abc import Iterable


class BadInput(ValueError):
    """A fault that the user can put right. It ends the command line with status 2."""


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def listed(texts: Iterable[str], most: int = 8) -> str:
    items = list(texts)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + rest
