"""Lazy answers for Dask arrays and data frames."""

import copy
import math
import pickle
import warnings
from dataclasses import dataclass
from typing import Any, TypeAlias

import cloudpickle
import dask.array as da
import numpy as np
import xxhash
from dask.base import is_dask_collection
from dask.delayed import Delayed, delayed
from distributed import get_client
from sklearn.utils.validation import check_is_fitted, validate_data

from hedgerow._arguments import whole_number
from hedgerow._arrays import adapter_of
from hedgerow._types import Array
from hedgerow.distributed._fit import check_kind
from hedgerow.distributed._reading import in_whole_input, is_frame, large_graphs, whole_rows
from hedgerow.forest._base import BaseForest, settings_of
from hedgerow.models._base import BaseHedgerow

_Model: TypeAlias = BaseForest | BaseHedgerow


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
    _check(model, X, "predict")
    return _lazily(model, X, "predict", _no_answers(model, X, "predict"))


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
    _check(model, X, "predict_proba")
    return _lazily(model, X, "predict_proba", _no_answers(model, X, "predict_proba"))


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
    _check(model, X, "kneighbors")
    stored = model.example_ids_
    count = whole_number("n_neighbors", n_neighbors, 1, len(stored))
    empty = np.empty((0, count), [("distance", float), ("id", stored.dtype)])
    pairs = _lazily(model, X, "kneighbors", empty, count)
    return pairs["distance"], pairs["id"]


def _check(model: _Model, X: Any, method: str) -> None:
    """All is checked now, so that a mistake does not wait for ``compute``."""
    check_kind("model", model)
    if not hasattr(model, method):
        raise TypeError(f"model must have {method}, and a {type(model).__name__} does not")
    check_is_fitted(model)
    if not is_dask_collection(X):
        raise TypeError(
            f"X must be a Dask array or data frame, got a {type(X).__name__}; for rows in memory, "
            "call the model's own method"
        )
    if isinstance(model, BaseForest):
        settings_of(model)
        if is_frame(X) and X.ndim != 2:
            raise ValueError("X must have the shape (rows, columns), got a series")
        # A model from the command line takes raw columns.
        if not (is_frame(X) and adapter_of(model)):
            validate_data(model, _blank_row(model, X), reset=False, skip_check_array=True)


def _blank_row(model: _Model, X: Any) -> Any:
    """A row with the columns of ``X``, and no values."""
    if is_frame(X):
        return X._meta.reset_index(drop=True).reindex([0])
    width = whole_rows(X).shape[1]
    return np.full((1, model.n_features_in_ if math.isnan(width) else width), np.nan)


def _no_answers(model: _Model, X: Any, method: str) -> Array:
    """The answers for no rows, which have the form of all."""
    if isinstance(model, BaseHedgerow):  # Asking also checks the columns.
        row = _blank_row(model, X)
    else:  # A forest takes no gaps. One that has forgotten all its rows gets zeros, and says so.
        row = np.resize(model.get_examples(model.example_ids_[:1]), (1, model.n_features_in_))
    with warnings.catch_warnings(action="ignore"):  # That row is not the caller's.
        return np.asarray(getattr(model, method)(row)[:0])


def _lazily(model: _Model, X: Any, method: str, empty: Array, *more: Any) -> da.Array:
    """``empty`` is the answer for no rows. A method's pair of arrays becomes its two fields."""
    if is_frame(X):
        # The partitions become an array's chunks as they are. Given to map_partitions, the model
        # would be fused into a lone partition's task, which Dask then refuses to run.
        rows = X.map_partitions(lambda part: part, meta=np.empty(0), enforce_metadata=False)
    else:
        rows = whole_rows(X)
    ask = _Asking(_sent(model), method, more, empty, np.cumsum([0, *rows.chunks[0]]).tolist())
    answers: da.Array = da.map_blocks(
        ask.chunk,
        rows,
        ask.model,
        token=method,
        dtype=empty.dtype,
        meta=empty,
        chunks=(rows.chunks[0], *empty.shape[1:]),
        drop_axis=list(range(empty.ndim, rows.ndim)),
        new_axis=list(range(rows.ndim, empty.ndim)),
    )
    if empty.ndim > 1 or not is_frame(X):
        return answers
    column = _Column(answers.dask, answers.name, answers.chunks, meta=empty)  # type: ignore[no-untyped-call]
    column.source, column.ask = X, ask
    return column


@dataclass(frozen=True, eq=False)
class _Asking:
    """The tasks that answer. While a graph holds one, this keeps the model on the cluster.

    The future alone does not: Dask drops it when it makes an array into a column of a frame.
    """

    model: Delayed | None
    method: str
    more: tuple[Any, ...]
    empty: Array
    starts: list[float]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model": None}

    def chunk(self, rows: Any, model: _Model, block_id: tuple[int, ...] = (0,)) -> Any:
        try:
            answer = getattr(model, self.method)(rows, *self.more) if rows.shape[0] else self.empty
        except ValueError as error:
            if math.isnan(start := self.starts[block_id[0]]):
                raise ValueError(f"in chunk {block_id[0]} of X: {error}") from None
            raise in_whole_input(error, int(start)) from None
        return np.rec.fromarrays(answer, self.empty.dtype) if type(answer) is tuple else answer

    def column(self, frame: Any, X: Any, model: Any) -> Any:
        return frame[[]].assign(answer=model.predict(X) if len(X) else self.empty)["answer"]


class _Column(da.Array):
    """A frame's predictions: an array, which ``frame.assign`` takes for a function of the frame.

    Dask optimizes an array apart from the frame that it is assigned to. After a shuffle or a
    join, the two would differ in their partitions or, worse, in the order of their rows.
    """

    source: Any
    ask: _Asking

    def __call__(self, frame: Any) -> Any:
        if frame.npartitions != self.source.npartitions:
            raise ValueError(
                f"the answers have {self.source.npartitions} partitions, and the frame that they "
                f"are assigned to has {frame.npartitions}"
            )
        return frame.map_partitions(
            self.ask.column,
            self.source,
            self.ask.model,
            meta=frame._meta.assign(answer=self.ask.empty)["answer"],
            align_dataframes=False,
        )


def _sent(model: _Model) -> Delayed:
    """One task that all the chunks depend on, so that Dask moves it to each worker once."""
    remote = copy.copy(model)
    remote.n_jobs, remote.verbose = 1, False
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
