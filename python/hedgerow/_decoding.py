"""From the bytes of a user's file to its text."""

import codecs
import re
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from itertools import chain

_HEAD, _CHUNK = 1 << 12, 1 << 16
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be")
_STRAY = re.compile("[\udc80-\udcff]")
# By the surrogate that stands for each byte. Windows-1252 leaves five bytes to Latin-1.
_WINDOWS = {0xDC00 + n: bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(128, 256)}


def decoded(
    stream: BufferedIOBase, on_windows: Callable[[], None], encoding: str | None = None
) -> Iterator[str]:
    """The text of a buffered stream, in pieces, without a byte-order mark.

    Without ``encoding``, it may be UTF-8, UTF-16 or UTF-32. A byte that is not UTF-8 is taken for
    Windows-1252, since a file that two programs wrote may mix them, and ``on_windows`` is called
    to say so. Raises UnicodeError for bytes that do not fit.
    """
    import chardet  # Here, as most trees are ASCII and are read without it.

    head = stream.read(_HEAD)
    found = chardet.detect(head, include_encodings=_UNICODE, no_match_encoding="utf-8")["encoding"]
    codec = encoding or (found if found and found != "ascii" else "utf-8")
    errors = "surrogateescape" if not encoding and codec.lower().startswith("utf-8") else "strict"
    chunks = chain([head], iter(lambda: stream.read1(_CHUNK), b""))  # A pipe is read as it comes.
    for number, piece in enumerate(codecs.iterdecode(chunks, codec, errors)):
        text = piece if number else piece.lstrip("\ufeff")
        if not text.isascii() and _STRAY.search(text):
            on_windows()
            text = text.translate(_WINDOWS)
        yield text
