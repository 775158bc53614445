"""Fitting a forest on a cluster: the client's side."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from distributed import Client, Future, as_completed, get_client
from sklearn.base import clone

from hedgerow._arguments import draw_seed, whole_number
from hedgerow._progress import progress
from hedgerow.distributed._building import Built, Share, assemble, grow, make_plan
from hedgerow.distributed._reading import Chunks, gather_parts, read
from hedgerow.distributed._table import repeated_id
from hedgerow.forest._base import BaseForest
from hedgerow.forest._columns import column_names, install
from hedgerow.forest._joining import IdClashError, merged_state
from hedgerow.forest._model import Model
from hedgerow.forest._warnings import warn_about_stream

Forest = TypeVar("Forest", bound=BaseForest)

# Each further part costs accuracy, so beyond a few they are made only to save memory.
_FEW_PARTS = 4
_BYTES_PER_PART = 2**30
# Enough to repay a task's pass over the rows. In such pieces, a fast worker can help a slow one.
_TREES_PER_TASK = 50


def fit(
    estimator: Forest,
    X: Any,
    y: Any = None,
    split: Literal["trees", "rows"] = "trees",
    *,
    ids: Any = None,
    n_parts: int | None = None,
    client: Client | None = None,
) -> Forest:
    """Fit a copy of a forest on a Dask cluster.

    The rows stay on the workers, and only the fitted forest comes back. It does not depend on how
    many workers there are, nor on whether one is lost on the way.

    Parameters
    ----------
    estimator : BoundaryForestClassifier, BoundaryForestRegressor or BoundaryForestNeighbors
        It is left as it is. Each task uses one thread, whatever its ``n_jobs``.
    X : Dask array or data frame of shape (rows, columns)
    y : Dask array, series or data frame of shape (rows,) or (rows, outputs)
        Paired with ``X`` by position; its chunks may differ. Retrieval ignores it.
    split : {"trees", "rows"}, default="trees"
        With "trees", each worker builds some trees from all the rows, and the result is that of
        ``estimator.fit``, bit for bit. With "rows", the rows are dealt at random into parts, and
        the trees are shared out among the parts, so that no worker needs all the rows.
    ids : Dask array or series of shape (rows,), optional
        Distinct names for the rows. By default, their positions.
    n_parts : int, optional
        For ``split="rows"``, at most ``n_estimators``. By default, one for each chunk of ``X`` up
        to four, and more if that keeps a part under 1 GiB.
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    forest
        An ordinary fitted forest, with ``n_estimators`` trees.

    Notes
    -----
    ``X``, ``y`` and ``ids`` may also be in memory. Each is then one chunk.
    """
    check_forest("estimator", estimator)
    structure = estimator._structure()
    estimator._check_parameters()
    if split not in ("trees", "rows"):
        raise ValueError(f"split must be 'trees' or 'rows', got {split!r}")
    if split == "trees" and n_parts is not None:
        raise ValueError(f"n_parts is for split='rows', got {n_parts!r} with split='trees'")
    parts = whole_number("n_parts", n_parts, 1, structure["trees"], optional=True)
    if y is None:
        estimator._targets(None, 0)  # Refuses, if the forest needs targets.
    client = client or _current_client()

    fitted: Forest = clone(estimator)
    seed = draw_seed(estimator.random_state)
    remote = copy.copy(fitted)
    remote.n_jobs, remote.verbose, remote.random_state = 1, False, None
    chunks = read(client, remote, X, None if estimator._task == "retrieval" else y, ids)
    if split == "rows":
        parts = min(parts or _default_parts(chunks), structure["trees"], chunks.count)
    else:
        parts = 1
    shares = [
        Share(trees, replay, seed)
        for trees, replay in zip(
            _evenly(structure["trees"], parts),
            _evenly(structure.get("replay", 0), parts),
            strict=True,
        )
    ]
    header, tables = chunks.header, gather_parts(client, remote, chunks, seed, parts)
    del chunks  # A future that we hold keeps its data on a worker.
    built = _build(client, remote, tables, shares, verbose=bool(estimator.verbose))
    _install(fitted, built, header)
    return fitted


def check_forest(name: str, value: object) -> None:
    if not isinstance(value, BaseForest):
        raise TypeError(
            f"{name} must be a BoundaryForestClassifier, BoundaryForestRegressor or "
            f"BoundaryForestNeighbors, got a {type(value).__name__}"
        )


def _current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise ValueError(
            "hedgerow.distributed.fit needs a Dask client: create a dask.distributed.Client "
            "first, or pass one as client="
        ) from None


def _default_parts(chunks: Chunks) -> int:
    return max(min(len(chunks.tables), _FEW_PARTS), math.ceil(chunks.nbytes / _BYTES_PER_PART))


def _evenly(total: int, count: int) -> list[int]:
    return [total // count + (k < total % count) for k in range(count)]


def _seats(client: Client) -> list[str | None]:
    """A worker's address for each of its threads, with the threads of one worker together."""
    threads = client.nthreads()
    return [address for address in sorted(threads) for _ in range(threads[address])] or [None]


def _ranges(shares: Sequence[Share], seats: int) -> Iterator[tuple[int, int, int, int]]:
    """Part, first tree, end and seat for each task: every seat gets an equal run of the trees."""
    owners = [part for part, share in enumerate(shares) for _ in range(share.trees)]
    firsts = [0, *itertools.accumulate(share.trees for share in shares)]
    keys = [(part, tree * seats // len(owners)) for tree, part in enumerate(owners)]
    for (part, seat), run in itertools.groupby(range(len(keys)), keys.__getitem__):
        trees = [tree - firsts[part] for tree in run]
        sizes = _evenly(len(trees), math.ceil(len(trees) / _TREES_PER_TASK))
        for begin, end in itertools.pairwise(itertools.accumulate(sizes, initial=trees[0])):
            yield part, begin, end, seat


def _build(
    client: Client,
    forest: BaseForest,
    tables: list[Future[Any]],
    shares: Sequence[Share],
    *,
    verbose: bool,
) -> list[Built]:
    plans = [
        client.submit(make_plan, forest, table, share.seed, pure=False)
        for table, share in zip(tables, shares, strict=True)
    ]
    jobs = list(zip(tables, plans, shares, strict=True))
    seats = _seats(client)
    ranges: list[list[Future[Any]]] = [[] for _ in shares]
    sizes = {}
    for part, begin, end, seat in _ranges(shares, len(seats)):
        # Left alone, Dask would queue all of a table's trees on the worker that holds it.
        where = {"workers": [seats[seat]], "allow_other_workers": True} if seats[seat] else {}
        future = client.submit(grow, forest, *jobs[part], begin, end, pure=False, **where)
        ranges[part].append(future)
        sizes[future] = end - begin
    forests = [
        client.submit(assemble, *job, *some, pure=False)
        for job, some in zip(jobs, ranges, strict=True)
    ]
    try:
        with progress(verbose, "learning", sum(sizes.values()), "trees") as report:
            done = 0
            for future in as_completed(sizes, loop=client.loop):
                if future.status != "finished":
                    future.result()  # Raises what went wrong.
                done += sizes[future]
                if report is not None:
                    report(done)
        return list(client.gather(forests))
    except BaseException:
        # The traceback holds the futures, which would keep the cluster at work.
        if client.status == "running":
            client.cancel(tables)
        raise


def _install(fitted: BaseForest, built: Sequence[Built], header: Any) -> None:
    try:
        state = built[0].state if len(built) == 1 else merged_state([b.state for b in built])
    except IdClashError as error:
        raise repeated_id(error.name) from None
    model = Model.from_state(state, fitted.metric)
    model.is_flat = built[0].is_flat
    if suspects := [b.suspect_ids for b in built if b.suspect_ids is not None]:
        model.suspect_ids = np.concatenate(suspects)
    warn_about_stream(model, depth=max(b.depth for b in built))
    install(fitted, state["rows"].shape[1], column_names(header), _model=model)
