"""Users' text on a picture: literal, printable and no wider than its place."""

import re
import unicodedata
from bisect import bisect
from datetime import datetime
from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from hedgerow._wording import counted

SIZE = 8.5
SMALL = 7.5
# Without these, "$x$" would be set as math, and "$^$" would fail.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST = 300


def printable(value: object) -> str:
    """The value as one line. Controls and lone surrogates would break fonts and SVG files."""
    if isinstance(value, datetime | np.datetime64):
        value = str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    text = str(value)
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Cn", "Zl", "Zp") else char
        for char in text[:_LONGEST]
    ) + ("…" if len(text) > _LONGEST else "")


def brief(value: object) -> str:
    """A measured value, to about four digits. Whole numbers keep all of theirs."""
    if isinstance(value, np.ndarray) and value.ndim:
        return ", ".join(brief(item) for item in value.flat[:20])
    if not isinstance(value, float | np.floating):
        return printable(value)
    return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """A probability, which is never rounded to certainty."""
    return ">99%" if share >= 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def some_of(count: int, total: int, noun: str, suffix: str = "") -> str:
    """As in "3 of 8 rows", or "8 rows" for all."""
    return f"{count:,} of {counted(total, noun)}{suffix}" if count < total else counted(total, noun)


def width(text: str, size: float = SIZE, bold: bool = False) -> float:
    """The text's width in points."""
    return size * _ems(text, bold, tuple(mpl.rcParams["font.family"]))


@lru_cache(maxsize=4096)
def _ems(text: str, bold: bool, family: tuple[str, ...]) -> float:
    font = FontProperties(family=list(family), size=1, weight="bold" if bold else "normal")
    return text_to_path.get_text_width_height_descent(printable(text), font, ismath=False)[0]


def shorten(value: object, points: float, size: float = SIZE, bold: bool = False) -> str:
    """The value as printable text, cut with an ellipsis if it is wider than ``points``."""
    text = printable(value)
    if width(text, size, bold) <= points + 0.01:
        return text
    kept = bisect(range(1, len(text)), points, key=lambda end: width(text[:end] + "…", size, bold))
    # Half a number would read as another number.
    return re.sub(r"(?<= )[-+.e\d]+$", "", text[:kept]) + "…"
