"""What a structure makes of a set of labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np

from hedgerow._records import are_within, require, to_state
from hedgerow._types import Array, Floats, Ints
from hedgerow.semi_supervised._labeling import Labeling
from hedgerow.semi_supervised._structure import Structure

# None stands for Tree Nearest Neighbor.
Rate: TypeAlias = float | Literal["auto"] | None


@dataclass(frozen=True)
class Answers:
    """``proba`` holds leaves by classes. It never changes, so readers need no lock."""

    structure: Structure
    labels: Labeling
    rate: Annotated[float | None, "(0, inf)"]
    proba: Annotated[Floats, "f8 * *", "[0, 1]"]

    @classmethod
    def solve(cls, structure: Structure, labels: Labeling, rate: Rate, threads: int) -> Self:
        if len(labels.rows) == 0:
            return cls(structure, labels, None, np.empty((len(structure.points), 0)))
        # Only these metrics make the mean of some rows their center.
        uses_centers = rate == "auto" and structure.metric in ("euclidean", "cosine")
        if rate == "auto":
            rate = structure.core.estimate_rate(labels.core)
        proba = structure.core.solve(labels.core, rate, uses_centers, threads)
        return cls(structure, labels, rate, proba)

    @property
    def columns(self) -> int:
        return self.structure.projection.columns

    @cached_property
    def by_row(self) -> Floats:
        """Rows by classes. A labeled row keeps its label, whatever its copies say."""
        proba = self.proba.take(self.structure.leaf_of_row, axis=0)
        proba[self.labels.rows] = 0
        proba[self.labels.rows, self.labels.codes] = 1
        return proba

    @cached_property
    def best_by_row(self) -> Array:
        classes, proba = self.labels.classes, self.by_row
        return classes[proba.argmax(axis=1)] if len(classes) else np.full(len(proba), -1)

    def suspects(self, threads: int) -> Ints:
        """The labeled rows, the one that the other labels support least first."""
        rows, labels, core = self.labels.rows, self.labels.core, self.structure.core
        if len(rows) == 0:
            return rows
        # Votes could not tell a wrong label from its nearest neighbor, so this is always Bayes.
        support = core.support(labels, self.rate or core.estimate_rate(labels), threads)
        return rows[np.argsort(support, kind="stable")]

    def state(self) -> dict[str, Any]:
        state, metric = to_state(self), self.structure.metric
        state["structure"]["metric"] = None if callable(metric) else metric
        return state

    def check_saved(self) -> None:
        leaves, classes = len(self.structure.points), len(self.labels.classes)
        require(are_within(self.labels.rows, 0, len(self.structure.leaf_of_row)), "labeled rows")
        require(self.proba.shape == (leaves, classes), "shape of proba")
        require(not classes or np.allclose(self.proba.sum(axis=1), 1), "sums of proba")
