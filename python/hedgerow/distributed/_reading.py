"""From the caller's collections to tables on the workers. The client sees only their sizes."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed
from dask.sizeof import sizeof
from distributed import Client, Future

from hedgerow._ids import as_ids, id_array
from hedgerow.distributed._table import Cuts, deal, join
from hedgerow.forest._base import Recipe

_Converter = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Chunks:
    """The checked chunks of the input that are not empty, each a future."""

    tables: list[Future[Any]]
    starts: list[int]
    count: int
    nbytes: int
    header: Any  # X with no rows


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


def read(
    client: Client, in_memory: _Converter, check: Callable[..., Any], X: Any, y: Any, ids: Any
) -> Chunks:
    """Compute the inputs once, and pair their rows by position, however each is chunked.

    On the workers, ``check`` takes a chunk's first position, its X, and the `Cuts` of y and ids.
    """
    given = {"X": X, "y": y, "ids": ids}
    lazy = {name: _as_chunks(in_memory, name, v) for name, v in given.items() if v is not None}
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

    def cuts(name: str, start: int, end: int) -> Cuts | None:
        return _cuts(chunks[name], bounds[name], start, end) if name in chunks else None

    filled = [k for k, fact in enumerate(facts["X"]) if fact[0]]
    spans = [(bounds["X"][k], bounds["X"][k + 1]) for k in filled]
    tables = [
        client.submit(
            check,
            span[0],
            chunks["X"][k],
            cuts("y", *span),
            cuts("ids", *span),
            pure=False,
        )
        for k, span in zip(filled, spans, strict=True)
    ]
    nbytes = sum(fact[1] for fact in facts["X"])
    return Chunks(tables, [start for start, _ in spans], count, nbytes, facts["X"][filled[0]][2])


def _as_chunks(in_memory: _Converter, name: str, data: Any) -> list[Delayed]:
    # Optimized one by one, X and y would each repeat the work that they share. After a shuffle or
    # a join, their rows could then come in different orders.
    if is_frame(data):
        return list(data.to_delayed(optimize_graph=False))
    if is_dask_collection(data):
        return list(whole_rows(data, name).to_delayed(optimize_graph=False).ravel())
    data = id_array(as_ids(data)) if name == "ids" else in_memory(name, data)
    return [delayed(data, traverse=False)]


def _measure(chunk: Any) -> tuple[int, int, Any]:
    header = chunk.iloc[:0] if hasattr(chunk, "iloc") else np.empty((0, *chunk.shape[1:]))
    return chunk.shape[0], sizeof(chunk), header


def _cuts(chunks: Sequence[Future[Any]], bounds: list[int], start: int, end: int) -> Cuts:
    first, last = np.searchsorted(bounds, start, "right") - 1, np.searchsorted(bounds, end)
    return [
        (chunks[k], max(start - bounds[k], 0), end - bounds[k])
        for k in range(first, last)
        if bounds[k + 1] > bounds[k]
    ]


def gather_parts(
    client: Client, recipe: Recipe, chunks: Chunks, seed: int, parts: int
) -> list[Future[Any]]:
    """Deal the rows into this many future tables, each in the order of the input."""
    if parts == 1:
        return [client.submit(join, recipe, *chunks.tables, pure=False)]
    dealt = [
        client.submit(deal, table, seed, start, parts, pure=False)
        for table, start in zip(chunks.tables, chunks.starts, strict=True)
    ]
    return [
        client.submit(
            join, recipe, *client.map(operator.getitem, dealt, [part] * len(dealt)), pure=False
        )
        for part in range(parts)
    ]
