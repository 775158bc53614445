"""The bytes of a model file: safetensors, whose last tensor is a checksum of all before it.

The safetensors library reads these files, but is not used on them here. It cannot hash the bytes
that it reads or writes, and it orders the header differently on every run.
"""

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np
import xxhash
from numpy.typing import NDArray

from hedgerow._core import __version__

FORMAT_VERSION = 3
CHECKSUM = "checksum"
DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype("?"),
    **{f"U{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"I{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"F{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
_DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_CHECKSUM_BYTES = 16
_MAX_HEADER_BYTES = 100_000_000  # The limit of safetensors itself.
_MAX_DIMENSIONS = 32
_CHUNK_BYTES = 1 << 19  # Small enough to be hashed from the cache, and for Ctrl-C to get through.

Tensors = dict[str, NDArray[Any]]
_Layout = list[tuple[str, np.dtype[Any], list[int]]]


def write(file: BinaryIO, fields: Mapping[str, str], tensors: Tensors) -> None:
    """Write the header's text fields and the tensors, which may have any layout and byte order."""
    # The widest come first, so that each is aligned for readers that map the file.
    ordered = sorted(tensors.items(), key=lambda item: -item[1].itemsize)
    versions = {"format_version": str(FORMAT_VERSION), "hedgerow_version": __version__}
    header: dict[str, object] = {"__metadata__": {"format": "hedgerow", **versions, **fields}}
    offset = 0
    for name, array in [*ordered, (CHECKSUM, np.empty(_CHECKSUM_BYTES, np.uint8))]:
        header[name] = {
            "dtype": _DTYPE_NAMES[array.dtype.newbyteorder("<")],
            "shape": array.shape,
            "data_offsets": [offset, offset + array.nbytes],
        }
        offset += array.nbytes
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _MAX_HEADER_BYTES:
        raise ValueError(f"its {len(tensors):,} arrays are too many for a safetensors header")

    head = len(text).to_bytes(8, "little") + text
    digest = xxhash.xxh3_128(head)
    file.write(head)
    for _, array in ordered:
        for chunk in _chunks(np.ascontiguousarray(array, array.dtype.newbyteorder("<"))):
            digest.update(chunk)
            file.write(chunk)
    file.write(digest.digest())


def read(file: BinaryIO) -> tuple[dict[str, str], Tensors]:
    """The header's text fields and the tensors of a whole, unchanged file."""
    head, header = _read_header(file)
    fields = _check_fields(header.pop("__metadata__", None))
    layout, size = _check_layout(header)
    if file.seekable():
        if (found := file.seek(0, os.SEEK_END)) != len(head) + size:
            raise damaged(f"it has {found:,} bytes and should have {len(head) + size:,}")
        file.seek(len(head))

    digest = xxhash.xxh3_128(head)
    tensors: Tensors = {}
    for name, dtype, shape in layout[:-1]:
        # Views of one buffer would keep every row alive, forgotten ones too, while any is in use.
        array = np.empty(shape, dtype)
        for chunk in _chunks(array):
            if file.readinto(chunk) != len(chunk):  # type: ignore[attr-defined]
                raise damaged("it ends early")
            digest.update(chunk)
        tensors[name] = array.astype(dtype.newbyteorder("="), copy=False)
    if file.read(_CHECKSUM_BYTES + 1) != digest.digest():
        raise damaged("its checksum does not match its contents")
    return fields, tensors


def damaged(reason: str) -> ValueError:
    return ValueError(f"the file is damaged: {reason}")


def _chunks(array: NDArray[Any]) -> Iterator[memoryview]:
    data = array.reshape(-1).view(np.uint8).data
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))


def _read_header(file: BinaryIO) -> tuple[bytes, dict[str, Any]]:
    start = file.read(9)
    length = int.from_bytes(start[:8], "little")
    if start[8:] != b"{" or not 2 <= length <= _MAX_HEADER_BYTES:
        raise ValueError(f"it is not a hedgerow model{_guess_kind(start)}")
    head = start + file.read(length - 1)
    if len(head) != 8 + length:
        raise damaged("it ends inside its header")
    try:
        return head, json.loads(head[8:].decode())
    except (ValueError, RecursionError):
        raise damaged("its header is not JSON") from None


def _guess_kind(start: bytes) -> str:
    if not start:
        return ": the file is empty"
    if start[0] == 0x80 and start[1:2] in (b"\2", b"\3", b"\4", b"\5"):
        return ": it looks like a pickle, which could run code, so open it only if you trust it"
    if start.startswith((b"\x1f\x8b", b"PK\3\4")):
        return ": it looks like a compressed file or an archive"
    if start == b"version h":
        return ": it looks like a Git LFS pointer"
    return ""


def _check_fields(fields: object) -> dict[str, str]:
    if not isinstance(fields, dict) or fields.get("format") != "hedgerow":
        raise ValueError("it is a safetensors file, but not a hedgerow model")
    if not all(isinstance(value, str) for value in fields.values()):
        raise damaged("its header has a field that is not text")
    version = fields.get("format_version", "")
    if not (version.isascii() and version.isdecimal() and len(version) < 10 and int(version) > 0):
        raise damaged(f"its format version is {version!r:.40}")
    # This comes before the checksum, which a later format may compute in another way.
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, from a newer release "
            f"(hedgerow {fields.get('hedgerow_version')!r:.40}), and hedgerow {__version__} reads "
            f"up to version {FORMAT_VERSION}: upgrade hedgerow"
        )
    return fields


def _check_layout(header: dict[str, Any]) -> tuple[_Layout, int]:
    """The tensors in order, which must follow each other without gaps, and their size."""
    spans = []
    for name, entry in header.items():
        match entry:
            case {"dtype": str(dtype), "shape": list(shape), "data_offsets": [start, end]} if (
                dtype in DTYPES
                and len(shape) <= _MAX_DIMENSIONS
                and all(type(n) is int and 0 <= n < 2**63 for n in (*shape, start, end))
                and math.prod(filter(None, shape)) < 2**60
                and math.prod(shape) * DTYPES[dtype].itemsize == end - start
            ):
                spans.append((start, end, name, DTYPES[dtype], shape))
            case _:
                raise damaged(f"its header describes the tensor {name!r:.80} wrongly")
    layout: _Layout = []
    offset = 0
    for start, end, name, kind, shape in sorted(spans, key=lambda span: span[:2]):
        if start != offset:
            raise damaged(f"the tensor {name!r:.80} does not start where the last one ends")
        layout.append((name, kind, shape))
        offset = end
    if layout[-1:] != [(CHECKSUM, DTYPES["U8"], [_CHECKSUM_BYTES])]:
        raise damaged("it does not end with a checksum")
    return layout, offset
