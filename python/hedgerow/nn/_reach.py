"""How far a correction answers, as a share of a query's distance to the node that it reaches.

No fixed share is right. Where classes overlap, a wrongly answered row lies among rows that were
right, in an embedding that training has flattened to little more than a line. Where the trees are
merely too small, such a row marks ground that they lack.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from hedgerow._arguments import finite_number
from hedgerow._types import Array, Floats

# The rows that are compared at the end of a fit, and the latest rows that count as evidence.
SAMPLE_ROWS = 1000
# The safe reach is this part of one at which so many corrections would take this share of rows.
_MARGIN, _TAKEN = 0.45, 0.002
_CANDIDATES = np.geomspace(0.02, 0.95, 60)
# A caller may pass mostly errors, so the trees are taken to be right at least this often for one.
_LEAST_ODDS = 9
# The least weight of a spoiled answer against a mended one, and the deviations that a gain needs.
_LEAST_COST, _DEVIATIONS = 2, 2


@dataclass(frozen=True)
class Reach:
    """A ratio is a row's distance to the nearest correction, over that to its node."""

    safe: float  # takes hardly any other row
    earned: float = 0.0  # has put far more of a stream's rows right than wrong
    ratios: Floats = field(default_factory=lambda: np.empty(0))
    # For each ratio, whether the trees were right, and whether that correction was.
    outcomes: NDArray[np.bool_] = field(default_factory=lambda: np.empty((0, 2), dtype=bool))

    @property
    def value(self) -> float:
        return max(self.safe, self.earned)

    @classmethod
    def measured(cls, points: Array, to_nodes: Floats) -> Self:
        """The safe reach, from how closely these training rows crowd each other."""
        gaps = cdist(points, points)
        nearest = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
        with np.errstate(divide="ignore"):
            ratios = np.minimum(nearest / to_nodes, 1)
        # Fewer rows lie farther apart than the later ones will.
        return cls(_MARGIN * float(np.quantile(ratios, _TAKEN)) * len(points) / SAMPLE_ROWS)

    def noting(self, ratios: Floats, outcomes: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            ratios=np.concatenate([self.ratios, ratios])[-SAMPLE_ROWS:],
            outcomes=np.concatenate([self.outcomes, outcomes])[-SAMPLE_ROWS:],
        )

    def revised(self) -> Self:
        """The reach once the latest row has become a correction."""
        by_trees, by_correction = self.outcomes.T
        is_near_copy = self.ratios <= self.safe
        safe, earned = self.safe, self.earned
        if self.ratios[-1] > 0 and not (is_near_copy[-1] and by_correction[-1]):
            safe = min(safe, _MARGIN * float(self.ratios[-1]))
        if right := int(by_trees.sum()):
            cost = max(_LEAST_COST, _LEAST_ODDS * (len(by_trees) - right) / right)
            mended, spoiled = (
                np.searchsorted(np.sort(self.ratios[rows]), _CANDIDATES)
                for rows in (by_correction & ~by_trees & ~is_near_copy, by_trees & ~by_correction)
            )
            deviation = np.sqrt(mended + cost**2 * (spoiled + 1))
            gains = mended - cost * spoiled - _DEVIATIONS * deviation
            # It never falls, or a later batch of errors alone would undo what a stream taught.
            if gains.max() > 0:
                earned = max(earned, float(_CANDIDATES[gains.argmax()]))
        return replace(self, safe=safe, earned=earned)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        ratios, outcomes = state["ratios"], state["outcomes"]
        if ratios.ndim != 1 or ratios.dtype != float or not (ratios >= 0).all():
            raise ValueError("the reach's ratios must be a list of numbers of at least 0")
        if outcomes.shape != (len(ratios), 2) or outcomes.dtype != bool:
            raise ValueError(f"the reach must have {len(ratios)} pairs of outcomes")
        safe = finite_number("the safe reach", state["safe"], positive=True, below=1)
        earned = finite_number("the earned reach", state["earned"], below=1)
        return cls(safe, earned, ratios, outcomes)
