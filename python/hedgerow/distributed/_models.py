"""Fitting a HedgerowClassifier or a HedgerowRegressor on a cluster."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from distributed import Client, Future

from hedgerow._ids import as_ids, id_array
from hedgerow._types import Array, Ints
from hedgerow.distributed._reading import Chunks, large_graphs, read
from hedgerow.distributed._scheduling import cancelling, submit_ranges, wait_for_trees
from hedgerow.distributed._table import Cuts, concatenated, in_whole_input, joined
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._parts import FitInParts, Grower, Projector, Reader
from hedgerow.tables._table import Table


@dataclass(frozen=True)
class _Chunk:
    table: Table
    y: Array
    ids: Array | None

    def __sizeof__(self) -> int:
        """Dask places, moves and spills results by their size."""
        others = self.table.others.values()
        cells = [x if isinstance(x, np.ndarray) else [x.codes, x.values] for x in others]
        return int(sizeof([self.table.block, *cells, self.y, self.ids]))


def fit_model(
    client: Client, fit: FitInParts, X: Any, y: Any, ids: Any, *, splits_trees: bool
) -> BaseHedgerow:
    chunks = read(client, partial(_in_memory, fit.reader), partial(_check, fit.reader), X, y, ids)
    with cancelling(client, chunks.tables):
        facts = client.gather(client.map(attrgetter("y", "ids"), chunks.tables))
        labels, names = zip(*facts, strict=True)
        fit.choose(concatenated(labels), None if ids is None else concatenated(names))
        projector, grower = fit.learn_sample(_results(_take(client, chunks, fit.sample)))
        if len(fit.sample) < len(fit.kept):
            tables, sent = _take(client, chunks, fit.kept), _send(client, projector)
            points = [client.submit(Projector.points, sent, table) for table in tables]
            structures = _grow(client, fit, grower, points) if splits_trees else []
            fit.learn_all(_results(tables), np.concatenate(client.gather(points)), structures)
    return fit.finish()


def _in_memory(reader: Reader, name: str, data: Any) -> Any:
    return reader.table(data) if name == "X" else reader.targets(data)


def _check(reader: Reader, start: int, X: Any, y: Cuts, ids: Cuts | None) -> _Chunk:
    """The chunk that begins at row ``start``, as ``fit`` would take it."""
    try:
        table, targets = reader.table(X), reader.targets(joined(y))
        names = None if ids is None else id_array(as_ids(joined(ids), len(table)))
    except ValueError as error:
        raise in_whole_input(error, start) from None
    return _Chunk(table, targets, names)


def _rows_of(chunk: _Chunk, rows: Ints) -> Table:
    return chunk.table.take(rows)


def _take(client: Client, chunks: Chunks, positions: Ints) -> list[Future[Table]]:
    """The rows at these sorted positions, as a future table for each chunk that has some."""
    pieces = np.split(positions, np.searchsorted(positions, chunks.starts[1:]))
    with large_graphs():
        return [
            client.submit(_rows_of, chunk, rows - start, pure=False)
            for chunk, start, rows in zip(chunks.tables, chunks.starts, pieces, strict=True)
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
    (ranges,), sizes = submit_ranges(client, Grower.structure, [job], [len(grower.rules)])
    wait_for_trees(client, sizes, verbose=fit.settings.verbose)
    return list(client.gather(ranges))
