"""From the bytes of a user's file to its text."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from itertools import chain

_CHUNK = 1 << 16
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
    head = stream.read(4)
    # Detectors that rank readings as prose take short tables for Chinese. This one does not guess.
    codec = encoding or json.detect_encoding(head)
    errors = "surrogateescape" if not encoding and codec.startswith("utf-8") else "strict"
    chunks = chain([head], iter(lambda: stream.read1(_CHUNK), b""))  # A pipe is read as it comes.
    for number, piece in enumerate(codecs.iterdecode(chunks, codec, errors)):
        text = piece if number else piece.lstrip("\ufeff")
        if not text.isascii() and _STRAY.search(text):
            on_windows()
            text = text.translate(_WINDOWS)
        yield text
