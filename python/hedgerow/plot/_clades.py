"""A given tree and its inferred classes, cut down to the branches and rows that fit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._wording import counted
from hedgerow.plot import _style, _text
from hedgerow.plot._hierarchy import Hierarchy, Indices, Part, arrange, unfold

# A clade of one class opens as early as one with this share of leaves from other classes.
_SIZE_WEIGHT = 0.08
_NODES_PER_ROW = 20


@dataclass
class Branch:
    """For a measured trait, ``shares`` here and in `Row` holds the mean and an interval."""

    fork: tuple[float, float]
    end: tuple[float, float]
    shares: NDArray[np.float64]
    best: int
    is_labeled: bool = False
    is_ancestor: bool = False
    support: float = 1.0


@dataclass
class Row:
    """A leaf, or a wedge from ``start`` to ``end`` that stands for several."""

    lane: float
    start: float
    end: float
    name: str
    shares: NDArray[np.float64]
    is_wedge: bool


class Clades:
    """The branches and rows of the picture, in branch lengths across and in rows down."""

    def __init__(self, result: Any, max_rows: int) -> None:
        if not hasattr(result, "labeled"):
            raise TypeError(
                "result must come from tree_bayes, tree_nearest_neighbor or tree_regression, "
                f"got {type(result).__name__}"
            )
        tree = result.tree
        self._result, self._names = result, tree.names
        self._proba = getattr(result, "proba", None)
        self.classes: Any = getattr(result, "classes", None)
        self.has_posteriors = self._proba is not None
        if self.classes is None:
            self._proba = result.to_frame()[["mean", "lower", "upper"]].to_numpy()
            # Clades within one quartile fold first, as those of one class do.
            quartiles = np.quantile(result.mean[tree.leaves], [0.25, 0.5, 0.75])
            self._best = np.searchsorted(quartiles, result.mean)
        else:
            self._best = _style.class_indices(result.classes, result.predicted)
        self._shape = shape = Hierarchy(tree.parent)
        self._labeled = result.labeled
        self._depth = shape.sum_above(np.fmax(tree.lengths, 0))
        self._count = shape.sum_below(shape.is_leaf).astype(np.intp)
        self._first = shape.first_leaf(self._count)
        leaves = np.flatnonzero(shape.is_leaf)
        self._leaves = leaves[np.argsort(self._first[leaves])]

        most = _NODES_PER_ROW * max_rows
        parts = unfold(shape, self._priority(), lanes=max_rows, levels=most, nodes=most)
        self._lanes, self._stand_ins, _ = arrange(parts)
        self.branches: list[Branch] = []
        self.rows: list[Row] = []
        self._add_branch(parts[0].node, parts[0].node)
        for part in parts:
            self._add(part)

    def _priority(self) -> NDArray[np.float64]:
        """Clades open in the order of how many of their leaves one color would misrepresent."""
        shape, best = self._shape, self._best[self._leaves]
        commonest = np.zeros(len(shape.parent))
        for index in np.argsort(-np.bincount(best))[:12]:
            running = np.concatenate([[0], np.cumsum(best == index)])
            within = running[self._first + self._count] - running[self._first]
            commonest = np.maximum(commonest, within)
        mixed = 1 - commonest / self._count + _SIZE_WEIGHT
        return np.asarray(mixed[shape.parent] * self._count)

    def _at(self, node: int) -> tuple[float, float]:
        return self._depth[node], self._lanes[node]

    def _shares(self, nodes: Indices) -> NDArray[np.float64]:
        if self._proba is None:
            return np.bincount(self._best[nodes], minlength=len(self.classes)) / len(nodes)
        return np.asarray(self._proba[nodes].mean(axis=0))

    def _add_branch(self, parent: int, node: int) -> None:
        shares, best = self._shares(np.array([node])), self._best[node]
        facts = self._labeled[node], not self._shape.is_leaf[node], self._result.support[node]
        self.branches.append(Branch(self._at(parent), self._at(node), shares, best, *facts))

    def _add(self, part: Part) -> None:
        depth, lane = self._at(part.node)
        for child in part.children:
            self._add_branch(part.node, child.node)
        if self._shape.is_leaf[part.node]:
            shares = self._shares(np.array([part.node]))
            self.rows.append(Row(lane, depth, depth, self._name(part.node), shares, False))
        elif part.folded:
            folded = part.folded_children(self._shape)
            steps = np.zeros(len(self._leaves) + 1, np.intp)
            steps[self._first[folded]] += 1
            steps[self._first[folded] + self._count[folded]] -= 1
            leaves = self._leaves[np.cumsum(steps)[:-1] > 0]
            lane, shares = self._stand_ins[part.node], self._shares(leaves)
            name = counted(len(leaves), "leaf", "leaves")
            if known := self._labeled[leaves].sum():
                name += f", {known:,} known"
            self.rows.append(Row(lane, depth, self._depth[leaves].max(), name, shares, True))
            if part.children:
                best = int(shares.argmax())
                self.branches.append(Branch(self._at(part.node), (depth, lane), shares, best))

    def _name(self, node: int) -> str:
        return _text.printable(self._names[node] or f"node {node}")

    def all_shares(self) -> NDArray[np.float64]:
        return np.array([row.shares for row in self.rows] + [b.shares for b in self.branches])

    def heading(self, trait: object) -> tuple[str, str]:
        result, facts = self._result, [counted(len(self._leaves), "leaf", "leaves")]
        if self._labeled.any():
            noun = "measurement" if self.classes is None else "known label"
            facts.append(counted(self._labeled.sum(), noun))
        if self.classes is None:
            title, note = "The estimated value", ". Bars are 95% intervals."
            facts += [f"rate {_text.brief(result.rate)}", f"signal {result.signal:.2g}"]
        elif self.has_posteriors:
            title, note = "The most likely class", ". Grayer branches are less certain."
            rate = "rate" if result.model == "ER" else f"{result.model} model, mean rate"
            facts.append(f"{rate} {_text.brief(result.rate)}")
        else:
            title, note = "The nearest known label", ""
        if trait is not None:
            title = f"{_text.printable(trait)}: {title.lower()}"
        return title, ", ".join(facts) + note
