"""From the caller's collections to tables on the workers. The client sees only their sizes."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from distributed import Client, Future

from hedgerow._ids import as_ids
from hedgerow._types import Array

# Chunks of y or of ids, each with the part of it that goes with a chunk of X.
_Cuts = Sequence[tuple[Any, int, int]]


class Chunk(NamedTuple):
    """Some rows as the reader gave them, with any targets and ids."""

    table: Any
    y: Any
    ids: Any


class Reader(NamedTuple):
    """Checks and converts as ``fit`` would."""

    table: Callable[[Any], Any]
    targets: Callable[[Any], Any]
    # On the workers, it takes each chunk with the position of its first row.
    complete: Callable[[Chunk, int], Chunk] | None = None


class Chunks(NamedTuple):
    """The chunks of the input that are not empty."""

    futures: list[Future[Chunk]]
    starts: list[int]
    rows: int
    nbytes: int


@contextmanager
def large_graphs() -> Iterator[None]:
    """What travels in the graph outlives any worker. Dask advises scattering, which does not."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def is_frame(data: object) -> bool:
    return is_dask_collection(data) and hasattr(data, "map_partitions")


def whole_rows(X: Any, name: str = "X") -> da.Array:
    """The Dask array, with no row cut into several chunks."""
    if not isinstance(X, da.Array):
        raise TypeError(f"{name} must be a Dask array or data frame, got a {type(X).__name__}")
    if X.ndim != 2 and (name == "X" or X.ndim != 1):
        expected = "(rows, columns)" if name == "X" else "(rows,)"
        raise ValueError(f"{name} must have the shape {expected}, got {X.shape}")
    if X.ndim == 2 and X.numblocks[1] > 1:
        X = X.rechunk({1: -1})
    rows: da.Array = X
    return rows


def read(client: Client, reader: Reader, data: dict[str, Any]) -> Chunks:
    """Compute X, y and ids once, and pair their rows by position, however each is chunked."""
    if data["y"] is None:
        reader.targets(None)  # Refuses, if the model needs targets.
    lazy = {name: _as_chunks(reader, name, each) for name, each in data.items() if each is not None}
    with large_graphs():
        computed = iter(
            client.compute([c for chunks in lazy.values() for c in chunks], optimize_graph=False)
        )
    chunks = {name: [next(computed) for _ in lazy[name]] for name in lazy}
    facts = client.gather({name: client.map(_measure, chunks[name]) for name in chunks})
    bounds = {name: np.cumsum([0, *(fact[0] for fact in facts[name])]).tolist() for name in facts}
    count = bounds["X"][-1]
    if count == 0:
        raise ValueError("X must have at least one row, got none")
    for name, (*_, total) in bounds.items():
        if total != count:
            raise ValueError(f"{name} must have one entry for each of {count} rows, got {total}")

    def cuts(name: str, start: int, end: int) -> _Cuts | None:
        return _cuts(chunks[name], bounds[name], start, end) if name in chunks else None

    futures, starts = [], []
    for X, (start, end) in zip(chunks["X"], pairwise(bounds["X"]), strict=True):
        if start < end:
            own = X, cuts("y", start, end), cuts("ids", start, end)
            futures.append(client.submit(_checked, reader, start, *own, pure=False))
            starts.append(start)
    return Chunks(futures, starts, count, sum(nbytes for _, nbytes in facts["X"]))


def _as_chunks(reader: Reader, name: str, data: Any) -> list[Delayed]:
    # Optimized one by one, X and y would each repeat the work that they share. After a shuffle or
    # a join, their rows could then come in different orders.
    if is_frame(data):
        return list(data.to_delayed(optimize_graph=False))
    if is_dask_collection(data):
        return list(whole_rows(data, name).to_delayed(optimize_graph=False).ravel())
    convert = reader.table if name == "X" else reader.targets
    return [delayed(as_ids(data) if name == "ids" else convert(data), traverse=False)]


def _measure(chunk: Any) -> tuple[int, int]:
    return chunk.shape[0], sizeof(chunk)


def _cuts(chunks: Sequence[Future[Any]], bounds: list[int], start: int, end: int) -> _Cuts:
    first, last = np.searchsorted(bounds, start, "right") - 1, np.searchsorted(bounds, end)
    return [
        (chunks[k], max(start - bounds[k], 0), end - bounds[k])
        for k in range(first, last)
        if bounds[k + 1] > bounds[k]
    ]


def _checked(reader: Reader, start: int, X: Any, y: _Cuts | None, ids: _Cuts | None) -> Chunk:
    def joined(cuts: _Cuts) -> Array:
        return concatenated([np.asarray(chunk)[begin:end] for chunk, begin, end in cuts])

    try:
        table, targets = reader.table(X), None if y is None else reader.targets(joined(y))
        names = None if ids is None else as_ids(joined(ids), len(table))
        chunk = Chunk(table, targets, names)
        return reader.complete(chunk, start) if reader.complete else chunk
    except ValueError as error:
        raise in_whole_input(error, start) from None


def in_whole_input(error: ValueError, start: int) -> ValueError:
    """The error, with its row numbers counted from the start of the input and not of the chunk."""
    numbered = r"\b(in row |(?<=, )row |to rows |(?<=\d) and (?=\d+, which differ))(\d+)"
    return ValueError(re.sub(numbered, lambda m: f"{m[1]}{int(m[2]) + start}", str(error)))


def concatenated(arrays: Sequence[Array]) -> Array:
    if len(arrays) == 1:
        return arrays[0]
    # NumPy would make text of numbers, which must stay as they are to be refused.
    is_mixed = len({array.dtype.kind in "SU" for array in arrays}) > 1
    return np.concatenate(arrays, dtype=object if is_mixed else None)
