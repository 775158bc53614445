"""Stochastic character maps."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._types import Frame
from hedgerow._wording import counted, listed, show
from hedgerow.bayes._tree import RootedTree


class CharacterMaps:
    """Whole histories of a trait, from `TreeBayesResult.sample_maps`. ``len`` is their number.

    Attributes
    ----------
    classes : ndarray of shape (classes,)
    tree_index : ndarray of int, shape (maps,)
        Which of the given trees each map is on. It ascends.
    times : ndarray of shape (maps, classes)
        The branch length that each map spends in each class.
    """

    def __init__(self, classes: NDArray[Any], drawn: dict[int, tuple[RootedTree, Any]]) -> None:
        self.classes, self._drawn = classes, list(drawn.values())
        self.tree_index = np.repeat(list(drawn), [len(maps["times"]) for _, maps in self._drawn])
        self.times: NDArray[np.float64] = np.concatenate([maps["times"] for _, maps in self._drawn])

    @cached_property
    def transitions(self) -> NDArray[np.int64]:
        """The number of each change. Shape (maps, classes, classes); rows are "from"."""
        parts = []
        for _, maps in self._drawn:
            parts.append(np.zeros((*maps["times"].shape, len(self.classes)), dtype=np.int64))
            np.add.at(parts[-1], (maps["map"], maps["from"], maps["to"]), 1)
        return np.concatenate(parts)

    @cached_property
    def states(self) -> list[NDArray[Any]]:
        """For each map, the class at each node of its tree."""
        return [row for _, maps in self._drawn for row in self.classes[maps["classes"].T]]

    def to_frame(self) -> Frame:
        """A row for each stretch of a branch that a map spends in one class.

        The columns are ``map``, ``tree``, ``name`` (of the node below the branch), ``state``, and
        ``start`` and ``end``, which are measured from the top of the branch.
        """
        import pandas as pd

        parts, first = [], 0
        for tree, maps in self._drawn:
            count, below = len(maps["times"]), np.flatnonzero(tree.parent >= 0)
            # A stretch begins at the top of each branch, and at each change.
            index = np.r_[np.arange(count).repeat(len(below)), maps["map"]]
            node = np.r_[np.tile(below, count), maps["node"]]
            state = np.r_[maps["classes"][tree.parent[below]].T.ravel(), maps["to"]]
            start = np.r_[np.zeros(count * len(below)), maps["position"]]
            order = np.lexsort((node, index))
            is_last = np.roll(order, -1) < count * len(below)
            names = np.array(tree._core.shown_names(np.arange(len(tree))), dtype=object)
            columns = {
                "map": first + index[order],
                "tree": self.tree_index[first],
                "name": names[node[order]],
                "state": self.classes[state[order]],
                "start": start[order],
                "end": np.where(is_last, tree.lengths[node[order]], np.roll(start[order], -1)),
            }
            parts.append(pd.DataFrame(columns))
            first += count
        return pd.concat(parts, ignore_index=True)

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        classes = listed(map(show, self.classes))
        return f"<CharacterMaps: {counted(len(self), 'map')}; classes {classes}>"
