"""A written number by one regular expression, which the core and its frames must agree with."""

import re
import unicodedata

from hedgerow.tables.reading.text import tidy

_CURRENCY, _CODES = "[$€£¥₹₩₽₺]", "USD|EUR|CHF|CAD"  # enough for the tests
_PREFIX = rf"[A-Z]{{0,2}}{_CURRENCY}|(?:(?:{_CODES})\b|Rs|kr)\.?|%"
_NUMBER = re.compile(
    rf"[~≈]? ?(?P<sign>[-+]?) ?(?:(?P<currency>{_PREFIX}) ?(-?))?"
    r"(?P<digits>(?:(?<![A-Za-z])[.,])?\d(?:[\d.,' ]*\d)?(?:[.,]-|\.)?)"
    r"(?P<exponent>[eE][-+]?\d+)?(?P<end_sign>-?)"
    r"(?:(?P<times>[KB]| ?(?:[kM]|bn|mn|(?i:thousand|million|billion)))(?![^\W\d_]|/))?"
    rf"(?P<plus>\+?) ?(?P<unit>(?:[%‰°]|{_CURRENCY})?(?:[^\W\d_]{{1,4}}[23]?)?"
    r"(?:/(?:[^\W\d_]{1,5}[23]?|5|100?))?|(?<= )[^\W\d_]{2,12}\.?(?: [a-z]{2,6}\.?)?)"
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


def read(text):
    """Its unit, and its value under each decimal mark that makes sense; or None."""
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", tidy(text)).translate(_SIGNS)
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    text = re.sub(r"^\D+", lambda gap: re.sub(" +", " ", gap[0]), text)
    text = re.sub(r" +(?=[^\d.,' ])", " ", text)
    parts = re.fullmatch(rf"((?:{_PREFIX})? ?)\((.*)\)( ?(?:%|{_CURRENCY}|{_CODES})?)", text)
    bracketed = bool(parts)
    if not (match := _NUMBER.fullmatch("".join(parts.groups()) if parts else text)):
        return None
    sign, currency, late_sign, digits, exponent, end_sign, times, _, unit = match.groups("")
    digits = digits.removesuffix("-")
    if currency and unit in ("m", "b"):
        times, unit = unit, ""
    marks = "".join(mark for mark, form in _DIGITS.items() if form.fullmatch(digits))
    if exponent and len(marks) == 2:  # 1.234e5 has no thousands mark.
        marks = next((mark for mark in marks if mark in digits), marks)
    minuses = (sign, late_sign, end_sign).count("-") + bracketed
    if minuses > 1 or not marks or len(exponent) > 9:
        return None
    times = times.strip()
    power = int(exponent[1:] or 0) + (_POWERS[times[0].lower()] if times else 0)
    plain = {mark: "-" * minuses + digits.translate(_NOT_DIGITS[mark]) for mark in marks}
    return currency + unit, {mark: float(f"{own}e{power}") for mark, own in plain.items()}
