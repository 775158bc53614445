"""The caller's names for rows, as the core takes them. NumPy only."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import to_numpy
from hedgerow._types import Array, Ints

IdsLike: TypeAlias = ArrayLike | Iterable[int | str]
CoreIds: TypeAlias = Ints | Sequence[int | str]


def as_ids(ids: IdsLike, count: int | None = None, *, is_paired: bool = False) -> CoreIds:
    """Ids as an int64 array, or as a list whose members the core checks. One id may come alone.

    With a ``count`` of rows, or if ``is_paired`` with something else, they must have an order.
    """
    if (is_paired or count is not None) and isinstance(ids, set | frozenset):
        raise ValueError("ids must be in order, as in a list or an array, got a set")
    given: Any = [ids] if isinstance(ids, str | Integral) else ids
    if hasattr(given, "__array__"):
        given = np.atleast_1d(np.asarray(to_numpy(given)))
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


def shaped_ids(ids: IdsLike) -> tuple[CoreIds, tuple[int, ...]]:
    """Ids of any shape as `as_ids` gives them, and that shape."""
    given = np.array(ids, dtype=object) if isinstance(ids, list | tuple) else to_numpy(ids)
    is_table = isinstance(given, np.ndarray) and given.ndim > 1
    names = as_ids(given.ravel() if is_table else given)
    return names, given.shape if is_table else (len(names),)


def _plain_id(item: Any) -> Any:
    if isinstance(item, bool | np.bool_):
        raise ValueError(f"ids must be strings or non-negative integers, got {item!r}")
    return int(item) if isinstance(item, np.integer) else item


def id_array(ids: CoreIds) -> Array:
    """What `as_ids` gave, checked, as an array of its own."""
    if isinstance(ids, np.ndarray):
        return ids.copy()
    for row, name in enumerate(ids):
        if not isinstance(name, str) and not (isinstance(name, int) and 0 <= name < 2**63):
            raise ValueError(
                f"ids must be strings or non-negative integers, got {name!r} in row {row}"
            )
    return np.array(ids, dtype=object if any(isinstance(name, str) for name in ids) else np.int64)


def id_codes(ids: Array) -> Ints:
    """Integers of the same shape that are equal where the ids are."""
    if ids.dtype != object:
        return ids
    codes: dict[object, int] = {}
    flat = [codes.setdefault(item, len(codes)) for item in ids.ravel().tolist()]
    return np.array(flat, dtype=np.int64).reshape(ids.shape)
