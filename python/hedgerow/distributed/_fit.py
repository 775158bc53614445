"""Fitting on a cluster: the client's side."""

from __future__ import annotations  # Older Dask's Future takes no subscript.

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar, cast

from distributed import Client, Future, get_client
from sklearn.base import clone

from hedgerow._arguments import draw_seed, whole_number
from hedgerow._core.forest import IdClashError
from hedgerow.distributed._building import assemble, grow, make_plan
from hedgerow.distributed._models import fit_model
from hedgerow.distributed._reading import Chunks, gather_parts, read
from hedgerow.distributed._scheduling import cancelling, evenly, submit_ranges, wait_for_trees
from hedgerow.distributed._table import check_chunk, in_memory, repeated_id
from hedgerow.forest._base import BaseForest, Recipe, recipe_of, set_engine
from hedgerow.forest._columns import column_names
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._merge import merge_engines
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._parts import FitInParts

_AnyModel = TypeVar("_AnyModel", bound=BaseForest | BaseHedgerow)

# Each further part costs accuracy, so beyond a few they are made only to save memory.
_FEW_PARTS = 4
_BYTES_PER_PART = 2**30


def fit(
    estimator: _AnyModel,
    X: Any,
    y: Any = None,
    split: Literal["trees", "rows"] = "trees",
    *,
    ids: Any = None,
    n_parts: int | None = None,
    client: Client | None = None,
) -> _AnyModel:
    """Fit a copy of an estimator on a Dask cluster.

    Only the rows that the model keeps come back. It does not depend on how many workers there
    are, nor on whether one is lost on the way.

    Parameters
    ----------
    estimator : HedgerowClassifier, HedgerowRegressor or a Boundary Forest
        It is left as it is. Each task uses one thread, whatever its ``n_jobs``.
    X : Dask array or data frame of shape (rows, columns), or a series of text
    y : Dask array, series or data frame of shape (rows,) or (rows, outputs)
        Paired with ``X`` by position; its chunks may differ. Retrieval ignores it.
    split : {"trees", "rows"}, default="trees"
        With "trees", each worker builds some trees from all the rows, and a Boundary Forest is
        that of ``estimator.fit``, bit for bit. With "rows", no worker needs all the rows: a
        Boundary Forest's trees are shared out among random parts of them, and the other models'
        trees grow on the client.
    ids : Dask array or series of shape (rows,), optional
        Distinct names for the rows. By default, their positions.
    n_parts : int, optional
        For a Boundary Forest with ``split="rows"``, at most ``n_estimators``. By default, one for
        each chunk of ``X`` up to four, and more if that keeps a part under 1 GiB.
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    estimator
        An ordinary fitted model, with ``n_estimators`` trees.

    Notes
    -----
    ``X``, ``y`` and ``ids`` may also be in memory. Each is then one chunk.
    """
    check_kind("estimator", estimator)
    if split not in ("trees", "rows"):
        raise ValueError(f"split must be 'trees' or 'rows', got {split!r}")
    if split == "trees" and n_parts is not None:
        raise ValueError(f"n_parts is for split='rows', got {n_parts!r} with split='trees'")
    if isinstance(estimator, BaseForest):
        return cast("_AnyModel", _fit_forest(estimator, X, y, split, ids, n_parts, client))
    whole_number("n_parts", n_parts, 1, optional=True)
    steps = FitInParts(estimator)
    if y is None:
        steps.reader.targets(None)  # Refuses.
    client = client or _current_client()
    return cast("_AnyModel", fit_model(client, steps, X, y, ids, splits_trees=split == "trees"))


def _fit_forest(
    estimator: BaseForest,
    X: Any,
    y: Any,
    split: str,
    ids: Any,
    n_parts: int | None,
    client: Client | None,
) -> BaseForest:
    recipe = recipe_of(estimator)
    trees, replay = recipe.settings["trees"], recipe.settings.get("replay", 0)
    parts = whole_number("n_parts", n_parts, 1, trees, optional=True)
    if y is None:
        recipe.targets.check(None, 0)  # Refuses, if the forest needs targets.
    client = client or _current_client()

    fitted: BaseForest = clone(estimator)
    seed = draw_seed(estimator.random_state)
    y = y if hasattr(estimator, "predict") else None
    chunks = read(client, partial(in_memory, recipe), partial(check_chunk, recipe), X, y, ids)
    parts = min(parts or _default_parts(chunks), trees, chunks.count) if split == "rows" else 1
    recipes = [
        replace(recipe, settings=recipe.settings | {"trees": some, "replay": kept, "seed": seed})
        for some, kept in zip(evenly(trees, parts), evenly(replay, parts), strict=True)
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


def check_kind(name: str, value: object) -> None:
    if not isinstance(value, BaseForest | BaseHedgerow):
        raise TypeError(
            f"{name} must be a BoundaryForestClassifier, BoundaryForestRegressor, "
            "BoundaryForestNeighbors, HedgerowClassifier or HedgerowRegressor, "
            f"got a {type(value).__name__}"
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


def _build(
    client: Client, tables: list[Future[Any]], recipes: Sequence[Recipe], *, verbose: bool
) -> list[tuple[ForestEngine, int]]:
    jobs = list(zip(tables, client.map(make_plan, recipes, tables, pure=False), strict=True))
    ranges, sizes = submit_ranges(client, grow, jobs, [r.settings["trees"] for r in recipes])
    forests = [
        client.submit(assemble, *job, *some, pure=False)
        for job, some in zip(jobs, ranges, strict=True)
    ]
    with cancelling(client, tables):
        wait_for_trees(client, sizes, verbose=verbose)
        return list(client.gather(forests))
