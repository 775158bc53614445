"""The differences in text that mean nothing, and the words for a missing value."""

import re
import unicodedata
from collections.abc import Collection, Container, Iterable
from typing import Any

_ODD_SPACES, _UNSEEN = re.compile("[\xa0\u202f\u2009]"), re.compile("[\u200b\ufeff\0]")
_DIRECTIONS = dict.fromkeys(map(ord, "\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2069"))
_SIGNS = str.maketrans("−–\u2019\u066a\u066b\u066c", "--'%.,") | _DIRECTIONS
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
# These are missing among categories too. pandas reads them as NaN.
NO_VALUE = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "<na>", "none"))
_MISSING = NO_VALUE | {"-", "--", "–", "—", ".", "?", "n.a.", "nat", "\\n", "nil", "missing"}
SHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)", re.I)
TRUTHS = {"false": 0, "true": 1}
# In a column that is known to be of booleans.
MORE_TRUTHS = TRUTHS | {"no": 0, "yes": 1, "n": 0, "y": 1, "f": 0, "t": 1}


def tidy(text: str) -> str:
    """A cell without the differences that nobody sees."""
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFC", _UNSEEN.sub("", _ODD_SPACES.sub(" ", text)))
    return text.strip().replace("\r\n", "\n").replace("\r", "\n")


def plain_digits(text: str) -> str:
    """A number, date or duration in any script, with ASCII's digits and signs."""
    text = unicodedata.normalize("NFKC", tidy(text)).translate(_SIGNS)
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)


def folded(text: str) -> str:
    """`text` without letter case or letter width. Saved models have hashes of this."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _UNSEEN.sub("", text))
    return text.casefold()


def plain_letters(text: str) -> str:
    """`folded`, without marks of direction, and with one i: Turkish pairs its cases otherwise."""
    return folded(text).translate(_DIRECTIONS).replace("\u0131", "i").replace("i\u0307", "i")


def category_key(text: str) -> str:
    """`text` without letter case, letter width or spare spaces."""
    return " ".join((text.lower() if text.isascii() else plain_letters(text)).split())


def name_key(name: str) -> str:
    """The same for the columns 'Weight (kg)' and 'weight_kg'."""
    return re.sub(r"[\s_()\[\].-]+", "", category_key(name)) or name


def respelled(
    keys: Collection[Any], known: Container[Any], wanted: Iterable[Any]
) -> tuple[list[Any], list[Any]]:
    """The keys, and the ``wanted`` ones that they still lack.

    An unknown key becomes a wanted one that is absent, if only their case or spacing differ.
    """
    absent = {name_key(str(x)): x for x in wanted if x not in keys}
    keys = [x if x in known else absent.pop(name_key(str(x)), x) for x in keys]
    return keys, list(absent.values())


def is_missing(text: str) -> bool:
    """Whether `text` stands for no value, in a column of numbers or dates."""
    return text.strip().lower() in _MISSING or SHEET_ERROR.fullmatch(text) is not None
