"""What a structure makes of a set of labels."""

from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from hedgerow._core import cluster
from hedgerow._types import Floats, Ints
from hedgerow.semi_supervised._checks import checked
from hedgerow.semi_supervised._labeling import Labeling
from hedgerow.semi_supervised._structure import Structure

# None stands for Tree Nearest Neighbor.
Rate: TypeAlias = float | Literal["auto"] | None

# The part of a neighbor's certainty that a component with no label takes over.
_BORROWED = 0.25
_CELLS_AT_ONCE = 2**16
_PAIRS_FOR_BORROWING = 20_000_000
# What a leaf with no doubt is worth to `suggest`, where one in full doubt is worth 1 more.
_SURE_WORTH = 0.05
# The support that an outlier gets for any label, since the trees may have misplaced it.
_OUTLIER_SUPPORT = 0.05


@dataclass(frozen=True)
class Answers:
    """``proba`` holds leaves by classes. It never changes, so readers need no lock."""

    structure: Structure
    labeling: Labeling
    rate: float | None
    proba: Floats

    @classmethod
    def solve(cls, structure: Structure, labeling: Labeling, rate: Rate, threads: int) -> Self:
        n_classes = len(labeling.classes)
        if n_classes == 0:
            return cls(structure, labeling, None, np.empty((structure.n_leaves, 0)))
        leaves, known = _leaf_labels(structure, labeling)
        # Only these metrics make the mean of some rows their center.
        uses_centers = rate == "auto" and structure.metric in ("euclidean", "cosine")
        if rate == "auto":
            rate = structure.trees.estimate_rate(leaves, known, n_classes)
        proba = structure.trees.shares(leaves, known, n_classes, rate, threads)
        if structure.graph is not None:
            structure.graph.smooth(proba, leaves, threads)
            cluster.even_out(proba, leaves)
            _borrow(structure, proba, leaves, threads)
            if uses_centers:
                rows = structure.graph, structure.points, structure.typicality
                structure.trees.lean_to_centers(leaves, known, proba, *rows, threads)
        return cls(structure, labeling, rate, proba)

    def by_row(self) -> Floats:
        """Rows by classes. A labeled row keeps its label, whatever its copies say."""
        proba = self.proba.take(self.structure.leaf_of_row, axis=0)
        proba[self.labeling.rows] = 0
        proba[self.labeling.rows, self.labeling.codes] = 1
        return proba

    def for_new_rows(self, rows: Any, threads: int) -> Floats:
        """The mean of the nearest leaves, weighted by 1/d². If any d is 0, only those count."""
        distances, leaves = self.structure.neighbors(rows, threads)
        weights = np.divide(
            distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0
        )
        proba = np.empty((len(leaves), self.proba.shape[1]))
        step = max(_CELLS_AT_ONCE // (leaves.shape[1] * proba.shape[1]), 1)
        for some in (slice(start, start + step) for start in range(0, len(leaves), step)):
            (weights[some, :, None] ** 2 * self.proba[leaves[some]]).sum(axis=1, out=proba[some])
        proba /= proba.sum(axis=1, keepdims=True)
        return proba

    def suggest(self, count: int) -> Ints:
        leaf_of_row = self.structure.leaf_of_row
        labeled = leaf_of_row[self.labeling.rows]
        weights = np.bincount(leaf_of_row) * (_SURE_WORTH + self._doubt())
        leaves = self.structure.trees.suggest(labeled, weights, self.structure.typicality, count)
        first_row = np.full(self.structure.n_leaves, len(leaf_of_row))
        np.minimum.at(first_row, leaf_of_row, np.arange(len(leaf_of_row)))
        rows = first_row[leaves]
        if len(rows) == count:
            return rows
        # All that is left are copies of rows that are labeled or chosen.
        rest = np.setdiff1d(np.arange(len(leaf_of_row)), np.concatenate([rows, self.labeling.rows]))
        return np.concatenate([rows, rest[: count - len(rows)]])

    def _doubt(self) -> Floats:
        """1 less the margin between each leaf's two likeliest classes."""
        if self.proba.shape[1] < 2:
            return np.ones(len(self.proba))
        second, first = np.partition(self.proba, -2, axis=1)[:, -2:].T
        doubt: Floats = 1 - (first - second)
        return doubt

    def support(self, threads: int) -> Floats:
        """For each labeled row, about the probability that the other labels give to its class."""
        labeling, n_classes = self.labeling, len(self.labeling.classes)
        if n_classes == 0:
            return np.empty(0)
        leaves, known = _leaf_labels(self.structure, labeling)
        # Votes could not tell a wrong label from its nearest neighbor, so this is always Bayes.
        trees = self.structure.trees
        rate = self.rate or trees.estimate_rate(leaves, known, n_classes)
        support = trees.support(leaves, known, n_classes, rate, threads)
        place = np.searchsorted(leaves, self.structure.leaf_of_row[labeling.rows])
        # Each labeled copy of the row has as much say as the rest of the tree, which was asked
        # only about the commonest class.
        _, pair, agreeing = np.unique(
            place * n_classes + labeling.codes, return_inverse=True, return_counts=True
        )
        is_heard = known[place] == labeling.codes
        votes = np.where(is_heard, support[place], 0) + (agreeing[pair] - 1)
        oddness = 1 - self.structure.typicality[leaves[place]]
        shares: Floats = votes / np.bincount(place)[place] + _OUTLIER_SUPPORT * oddness**3
        return shares

    def state(self) -> dict[str, Any]:
        return {
            "structure": self.structure.state(),
            "labels": dict(vars(self.labeling)),
            "rate": self.rate,
            "proba": self.proba,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], function: Any) -> Self:
        structure = Structure.from_state(state["structure"], function)
        labeling = Labeling.from_state(state["labels"], len(structure.leaf_of_row))
        rate = state["rate"]
        if rate is not None and not (type(rate) is float and 0 < rate < np.inf):
            raise ValueError("the rate must be positive and finite")
        proba = checked("proba", state["proba"], "f8", structure.n_leaves, len(labeling.classes))
        if proba.size and not (
            0 <= proba.min() <= proba.max() <= 1 and np.allclose(proba.sum(axis=1), 1)
        ):
            raise ValueError("each leaf's probabilities must sum to 1")
        return cls(structure, labeling, rate, proba)


def _leaf_labels(structure: Structure, labeling: Labeling) -> tuple[Ints, Ints]:
    """The labeled leaves, ascending, each with the commonest class of its rows, or the lowest."""
    n_classes = len(labeling.classes)
    pairs = structure.leaf_of_row[labeling.rows] * n_classes + labeling.codes
    pairs, counts = np.unique(pairs, return_counts=True)
    leaves, codes = np.divmod(pairs[np.argsort(-counts, kind="stable")], n_classes)
    leaves, commonest = np.unique(leaves, return_index=True)
    return leaves, codes[commonest]


def _borrow(structure: Structure, proba: Floats, labeled: Ints, threads: int) -> None:
    """Give each component with no label a faint copy of the nearest answer in one that has."""
    component, firsts = structure.component, structure.first_of_component
    is_stranded = np.ones(len(firsts), dtype=bool)
    is_stranded[component[labeled]] = False
    if structure.index is None or not is_stranded.any():
        return
    lenders = np.flatnonzero(~is_stranded[component])
    asking = structure.points[firsts[is_stranded]]
    budget = _PAIRS_FOR_BORROWING // (1000 if callable(structure.metric) else 1)
    lenders = lenders[:: 1 + len(lenders) // max(budget // len(asking), 1000)]
    source = np.zeros(len(firsts), dtype=np.int64)
    source[is_stranded] = structure.index.search(asking, 1, lenders, None, threads)[1][:, 0]
    leaves = np.flatnonzero(is_stranded[component])
    proba[leaves] = _BORROWED * proba[source[component[leaves]]] + (1 - _BORROWED) / proba.shape[1]
