"""Cells as text, and the apostrophes that keep a spreadsheet from running them."""

import datetime as dt
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from hedgerow.tables.reading import text as reading

# The places from which a spreadsheet would run a formula: the start of a cell, or a separator or
# line end that another locale takes as bare. A sign alone, or before a plain number, is harmless.
_SIGNED = r"(?:[=@\uff1d\uff20].|[+\-\uff0b\uff0d](?![\d.,]*(?:[eE][+-]?\d+)?%?(?:\Z|[;\t\r\n])))"
_AT_START, _WITHIN = rf"(?='*\s*{_SIGNED})", rf"(?=['\"]*{_SIGNED})"
_INSIDE = r"(?:(?<=[;\t])|(?<=[\r\n])(?!'*- [^\W\d]))"  # The dashes of a list stay as they are.
FORMULA = re.compile(rf"\A{_AT_START}|{_INSIDE}{_WITHIN}", re.S)
_ESCAPE = re.compile(rf"\A'{_AT_START}|{_INSIDE}'{_WITHIN}", re.S)


def as_text(value: object) -> str:
    """A cell of any type, as pandas would write it to CSV."""
    if isinstance(value, str):
        return value.replace("\0", "")
    if isinstance(value, np.ndarray):
        return str(value.tolist())
    if isinstance(value, bytes):
        return as_text(value.decode(errors="backslashreplace"))
    if value != value if isinstance(value, float) else pd.isna(value) is True:
        return ""
    return str(value).removesuffix(" 00:00:00" if isinstance(value, dt.datetime) else "")


def tidy(text: str) -> str:
    """A cell without the differences that nobody sees, or the apostrophe that escapes a formula."""
    text = reading.tidy(text)
    return _ESCAPE.sub("", text) if "'" in text else text


def packed(texts: Iterable[str]) -> bytes:
    """As the core takes a column. It needs a tenth of the memory of a string for each cell."""
    return "\0".join([*texts, ""]).encode(errors="surrogatepass")
