"""Users' text on a picture: literal, printable and no wider than its place."""

import unicodedata
import warnings
from datetime import datetime
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

SIZE = 8.5
SMALL = 7.5
# Without these, "$x$" would be set as math, and "$^$" would fail.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST = 300


def printable(value: object) -> str:
    """The value as one line. Controls and lone surrogates would break fonts and SVG files."""
    text = str(value)
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Cn", "Zl", "Zp") else char
        for char in text[:_LONGEST]
    ) + ("…" if len(text) > _LONGEST else "")


def brief(value: object) -> str:
    """A measured value, to about four digits. Whole numbers keep all of theirs."""
    if isinstance(value, np.ndarray) and value.ndim:
        return ", ".join(brief(item) for item in value.flat[:20])
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, float | np.floating):
        return printable(value)
    return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """A probability, which is never rounded to certainty."""
    return ">99%" if share >= 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def width(text: str, size: float = SIZE, bold: bool = False) -> float:
    """The text's width in points."""
    return sum(_advances(text, size, bold))


def _advances(text: str, size: float, bold: bool) -> list[float]:
    file = findfont(FontProperties(weight="bold" if bold else "normal"))
    return [size * _advance(char, file) for char in text]


@lru_cache(maxsize=4096)
def _advance(char: str, file: str) -> float:
    """In ems."""
    font = FontProperties(fname=file, size=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A missing glyph is reported when it is drawn.
        # Between two others, so that its side bearings count.
        wide, narrow = (
            text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
            for text in (f"|{char}|", "||")
        )
    return wide - narrow


def shorten(text: str, points: float, size: float = SIZE, bold: bool = False) -> str:
    """The text, cut with an ellipsis if it is wider than ``points``."""
    if width(text, size, bold) <= points + 0.01:
        return text
    room = points - width("…", size, bold)
    ends = np.cumsum(_advances(text, size, bold))
    return text[: np.searchsorted(ends, room, side="right")].rstrip(" ,") + "…"


def listing(items: list[str], points: float, size: float = SIZE) -> str:
    """As many whole items as fit, since half a number would read as another number."""
    text = ", ".join(items)
    count = len(items)
    while count > 1 and width(text, size) > points + 0.01:
        count -= 1
        text = ", ".join([*items[:count], "…"])
    return shorten(text, points, size)
