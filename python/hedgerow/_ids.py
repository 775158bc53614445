"""The caller's names for rows, as the core takes them. NumPy only."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import for_each_row, to_numpy
from hedgerow._core.labels import factorize
from hedgerow._core.labels import id_array as id_array
from hedgerow._types import Array, Ints

IdsLike: TypeAlias = ArrayLike | Iterable[int | str]


def as_ids(ids: IdsLike, count: int | None = None, *, is_paired: bool = False) -> Array:
    """Ids as an array of their own: of int64, or of objects if any is text. One may come alone.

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
    return id_array(given) if count is None else for_each_row("ids", id_array(given), count)


def shaped_ids(ids: IdsLike) -> tuple[Array, tuple[int, ...]]:
    """Ids of any shape as `as_ids` gives them, and that shape."""
    given = np.array(ids, dtype=object) if isinstance(ids, list | tuple) else to_numpy(ids)
    is_table = isinstance(given, np.ndarray) and given.ndim > 1
    names = as_ids(given.ravel() if is_table else given)
    return names, given.shape if is_table else (len(names),)


def id_codes(ids: Array) -> Ints:
    """Integers of the same shape that are equal where the ids are."""
    return factorize(ids)[0].reshape(ids.shape) if ids.dtype == object else ids
