"""A given tree and its inferred classes, cut down to the branches and rows that fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.folding import Hierarchy
from hedgerow._wording import counted
from hedgerow.plot import _text
from hedgerow.plot._colors import class_indices

# A clade of one class opens as early as one with this share of leaves from other classes.
_SIZE_WEIGHT = 0.08
_NODES_PER_ROW = 20


class Clades:
    """Arrays with an entry for each node that is drawn, and each wedge that stands for the rest.

    Each has a branch from its ``fork`` to its ``start``, in branch lengths across and rows down.
    For a measured trait, ``shares`` holds the mean and an interval.
    """

    def __init__(self, result: Any, max_rows: int) -> None:
        if not hasattr(result, "labeled"):
            raise TypeError(
                "result must come from tree_bayes, tree_nearest_neighbor or tree_regression, "
                f"got {type(result).__name__}"
            )
        self._result, tree = result, result.tree
        self.classes: Any = getattr(result, "classes", None)
        self.has_posteriors = (values := getattr(result, "proba", None)) is not None
        if self.classes is None:
            values = result.to_frame()[["mean", "lower", "upper"]].to_numpy()
            # Clades within one quartile fold first, as those of one class do.
            quartiles = np.quantile(result.mean[tree.leaves], [0.25, 0.5, 0.75])
            best = np.searchsorted(quartiles, result.mean)
        else:
            best = class_indices(result.classes, result.predicted)

        def mean_of(nodes: Any) -> Any:
            if values is None:
                return np.bincount(best[nodes], minlength=len(result.classes)) / len(nodes)
            return values[nodes].mean(axis=0)

        shape, rows = Hierarchy(tree.parent), min(max_rows, len(tree))
        most = _NODES_PER_ROW * rows
        marks, mark_of = shape.fold(_priority(tree, shape, best), rows, most, most, [])
        nodes, depth = [mark.node for mark in marks], shape.sum_above(np.fmax(tree.lengths, 0))
        self.start = np.c_[depth[nodes], [mark.lane for mark in marks]]
        self.fork = self.start[[mark.above for mark in marks]]
        self.is_wedge = np.array([mark.hidden > 0 for mark in marks])
        self.is_labeled = result.labeled[nodes] & ~self.is_wedge
        self.support = np.where(self.is_wedge, 1, result.support[nodes])
        self.shares, self.best = np.array([mean_of([node]) for node in nodes]), best[nodes]
        self.end = depth[nodes]
        # The leaves and the wedges, and their names.
        holder = mark_of[tree.leaves]
        self.rows, self.names = np.flatnonzero(np.bincount(holder)), list[str]()
        for row in self.rows:
            if not self.is_wedge[row]:
                self.names.append(_text.printable(tree.names[nodes[row]] or f"node {nodes[row]}"))
                continue
            leaves = tree.leaves[holder == row]
            self.shares[row], self.end[row] = mean_of(leaves), depth[leaves].max()
            self.best[row], known = self.shares[row].argmax(), result.labeled[leaves].sum()
            self.names.append(counted(len(leaves), "leaf", "leaves"))
            self.names[-1] += f", {known:,} known" if known else ""

    def heading(self, trait: object) -> tuple[str, str]:
        result, facts = self._result, [counted(len(self._result.tree.leaves), "leaf", "leaves")]
        if known := result.labeled.sum():
            facts.append(counted(known, "measurement" if self.classes is None else "known label"))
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
            title = f"{trait}: {title.lower()}"
        return title, ", ".join(facts) + note


def _priority(tree: Any, shape: Hierarchy, best: NDArray[np.intp]) -> Any:
    """Clades open in the order of how many of their leaves one color would misrepresent."""
    of_leaves = np.full(len(tree), -1)
    of_leaves[tree.leaves] = best[tree.leaves]
    count, commonest = shape.sum_below(of_leaves >= 0), np.zeros(len(tree))
    for index in np.argsort(-np.bincount(best[tree.leaves]))[:12]:
        commonest = np.maximum(commonest, shape.sum_below(of_leaves == index))
    return (1 - commonest / count + _SIZE_WEIGHT)[tree.parent] * count
