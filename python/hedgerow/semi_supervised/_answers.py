"""What a structure makes of a set of labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from hedgerow._arrays import saved_array
from hedgerow._types import Array, Floats, Ints
from hedgerow.semi_supervised._labeling import Labeling
from hedgerow.semi_supervised._structure import Structure

# None stands for Tree Nearest Neighbor.
Rate: TypeAlias = float | Literal["auto"] | None


@dataclass(frozen=True)
class Answers:
    """``proba`` holds leaves by classes. It never changes, so readers need no lock."""

    structure: Structure
    labeling: Labeling
    rate: float | None
    proba: Floats

    @classmethod
    def solve(cls, structure: Structure, labeling: Labeling, rate: Rate, threads: int) -> Self:
        if len(labeling.rows) == 0:
            return cls(structure, labeling, None, np.empty((len(structure.points), 0)))
        # Only these metrics make the mean of some rows their center.
        uses_centers = rate == "auto" and structure.metric in ("euclidean", "cosine")
        if rate == "auto":
            rate = structure.core.estimate_rate(labeling.core)
        proba = structure.core.solve(labeling.core, rate, uses_centers, threads)
        return cls(structure, labeling, rate, proba)

    @property
    def columns(self) -> int:
        return self.structure.projection.columns

    @cached_property
    def by_row(self) -> Floats:
        """Rows by classes. A labeled row keeps its label, whatever its copies say."""
        proba = self.proba.take(self.structure.leaf_of_row, axis=0)
        proba[self.labeling.rows] = 0
        proba[self.labeling.rows, self.labeling.codes] = 1
        return proba

    @cached_property
    def best_by_row(self) -> Array:
        classes, proba = self.labeling.classes, self.by_row
        return classes[proba.argmax(axis=1)] if len(classes) else np.full(len(proba), -1)

    def for_new_rows(self, rows: Any, threads: int) -> Floats:
        return self.structure.core.blend(*self.structure.neighbors(rows, threads), self.proba)

    def suspects(self, threads: int) -> Ints:
        """The labeled rows, the one that the other labels support least first."""
        rows, labels, core = self.labeling.rows, self.labeling.core, self.structure.core
        if len(rows) == 0:
            return rows
        # Votes could not tell a wrong label from its nearest neighbor, so this is always Bayes.
        support = core.support(labels, self.rate or core.estimate_rate(labels), threads)
        return rows[np.argsort(support, kind="stable")]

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
        shape = len(structure.points), len(labeling.classes)
        proba = saved_array("proba", state["proba"], "f8", *shape)
        if proba.size and not (
            0 <= proba.min() <= proba.max() <= 1 and np.allclose(proba.sum(axis=1), 1)
        ):
            raise ValueError("each leaf's probabilities must sum to 1")
        return cls(structure, labeling, rate, proba)
