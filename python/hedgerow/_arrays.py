"""The caller's arrays, as the core takes them. NumPy only."""

import sys
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._types import Array

CORE_DTYPES = frozenset(map(np.dtype, (np.uint8, np.int8, np.float32, np.float64)))
_CELLS_AT_ONCE = 2**20
# The core's limit on columns and outputs, known here so that a refusal need not wait for a copy.
MAX_COLUMNS = 2**24


def refuse_masked(values: object, name: str) -> None:
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        row = np.argwhere(np.atleast_1d(values.mask))[0][0]
        raise ValueError(f"{name} has a masked value in row {row}; fill it in")


def required(y: Any, kind: str, hint: str = "") -> Any:
    """Targets in a form that NumPy reads rightly."""
    if y is None:
        raise ValueError(f"the {kind} requires y to be passed, but the target y is None{hint}")
    if type(y) is np.ndarray:
        return y
    refuse_masked(y, "y")
    return to_dense(y)


def to_dense(value: Any) -> Any:
    """A sparse matrix or a torch tensor as an array. Anything else passes through."""
    return value.toarray() if hasattr(value, "toarray") else to_numpy(value)


def for_each_row(name: str, values: Array, count: int) -> Array:
    if len(values) != count:
        raise ValueError(f"{name} must have one entry for each of {count} rows, got {len(values)}")
    return values


def to_numpy(value: Any) -> Any:
    """A torch tensor of any device or type as an array. Anything else passes through."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)


def readable(X: Any) -> Any:
    """``X`` in a form that NumPy reads rightly."""
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        raise TypeError(
            "X is sparse, and hedgerow needs dense rows: pass X.toarray(), or, if that is too "
            "wide, reduce it first with sklearn.decomposition.TruncatedSVD"
        )
    refuse_masked(X, "X")
    return to_numpy(X)


def as_rows(X: ArrayLike, name: str = "X") -> Array:
    """A C-ordered table in the narrowest of the core's types that holds the type of ``X``."""
    rows = X if type(X) is np.ndarray else np.asarray(readable(X))
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise ValueError(f"{name} must have the shape (rows, columns), got {rows.shape}")
    if rows.dtype in CORE_DTYPES and (flags := rows.flags).c_contiguous and flags.aligned:
        return rows
    if rows.dtype.kind not in "buifO":
        raise ValueError(f"{name} must hold real numbers, got the type {rows.dtype}")
    if rows.shape[1] > MAX_COLUMNS:
        raise ValueError(f"{name} has {rows.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}")
    return _converted(rows, _narrowest(rows.dtype))


@cache
def _narrowest(dtype: np.dtype[Any]) -> type:
    return next((t for t in (np.uint8, np.int8, np.float32) if np.can_cast(dtype, t)), np.float64)


def _converted(rows: Array, dtype: type) -> Array:
    """A copy made in pieces, between which Ctrl-C is heard."""
    if rows.size <= _CELLS_AT_ONCE:
        return rows.astype(dtype, order="C")
    copy: Array = np.empty(rows.shape, dtype=dtype)
    step = max(_CELLS_AT_ONCE // rows.shape[1], 1)
    for start in range(0, len(rows), step):
        copy[start : start + step] = rows[start : start + step]
    return copy


def as_batch(model: Any, x: Any) -> Any:
    """Rows for a model that takes tables and text. One that came alone becomes a batch."""
    has_one_column, names = model.n_features_in_ == 1, list(getattr(model, "feature_names_in_", ()))
    if hasattr(x, "iloc") and x.ndim == 1 and (not has_one_column or list(x.index) == names):
        return x.to_frame().T.infer_objects()
    if hasattr(x, "tocsr"):
        return x.reshape(-1, x.shape[-1]).tocsr()
    if len(getattr(x, "shape", ())) > 1:
        return x
    cells = [x] if isinstance(x, str | Mapping) or not np.iterable(x) else list(x)
    if any(isinstance(cell, str) for cell in cells):
        return cells if has_one_column else [cells]
    return cells if all(map(np.iterable, cells)) else [cells]


def adapter_of(estimator: Any) -> Any:
    """What reads tables for a forest or a learned tree from the command line, or None."""
    return vars(estimator).get("_adapter")


def set_adapter(estimator: Any, adapter: Any) -> None:
    estimator._adapter = adapter


def prepared(estimator: Any, X: Any) -> Any:
    """A frame or dicts as the features of such a model; else ``X``."""
    return X if (adapter := adapter_of(estimator)) is None else adapter.prepared(X)
