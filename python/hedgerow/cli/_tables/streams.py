"""From a path or a pipe to bytes and text: compression, kind of file and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from hedgerow.cli._console import BadInput, quoted
from hedgerow.cli._tables.rows import Source

_HEAD = 4096
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_MARKS = {  # UTF-32 first: its mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class _Replayed(io.RawIOBase):
    """A stream with its first bytes put back, as a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read into a refusal that names the file."""
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise BadInput(f"{name}: the compressed file is damaged or cut short ({error})") from error
    except UnicodeError as error:
        raise BadInput(f"{name}: the text is cut short or in another encoding ({error})") from error
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror or error}") from error


class Bytes:
    """The unpacked content of a file or of standard input, with its first bytes in `head`."""

    def __init__(self, source: Source, stack: ExitStack) -> None:
        self._source, self._stack = source, stack
        if source.options.path != "-":
            self._file: IO[bytes] = stack.enter_context(Path(source.options.path).open("rb"))  # noqa: SIM115
        elif sys.stdin is None or sys.stdin.isatty():
            raise BadInput("no table was given: name a file, or pipe one in")
        else:
            self._file = sys.stdin.buffer
        self._size = 0
        if self._file.seekable() and self._file.tell() == 0:
            self._size = self._file.seek(0, os.SEEK_END)
            self._file.seek(0)
        self._packed = False
        self._look_into(self._file)
        for magic, unpack in _UNPACKERS.items():
            if self.head.startswith(magic):
                self._packed = True
                self._look_into(stack.enter_context(unpack(self._stream)))
                break

    def _look_into(self, stream: IO[bytes]) -> None:
        self.head = stream.read(_HEAD)
        self._stream = io.BufferedReader(_Replayed(self.head, stream), 1 << 16)

    def share_read(self) -> float | None:
        return self._file.tell() / self._size if self._size else None

    def seekable(self) -> IO[bytes]:
        """The content as a file, for the formats that keep their index at the end."""
        file = self._file
        if self._packed or not self._size:
            file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._stream, file)
        file.seek(0)
        return file

    def text(self) -> IO[str]:
        encoding = self._source.options.encoding or _wide_encoding(self.head)
        if encoding:
            try:
                return io.TextIOWrapper(self._stream, encoding, newline="")
            except LookupError as error:
                raise BadInput(f"--encoding: {quoted(encoding)} is not a known encoding") from error
        if sum(0 < byte < 9 or 13 < byte < 26 for byte in self.head) > len(self.head) / 50:
            raise BadInput(f"{self._source.name} is not a table: expected text, xlsx or Parquet")
        # Deciding at each stray byte also serves a file whose first accent comes late.
        codecs.register_error("hedgerow.windows", self._as_windows)
        return io.TextIOWrapper(self._stream, "utf-8-sig", "hedgerow.windows", newline="")

    def _as_windows(self, error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeDecodeError)
        self._source.notice(
            "encoding",
            f"{self._source.name} is not UTF-8, and was read as Windows-1252; "
            "--encoding names another",
            count=0,
        )
        byte = error.object[error.start : error.start + 1]
        return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 8, 10 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
