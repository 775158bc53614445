"""Finds the nodes that the caller's labels or measurements are for."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core.labels import is_missing
from hedgerow._core.rooted_tree import AMBIGUOUS
from hedgerow._labels import are_known
from hedgerow._types import Array
from hedgerow._wording import counted, listed, show, warn
from hedgerow.bayes._tree import RootedTree, spelling_hint


class Series(Protocol):
    def items(self) -> Iterable[tuple[Any, Any]]: ...


LabelsLike = Mapping[Any, Any] | Series | ArrayLike | Iterable[Any]
# The types that mean "one of these".
SETS = (set, frozenset, list, tuple, np.ndarray)


@dataclass
class Trait:
    """The known values of one trait."""

    name: Any  # Of the Series or column, or None.
    nodes: NDArray[np.int32]
    values: Array
    # Inner nodes that were given by place, as "root" is, so that their names do not count.
    placed: list[int]
    where: str = ""  # Begins each message about a frame's column.


@contextmanager
def about(where: str) -> Iterator[None]:
    """Begins the errors of the block with the column or the tree that they are about."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if where:
            error.args = (f"{where}{error}",)
        raise


def is_frame(labels: object) -> bool:
    return hasattr(labels, "columns") and hasattr(labels, "shape")


def locate(tree: RootedTree, labels: Any, missing: Any, *, measured: bool = False) -> list[Trait]:
    """A trait for each column of a frame, or else one. Among measurements, -1 is a value."""
    several = isinstance(missing, Iterable) and not isinstance(missing, str | bytes)
    unknown = ("", *missing) if several else ("", missing)
    if is_frame(labels):
        keys, columns = _columns(tree, labels)
        traits = _by_name(tree, keys, columns, unknown, "column {}: ")
    elif isinstance(labels, Mapping):
        traits = _by_name(tree, _keys(tree, labels), {None: _as_values(labels.values())}, unknown)
    elif all(hasattr(labels, member) for member in ("items", "index", "tolist")):
        traits = _by_name(tree, labels.index.tolist(), {labels.name: _as_values(labels)}, unknown)
    else:
        # NumPy turns the -1 of a list that also holds text into "-1".
        traits = [_by_position(tree, labels, unknown if measured else (*unknown, -1, "-1"))]
    for trait in traits:
        if len(trait.nodes) == 0:
            rule = "values must give a number" if measured else "labels must give a class"
            raise ValueError(f"{trait.where}{rule} to at least one node, got none")
    return traits


def _keys(tree: RootedTree, labels: Mapping[Any, Any]) -> list[Any]:
    """Among names, a number such as `tree.root` is that node, unless some name is a number."""
    kinds = set(map(type, labels))
    if str in kinds and len(kinds) > 1:
        numbers = [name for name in tree.names.tolist() if name.isdecimal()]
        if (tree._core.find(numbers) == -1).all():
            name_of = tree._core.shown_names
            return [name_of([key])[0] if _is_node(tree, key) else key for key in labels]
    return list(labels)


def _is_node(tree: RootedTree, key: object) -> bool:
    return isinstance(key, Integral) and 0 <= int(key) < len(tree)


def _columns(tree: RootedTree, frame: Any) -> tuple[list[Any], dict[Any, Array]]:
    """The names are the index, or the first column if the rows are only numbered."""
    names = list(frame.columns)
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"the columns must have different names, but {show(repeated)} repeats")
    keys = frame.index.tolist() if hasattr(frame, "index") else None
    numbered = keys is None or (frame.index.name is None and frame.index.dtype.kind == "i")
    if names and numbered:
        first = frame[names[0]].to_list()
        is_text = all(isinstance(key, str) or is_missing(key) for key in first)
        if keys is None or (is_text and (_find(tree, first) >= 0).any()):
            keys, names = first, names[1:]
    if not names or keys is None:
        raise ValueError("the table must have a column for a trait, beside the names")
    return keys, {name: _as_values(frame[name]) for name in names}


def _as_values(given: Any) -> Array:
    """NumPy's numbers as they are, and anything else as objects."""
    dtype = getattr(given, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not np.ma.isMaskedArray(given):
        return np.asarray(given)
    items = getattr(given, "tolist", getattr(given, "to_list", lambda: list(given)))()
    return np.fromiter(items, object, len(items))


def _by_position(tree: RootedTree, labels: Any, unknown: tuple[object, ...]) -> Trait:
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(
            "labels must be a mapping or Series from names to classes, or an array over the "
            f"leaves; got {show(labels)}"
        )
    given: Any = np.asanyarray(labels) if hasattr(labels, "__array__") else list(labels)
    shape = (len(given),) if isinstance(given, list) else given.shape
    if shape not in ((len(tree.leaves),), (len(tree),)):
        raise ValueError(
            f"labels must have one entry for each of the {len(tree.leaves)} leaves, or for each of "
            f"the {len(tree)} nodes, got shape {shape}"
        )
    values = _as_values(given)
    places = np.flatnonzero(are_known(values, unknown))
    nodes = tree.leaves[places] if shape == (len(tree.leaves),) else places.astype(np.int32)
    return Trait(None, nodes, values[places], [])


def _by_name(
    tree: RootedTree,
    keys: list[Any],
    columns: dict[Any, Array],
    unknown: tuple[object, ...],
    where: str = "",
) -> list[Trait]:
    known = [are_known(values, unknown) for values in columns.values()]
    used = np.logical_or.reduce(known)
    nodes = np.full(len(keys), -1, dtype=np.int32)
    nodes[used] = _find(tree, list(compress(keys, used.tolist())))
    if (nodes == AMBIGUOUS).any():
        name = keys[int((nodes == AMBIGUOUS).argmax())]
        raise ValueError(f"labels names {show(name)}, but several inner nodes have that name")
    found = nodes >= 0
    if (used & ~found).any():
        _report_absent(tree, list(compress(keys, used & ~found)), int(used.sum()))
    ordered = np.sort(nodes[found])
    repeats = (ordered[1:] == ordered[:-1]).any()
    inner = np.flatnonzero(found & np.isin(nodes, tree.leaves, invert=True))
    named = zip(inner, tree._core.names_of(nodes[inner]), strict=True)
    placed = [nodes.item(i) for i, name in named if str(keys[i]) != name]
    traits = [
        Trait(name, nodes[own & found], values[own & found], placed, where.format(show(name)))
        for (name, values), own in zip(columns.items(), known, strict=True)
    ]
    return [_without_repeats(tree, trait) for trait in traits] if repeats else traits


def _find(tree: RootedTree, keys: list[Any]) -> NDArray[np.int32]:
    nodes = tree._core.find(keys)
    for place in np.flatnonzero(nodes == -1).tolist():
        if isinstance(key := keys[place], tuple | frozenset):
            try:
                nodes[place] = tree.common_ancestor(key)
            except KeyError as error:
                raise ValueError(
                    f"labels has the ancestor of {show(key)}: {error.args[0]}"
                ) from None
    return nodes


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


def _without_repeats(tree: RootedTree, trait: Trait) -> Trait:
    def members(value: Any) -> set[Any]:
        return set(value) if isinstance(value, SETS) else {value}

    nodes, firsts, group = np.unique(trait.nodes, return_index=True, return_inverse=True)
    earliest = trait.values[firsts[group]]
    for node, first, value in zip(trait.nodes, earliest, trait.values, strict=True):
        if members(first) != members(value):
            raise ValueError(
                f"{trait.where}labels gives {tree._core.describe(node)} both {show(first)} "
                f'and {show(value)}; for "one of these", give a set of classes'
            )
    return replace(trait, nodes=nodes, values=trait.values[firsts])
