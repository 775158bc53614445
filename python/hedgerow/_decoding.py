"""From the bytes of a user's file to its text."""

import codecs
import math
import re
from collections.abc import Callable, Iterator
from io import BufferedIOBase

from charset_normalizer import CharsetMatch, from_bytes

# Latin-1 is for the five bytes that Windows-1252 leaves undefined.
_WINDOWS = ("cp1252", "latin_1")
_ENCODINGS = ("utf_8", *_WINDOWS, "utf_16", "utf_32", "utf_16_le", "utf_16_be")
_CHUNK = 1 << 16
_CUT = re.compile(rb"[\x80-\xff]\Z|[\xd8-\xdb].\Z", re.S)


def decoded(
    stream: BufferedIOBase, on_windows: Callable[[], None], encoding: str | None = None
) -> Iterator[str]:
    """The text of a buffered stream, in pieces, without a byte-order mark.

    Without ``encoding``, it may be UTF-8, UTF-16, UTF-32 or Windows-1252. The first piece that is
    not plain ASCII decides, however late it comes. Windows-1252 is never more than a guess, so
    ``on_windows`` is called to say so. Raises UnicodeError for bytes that do not fit.
    """
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    is_first = True
    while chunk := stream.read1(_CHUNK):  # A slow pipe is answered as it comes.
        if decoder is None and (not chunk.isascii() or b"\0" in chunk):
            # A sample that ends within a character would rule out its own encoding.
            while _CUT.search(chunk[-2:]) and len(chunk) < 2 * _CHUNK and (more := stream.read(4)):
                chunk += more
            if (encoding := _encoding_of(chunk)) in _WINDOWS:
                on_windows()
            decoder = codecs.getincrementaldecoder(encoding)()
        text = decoder.decode(chunk) if decoder else chunk.decode("ascii")
        yield text.lstrip("\ufeff") if is_first else text
        is_first = False
    if decoder:
        yield decoder.decode(b"", final=True)


def _encoding_of(sample: bytes) -> str:
    # The library's own ranking is made for prose, and takes short tables for Chinese.
    matches = from_bytes(
        sample, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    best = min(matches, key=lambda match: (_is_garbled(match), _ENCODINGS.index(match.encoding)))
    if 8 * str(best).count("\0") > len(sample):
        raise UnicodeError("it has many zero bytes, but is not whole UTF-16 or UTF-32")
    return best.encoding


def _is_garbled(match: CharsetMatch) -> bool:
    """Tables and trees have commas or line ends, and next to no zero bytes."""
    text = str(match)
    return sum(map(text.count, ",\r\n")) <= 2 * text.count("\0")
