"""Fitting a forest on a cluster: the client's side."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from distributed import Client, Future, as_completed, get_client
from sklearn.base import clone

from hedgerow._arguments import draw_seed, whole_number
from hedgerow._core.forest import IdClashError
from hedgerow._progress import progress
from hedgerow.distributed._building import assemble, grow, make_plan
from hedgerow.distributed._reading import Chunks, gather_parts, read
from hedgerow.distributed._table import repeated_id
from hedgerow.forest._base import AnyForest, BaseForest, Recipe, recipe_of, set_engine
from hedgerow.forest._columns import column_names
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._merge import merge_engines

# Each further part costs accuracy, so beyond a few they are made only to save memory.
_FEW_PARTS = 4
_BYTES_PER_PART = 2**30
# Enough to repay a task's pass over the rows. In such pieces, a fast worker can help a slow one.
_TREES_PER_TASK = 50


def fit(
    estimator: AnyForest,
    X: Any,
    y: Any = None,
    split: Literal["trees", "rows"] = "trees",
    *,
    ids: Any = None,
    n_parts: int | None = None,
    client: Client | None = None,
) -> AnyForest:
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
    recipe = recipe_of(estimator)
    trees, replay = recipe.settings["trees"], recipe.settings.get("replay", 0)
    if split not in ("trees", "rows"):
        raise ValueError(f"split must be 'trees' or 'rows', got {split!r}")
    if split == "trees" and n_parts is not None:
        raise ValueError(f"n_parts is for split='rows', got {n_parts!r} with split='trees'")
    parts = whole_number("n_parts", n_parts, 1, trees, optional=True)
    if y is None:
        recipe.targets.check(None, 0)  # Refuses, if the forest needs targets.
    client = client or _current_client()

    fitted: AnyForest = clone(estimator)
    seed = draw_seed(estimator.random_state)
    chunks = read(client, recipe, X, y if hasattr(estimator, "predict") else None, ids)
    parts = min(parts or _default_parts(chunks), trees, chunks.count) if split == "rows" else 1
    recipes = [
        replace(recipe, settings=recipe.settings | {"trees": some, "replay": kept, "seed": seed})
        for some, kept in zip(_evenly(trees, parts), _evenly(replay, parts), strict=True)
    ]
    header, tables = chunks.header, gather_parts(client, recipe, chunks, seed, parts)
    del chunks  # A future that we hold keeps its data on a worker.
    built = _build(client, tables, recipes, verbose=bool(estimator.verbose))
    engines, depths = zip(*built, strict=True)
    try:
        engine = engines[0] if parts == 1 else merge_engines(engines, [0] * parts)
    except IdClashError as error:
        raise repeated_id(error.args[2]) from None
    engine.warn_about_order(max(depths))
    set_engine(fitted, engine, column_names(header))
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


def _threads(client: Client) -> list[str | None]:
    """A worker's address for each of its threads, with the threads of one worker together."""
    counts = client.nthreads()
    return [address for address in sorted(counts) for _ in range(counts[address])] or [None]


def _ranges(counts: Sequence[int], threads: int) -> Iterator[tuple[int, int, int, int]]:
    """Each task's part, first tree, end and thread. Threads get equal runs of the trees."""
    owners = [part for part, count in enumerate(counts) for _ in range(count)]
    firsts = [0, *itertools.accumulate(counts)]
    keys = [(part, tree * threads // len(owners)) for tree, part in enumerate(owners)]
    for (part, thread), run in itertools.groupby(range(len(keys)), keys.__getitem__):
        trees = [tree - firsts[part] for tree in run]
        sizes = _evenly(len(trees), math.ceil(len(trees) / _TREES_PER_TASK))
        for begin, end in itertools.pairwise(itertools.accumulate(sizes, initial=trees[0])):
            yield part, begin, end, thread


def _build(
    client: Client, tables: list[Future[Any]], recipes: Sequence[Recipe], *, verbose: bool
) -> list[tuple[ForestEngine, int]]:
    jobs = list(zip(tables, client.map(make_plan, recipes, tables, pure=False), strict=True))
    threads = _threads(client)
    ranges: list[list[Future[Any]]] = [[] for _ in recipes]
    sizes = {}
    for part, begin, end, thread in _ranges([r.settings["trees"] for r in recipes], len(threads)):
        # Left alone, Dask would queue all of a table's trees on the worker that holds it.
        where = (
            {"workers": [threads[thread]], "allow_other_workers": True} if threads[thread] else {}
        )
        future = client.submit(grow, *jobs[part], begin, end, pure=False, **where)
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
