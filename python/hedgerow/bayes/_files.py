"""Reads tree files: their compression and encoding here, their syntax in C++."""

import gzip
import io
import os
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hedgerow._arguments import finite_number
from hedgerow._atomic import check_path
from hedgerow._core import rooted_tree as _core
from hedgerow._decoding import decoded
from hedgerow._wording import show, warn
from hedgerow.bayes._tree import RootedTree, from_text

MAX_TEXT_BYTES = 4 << 30
# A gzip file may always expand to this size, and past it by at most this factor.
SMALL_TEXT_BYTES = 256 << 20
MAX_EXPANSION = 100
# Ctrl-C is seen between chunks.
_CHUNK = 1 << 22
_OTHER_ARCHIVES = {
    b"PK\x03\x04": "zip",
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ\x00": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
}


def read_tree(path: str | os.PathLike[str]) -> RootedTree:
    """Read the first tree of a Newick or NEXUS file, which may be compressed with gzip.

    The content tells the format, not the file's name. Names stay as written, underscores included.
    Annotations are kept for the trees that results write. If no branch has a length, each gets
    length 1, with a warning.

    Raises
    ------
    ValueError
        With the file, the line, the column and the cause.
    """
    return _read(path, 1)[0]


def read_trees(path: str | os.PathLike[str], *, burn_in: float = 0.0) -> list[RootedTree]:
    """Read all the trees of a file, such as a posterior sample. See `read_tree`.

    `burn_in` is the share to drop from the start, such as 0.1. A comment such as ``[&W 0.25]``
    before a tree gives its `weight`.
    """
    burn_in = finite_number("burn_in", burn_in, below=1)
    return _read(path, _core.MAX_TREES + 1, burn_in)


def _read(path: str | os.PathLike[str], wanted: int, burn_in: float = 0) -> list[RootedTree]:
    source = check_path(path)
    if source.lstrip().startswith("(") and source.rstrip().endswith(";"):
        raise ValueError(f"path must name a file, got {show(path)}: use RootedTree.from_newick")
    try:
        with Path(source).open("rb") as file:
            text = _as_utf8(_contents(file), source)
        trees = _core.read_trees(np.frombuffer(text, np.uint8), wanted)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
    # 0.29 * 100 is just below 29.
    first = min(int(burn_in * len(trees) + 1e-9), len(trees) - 1)
    return from_text(trees[first:], source)


def _contents(file: BinaryIO) -> bytearray:
    size = os.fstat(file.fileno()).st_size
    text = _read_up_to(file, MAX_TEXT_BYTES) if size <= MAX_TEXT_BYTES else None
    if text is None:
        raise ValueError(f"a tree file may have at most {MAX_TEXT_BYTES:,} bytes")
    for magic, kind in _OTHER_ARCHIVES.items():
        if text.startswith(magic):
            raise ValueError(f"this is a {kind} file: unpack it, or compress it with gzip")
    if not text.startswith(b"\x1f\x8b"):
        return text
    try:
        return _decompress(bytes(text))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip data is damaged or cut off ({error})") from None


def _read_up_to(file: BinaryIO | gzip.GzipFile, limit: int) -> bytearray | None:
    """All that is left, or None if that is more than `limit` bytes."""
    text = bytearray()
    while chunk := file.read(_CHUNK):
        if len(text) + len(chunk) > limit:
            return None
        text += chunk
    return text


def _decompress(data: bytes) -> bytearray:
    limit = min(max(SMALL_TEXT_BYTES, MAX_EXPANSION * len(data)), MAX_TEXT_BYTES)
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
        text = _read_up_to(file, SMALL_TEXT_BYTES)
        # A large text is measured before it is kept, so that a refusal costs little memory.
        if text is None and file.seek(limit + 1) <= limit:
            file.rewind()
            text = _read_up_to(file, limit)
    if text is None:
        raise ValueError(
            f"decompressed, the file is larger than the limit of {limit:,} bytes: gzip may expand "
            f"to {SMALL_TEXT_BYTES >> 20} MiB, or {MAX_EXPANSION} times its size up to "
            f"{MAX_TEXT_BYTES >> 30} GiB. A plain file may have {MAX_TEXT_BYTES >> 30} GiB"
        )
    return text


def _as_utf8(text: bytearray, source: str) -> bytearray:
    # Most trees are ASCII, and then need no second copy.
    if text.isascii() and b"\0" not in text[:4]:
        return text
    notice = f"{source} is not UTF-8, and was read as Windows-1252: check accented names"
    result = bytearray()
    try:
        for piece in decoded(io.BytesIO(text), lambda: warn(notice)):
            result += piece.encode()
    except UnicodeError as error:
        raise ValueError(f"this is a binary file, or damaged text: {error}") from None
    return result
