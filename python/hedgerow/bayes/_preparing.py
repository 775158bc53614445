"""Prepares the caller's trees for inference."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import finite_number
from hedgerow._wording import counted, listed, show
from hedgerow.bayes._tree import RootedTree


def as_list(trees: RootedTree | Iterable[RootedTree]) -> list[RootedTree]:
    several = isinstance(trees, Iterable) and not isinstance(trees, str | bytes)
    found = list(trees) if isinstance(trees, Iterable) and several else [trees]
    if not found:
        raise ValueError("tree must be a RootedTree or a list of them, got an empty list")
    return [require_tree(tree) for tree in found]


def require_tree(tree: object) -> RootedTree:
    if not isinstance(tree, RootedTree):
        raise TypeError(
            "tree must be a RootedTree, as from read_tree or RootedTree.from_newick, "
            f"got {show(tree)}"
        )
    return tree


def with_usable_lengths(
    tree: RootedTree, clamp_negative: bool, default_length: float | None, where: str = ""
) -> RootedTree:
    if default_length is not None:
        default_length = finite_number("default_length", default_length)
    summary, describe = tree._core.summary, tree._core.describe
    if summary.missing and default_length is None:
        raise ValueError(
            f"{where}inference needs every branch length, but found "
            f"{counted(summary.missing, 'missing length')}, the first above "
            f"{describe(summary.first_missing)}. Pass default_length= to fill them in"
        )
    if summary.negative and not clamp_negative:
        raise ValueError(
            f"{where}branch lengths must not be negative, but found "
            f"{counted(summary.negative, 'negative length')}, down to "
            f"{tree.lengths[summary.most_negative]} above {describe(summary.most_negative)}. "
            "Pass clamp_negative=True to treat them as 0"
        )
    if not summary.missing and not summary.negative:
        return tree
    return tree.with_lengths(np.maximum(np.nan_to_num(tree.lengths, nan=default_length or 0), 0))


def match_nodes(
    first: RootedTree, other: RootedTree, labeled: NDArray[np.int32], where: str
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first tree's labeled nodes and leaves, by their numbers in the other."""
    if len(other.leaves) != len(first.leaves):
        raise ValueError(
            f"{where}all trees must have the same leaves, but it has {len(other.leaves):,} and "
            f"tree 0 has {len(first.leaves):,}"
        )
    if first._core.named or other._core.named:
        leaves = other._core.find_from(first._core, first.leaves)
        nodes = other._core.find_from(first._core, labeled)
    else:
        leaves = first.leaves
        nodes = np.where(np.isin(labeled, leaves, kind="table"), labeled, -1).astype(np.int32)
    for wanted, found, rule in (
        (first.leaves, np.isin(leaves, other.leaves, kind="table"), "the same leaves"),
        (labeled, nodes >= 0, "each labeled inner node, by name"),
    ):
        if not found.all():
            absent = listed(map(first._core.describe, wanted[~found]))
            raise ValueError(f"{where}all trees must have {rule}, but it lacks {absent}")
    return nodes, leaves
