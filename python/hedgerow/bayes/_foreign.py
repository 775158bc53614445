"""Reads the trees of DendroPy, ete and Biopython, without importing those."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hedgerow._arguments import finite_number
from hedgerow.bayes._tree import RootedTree, from_text

# A node's name, its branch's length, its children, and its comments or annotations.
_Node = tuple[Any, float | None, Sequence[Any], list[Any]]


def _dendropy(node: Any) -> _Node:
    name = node.label if node.taxon is None else node.taxon.label
    # Asking for the annotations would make an empty set of them.
    fields = [
        each.annotations.values_as_dict() for each in (node, node.edge) if each.has_annotations
    ]
    return name, node.edge.length, node.child_nodes(), [*node.comments, *fields]


def _ete(node: Any) -> _Node:
    keys = node.props if hasattr(node, "props") else getattr(node, "features", ())
    get = node.props.get if hasattr(node, "props") else node.__getattribute__
    fields = {key: get(key) for key in sorted(keys) if key not in ("name", "dist")}
    return node.name, node.dist, node.children, [fields]


def _biopython(clade: Any) -> _Node:
    support = clade.confidence is not None and {"support": clade.confidence}
    return clade.name, clade.branch_length, clade.clades, [getattr(clade, "comment", ""), support]


def root_of(tree: Any) -> tuple[Any, Callable[[Any], _Node]] | None:
    """None if no other library made this tree."""
    if hasattr(tree, "seed_node"):
        return tree.seed_node, _dendropy
    if hasattr(tree, "children") and hasattr(tree, "dist"):
        return tree, _ete
    if hasattr(getattr(tree, "root", None), "clades"):
        return tree.root, _biopython
    return None


def _comments(notes: list[Any]) -> Iterator[str]:
    """In the core's form, where byte 1 comes before an annotation's key and each of its values."""
    for note in filter(None, notes):
        if isinstance(note, str):
            yield note.strip("[]").replace("\0", " ")
            continue
        for key, value in note.items():
            items = value if isinstance(value, list | tuple) else [value]
            yield "".join(f"\1{part}" for part in (key, *items)).replace("\0", " ")


def convert(tree: Any, root: Any, read: Callable[[Any], _Node]) -> RootedTree:
    """Nodes are numbered in the order in which they begin in Newick text."""
    stack, nodes, comments = [(root, -1)], list[tuple[int, float, Any]](), ""
    while stack:
        node, above = stack.pop()
        name, length, children, notes = read(node)
        stack += [(child, len(nodes)) for child in reversed(children)]
        comments += "".join(f"{len(nodes)}\0{text}\0" for text in _comments(notes))
        nodes.append((above, float("nan") if length is None else length, name))
    parent, lengths, names = zip(*nodes, strict=True)
    weight = 1 if getattr(tree, "weight", None) is None else tree.weight
    said = finite_number("a tree's weight", weight), None, comments
    return from_text([RootedTree._from_parts(parent, lengths, names, said)._core], "tree")[0]
