"""Numbers as people write them: decimal commas, thousands marks, units and accountants' signs."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from hedgerow._core import text as core
from hedgerow._types import Array
from hedgerow.tables._schema import NUMBER, Column
from hedgerow.tables.reading.strings import CellError, Parsed, Written
from hedgerow.tables.reading.text import MORE_TRUTHS, TRUTHS, is_missing, plain_digits

_CURRENCY = "[$¢-¥֏৳฿៛₠-₿]"
_CODES = (
    "AED|ARS|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|"
    "NOK|NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR|RM|Fr"
)
_PREFIX = rf"[A-Z]{{0,2}}{_CURRENCY}|(?:(?:{_CODES})\b|Rp|Rs|kr)\.?|%"  # RON95 is a code.
# The power of ten of each suffix, and of those that are one only after a currency.
_POWERS = {"k": 3, "thousand": 3, "万": 4, "lac": 5, "lakh": 5, "m": 6, "mn": 6, "mio": 6}
_POWERS |= {"million": 6, "cr": 7, "crore": 7, "亿": 8, "億": 8, "b": 9, "bn": 9, "mrd": 9}
_POWERS |= {"billion": 9, "trillion": 12}
_MONEY_POWERS = _POWERS | {"mm": 6, "t": 12, "tn": 12}
_TIMES = r"[kM]|bn|mn|Mio|Mrd|Cr|(?i:thousand|lac|lakh|crore|[mb]illion|trillion)"
# What stands around the digits, which are written as 0.
_FRAME = re.compile(
    rf"[~≈]? ?(?P<sign>[-+]?) ?(?:(?P<currency>{_PREFIX}) ?(-?))?0(?: ?/-)?(?P<end_sign>-?)"
    rf"(?:(?P<times>[KB]| ?(?:{_TIMES}))(?:(?<=\w{{3}})[s.])?(?![^\W\d_]|/)|(?P<myriads>[万亿億]))?"
    rf"(?P<plus>\+?) ?(?P<unit>(?:[%‰°]|{_CURRENCY})?(?:[^\W\d_]{{1,4}}[23]?)?"
    r"(?:/(?:[^\W\d_]{1,5}[23]?|5|100?|100 ?km))?"
    r"|(?<= )[^\W\d_]{2,12}\.?(?: [a-z]{2,6}\.?)?)"
)
_BRACKETS = re.compile(rf"((?:{_PREFIX})? ?)\((.*)\)( ?(?:%|{_CURRENCY}|{_CODES})?)")
_NOTHING_OWED = re.compile(rf"\s*(?:(?:{_PREFIX})\s*-|-\s*{_CURRENCY})\s*")  # an accountant's 0
# Units that convert into each other, with their powers of ten.
_FAMILIES = (
    {"mg": -3, "g": 0, "kg": 3},
    {"mm": -3, "cm": -2, "m": 0, "km": 3},
    {"ml": -3, "l": 0, "L": 0},
    {"kb": 3, "mb": 6, "gb": 9, "tb": 12},
)
_PADDED = re.compile(r"0\d+(?: [A-Z]|[A-Za-z]*\d*)")
# Digits that no float holds, or letters right after digits that are no usual unit.
_UNIT = r"[KMGT]?[BVW]|[KMGLCFN]|[KM][GM]|[CDM]L|CM|LB|OZ|FT|IN|HP|HZ|CC|MS"
_CODE = re.compile(rf"\d{{17,}}|\d+-[A-Za-z]+|\d+(?!(?:{_UNIT})\Z)[A-Z]{{1,2}}")


class _Frame(NamedTuple):
    sign: float = np.nan  # for a cell that is no number
    power: int = 0  # of a suffix, such as the M of 19M
    unit: str = ""
    is_round: bool = False  # as a price or 1,000+ is, so it has no third decimal


def _frame(text: str) -> _Frame:
    text = " ".join(text.split())
    bracketed = _BRACKETS.fullmatch(text)
    if not (match := _FRAME.fullmatch("".join(bracketed.groups()) if bracketed else text)):
        return _Frame()
    sign, currency, late_sign, end_sign, times, myriads, plus, unit = match.groups("")
    if currency and not times and unit.lower() in _MONEY_POWERS:
        times, unit = unit, ""
    if (minuses := (sign, late_sign, end_sign).count("-") + bool(bracketed)) > 1:
        return _Frame()
    power = _MONEY_POWERS.get((times + myriads).strip().lower(), 0)
    is_round = not power and (bool(plus) or currency in ("$", "£", "¥", "₹"))
    return _Frame(1 - 2 * minuses, power, currency + unit, is_round)


def _split(texts: Collection[str]) -> tuple[list[_Frame], Array, Array]:
    """The distinct frames, each text's frame, and its values with a decimal point and a comma."""
    joined = "\0".join([*texts, ""])
    if not joined.isascii() or joined.count("\0") > len(texts):
        joined = "\0".join([*map(plain_digits, texts), ""])
    found, codes, values = core.split_numbers(joined.encode(errors="surrogatepass"))
    frames = list(map(_frame, found))
    return frames, codes, values * np.array([frame.sign for frame in frames])[codes, None]


def is_number(text: str) -> bool:
    return not text.isalpha() and any(x == x for x in _split([text])[2][0].tolist())


def write_number(value: float, unit: str = "") -> str:
    """With a decimal point, in a way that has one reading whatever mark a column was fitted on."""
    text = repr(value + 0.0).removesuffix(".0")
    text += "0" * bool(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text))
    return text + " " * (unit not in ("", "%")) + unit


def are_codes(cells: Written) -> bool:
    """Whether the digits are names, such as 007 or 170D, in many values or in all of one width."""
    values = [text.strip() for text in cells.values[:: len(cells.values) // 2000 + 1]]
    padded = len(list(filter(_PADDED.fullmatch, values)))
    if padded > len(values) / 20 or (
        padded and len({len(x) for x in values if not is_missing(x)}) == 1
    ):
        return True
    if 5 * len(list(filter(_CODE.fullmatch, values))) <= len(values):
        return False
    # As names, values that seldom repeat would tell nothing. With one unit, they may be measures.
    return len(cells.values) <= max(21, len(cells.codes) / 2)


def _shown_mark(values: Array) -> str:
    """The mark under which more of these cells make sense, if any do under only one."""
    fits = ~np.isnan(values)
    points, commas = np.count_nonzero(fits & ~fits[:, ::-1], axis=0)
    return ".,"[int(commas > points)] if points or commas else ""


def common_mark(columns: Iterable[Iterable[str]]) -> str:
    """The decimal mark of a table's columns of numbers, if they show just one."""
    marks = set()
    for texts in map(set, columns):
        if re.search("[.,]", "".join(texts)):
            values = _split([text for text in texts if not is_missing(text)])[2]
            marks.add("" if np.isnan(values).all(axis=1).any() else _shown_mark(values))
    marks.discard("")
    return marks.pop() if len(marks) == 1 else ""


def parse_numbers(cells: Written, form: Column | None) -> Parsed:
    """``form`` is the column that fit settled. Without it, the unit is the commonest."""
    frames, codes, both = _split(cells.values)
    sizes, has_mark = np.fmax(*np.abs(both.T)), both[:, 0] != both[:, 1]
    is_read, mark, doubt = ~np.isnan(sizes), "", None
    if (has_mark := has_mark & is_read).any():
        mark = cells.style.settled.get(cells.column) or cells.style.mark or _shown_mark(both)
        if not mark:
            mark, doubt = _assumed_mark(cells, np.flatnonzero(has_mark), form.mark if form else "")
    has_unit = np.array([bool(frame.unit) for frame in frames], bool)[codes]
    shows_unit = is_read & (has_unit | (sizes > 0))  # Zero is often left bare.
    counts = np.bincount(codes, cells.counts * shows_unit, len(frames))
    unit = form.unit if form and form.unit else _usual_unit(frames, counts)
    if form and not form.unit and not re.search(_CURRENCY, unit):
        unit = ""  # A spreadsheet may add a currency's sign to bare numbers, but no other unit.
    values, powers = both[:, int(mark == ",")], [_conversion(frame, unit) for frame in frames]
    is_plain = np.array([power == 0 for power in powers], bool)[codes] & ~np.isnan(values)
    truths, misfits = MORE_TRUTHS if form and "bool" in form.dtype else TRUTHS, {}
    for code in np.flatnonzero(~is_plain).tolist():
        value, values[code], own = float(values[code]), np.nan, frames[codes[code]].unit
        if not is_read[code]:
            text = cells.values[code].strip()
            values[code] = 0 if _NOTHING_OWED.fullmatch(text) else truths.get(text.lower(), np.nan)
        elif math.isnan(value):
            name = "point" if mark == "." else "comma"
            misfits[code] = f"does not have the decimal {name} of the rest of the column"
        elif (power := powers[codes[code]]) is not None or not (value or own):
            values[code] = Decimal(repr(value)).scaleb(power or 0)  # 8.7k is exactly 8700.
        else:
            theirs = f"are in '{unit}'" if unit else "have no unit"
            own = f"is in '{own}'" if own else "has no unit"
            misfits[code] = f"{own}, but the numbers of this column {theirs}"
    return Parsed(values, Column(NUMBER, unit=unit, mark=mark), misfits, doubt)


def _usual_unit(frames: Sequence[_Frame], counts: Array) -> str:
    units: Counter[str] = Counter()
    for frame, count in zip(frames, counts.tolist(), strict=True):
        if count:
            units[frame.unit] += count
    if units["m"] and any(frame.power for frame in frames):
        return "m"  # as millions
    return max(units, key=units.__getitem__, default="")


def _unit_key(unit: str) -> str:
    """The same for kg, KG and kgs. In a lone letter, case may well matter, and ms is not m."""
    return re.sub(r"(?<=\w\w)s$", "", unit.lower().replace(".", "")) if len(unit) > 1 else unit


def _conversion(frame: _Frame, unit: str) -> int | None:
    """The power of ten that brings the digits into the column's unit, if there is one."""
    if (own := _unit_key(frame.unit)) == (wanted := _unit_key(unit)):
        return frame.power
    if frame.power and (times := wanted.removesuffix(own).lower()) in _POWERS:
        return frame.power - _POWERS[times]  # 300K among kelvins, or 500k beside 1.2m
    if not frame.unit:
        return None if unit == "%" else frame.power  # 0.12 may be 0.12% or 12%.
    family = next((units for units in _FAMILIES if own in units and wanted in units), None)
    return frame.power + family[own] - family[wanted] if family else None


def _assumed_mark(cells: Written, ambiguous: Array, fitted: str) -> tuple[str, CellError | None]:
    """The mark of a column whose marks are all followed by three digits, or else the refusal."""
    style = cells.style
    if mark := ("" if fitted and len(style.fitted_marks) > 1 else style.common_mark()) or fitted:
        return mark, None
    (frame,), _, (readings,) = _split([cells.values[ambiguous[0]]])
    own, other = ".," if abs(readings[0]) < abs(readings[1]) else ",."
    bare = np.abs(np.delete(_split(cells.values)[2][:, 0], ambiguous))
    # With three decimals, 523 would be written 523.000.
    has_hundreds = np.count_nonzero(bare >= 100) > 1 and not (bare >= 1000).any()
    if (has_hundreds and len(ambiguous) >= 10) or (own == "," and frame.is_round):
        return other, None
    if own == "." and not style.doubts_points:
        return own, None
    one, two = (Decimal(repr(x)).scaleb(frame.power) for x in sorted(readings.tolist(), key=abs))
    problem = f"could be {one.normalize():f} or {two.normalize():f}"
    return own, cells.refuse(ambiguous[0], f"{problem}. Convert the column to numbers first")
