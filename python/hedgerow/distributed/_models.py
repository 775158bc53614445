"""Fitting a HedgerowClassifier or a HedgerowRegressor on a cluster."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import pickle
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from distributed import Client, Future

from hedgerow._types import Array, Ints
from hedgerow.distributed._reading import Chunk, Chunks, concatenated, large_graphs, read
from hedgerow.distributed._scheduling import cancelling, grow_in_ranges
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._parts import FitInParts, Grower, Projector
from hedgerow.tables._table import Table


@sizeof.register(Table)  # type: ignore[untyped-decorator]
def _size_of_table(table: Table) -> int:
    cells = [x if isinstance(x, np.ndarray) else [x.codes, x.values] for x in table.others.values()]
    return int(sizeof([table.block, *cells]))


def fit_model(client: Client, fit: FitInParts, data: dict[str, Any], split: str) -> BaseHedgerow:
    chunks = read(client, fit.reader, data)
    with cancelling(client, chunks.futures):
        facts = client.gather(client.map(attrgetter("y", "ids"), chunks.futures))
        labels, names = zip(*facts, strict=True)
        fit.choose(concatenated(labels), None if data["ids"] is None else concatenated(names))
        projector, grower = fit.learn_sample(_results(_take(client, chunks, fit.sample)))
        if len(fit.sample) < len(fit.kept):
            tables, sent = _take(client, chunks, fit.kept), _send(client, projector)
            points = [client.submit(Projector.points, sent, table) for table in tables]
            structures = _grow(client, fit, grower, points) if split == "trees" else []
            fit.learn_all(_results(tables), np.concatenate(client.gather(points)), structures)
    return fit.finish()


def _rows_of(chunk: Chunk, rows: Ints) -> Any:
    return chunk.table.take(rows)


def _take(client: Client, chunks: Chunks, positions: Ints) -> list[Future[Table]]:
    """The rows at these sorted positions, as a future table for each chunk that has some."""
    pieces = np.split(positions, np.searchsorted(positions, chunks.starts[1:]))
    with large_graphs():
        return [
            client.submit(_rows_of, chunk, rows - start, pure=False)
            for chunk, start, rows in zip(chunks.futures, chunks.starts, pieces, strict=True)
            if len(rows)
        ]


def _results(tables: Sequence[Future[Table]]) -> Iterator[Table]:
    """One at a time, so that the client never holds the rows twice."""
    return (table.result() for table in tables)


def _send(client: Client, value: object) -> Future[Any]:
    """In the graph, it outlives any worker. Pickled whole, its arrays arrive aligned."""
    with large_graphs():
        return client.submit(pickle.loads, pickle.dumps(value), pure=False)


def _grow(
    client: Client, fit: FitInParts, grower: Grower, points: list[Future[Array]]
) -> list[dict[str, Array]]:
    job = _send(client, grower), client.submit(np.concatenate, points)
    (ranges,) = grow_in_ranges(
        client, Grower.structure, [job], [len(grower.rules)], fit.settings.verbose
    )
    return list(client.gather(ranges))
