"""Checks the arrays that trees are made from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core.rooted_tree import MAX_NODES, read_linkage
from hedgerow._wording import show


def _numbers(values: ArrayLike, argument: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        if array.dtype == object and array.ndim > 0:
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{argument} must be an array of numbers, got {show(values)}") from None
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{argument} must hold real numbers, got dtype {array.dtype}")
    return array if array.flags.aligned else array.copy()


def check_parent(parent: ArrayLike) -> NDArray[np.int32]:
    array = _numbers(parent, "parent")
    if array.ndim != 1:
        raise ValueError(f"parent must have one dimension, got shape {array.shape}")
    if not 1 <= len(array) <= MAX_NODES:
        raise ValueError(f"parent must describe 1 to {MAX_NODES:,} nodes, got {len(array):,}")
    if array.dtype == np.int32:
        return array
    valid = (array >= -1) & (array < len(array))
    if array.dtype.kind == "f":
        valid &= array == np.floor(array)
    if not valid.all():
        node = int(valid.argmin())
        raise ValueError(
            f"parent must hold -1 or node numbers below {len(array)}, got {array[node]} at {node}"
        )
    return array.astype(np.int32)


def check_lengths(lengths: ArrayLike, nodes: int) -> NDArray[np.float64]:
    array = _numbers(lengths, "lengths")
    if array.ndim == 0:
        return np.full(nodes, array, dtype=np.float64)
    if array.shape != (nodes,):
        raise ValueError(
            f"lengths must have one entry for each of the {nodes} nodes, got shape {array.shape}"
        )
    return array.astype(np.float64, copy=False)


def check_names(names: Iterable[object] | None, parent: NDArray[np.int32]) -> list[str]:
    """One name a node, from a name for each node or for each leaf."""
    if names is None:
        return []
    if isinstance(names, str | bytes | set | frozenset | dict) or not isinstance(names, Iterable):
        raise TypeError(f"names must be a sequence of names, got {show(names)}")
    texts = [name if type(name) is str else _text_of(name) for name in names]
    if len(texts) == len(parent):
        return texts
    is_leaf = np.ones(len(parent), dtype=bool)
    is_leaf[parent[(parent >= 0) & (parent < len(parent))]] = False
    if len(texts) != is_leaf.sum():
        raise ValueError(
            f"names must have one entry for each of the {len(parent)} nodes, or for each of the "
            f"{is_leaf.sum()} leaves, got {len(texts)}"
        )
    by_node = np.full(len(parent), "", dtype=object)
    by_node[is_leaf] = np.array(texts, dtype=object)
    return list(by_node)


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or one of pandas' and NumPy's own marks for a gap."""
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:
        return True  # pandas.NA has no truth value.


def _text_of(name: object) -> str:
    if isinstance(name, bytes):
        return name.decode()
    return "" if is_missing(name) else str(name)


def linkage_to_parents(linkage: ArrayLike) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    Z = _numbers(linkage, "Z")
    if Z.ndim != 2 or Z.shape[1] != 4:
        raise ValueError(f"Z must have shape (leaves - 1, 4), as from SciPy, got {Z.shape}")
    if (nodes := 2 * len(Z) + 1) > MAX_NODES:
        raise ValueError(f"Z must describe at most {MAX_NODES:,} nodes, got {nodes:,}")
    return read_linkage(Z)
