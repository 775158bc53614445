"""Finds the nodes that the caller's labels are for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core.rooted_tree import AMBIGUOUS
from hedgerow._wording import counted, listed, show, warn
from hedgerow.bayes._arrays import is_missing
from hedgerow.bayes._classes import SETS, Encoded, encode
from hedgerow.bayes._tree import RootedTree, spelling_hint


class _Series(Protocol):
    def items(self) -> Iterable[tuple[Any, Any]]: ...


LabelsLike = Mapping[Any, Any] | _Series | ArrayLike | Iterable[Any]


@dataclass
class Labels:
    nodes: NDArray[np.int32]
    values: Encoded


def resolve(tree: RootedTree, labels: Any, classes: Iterable[Any] | None) -> Labels:
    if isinstance(labels, Mapping):
        nodes, values = _by_name(tree, list(labels), list(labels.values()))
    elif hasattr(labels, "columns"):
        raise TypeError(
            "labels must be one column of a table, with the names as its index, such as "
            f'table.set_index("name")["label"]; got a {type(labels).__name__}'
        )
    elif all(hasattr(labels, member) for member in ("items", "index", "tolist")):
        nodes, values = _by_name(tree, labels.index.tolist(), labels.tolist())
    else:
        nodes, values = _by_position(tree, labels)
    if len(nodes) == 0:
        raise ValueError("labels must give a class to at least one node, got none")
    return Labels(nodes, encode(values, classes))


def _known(values: list[Any], unknown: tuple[object, ...]) -> NDArray[np.bool_]:
    def is_known(value: object) -> bool:
        return isinstance(value, SETS) or not (is_missing(value) or value in unknown)

    try:
        # Testing the distinct values is far quicker than testing them all.
        if all(map(is_known, set(values))):
            return np.ones(len(values), dtype=bool)
    except TypeError:
        pass  # Some are sets.
    return np.fromiter(map(is_known, values), bool, len(values))


def _select(values: list[Any], keep: NDArray[np.bool_]) -> list[Any]:
    return values if keep.all() else [values[i] for i in np.flatnonzero(keep).tolist()]


def _by_position(tree: RootedTree, labels: Any) -> tuple[NDArray[np.int32], Any]:
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(
            "labels must be a mapping or Series from names to classes, or an array over the "
            f"leaves; got {show(labels)}"
        )
    if np.ma.isMaskedArray(labels):
        labels = labels.tolist()
    values: Any = np.asarray(labels) if hasattr(labels, "__array__") else list(labels)
    shape = (len(values),) if isinstance(values, list) else values.shape
    if shape not in ((len(tree.leaves),), (len(tree),)):
        raise ValueError(
            f"labels must have one entry for each of the {len(tree.leaves)} leaves, or for each of "
            f"the {len(tree)} nodes, got shape {shape}"
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        known = values != -1 if values.dtype.kind in "if" else np.ones(len(values), dtype=bool)
        places = np.flatnonzero(known & (values == values) if values.dtype.kind == "f" else known)
        values = values[places]
    else:
        values = values.tolist() if isinstance(values, np.ndarray) else values
        # NumPy turns the -1 of a list that also holds text into "-1".
        known = _known(values, (-1, "-1", ""))
        places, values = np.flatnonzero(known), _select(values, known)
    return tree.leaves[places] if shape == (len(tree.leaves),) else places.astype(np.int32), values


def _by_name(tree: RootedTree, keys: list[Any], values: list[Any]) -> tuple[NDArray[np.int32], Any]:
    known = _known(values, ("",))
    keys, values = _select(keys, known), _select(values, known)
    nodes = _find(tree, keys)
    if (nodes == AMBIGUOUS).any():
        name = keys[int((nodes == AMBIGUOUS).argmax())]
        raise ValueError(f"labels names {show(name)}, but several inner nodes have that name")
    found = nodes >= 0
    if not found.all():
        _report_absent(tree, _select(keys, ~found), len(keys))
        nodes, values = nodes[found], _select(values, found)
    ordered = np.sort(nodes)
    if (ordered[1:] == ordered[:-1]).any():
        return _without_repeats(tree, nodes, values)
    return nodes, values


def _find(tree: RootedTree, keys: list[Any]) -> NDArray[np.int32]:
    if tree._core.named:
        # A table reader turns names such as 17 into numbers.
        return tree._core.find(keys if set(map(type, keys)) <= {str} else list(map(str, keys)))
    size = len(tree)
    numbers = (int(key) if isinstance(key, Integral) else -1 for key in keys)
    return np.array([node if 0 <= node < size else -1 for node in numbers], dtype=np.int32)


def _report_absent(tree: RootedTree, absent: list[Any], total: int) -> None:
    names = listed(map(show, absent))
    hint = spelling_hint(tree, [str(key) for key in absent[:100]])
    if len(absent) < total:
        verb = "names no node of the tree, and is" if len(absent) == 1 else "name no node, and are"
        warn(f"{len(absent):,} of {counted(total, 'label')} {verb} ignored: {names}{hint}")
        return
    if tree._core.named:
        theirs = f"the tree has {listed(map(show, tree._core.names_of(tree.leaves[:6])))}"
    else:
        theirs = f"the tree has no names, so the keys must be node numbers below {len(tree)}"
    raise ValueError(f"none of the labels matches a node: labels has {names}, and {theirs}{hint}")


def _without_repeats(
    tree: RootedTree, nodes: NDArray[np.int32], values: list[Any]
) -> tuple[NDArray[np.int32], Any]:
    def members(value: Any) -> set[Any]:
        return set(value) if isinstance(value, SETS) else {value}

    by_node: dict[int, Any] = {}
    for node, value in zip(nodes.tolist(), values, strict=True):
        if members(by_node.setdefault(node, value)) != members(value):
            raise ValueError(
                f"labels gives {tree._core.describe(node)} both {show(by_node[node])} and "
                f'{show(value)}; for "one of these", give a set of classes'
            )
    return np.array(list(by_node), dtype=np.int32), list(by_node.values())
