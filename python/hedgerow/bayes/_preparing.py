"""Prepares the caller's trees for inference."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import finite_number
from hedgerow._core import bayes as _core
from hedgerow._wording import counted, show
from hedgerow.bayes import _foreign
from hedgerow.bayes._tree import RootedTree

# DendroPy, ete and Biopython share no base class.
TreeLike: TypeAlias = RootedTree | Any


class Sample:
    """One or more trees over the same leaves, with usable lengths."""

    def __init__(self, trees: list[RootedTree], weights: NDArray[np.float64]) -> None:
        self.trees, self.weights = trees, weights  # The weights sum to 1.
        self.core = _core.Trees(tuple(tree._core for tree in trees), weights.tolist())

    def find(self, nodes: NDArray[np.int32]) -> list[NDArray[np.int32]]:
        """Labeled nodes of the first tree, by their numbers in each."""
        return [nodes] if len(self.trees) == 1 else self.core.find(nodes, self.trees[0]._shown)

    def __reduce__(self) -> tuple[Any, ...]:
        return Sample, (self.trees, self.weights)

    def median(self, values: NDArray[np.float64]) -> float:
        order = np.argsort(values)
        running = np.cumsum(self.weights[order])
        low, high = values[order[running.searchsorted([0.5 - 1e-9, 0.5 + 1e-9])]]
        return float(low if low == high else (low + high) / 2)

    def mean(self, values: Any) -> Any:
        """Over the first axis. A tree without weight adds nothing, even an infinity."""
        counts = self.weights > 0
        return np.average(np.asarray(values)[counts], axis=0, weights=self.weights[counts])


def as_sample(given: Any, clamp_negative: bool, default_length: float | None) -> Sample:
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    found = list(given) if several and _foreign.root_of(given) is None else [given]
    if not found:
        raise ValueError("tree must be a RootedTree or a list of them, got an empty list")
    places = [f"tree {i}: " for i in range(len(found))] if len(found) > 1 else [""]
    trees = [
        with_usable_lengths(as_tree(tree), clamp_negative, default_length, where)
        for tree, where in zip(found, places, strict=True)
    ]
    weights = np.array([tree.weight for tree in trees] if len(trees) > 1 else [1.0])
    if not weights.any():
        raise ValueError("some tree must have a weight above 0, but every one has [&W 0]")
    weights /= weights.max()
    return Sample(trees, weights / weights.sum())


def as_tree(tree: object) -> RootedTree:
    if isinstance(tree, RootedTree):
        return tree
    if (found := _foreign.root_of(tree)) is None:
        raise TypeError(
            "tree must be a RootedTree, as from read_tree or RootedTree.from_newick, or a tree of "
            f"DendroPy, ete or Biopython; got {show(tree)}"
        )
    return _foreign.convert(tree, *found)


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
