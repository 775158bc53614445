"""Lazy answers for Dask arrays and data frames."""

import copy
import math
import operator
import pickle
from functools import partial
from typing import Any, TypeAlias

import cloudpickle
import dask.array as da
import numpy as np
import xxhash
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed
from distributed import get_client
from sklearn.utils.validation import validate_data

from hedgerow._arguments import whole_number
from hedgerow._types import Array
from hedgerow.distributed._fit import check_forest
from hedgerow.distributed._reading import is_frame, large_graphs, whole_rows
from hedgerow.distributed._table import in_whole_input
from hedgerow.forest._base import BaseForest, engine_of, recipe_of
from hedgerow.forest._columns import first_rows

_Answer: TypeAlias = Array | tuple[Array, Array]


def predict(model: BaseForest, X: Any) -> da.Array:
    """A classifier's or regressor's ``predict``, lazily.

    The model, as it is now, goes to each worker once. Each task uses one thread. With no Dask
    client, the local scheduler does the work.

    Parameters
    ----------
    model : fitted BoundaryForestClassifier or BoundaryForestRegressor
    X : Dask array or data frame of shape (rows, columns)

    Returns
    -------
    Dask array of shape (rows,) or (rows, outputs), with the row chunks of ``X``
    """
    _check_model(model, "predict")
    forest = engine_of(model).forest
    if forest.classes is not None:
        return _lazily(model, X, "predict", np.empty(0, forest.classes.dtype))
    shape = (0,) if engine_of(model).is_flat else (0, forest.settings.outputs)
    return _lazily(model, X, "predict", np.empty(shape))


def predict_proba(model: BaseForest, X: Any) -> da.Array:
    """A classifier's ``predict_proba``, lazily, as in `predict`.

    Parameters
    ----------
    model : fitted BoundaryForestClassifier
    X : Dask array or data frame of shape (rows, columns)

    Returns
    -------
    Dask array of shape (rows, classes)
    """
    _check_model(model, "predict_proba")
    empty = np.empty((0, len(engine_of(model).forest.classes)))
    return _lazily(model, X, "predict_proba", empty)


def kneighbors(model: BaseForest, X: Any, n_neighbors: int = 5) -> tuple[da.Array, da.Array]:
    """A retrieval forest's ``kneighbors``, lazily, as in `predict`.

    Parameters
    ----------
    model : fitted BoundaryForestNeighbors
    X : Dask array or data frame of shape (rows, columns)
    n_neighbors : int, default=5

    Returns
    -------
    distances, ids : Dask arrays of shape (rows, n_neighbors)
        Compute them together, with ``dask.compute``, to search only once.
    """
    _check_model(model, "kneighbors")
    stored = model.example_ids_
    count = whole_number("n_neighbors", n_neighbors, 1, len(stored))
    distances, ids = np.empty((0, count)), np.empty((0, count), dtype=stored.dtype)
    pairs = _lazily(model, X, "kneighbors", (distances, ids), count)
    return (
        pairs.map_blocks(operator.itemgetter(0), dtype=distances.dtype, meta=distances),
        pairs.map_blocks(operator.itemgetter(1), dtype=ids.dtype, meta=ids),
    )


def _check_model(model: BaseForest, method: str) -> None:
    check_forest("model", model)
    if not hasattr(model, method):
        raise TypeError(f"model must have {method}, and a {type(model).__name__} does not")
    engine_of(model)
    recipe_of(model)


def _lazily(model: BaseForest, X: Any, method: str, empty: _Answer, *more: Any) -> da.Array:
    """``empty`` is the answer for no rows. If it is a pair, so is each chunk of the result."""
    rows = _as_rows(model, X)
    like = empty[0] if isinstance(empty, tuple) else empty
    layout: dict[str, Any] = (
        {"drop_axis": 1} if like.ndim == 1 else {"chunks": (rows.chunks[0], like.shape[1:])}
    )
    starts = np.cumsum([0, *rows.chunks[0]]).tolist()
    sent = _sent(model)
    answers: da.Array = da.map_blocks(
        partial(_answer, _Lease(sent), method, more, empty, starts),
        rows,
        sent,
        token=method,
        dtype=like.dtype,
        meta=like,
        **layout,
    )
    return answers


def _as_rows(model: BaseForest, X: Any) -> da.Array:
    """The columns are checked now, so that a mistake does not wait for ``compute``."""
    if not is_dask_collection(X):
        raise TypeError(
            f"X must be a Dask array or data frame, got a {type(X).__name__}; for rows in memory, "
            "call the model's own method"
        )
    if not is_frame(X):
        rows = whole_rows(X)
        if not math.isnan(rows.shape[1]):
            validate_data(model, np.empty((0, rows.shape[1])), reset=False, skip_check_array=True)
        return rows
    if X.ndim != 2:
        raise ValueError("X must have the shape (rows, columns), got a series")
    header = X._meta
    validate_data(model, header, reset=False, skip_check_array=True)
    convert = partial(_frame_rows, type(model).__name__)
    return whole_rows(X.map_partitions(convert, meta=np.empty(header.shape)))


def _frame_rows(name: str, frame: Any) -> Array:
    return first_rows(name, frame) if len(frame) else np.empty(frame.shape)


def _sent(model: BaseForest) -> Delayed:
    """One task that all the chunks depend on, so that Dask moves it to each worker once."""
    remote = copy.copy(model)
    remote.n_jobs, remote.verbose = 1, False
    if hasattr(remote, "feature_names_in_"):
        del remote.feature_names_in_  # They have been checked, and the chunks are arrays.
    packed = cloudpickle.dumps(remote)
    key = f"forest-{xxhash.xxh3_128_hexdigest(packed)}"
    task: Delayed = delayed(pickle.loads, pure=True)(packed, dask_key_name=key)
    try:
        client = get_client()
    except ValueError:
        return task
    with large_graphs():
        held: Delayed = client.persist(task)
    return held


class _Lease:
    """Keeps the model on the cluster while a graph holds the task that needs it.

    The future alone does not: Dask drops it when it makes an array into a column of a frame.
    """

    def __init__(self, held: Delayed | None = None) -> None:
        self.held = held

    def __reduce__(self) -> tuple[Any, ...]:
        return _Lease, ()


def _answer(
    lease: _Lease,
    method: str,
    more: tuple[Any, ...],
    empty: _Answer,
    starts: list[float],
    rows: Array,
    model: BaseForest,
    block_id: tuple[int, ...] = (0,),
) -> _Answer:
    try:
        return getattr(model, method)(rows, *more) if rows.shape[0] else empty
    except ValueError as error:
        start = starts[block_id[0]]
        if math.isnan(start):
            raise ValueError(f"in chunk {block_id[0]} of X: {error}") from None
        raise in_whole_input(error, int(start)) from None
