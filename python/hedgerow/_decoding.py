"""From the bytes of a user's file to its text."""

import codecs
from collections.abc import Callable, Iterator
from io import BufferedIOBase

_HEAD, _CHUNK = 1 << 12, 1 << 16
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be", "cp1252")


def decoded(
    stream: BufferedIOBase, on_windows: Callable[[], None], encoding: str | None = None
) -> Iterator[str]:
    """The text of a buffered stream, in pieces, without a byte-order mark.

    Without ``encoding``, the first piece that is not ASCII says whether it is UTF-8, UTF-16, UTF-32
    or Windows-1252, which ``on_windows`` is told. Raises UnicodeError with the line that differs.
    """
    decoder, line, is_windows = encoding and codecs.getincrementaldecoder(encoding)(), 1, False
    data, is_first = stream.read(_HEAD), True
    while data:
        if b"\0" not in data:  # Whole lines keep characters whole, except in UTF-16 and UTF-32.
            data += stream.readline(_CHUNK)
        if not decoder and (not data.isascii() or (is_first and b"\0" in data)):
            import chardet  # Here, as most files are ASCII and are read without it.

            found = chardet.detect(data, include_encodings=_ENCODINGS, compat_names=False)
            decoder = codecs.getincrementaldecoder(encoding := found["encoding"] or "utf-8")()
            if is_windows := encoding == "cp1252":
                on_windows()
        if is_windows:
            _refuse_utf8(data, line)
        try:
            text = decoder.decode(data) if decoder else data.decode()
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise UnicodeError(f"line {line} is not {encoding} text") from None
        yield text.lstrip("\ufeff") if is_first else text
        data, is_first, line = stream.read1(_CHUNK), False, line + text.count("\n")
    if decoder and decoder.getstate()[0]:
        raise UnicodeError(f"line {line} is cut short, inside a character")


def _refuse_utf8(data: bytes, first: int) -> None:
    """Windows-1252 takes nearly any bytes, and would garble the lines that are in UTF-8."""
    for number, line in enumerate(data.splitlines(), first):
        if not line.isascii() and line.decode(errors="ignore").encode() == line:
            raise UnicodeError(f"line {number} is in UTF-8, and other lines are not")
