"""What the two methods return."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import whole_number
from hedgerow._wording import listed, show
from hedgerow.bayes._tree import RootedTree

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class _Result:
    tree: RootedTree
    classes: NDArray[Any]
    _predicted: NDArray[np.int32]
    _labeled: NDArray[np.int32]

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """Each node's class. Shape (nodes,)."""
        return self.classes[self._predicted]

    @cached_property
    def labeled(self) -> NDArray[np.bool_]:
        """Whether each node was given a label. Shape (nodes,)."""
        labeled = np.zeros(len(self.tree), dtype=bool)
        labeled[self._labeled] = True
        return labeled

    def _index(self, nodes: NDArray[np.int32]) -> pd.Index[Any]:
        """The nodes' names, with a number wherever a name would not tell which node is meant."""
        import pandas as pd

        core = self.tree._core
        if not core.named:
            return pd.Index(nodes, name="node")
        names = np.array(core.names_of(nodes), dtype=object)
        unnamed = core.find_from(core, nodes) != nodes
        names[unnamed] = np.array([f"node {node}" for node in nodes[unnamed].tolist()], object)
        index: pd.Index[Any] = pd.Index(names, name="name")
        return index

    def _nodes(self, leaves_only: bool) -> NDArray[np.int32]:
        return self.tree.leaves if leaves_only else np.arange(len(self.tree), dtype=np.int32)

    def _summary(self) -> str:
        return (
            f"{len(self._labeled):,} of {len(self.tree):,} nodes labeled; "
            f"classes {listed(map(show, self.classes))}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class TreeBayesResult(_Result):
    """The result of `hedgerow.tree_bayes`. Arrays are indexed by node: see `RootedTree.index`.

    Attributes
    ----------
    tree : RootedTree
        The tree, or the first of several.
    classes : ndarray of shape (classes,)
        The order of the columns.
    proba : ndarray of shape (nodes, classes)
        Each node's posterior. With several trees, a leaf's is the mean over them, and an inner
        node's comes from the first tree alone, since the others need not have that node.
    predicted : ndarray of shape (nodes,)
        The most probable class, right even where `proba` rounds to a tie.
    labeled : ndarray of bool, shape (nodes,)
        The nodes that were given a label.
    skeleton : ndarray of bool, shape (nodes,)
        The nodes on a path from a labeled node to the root.
    prior : ndarray of shape (classes,)
        The class prior, scaled to sum to 1.
    rates, log_likelihoods : ndarray of shape (trees,)
        `rate` and `log_likelihood` for each tree.
    """

    proba: NDArray[np.float64]
    skeleton: NDArray[np.bool_]
    prior: NDArray[np.float64]
    rates: NDArray[np.float64]
    log_likelihoods: NDArray[np.float64]
    _leave_one_out: NDArray[np.float64]

    @property
    def rate(self) -> float:
        """The rate, given or fitted. With several trees, the median of theirs."""
        return float(np.median(self.rates) if np.ptp(self.rates) else self.rates[0])

    @property
    def log_likelihood(self) -> float:
        """The natural log of the probability of the labels. With several trees, the mean of theirs.

        It is minus infinity if different labels lie at distance 0.
        """
        return float(self.log_likelihoods.mean())

    @cached_property
    def leave_one_out(self) -> NDArray[np.float64]:
        """Each labeled node's posterior given all the other labels, at the same rate.

        Shape (nodes, classes), with NaN in the rows of unlabeled nodes.
        """
        rows = np.full(self.proba.shape, np.nan)
        rows[self._labeled] = self._leave_one_out
        return rows

    def suspects(self, n: int = 10) -> NDArray[np.int32]:
        """The `n` labeled nodes whose labels the others make least probable, the least first."""
        n = whole_number("n", n, 0)
        support = self._leave_one_out.sum(axis=1, where=self.proba[self._labeled] > 0)
        return self._labeled[np.lexsort((self._labeled, support))[:n]]

    def to_frame(self, *, leaves_only: bool = False) -> pd.DataFrame:
        """`proba` as a table, with names down the side and classes across.

        A node without a name of its own appears as ``"node 7"``, or as 7 if the tree has no names.
        """
        import pandas as pd

        nodes = self._nodes(leaves_only)
        columns = pd.Index(self.classes)
        return pd.DataFrame(self.proba[nodes], self._index(nodes), columns, copy=False)

    def __repr__(self) -> str:
        return (
            f"<TreeBayesResult: {self._summary()}; rate {self.rate:.6g}; "
            f"log-likelihood {self.log_likelihood:.6g}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class TreeNeighborResult(_Result):
    """The result of `hedgerow.tree_nearest_neighbor`. Arrays are indexed by node.

    Attributes
    ----------
    tree : RootedTree
    classes : ndarray of shape (classes,)
    predicted : ndarray of shape (nodes,)
        The class of the nearest labeled node.
    labeled : ndarray of bool, shape (nodes,)
        The nodes that were given a label. Each is its own nearest.
    nearest : ndarray of int, shape (nodes,)
        The nearest labeled node.
    distance : ndarray of shape (nodes,)
        How far that is, along the branches.
    gap : ndarray of shape (nodes,)
        How much farther the nearest label of another class is; infinite if there is none.
    unique : ndarray of bool, shape (nodes,)
        False where the nearest labels are tied between classes, or the nearest is a set of them.
    """

    nearest: NDArray[np.int32]
    distance: NDArray[np.float64]
    gap: NDArray[np.float64]
    unique: NDArray[np.bool_]

    def to_frame(self, *, leaves_only: bool = False) -> pd.DataFrame:
        """A table of `predicted`, `nearest` (by name), `distance` and `unique`, indexed by name."""
        import pandas as pd

        nodes = self._nodes(leaves_only)
        columns = {
            "predicted": self.predicted[nodes],
            "nearest": self._index(self.nearest[nodes]),
            "distance": self.distance[nodes],
            "unique": self.unique[nodes],
        }
        return pd.DataFrame(columns, self._index(nodes))

    def __repr__(self) -> str:
        return f"<TreeNeighborResult: {self._summary()}; {(~self.unique).sum():,} tied>"
