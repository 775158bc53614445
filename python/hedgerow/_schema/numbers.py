"""Numbers as people write them: decimal commas, thousands marks, units and accountants' signs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hedgerow._schema.rows import Cells
from hedgerow._schema.text import tidy
from hedgerow._types import Array

LARGEST = 1e100  # Squares of larger numbers overflow.
_MISSING = frozenset(
    ("", "-", "--", "–", "—", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "<na>", "\\n")
) | {"null", "none", "nil", "missing"}
_SHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)", re.I)
_ANY_MARK = re.compile("[.,]")
_NOT_PLAIN = re.compile(r"[^\d.eE+\-\0]", re.A)
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?:(?P<currency>[A-Z]{0,2}[$€£¥₹₩₽]) ?(?P<late_sign>-?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+)?(?P<end_sign>-?)"
    r" ?(?P<unit>[%‰$€£¥₹₩₽]|°?[^\W\d_]{1,4}[23]?(?:/[^\W\d_]{1,3}[23]?)?|°)?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:[{mark}]\d*)?", re.A
    )
    for mark, other in (".,", ",.")
}
_SIGNS = str.maketrans({"−": "-", "–": "-", "\u2019": "'"})


class _Parts(NamedTuple):
    negative: bool
    digits: str
    exponent: str
    unit: str
    marks: str  # the decimal marks under which the digits make sense

    def value(self, mark: str) -> float:
        plain = re.sub(rf"[^\d{mark}]", "", self.digits).replace(",", ".") + self.exponent
        return -float(plain) if self.negative else float(plain)

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)


def _split(text: str) -> _Parts | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _NUMBER.fullmatch(text[1:-1] if bracketed else text)
    if match is None or (match["currency"] and match["unit"]):
        return None
    minuses = [match["sign"], match["late_sign"], match["end_sign"]].count("-") + bracketed
    marks = "".join(mark for mark, form in _DIGITS.items() if form.fullmatch(match["digits"]))
    if match["exponent"] and len(marks) == 2:  # 1.234e5 has no thousands mark.
        marks = next((mark for mark in marks if mark in match["digits"]), marks)
    if minuses > 1 or not marks:
        return None
    unit = match["currency"] or match["unit"] or ""
    return _Parts(minuses == 1, match["digits"], match["exponent"] or "", unit, marks)


def is_missing(text: str) -> bool:
    """Whether `text` stands for no value, in a column of numbers or dates."""
    return text.lower() in _MISSING or _SHEET_ERROR.fullmatch(text) is not None


def is_number(text: str) -> bool:
    return _split(text) is not None


def _shown_mark(parts: Iterable[_Parts | None]) -> str | None:
    shown = Counter(part.marks for part in parts if part and len(part.marks) == 1)
    return max(".,", key=lambda mark: shown[mark]) if shown else None


def common_mark(columns: Iterable[list[str]]) -> str | None:
    """The decimal mark of a table's columns of numbers, if they show just one."""
    marks = set()
    for texts in columns:
        if _ANY_MARK.search("".join(texts)):
            parts = [_split(text) for text in map(tidy, set(texts)) if not is_missing(text)]
            marks.add(_shown_mark(parts) if all(parts) else None)
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def _plain(cells: Cells) -> Array | None:
    """The quick way, for the many columns that need nothing but `float`."""
    if not _NOT_PLAIN.search("\0".join(cells.values)):
        with suppress(ValueError):
            return np.array([text or "nan" for text in cells.values], dtype=np.float64)
    return None


def look_like_numbers(cells: Cells) -> Array:
    """For each distinct value, whether it can be read as a number."""
    plain = _plain(cells)
    return np.array(list(map(is_number, cells.values))) if plain is None else ~np.isnan(plain)


def units_in(cells: Cells) -> Counter[str]:
    """How many cells have each unit; "" is none."""
    if _plain(cells) is not None:
        return Counter({"": len(cells.codes)})
    units: Counter[str] = Counter()
    for part, count in zip(map(_split, cells.values), cells.counts(), strict=True):
        if part:
            units[part.unit] += count
    return units


def usual_unit(cells: Cells) -> str:
    if cells.kind in ("number", "duration"):
        return "s" if cells.kind == "duration" else ""
    return max((units := units_in(cells)), key=units.__getitem__, default="")


def read_numbers(cells: Cells, unit: str = "", mark: str = "", advice: str = "") -> Array:
    """Each row's number, or NaN for a missing one. `unit` and `mark` are those that `fit` saw."""
    source, column = cells.source, cells.column
    if cells.kind == "duration" and unit == "s":
        return np.asarray(pd.to_timedelta(cells.data).dt.total_seconds())
    if cells.kind == "mixed" and any(type(cell) is float and cell % 1 > 0 for cell in cells.data):
        source.marks[column] = "."  # as `as_text` writes the true fractions
    if cells.kind == "number" and unit != "%":
        values = _widened(cells.data)
        if column not in source.marks and (np.floor(values) < values).any():
            source.marks[column] = "."
    elif (
        unit != "%"
        and (plain := _plain(cells)) is not None
        and (source.has_points(column) or "." not in "".join(cells.values))
    ):
        values = plain[cells.codes]
        if "." in "".join(cells.values):
            source.marks[column] = "."
    else:
        values = _read_slowly(cells, unit, mark, advice)[cells.codes]
    if (too_large := np.abs(values) > LARGEST).any():
        cause = f"is too large: a number must be finite, and at most {LARGEST:g}"
        raise cells.refuse(cells.codes[too_large.argmax()], cause)
    return np.asarray(values)


def _widened(data: Any) -> Array:
    """The numbers as float64. A float32 0.1 becomes 0.1, as it would through a CSV file."""
    values: Array = data.to_numpy(np.float64, na_value=np.nan)
    if data.dtype == np.float32:
        with np.errstate(all="ignore"):
            magnitude = np.floor(np.log10(np.abs(values)))
            for digits in (9, 8, 7, 6):
                scale = 10 ** (digits - 1 - magnitude)
                short = np.round(data.to_numpy(np.float64) * scale) / scale
                values = np.where(short.astype(np.float32) == data.to_numpy(), short, values)
    return values


def _read_slowly(cells: Cells, unit: str, fitted: str, advice: str) -> Array:
    source, parts = cells.source, list(map(_split, cells.values))
    mark = source.marks.get(cells.column) or source.stated_mark or _shown_mark(parts)
    mark = mark or _assumed_mark(cells, parts, fitted)
    values = np.full(len(parts), np.nan)
    for code, (text, part) in enumerate(zip(cells.values, parts, strict=True)):
        if part is None:
            if not is_missing(text):
                raise cells.refuse(code, _not_a_number(cells, code, advice))
        elif mark and mark not in part.marks:
            name = "point" if mark == "." else "comma"
            raise cells.refuse(code, f"does not have the decimal {name} of the rest of the column")
        elif part.unit != unit and (part.unit or (unit == "%" and part.value("."))):
            theirs = f"are in '{unit}'" if unit else "have no unit"
            own = f"is in '{part.unit}'" if part.unit else "has no unit"
            advice = ". If they are codes, fit with --category" * part.unit.isalpha()
            raise cells.refuse(code, f"{own}, but the numbers of this column {theirs}{advice}")
        else:
            values[code] = part.value(mark or ".")
    if mark:
        cells.source.marks[cells.column] = mark
    errors = (code for code, text in enumerate(cells.values) if _SHEET_ERROR.fullmatch(text))
    cells.notice(errors, "is a spreadsheet error, and counts as missing")
    return values


def _assumed_mark(cells: Cells, parts: list[_Parts | None], fitted: str) -> str | None:
    """The mark for a column that does not show its own, or None if it needs none."""
    for code, part in enumerate(parts):
        if part and part.is_ambiguous:
            own = "." if "." in part.digits else ","
            if cells.source.common_mark:
                return cells.source.common_mark
            if own == fitted or (own == "." and cells.source.has_points(cells.column)):
                return own
            other = "," if own == "." else "."
            raise cells.refuse(
                code,
                f"could be {part.value(own):g} or {part.value(other):g}. "
                "Name the decimal mark with --decimal point or --decimal comma",
            )
    return None


def _not_a_number(cells: Cells, code: int, advice: str) -> str:
    text = cells.values[code]
    if cells.kind == "duration":
        return "is a duration, and the model took this column as plain numbers. Fit it again"
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return "is not a finite number. Empty the cell if the value is unknown"
    if cells.rows.numbers[0] == 1 and code == 0 and not any(map(str.isdigit, text)):
        return f"is not a number. If this row holds units, delete it{advice}"
    return f"is not a number. Correct or empty the cell{advice}"
