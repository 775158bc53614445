"""Rows, ids and limits from the caller, as the core takes them. NumPy only."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Metric: TypeAlias = str | Callable[[Floats, Floats], float]
IdsLike: TypeAlias = ArrayLike | Iterable[int | str]
CoreIds: TypeAlias = Ints | Sequence[int | str]

CORE_DTYPES = frozenset(map(np.dtype, (np.uint8, np.int8, np.float32, np.float64)))
_CELLS_AT_ONCE = 2**20
# The core's limit on columns and outputs, known here so that a refusal need not wait for a copy.
MAX_COLUMNS = 2**24


def refuse_sparse_or_masked(X: object) -> None:
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        raise TypeError(
            "X is sparse, and hedgerow needs dense rows: pass X.toarray(), or, if that is too "
            "wide, reduce it first with sklearn.decomposition.TruncatedSVD"
        )
    refuse_masked(X, "X")


def refuse_masked(values: object, name: str) -> None:
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        row = np.argwhere(np.atleast_1d(values.mask))[0][0]
        raise ValueError(f"{name} has a masked value in row {row}; fill it in")


def readable(X: Any) -> Any:
    """``X``, or the values of a torch tensor that NumPy would refuse."""
    refuse_sparse_or_masked(X)
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(X, torch.Tensor):
        return X
    return (X.float() if X.dtype == torch.bfloat16 else X).numpy(force=True)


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


def as_ids(ids: IdsLike, count: int | None = None, *, is_paired: bool = False) -> CoreIds:
    """Ids as an int64 array, or as a list whose members the core checks. One id may come alone.

    With a ``count`` of rows, or if ``is_paired`` with something else, they must have an order.
    """
    if (is_paired or count is not None) and isinstance(ids, set | frozenset):
        raise ValueError("ids must be in order, as in a list or an array, got a set")
    given: Any = [ids] if isinstance(ids, str | Integral) else ids
    if hasattr(given, "__array__"):
        given = np.atleast_1d(np.asarray(given))
        if given.ndim != 1:
            raise ValueError(f"ids must have one dimension, got the shape {given.shape}")
    elif not isinstance(given, Iterable) or isinstance(given, bytes | bytearray):
        raise ValueError(f"ids must be strings or non-negative integers, got {ids!r}")
    result: CoreIds
    if isinstance(given, np.ndarray) and given.dtype.kind == "i" and given.min(initial=0) >= 0:
        result = np.ascontiguousarray(given, dtype=np.int64)
    else:
        items = (
            given.tolist() if isinstance(given, np.ndarray) and given.dtype.kind in "uU" else given
        )
        result = [item if type(item) in (int, str) else _plain_id(item) for item in items]
    if count is not None and len(result) != count:
        raise ValueError(f"ids must have one entry for each of {count} rows, got {len(result)}")
    return result


def _plain_id(item: Any) -> Any:
    if isinstance(item, bool | np.bool_):
        raise ValueError(f"ids must be strings or non-negative integers, got {item!r}")
    return int(item) if isinstance(item, np.integer) else item


def id_array(ids: CoreIds) -> Array:
    if isinstance(ids, np.ndarray) and ids.dtype == np.int64:
        return ids.copy()
    return np.array(ids, dtype=object if any(isinstance(name, str) for name in ids) else np.int64)


def id_codes(ids: Array) -> Ints:
    """Integers of the same shape that are equal where the ids are."""
    if ids.dtype != object:
        return ids
    codes: dict[object, int] = {}
    flat = [codes.setdefault(item, len(codes)) for item in ids.ravel().tolist()]
    return np.array(flat, dtype=np.int64).reshape(ids.shape)


def flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")


def whole_number(name: str, value: Any, least: int, most: int, *, optional: bool = False) -> int:
    """The value of an integer argument. An optional one may be None, which gives 0."""
    if optional and value is None:
        return 0
    is_whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_whole or not least <= int(value) <= most:
        choices = f"an integer from {least:,} to {most:,}{', or None' if optional else ''}"
        raise ValueError(f"{name} must be {choices}, got {value!r}")
    return int(value)
