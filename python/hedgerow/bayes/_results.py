"""What the methods return."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import draw_seed, whole_number
from hedgerow._atomic import check_path, replacing
from hedgerow._core import bayes as _core
from hedgerow._types import Frame
from hedgerow._wording import listed, show
from hedgerow.bayes._maps import CharacterMaps
from hedgerow.bayes._tree import RootedTree

_FORMATS = {
    **dict.fromkeys((".nex", ".nexus", ".tree"), "nexus"),
    **dict.fromkeys((".nwk", ".newick", ".nhx", ".tre"), "nhx"),
    ".json": "auspice",
}
# Each takes a byte.
_MAX_MAPPED_NODES = 2 * 10**9


@dataclass(frozen=True, eq=False, repr=False)
class NodeResult:
    """Answers for each node of a tree."""

    tree: RootedTree
    _: KW_ONLY
    _labeled: NDArray[np.int32]
    _name: Any = None
    _support: NDArray[np.float64] | None = None

    @cached_property
    def labeled(self) -> NDArray[np.bool_]:
        """Whether each node was given a label or a value. Shape (nodes,)."""
        labeled = np.zeros(len(self.tree), dtype=bool)
        labeled[self._labeled] = True
        return labeled

    @cached_property
    def support(self) -> NDArray[np.float64]:
        """The share of the trees, by weight, that have each node's clade. Shape (nodes,)."""
        if self._support is None:
            return np.ones(len(self.tree))
        return self._support / float(self._support.max())

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the tree with its answers, under the node names of `to_frame`.

        The ending chooses the format: ``.nex`` for NEXUS with BEAST's annotations, ``.nwk`` for
        Newick with NHX, or ``.json`` for Auspice's node data. The trait takes the name of the
        Series or column that held it, or else "state".
        """
        TraitResults({self._name: self}).write(path)

    def _answers(self) -> tuple[list[str], Any, Any]:
        """For writing: the classes, each node's number among them, and its row of values."""
        raise NotImplementedError

    def _names(self, nodes: NDArray[np.int32]) -> Any:
        return self.tree._core.shown_names(nodes) if self.tree._core.named else nodes

    def _frame(self, values: Any, leaves_only: bool, columns: Any) -> Frame:
        """`values(nodes)` gives the rows."""
        import pandas as pd

        nodes = self.tree.leaves if leaves_only else np.arange(len(self.tree), dtype=np.int32)
        index = pd.Index(self._names(nodes), name="name" if self.tree._core.named else "node")
        return pd.DataFrame(values(nodes), index, columns, copy=False)


_Each = TypeVar("_Each", bound=NodeResult)


class TraitResults(dict[Any, _Each]):
    """A dict from each trait's name to its result. All are on one tree."""

    def __init__(self, results: Mapping[Any, _Each] | Iterable[tuple[Any, _Each]] = ()) -> None:
        super().__init__(results)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the tree with the answers for all the traits. See `TreeBayesResult.write`."""
        if not self:
            raise ValueError("there is no trait to write")
        first, *others = self.values()
        for other in others:
            if other.tree is not first.tree and other.tree.to_newick() != first.tree.to_newick():
                raise ValueError("results can be written together only if they are on one tree")
        if (kind := _FORMATS.get(Path(path := check_path(path)).suffix.lower())) is None:
            raise ValueError(
                "path must end in .nex (NEXUS), .nwk (Newick with NHX) or .json (Auspice's node "
                f"data), got {show(path)}. For a table, use to_frame()"
            )
        named = {"state" if name in (None, "") else str(name): each for name, each in self.items()}
        traits = [(name, *result._answers()) for name, result in named.items()]
        support = () if first._support is None else first.support
        text = first.tree._core.write(traits, support, kind)
        with replacing(path) as file:
            file.write(text)


@dataclass(frozen=True, eq=False, repr=False)
class _Result(NodeResult):
    classes: NDArray[Any]
    _predicted: NDArray[np.int32]

    @cached_property
    def predicted(self) -> NDArray[Any]:
        """Each node's class. Shape (nodes,)."""
        return self.classes[self._predicted]

    def _answers(self) -> tuple[list[str], Any, Any]:
        return list(map(str, self.classes)), self._predicted, getattr(self, "proba", ())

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
        Each node's posterior. With several trees, the weighted mean over those that have its clade.
    predicted : ndarray of shape (nodes,)
        The most probable class. Under equal rates it is right even where `proba` rounds to a tie.
    labeled : ndarray of bool, shape (nodes,)
        The nodes that were given a label.
    skeleton : ndarray of bool, shape (nodes,)
        The nodes on a path from a labeled node to the root.
    prior, root_prior : ndarray of shape (classes,)
        The class prior and the root's, scaled to sum to 1.
    rate : float
        The rate, or a matrix's mean off the diagonal. With several trees, the median.
    log_likelihood : float
        The natural log of the probability of the labels. With several trees, the mean. It is minus
        infinity if different labels lie at distance 0.
    aics : dict
        The AIC of each model that was tried.
    rates, log_likelihoods : ndarray of shape (trees,)
        `rate` and `log_likelihood` for each tree.
    model : {"ER", "SYM", "ARD"}
        The model that was fitted or chosen, or the simplest that holds a given matrix.
    """

    proba: NDArray[np.float64]
    skeleton: NDArray[np.bool_]
    prior: NDArray[np.float64]
    rates: NDArray[np.float64]
    log_likelihoods: NDArray[np.float64]
    _leave_one_out: NDArray[np.float64]
    _: KW_ONLY
    model: str = "ER"
    root_prior: NDArray[np.float64]
    _trees: list[RootedTree]
    _placed: list[int]
    _weights: NDArray[np.float64]
    rate: float
    log_likelihood: float
    aics: dict[str, float]
    _matrices: NDArray[np.float64] | None = None

    @property
    def rate_matrix(self) -> NDArray[np.float64]:
        """Shape (classes, classes). Rows are "from", and sum to 0. With several trees, the mean."""
        matrix: NDArray[np.float64] = np.tensordot(self._weights, self._all_matrices(), 1)
        np.fill_diagonal(matrix, 0 - matrix.sum(axis=1))
        return matrix

    @property
    def aic(self) -> float:
        """Twice the number of fitted rates, less twice the log-likelihood. Lower is better.

        Changes that the labels force onto branches of length 0 are taken as given, so it is finite.
        """
        return self.aics[self.model]

    @cached_property
    def transitions(self) -> NDArray[np.float64]:
        """The expected number of each change over the whole tree, given the labels.

        Shape (classes, classes); rows are "from". With several trees, the mean.
        """
        return np.where(np.eye(len(self.classes)), 0, self._expectations)

    @property
    def times(self) -> NDArray[np.float64]:
        """The expected branch length in each class, given the labels. Shape (classes,)."""
        return self._expectations.diagonal().copy()

    @cached_property
    def _expectations(self) -> NDArray[np.float64]:
        changes_in, used = self._histories("transitions").expected_changes, self._weights > 0
        counts = np.array([changes_in(tree) for tree in np.flatnonzero(used).tolist()])
        return np.reshape(self._weights[used] @ counts, (len(self.classes), -1))

    def sample_maps(self, n: int = 100, *, random_state: Any = None) -> CharacterMaps:
        """Draw `n` stochastic character maps: whole histories, given the labels and the rates.

        Their means tend to `transitions` and `times`. With several trees, each map is on a tree
        drawn by weight. `random_state` is a seed, a NumPy generator or None.
        """
        trees = self._trees
        n = whole_number("n", n, 1, min(_MAX_MAPPED_NODES // max(map(len, trees)), 10**7))
        if not isinstance(random_state, np.random.Generator):
            random_state = np.random.default_rng(draw_seed(random_state))
        seeds = random_state.integers(2**64, size=n, dtype=np.uint64)
        chosen = random_state.choice(len(trees), n, p=self._weights)
        draw, used = self._histories("sample_maps").sample, np.unique(chosen).tolist()
        drawn = {i: (trees[i], draw(i, seeds[chosen == i])) for i in used}
        return CharacterMaps(self.classes, drawn)

    @cached_property
    def joint(self) -> NDArray[Any]:
        """The likeliest history: the classes that are most probable together. Shape (nodes,).

        With several trees, it is the first tree's own.
        """
        return self.classes[self._histories("joint").likeliest(0)]

    def _all_matrices(self) -> NDArray[np.float64]:
        """By tree, with 0 on the diagonal."""
        if self._matrices is not None:
            return self._matrices
        size = len(self.classes)
        return np.multiply.outer(self.rates, size * self.prior * (1 - np.eye(size)))

    def _histories(self, purpose: str) -> _core.Histories:
        if (count := len(self.classes)) > (most := _core.MAX_MATRIX_CLASSES):
            raise ValueError(f"{purpose} takes at most {most} classes, got {count:,}")
        known = self._trees, self._labeled, self._placed, self.proba, self.root_prior
        return _core.Histories(*known, self._all_matrices())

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

    def to_frame(self, *, leaves_only: bool = False) -> Frame:
        """`proba` as a table, with names down the side and classes across.

        A node without a name of its own appears as ``"node 7"``, or as 7 if the tree has no names.
        A support value is no name.
        """
        return self._frame(self.proba.__getitem__, leaves_only, self.classes)

    def __repr__(self) -> str:
        rate = "rate" if self.model == "ER" else f"{self.model}, mean rate"
        return (
            f"<TreeBayesResult: {self._summary()}; {rate} {self.rate:.6g}; "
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

    def to_frame(self, *, leaves_only: bool = False) -> Frame:
        """A table of `predicted`, `nearest` (by name), `distance` and `unique`, indexed by name."""

        def values(nodes: NDArray[np.int32]) -> dict[str, Any]:
            return {
                "predicted": self.predicted[nodes],
                "nearest": self._names(self.nearest[nodes]),
                "distance": self.distance[nodes],
                "unique": self.unique[nodes],
            }

        return self._frame(values, leaves_only, None)

    def __repr__(self) -> str:
        return f"<TreeNeighborResult: {self._summary()}; {(~self.unique).sum():,} tied>"
