"""Prepares the caller's trees for inference."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from hedgerow._arguments import finite_number
from hedgerow._wording import show
from hedgerow.bayes import _foreign
from hedgerow.bayes._labels import about
from hedgerow.bayes._tree import RootedTree

# DendroPy, ete and Biopython share no base class.
TreeLike: TypeAlias = RootedTree | Any


def as_trees(given: Any, clamp_negative: bool, default_length: float | None) -> list[RootedTree]:
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    found = list(given) if several and _foreign.root_of(given) is None else [given]
    if not found:
        raise ValueError("tree must be a RootedTree or a list of them, got an empty list")
    places = [f"tree {i}: " for i in range(len(found))] if len(found) > 1 else [""]
    return [
        as_tree(tree, clamp_negative, default_length, where)
        for tree, where in zip(found, places, strict=True)
    ]


def as_tree(
    tree: object, clamp_negative: bool, default_length: float | None, where: str = ""
) -> RootedTree:
    """One of ours, with usable lengths."""
    if not isinstance(tree, RootedTree):
        if (found := _foreign.root_of(tree)) is None:
            raise TypeError(
                "tree must be a RootedTree, as from read_tree or RootedTree.from_newick, or a tree "
                f"of DendroPy, ete or Biopython; got {show(tree)}"
            )
        tree = _foreign.convert(tree, *found)
    if default_length is not None:
        default_length = finite_number("default_length", default_length)
    with about(where):
        usable = tree._core.with_usable_lengths(bool(clamp_negative), default_length)
    return tree if usable is None else RootedTree(usable)
