"""Numbers as people write them: decimal commas, thousands marks, units and accountants' signs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from hedgerow._types import Array
from hedgerow.tables.reading.strings import CellError, Form, Parsed, Written
from hedgerow.tables.reading.text import MORE_TRUTHS, TRUTHS, is_missing, tidy

_CURRENCY, _CODES = "[$€£¥₹₩₽]", r"USD|EUR|GBP|CHF|INR|Rs\.?|kr\.?"
_NUMBER = re.compile(
    rf"[~≈]? ?(?P<sign>[-+]?) ?(?:(?P<currency>[A-Z]{{0,2}}{_CURRENCY}|(?:{_CODES})(?= )) ?(-?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<end_sign>-?)"
    r"(?:(?P<times>[KB]| ?(?:[kM]|bn|mn|(?i:thousand|million|billion)))(?![^\W\d_]|/))?"
    rf"(?P<plus>\+?) ?(?P<unit>(?:[%‰°]|{_CURRENCY})?(?:[^\W\d_]{{1,4}}[23]?)?"
    r"(?:/(?:[^\W\d_]{1,5}[23]?|5|100?))?|(?<= )(?:sq\.? )?[a-z]{2,8})"
)
_DIGITS = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}([{other}' ])(?:\d{{2,3}}\1)*\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_NOT_DIGITS = {
    mark: str.maketrans({mark: ".", other: None, "'": None, " ": None})
    for mark, other in (".,", ",.")
}
_SIGNS = str.maketrans({"−": "-", "–": "-", "\u2019": "'"})
_POWERS = {"k": 3, "t": 3, "m": 6, "b": 9}  # by the first letter of a suffix
# Units that convert into each other, with their powers of ten.
_FAMILIES = (
    {"mg": -3, "g": 0, "kg": 3},
    {"mm": -3, "cm": -2, "m": 0, "km": 3},
    {"ml": -3, "mL": -3, "l": 0, "L": 0},
    {"kB": 3, "KB": 3, "MB": 6, "GB": 9, "TB": 12},
)
_NOT_PLAIN = re.compile(r"[^\d.eE+\-\0]", re.A)
_SURE_POINT = re.compile(r"\.(?!\d{3}(?:\0|\Z))|(?<!\d)0?\.|\d{4}\.")
_PADDED = re.compile(r"0\d+(?: [A-Z]|[A-Za-z]*\d*)")
# Digits that no float holds, or letters right after digits that are no usual unit.
_UNIT = r"[KMGT]?[BVW]|[KMGLCFN]|[KM][GM]|[CDM]L|CM|LB|OZ|FT|IN|HP|HZ|CC|MS"
_CODE = re.compile(rf"\d{{17,}}|\d+-[A-Za-z]+|\d+(?!(?:{_UNIT})\Z)[A-Z]{{1,2}}")


class _Parts(NamedTuple):
    sign: str
    digits: str
    power: int
    suffix: str  # such as the M of 19M, which `power` includes
    unit: str
    marks: str  # the decimal marks under which the digits make sense
    is_round: bool  # as a price or 1,000+ is, so it has no third decimal

    def value(self, mark: str, power: int = 0) -> float:
        return float(f"{self.sign}{self.digits.translate(_NOT_DIGITS[mark])}e{self.power + power}")

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and ("." in self.digits or "," in self.digits)


def _split(text: str) -> _Parts | None:
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", tidy(text)).translate(_SIGNS)
    bracketed = text.startswith("(") and text.endswith(")")
    if not (match := _NUMBER.fullmatch(text[1:-1] if bracketed else text)):
        return None
    sign, currency, late_sign, digits, exponent, end_sign, times, plus, unit = match.groups("")
    if currency and unit in ("m", "b"):
        times, unit = unit, ""
    marks = "".join(mark for mark, form in _DIGITS.items() if form.fullmatch(digits))
    if exponent and len(marks) == 2:  # 1.234e5 has no thousands mark.
        marks = next((mark for mark in marks if mark in digits), marks)
    minuses = (sign, late_sign, end_sign).count("-") + bracketed
    if minuses > 1 or not marks or (currency and unit[:1] not in "/") or len(exponent) > 9:
        return None
    times = times.strip()
    power = int(exponent[1:] or 0) + (_POWERS[times[0].lower()] if times else 0)
    is_round = not times and (bool(plus) or currency in ("$", "£", "¥", "₹"))
    return _Parts("-" * minuses, digits, power, times, currency + unit, marks, is_round)


def is_number(text: str) -> bool:
    return _split(text) is not None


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


def _shown_mark(parts: Iterable[_Parts | None]) -> str:
    shown = Counter(part.marks for part in parts if part and len(part.marks) == 1)
    return max(".,", key=shown.__getitem__) if shown else ""


def common_mark(columns: Iterable[Iterable[str]]) -> str:
    """The decimal mark of a table's columns of numbers, if they show just one."""
    marks = set()
    for texts in map(set, columns):
        if re.search("[.,]", "".join(texts)):
            parts = [_split(text) for text in texts if not is_missing(text)]
            marks.add(_shown_mark(parts) if all(parts) else "")
    marks.discard("")
    return marks.pop() if len(marks) == 1 else ""


def _expected_mark(cells: Written, fitted: str) -> str:
    """The mark for cells that do not show their own."""
    style = cells.style
    common = "" if fitted and len(style.fitted_marks) > 1 else style.common_mark()
    return common or fitted


def _parse_plain(cells: Written, form: Form | None, known: str) -> Parsed | None:
    """The quick way, for the many columns that need nothing but `float`."""
    texts = cells.values
    if form and form.unit == "%":
        return None
    if _NOT_PLAIN.search(joined := "\0".join(texts)):
        words = {text for text in texts if _NOT_PLAIN.search(text)}
        if any(map(is_number, words)):
            return None
        truths = MORE_TRUTHS if form and form.is_boolean else TRUTHS
        texts = [str(truths.get(x.strip().lower(), "")) if x in words else x for x in texts]
        joined = "\0".join(texts)
    has_point = "." in joined
    if has_point and known != "." and (known or not _SURE_POINT.search(joined)):
        return None
    with suppress(ValueError):
        values = np.array([text or "nan" for text in texts], np.float64)
        return Parsed(values, Form(form.unit if form else "", "." * has_point), {})
    return None


def parse_numbers(cells: Written, form: Form | None) -> Parsed:
    """``form`` is the one that fit settled. Without it, the unit is the commonest."""
    known = cells.style.settled.get(cells.column) or cells.style.mark
    if plain := _parse_plain(cells, form, known):
        return plain
    parts, doubt = list(map(_split, cells.values)), None
    mark = known or _shown_mark(parts)
    if not mark and (two := [n for n, part in enumerate(parts) if part and part.is_ambiguous]):
        mark, doubt = _assumed_mark(cells, parts, two, form.mark if form else "")
    unit = form.unit if form and form.unit else _usual_unit(parts, cells.counts)
    if form and not form.unit and not re.search(_CURRENCY, unit):
        unit = ""  # A spreadsheet may add a currency's sign to bare numbers, but no other unit.
    values, misfits = np.full(len(parts), np.nan), {}
    for code, part in enumerate(parts):
        if part is None:
            continue
        power = _conversion(part, unit)
        if mark and mark not in part.marks:
            name = "point" if mark == "." else "comma"
            misfits[code] = f"does not have the decimal {name} of the rest of the column"
        elif power is None:
            theirs = f"are in '{unit}'" if unit else "have no unit"
            own = f"is in '{part.unit}'" if part.unit else "has no unit"
            misfits[code] = f"{own}, but the numbers of this column {theirs}"
        else:
            values[code] = part.value(mark or ".", power)
    return Parsed(values, Form(unit, mark), misfits, doubt)


def _usual_unit(parts: Sequence[_Parts | None], counts: Array) -> str:
    units: Counter[str] = Counter()
    for part, count in zip(parts, counts.tolist(), strict=True):
        if part and (part.unit or part.value(part.marks[0])):  # Zero is often left bare.
            units[part.unit] += count
    if units["m"] and any(part and part.suffix for part in parts):
        return "m"  # as millions
    return max(+units, key=units.__getitem__, default="")


def _unit_key(unit: str) -> str:
    """The same for kg, KG and kgs. In a lone letter, case may well matter."""
    return unit.lower().removesuffix("s") if len(unit) > 1 else unit


def _conversion(part: _Parts, unit: str) -> int | None:
    """The power of ten that brings a number into the column's unit, if there is one."""
    if part.unit == unit or _unit_key(part.unit) == _unit_key(unit) != "":
        return 0
    if not part.unit:
        if unit.lower() in _POWERS and part.suffix:  # 300K among kelvins, or 500k beside 1.2m
            return -_POWERS[unit.lower()]
        # 0.12 among percentages may be 0.12% or 12%.
        return None if unit == "%" and part.value(part.marks[0]) else 0
    family = next((units for units in _FAMILIES if part.unit in units and unit in units), None)
    return family[part.unit] - family[unit] if family else None


def _assumed_mark(
    cells: Written, parts: Sequence[_Parts | None], ambiguous: list[int], fitted: str
) -> tuple[str, CellError | None]:
    """The mark of a column whose marks are all followed by three digits, or else the refusal."""
    if mark := _expected_mark(cells, fitted):
        return mark, None
    first = parts[ambiguous[0]]
    assert first is not None
    own, other = ".," if "." in first.digits else ",."
    bare = [part.digits for part in parts if part and part.digits.isdecimal()]
    # With three decimals, 523 would be written 523.000.
    has_hundreds = sum(len(digits) == 3 for digits in bare) > 1 and max(map(len, bare)) == 3
    if (has_hundreds and len(ambiguous) >= 10) or (own == "," and first.is_round):
        return other, None
    if own == "." and not cells.style.doubts_points:
        return own, None
    one, two = (f"{Decimal(repr(first.value(mark))).normalize():f}" for mark in (own, other))
    problem = f"could be {one} or {two}. Convert the column to numbers first"
    return own, cells.refuse(ambiguous[0], problem)
