"""Fitting a HedgerowClassifier or a HedgerowRegressor on a cluster."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
from dask.sizeof import sizeof
from distributed import Client, Future

from hedgerow._core.counting import Forest
from hedgerow._core.stream import choose_sample
from hedgerow._core.views import Projection
from hedgerow._progress import progress
from hedgerow._types import Array, Ints
from hedgerow.distributed._reading import Chunk, Chunks, Reader, concatenated, large_graphs, read
from hedgerow.distributed._scheduling import cancelling, grow_in_ranges
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._parts import fit_in_parts, part_readers
from hedgerow.models._predictor import Predictor
from hedgerow.models._rows import KeptRows, RowInfo
from hedgerow.models._training import Task, train
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._inputs import Weights
from hedgerow.tables._table import Table
from hedgerow.tables._vocabulary import Uses

# As many as one process learns its views from, and enough for every class.
SAMPLE_ROWS = 100_000
_SAMPLE_ROWS_PER_CLASS = 5
_STRUCTURE = ("sizes", "parents", "slots", "cells")


@sizeof.register(Table)  # type: ignore[untyped-decorator]
def _size_of_table(table: Table) -> int:
    cells = [x if isinstance(x, np.ndarray) else [x.codes, x.values] for x in table.others.values()]
    return int(sizeof([table.block, *cells]))


def fit_model(
    client: Client, estimator: BaseHedgerow, data: dict[str, Any], split: str
) -> BaseHedgerow:
    chunks = read(client, Reader(*part_readers(estimator)), data)
    with cancelling(client, chunks.futures):
        facts = client.gather(client.map(attrgetter("y", "ids"), chunks.futures))
        labels, names = zip(*facts, strict=True)
        y, ids = concatenated(labels), None if data["ids"] is None else concatenated(names)
        return fit_in_parts(estimator, y, ids, partial(_train, client, chunks, split))


def _train(
    client: Client, chunks: Chunks, split: str, task: Task
) -> tuple[KeptRows, Predictor, Uses | None]:
    """All but the trees is learned here from a sample. The trees then learn all the kept rows."""
    info, settings, sample = task.info, task.settings, task.info
    size = max(SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS * task.objective.places)
    # A stream's trees learn its window in order, and are weighed as they do.
    if len(info.ids) > size and not settings.drift:
        sample = info.take(choose_sample(info, size, task.seed, newest=False))
    rows = _fetched(_take(client, chunks, sample.serials), sample)
    predictor, uses = train(task._replace(table=rows.table(), info=sample))
    if sample is info:
        return rows, predictor, uses
    tables = _take(client, chunks, info.serials)
    views = _send(client, (predictor.encoder, predictor.weights))
    parts = [client.submit(_project, views, table) for table in tables]
    trial, units, threads = predictor.forest, predictor.units, settings.threads
    kept = units.targets(info.targets), units.weights(info.weights)
    if split == "trees":
        job = _send(client, (trial.views, kept, trial.rules)), client.submit(np.concatenate, parts)
        (ranges,) = grow_in_ranges(client, _grow, [job], [len(trial.rules)], settings.verbose)
        grown, points = client.gather(ranges), np.concatenate(client.gather(parts))
        state = {name: np.concatenate([own[name] for own in grown]) for name in _STRUCTURE}
        forest = Forest.restore(trial.state() | state | {"points": points}, *kept, threads)
    else:
        points = np.concatenate(client.gather(parts))
        with progress(settings.verbose, "growing trees", len(trial.rules) * len(points)) as report:
            forest = Forest(trial.views, points, *kept, trial.rules, threads, report)
        forest.is_sharp = trial.is_sharp
    return _fetched(tables, info), replace(predictor, forest=forest), None


def _project(views: tuple[Encoder, Weights], table: Table) -> Array:
    encoder, weights = views
    return Projection(weights).apply(encoder.inputs(table), len(table), 1)


def _grow(job: Any, points: Array, begin: int, end: int) -> dict[str, Array]:
    """Some of the trees, which are independent of the others."""
    views, (targets, weights), rules = job
    state = Forest(views, points, targets, weights, rules[begin:end], 1, None).state()
    state["cells"] = state["cells"].astype(np.min_scalar_type(state["sizes"].max()))
    return {name: state[name] for name in _STRUCTURE}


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


def _fetched(futures: Sequence[Future[Table]], info: RowInfo) -> KeptRows:
    """One table at a time, so that the client never holds the rows twice."""
    tables = (future.result() for future in futures)
    rows = KeptRows.of(first := next(tables), info.take(slice(len(first))))
    for table in tables:
        rows.append(table, info.take(slice(rows.size, rows.size + len(table))))
    return rows


def _send(client: Client, value: object) -> Future[Any]:
    """In the graph, it outlives any worker. Pickled whole, its arrays arrive aligned."""
    with large_graphs():
        return client.submit(pickle.loads, pickle.dumps(value), pure=False)
