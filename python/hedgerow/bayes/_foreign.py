"""Reads the trees of DendroPy, ete and Biopython, without importing those."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

# From a node to its name, its branch's length and its children.
_Reader = Callable[[Any], tuple[Any, float | None, Sequence[Any]]]


@dataclass
class Arrays:
    """Nodes in the order in which they begin in Newick text."""

    weight: float
    parent: list[int] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    names: list[Any] = field(default_factory=list)


def _dendropy(node: Any) -> tuple[Any, float | None, Sequence[Any]]:
    name = node.label if node.taxon is None else node.taxon.label
    return name, node.edge.length, node.child_nodes()


def _root_of(tree: Any) -> tuple[Any, _Reader] | None:
    if hasattr(tree, "seed_node"):
        return tree.seed_node, _dendropy
    if hasattr(tree, "children") and hasattr(tree, "dist"):
        return tree, lambda node: (node.name, node.dist, node.children)
    if hasattr(getattr(tree, "root", None), "clades"):
        return tree.root, lambda clade: (clade.name, clade.branch_length, clade.clades)
    return None


def is_foreign(tree: object) -> bool:
    return _root_of(tree) is not None


def to_arrays(tree: object) -> Arrays | None:
    """None if no other library made this tree."""
    if (found := _root_of(tree)) is None:
        return None
    root, read = found
    weight = getattr(tree, "weight", None)
    arrays = Arrays(1.0 if weight is None else float(weight))
    stack = [(root, -1)]
    while stack:
        node, above = stack.pop()
        name, length, children = read(node)
        stack += [(child, len(arrays.parent)) for child in reversed(children)]
        arrays.parent.append(above)
        arrays.lengths.append(float("nan") if length is None else length)
        arrays.names.append(name)
    return arrays
