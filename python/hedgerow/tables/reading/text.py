"""The differences in text that mean nothing, and the words for a missing value."""

import re
import unicodedata

_ODD_SPACES, _UNSEEN = re.compile("[\xa0\u202f\u2009]"), re.compile("[\u200b\ufeff\0]")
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


def folded(text: str) -> str:
    """`text` without letter case or letter width."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _UNSEEN.sub("", text))
    return text.casefold()


def category_key(text: str) -> str:
    """`text` without letter case, letter width or spare spaces."""
    return " ".join(folded(text).split())


def name_key(name: str) -> str:
    """The same for the columns 'Weight (kg)' and 'weight_kg'."""
    return re.sub(r"[\s_()\[\].-]+", "", category_key(name)) or name


def is_missing(text: str) -> bool:
    """Whether `text` stands for no value, in a column of numbers or dates."""
    return text.strip().lower() in _MISSING or SHEET_ERROR.fullmatch(text) is not None
