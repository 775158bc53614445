"""Lazy answers for Dask arrays and data frames."""

import copy
import math
import operator
import pickle
import warnings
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

from hedgerow import _schema
from hedgerow._arguments import whole_number
from hedgerow._types import Array
from hedgerow.distributed._fit import check_kind
from hedgerow.distributed._reading import is_frame, large_graphs, whole_rows
from hedgerow.distributed._table import in_whole_input
from hedgerow.forest._base import BaseForest, engine_of, recipe_of
from hedgerow.forest._columns import first_rows
from hedgerow.models._base import BaseHedgerow

_Model: TypeAlias = BaseForest | BaseHedgerow
_Answer: TypeAlias = Array | tuple[Array, Array]


def predict(model: _Model, X: Any) -> da.Array:
    """A classifier's or regressor's ``predict``, lazily.

    The model, as it is now, goes to each worker once. Each task uses one thread. With no Dask
    client, the local scheduler does the work.

    Parameters
    ----------
    model : fitted Hedgerow or Boundary Forest classifier or regressor
    X : Dask array or data frame of shape (rows, columns), or a series of text

    Returns
    -------
    Dask array of shape (rows,) or (rows, outputs), with the row chunks of ``X``
    """
    _check_model(model, "predict")
    if isinstance(model, BaseHedgerow):
        return _lazily(model, X, "predict", _no_answers(model, X, "predict"))
    forest = engine_of(model).forest
    if forest.classes is not None:
        return _lazily(model, X, "predict", np.empty(0, forest.classes.dtype))
    shape = (0,) if engine_of(model).is_flat else (0, forest.settings.outputs)
    return _lazily(model, X, "predict", np.empty(shape))


def predict_proba(model: _Model, X: Any) -> da.Array:
    """A classifier's ``predict_proba``, lazily, as in `predict`.

    Parameters
    ----------
    model : fitted HedgerowClassifier or BoundaryForestClassifier
    X : as in `predict`

    Returns
    -------
    Dask array of shape (rows, classes)
    """
    _check_model(model, "predict_proba")
    if isinstance(model, BaseHedgerow):
        return _lazily(model, X, "predict_proba", _no_answers(model, X, "predict_proba"))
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


def _check_model(model: _Model, method: str) -> None:
    check_kind("model", model)
    if not hasattr(model, method):
        raise TypeError(f"model must have {method}, and a {type(model).__name__} does not")
    if isinstance(model, BaseForest):
        engine_of(model)
        recipe_of(model)


def _no_answers(model: BaseHedgerow, X: Any, method: str) -> Array:
    """Asking a row of ``X`` with no values checks the columns, and gives the answers' form."""
    _check_lazy(X)
    if is_frame(X):
        row = X._meta.reset_index(drop=True).reindex([0])
    else:
        width = whole_rows(X).shape[1]
        row = np.full((1, model.n_features_in_ if math.isnan(width) else width), np.nan)
    with warnings.catch_warnings(action="ignore"):  # The empty cells are not the caller's.
        empty: Array = getattr(model, method)(row)[:0]
    return empty


def _lazily(model: _Model, X: Any, method: str, empty: _Answer, *more: Any) -> da.Array:
    """``empty`` is the answer for no rows. If it is a pair, so is each chunk of the result."""
    if isinstance(model, BaseForest):
        _check_columns(model, X)
    sent, like = _sent(model), empty[0] if isinstance(empty, tuple) else empty
    ask = partial(_answer, _Lease(sent), method, more, empty)
    if not is_frame(X):
        return _ask_chunks(ask, whole_rows(X), sent, method, like)
    if isinstance(model, BaseHedgerow):
        answers: da.Array = X.map_partitions(_ask_partition, sent, ask, meta=like)
    else:
        rows = X.map_partitions(_frame_rows, sent, meta=np.empty((0, model.n_features_in_)))
        answers = _ask_chunks(ask, whole_rows(rows), sent, method, like)
    if like.ndim > 1:
        return answers
    column = _Column(answers.dask, answers.name, answers.chunks, meta=like)  # type: ignore[no-untyped-call]
    column.source, column.lease = X, _Lease(sent)
    return column


def _ask_partition(frame: Any, model: BaseHedgerow, ask: Any, partition_info: Any = None) -> Any:
    return ask(None, frame, model, (partition_info["number"],))


def _ask_chunks(ask: Any, rows: da.Array, sent: Delayed, method: str, like: Array) -> da.Array:
    layout: dict[str, Any] = (
        {"drop_axis": 1} if like.ndim == 1 else {"chunks": (rows.chunks[0], like.shape[1:])}
    )
    starts = np.cumsum([0, *rows.chunks[0]]).tolist()
    answers: da.Array = da.map_blocks(
        partial(ask, starts),
        rows,
        sent,
        token=method,
        dtype=like.dtype,
        meta=like,
        **layout,
    )
    return answers


class _Column(da.Array):
    """A frame's predictions: an array, which ``frame.assign`` takes for a function of the frame.

    Dask optimizes an array apart from the frame that it is assigned to. After a shuffle or a
    join, the two would differ in their partitions or, worse, in the order of their rows.
    """

    source: Any
    lease: "_Lease"

    def __call__(self, frame: Any) -> Any:
        if frame.npartitions != self.source.npartitions:
            raise ValueError(
                f"the answers have {self.source.npartitions} partitions, and the frame that they "
                f"are assigned to has {frame.npartitions}"
            )
        empty = np.empty(0, self.dtype)
        return frame.map_partitions(
            partial(_predict_column, self.lease, empty),
            self.source,
            self.lease.held,
            meta=frame._meta.assign(answer=empty)["answer"],
            align_dataframes=False,
        )


def _predict_column(lease: "_Lease", empty: Array, frame: Any, X: Any, model: Any) -> Any:
    rows = _frame_rows(X, model) if isinstance(model, BaseForest) else X
    answers = model.predict(rows) if len(X) else empty
    return frame[[]].assign(answer=answers)["answer"]


def _check_lazy(X: Any) -> None:
    if not is_dask_collection(X):
        raise TypeError(
            f"X must be a Dask array or data frame, got a {type(X).__name__}; for rows in memory, "
            "call the model's own method"
        )


def _check_columns(model: BaseForest, X: Any) -> None:
    """The columns are checked now, so that a mistake does not wait for ``compute``."""
    _check_lazy(X)
    if not is_frame(X):
        if not math.isnan(width := whole_rows(X).shape[1]):
            validate_data(model, np.empty((0, width)), reset=False, skip_check_array=True)
    elif X.ndim != 2:
        raise ValueError("X must have the shape (rows, columns), got a series")
    elif _schema.KEY not in model.metadata_:  # A model from the command line takes raw columns.
        validate_data(model, X._meta, reset=False, skip_check_array=True)


def _frame_rows(frame: Any, model: BaseForest) -> Array:
    if not len(frame):
        return np.empty((0, model.n_features_in_))
    return first_rows(model, _schema.prepared(model, frame))


def _sent(model: _Model) -> Delayed:
    """One task that all the chunks depend on, so that Dask moves it to each worker once."""
    remote = copy.copy(model)
    remote.n_jobs, remote.verbose = 1, False
    if isinstance(remote, BaseForest) and hasattr(remote, "feature_names_in_"):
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
    starts: list[float] | None,
    rows: Any,
    model: _Model,
    block_id: tuple[int, ...] = (0,),
) -> _Answer:
    try:
        return getattr(model, method)(rows, *more) if rows.shape[0] else empty
    except ValueError as error:
        start = math.nan if starts is None else starts[block_id[0]]
        if math.isnan(start):
            raise ValueError(f"in chunk {block_id[0]} of X: {error}") from None
        raise in_whole_input(error, int(start)) from None
