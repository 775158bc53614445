"""From a path or a pipe to its unpacked bytes."""

import bz2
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
from typing import Any

from hedgerow.cli._console import BadInput

SMALL_BYTES = 512 << 20  # Compressed content may always take this much memory.
_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read into a refusal that names the file."""
    try:
        yield
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise BadInput(f"{name}: the compressed file is damaged or cut short ({error})") from error
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror or error}") from error


def check_growth(name: str, unpacked: int, packed: int, factor: int, overhead: int = 0) -> None:
    """`overhead` is the memory that the content's cells take besides their own bytes."""
    if unpacked > factor * packed and unpacked + overhead > SMALL_BYTES:
        raise BadInput(
            f"{name} unpacks to over {factor:,} times its size, which is the limit for a large "
            "table. If it is a real one, save it as plain CSV"
        )


class Bytes(io.RawIOBase):
    """A stream that shows its first bytes in `head`, and counts those that were read."""

    def __init__(self, name: str, stream: Any, packed: "Bytes | None" = None) -> None:
        self._name, self._stream, self._packed = name, stream, packed
        self._size = self._count = self._cells = 0
        with reading(name):
            if packed is None and stream.seekable() and stream.tell() == 0:
                self._size = stream.seek(0, os.SEEK_END)
                stream.seek(0)
            self.head = stream.read(4096)
        self._unread = io.BytesIO(self.head)

    @classmethod
    def open(cls, path: str, name: str, stack: ExitStack) -> "Bytes":
        if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
            raise BadInput("no table was given: name a file, or pipe one in")
        with reading(name):
            file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))  # noqa: SIM115
        content = cls(name, file)
        for magic, unpack in _UNPACKERS.items():
            if content.head.startswith(magic):
                return cls(name, stack.enter_context(unpack(io.BufferedReader(content))), content)
        return content

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reading(self._name):
            data = self._unread.read(len(buffer)) or self._stream.read1(len(buffer))
        self._count += len(data)
        if self._packed:
            self._cells += len(data) - len(data.translate(None, b",;\t|\r\n"))
            check_growth(self._name, self._count, self._packed._count, 500, 16 * self._cells)
        buffer[: len(data)] = data
        return len(data)

    def share_read(self) -> float | None:
        raw = self._packed or self
        return raw._count / raw._size if raw._size else None

    def as_file(self, stack: ExitStack) -> Any:
        """The content as a file, for the formats that keep their index at the end."""
        if self._size:
            return self._stream
        try:
            file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            # A second handle writes, since one whose write has failed fails again as it closes.
            with open(file.fileno(), "wb", closefd=False) as copy:
                shutil.copyfileobj(self, copy)
        except OSError as error:
            raise OSError(error.errno, error.strerror, f"a copy of {self._name}") from error
        return file
