"""How far corrections answer beyond their near copies.

Where classes overlap, a wrongly answered row lies among rows that were right, and must take none.
Where the trees are merely too small, it marks ground that they lack. A stream shows which holds.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import finite_number
from hedgerow._types import Floats

_LATEST_ROWS = 1000
_CANDIDATES = np.geomspace(0.02, 0.95, 60)
# A caller may pass mostly errors, so the trees are taken to be right at least this often for one.
_LEAST_ODDS = 9
# The least weight of a spoiled answer against a mended one, and the deviations that a gain needs.
_LEAST_COST, _DEVIATIONS = 2, 2


@dataclass(frozen=True)
class Reach:
    """A ratio is a row's distance to the nearest correction, over that to the node it reaches."""

    limit: float = 0.0  # Corrections answer the rows whose ratios are within it, if not 0.
    ratios: Floats = field(default_factory=lambda: np.empty(0))
    # For each ratio, whether the trees were right, and whether that correction was.
    outcomes: NDArray[np.bool_] = field(default_factory=lambda: np.empty((0, 2), dtype=bool))

    def noting(self, ratios: Floats, outcomes: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            ratios=np.concatenate([self.ratios, ratios])[-_LATEST_ROWS:],
            outcomes=np.concatenate([self.outcomes, outcomes])[-_LATEST_ROWS:],
        )

    def revised(self) -> Self:
        """It never falls, or a later batch of errors alone would undo what a stream taught."""
        by_trees, by_correction = self.outcomes.T
        if not (right := int(by_trees.sum())):
            return self
        cost = max(_LEAST_COST, _LEAST_ODDS * (len(by_trees) - right) / right)
        mended, spoiled = (
            np.searchsorted(np.sort(self.ratios[rows]), _CANDIDATES)
            for rows in (by_correction & ~by_trees, by_trees & ~by_correction)
        )
        gains = mended - cost * spoiled - _DEVIATIONS * np.sqrt(mended + cost**2 * (spoiled + 1))
        best = float(_CANDIDATES[gains.argmax()]) if gains.max() > 0 else 0.0
        return replace(self, limit=max(self.limit, best))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        ratios, outcomes = state["ratios"], state["outcomes"]
        if ratios.ndim != 1 or ratios.dtype != float or not (ratios >= 0).all():
            raise ValueError("the reach's ratios must be a list of numbers of at least 0")
        if outcomes.shape != (len(ratios), 2) or outcomes.dtype != bool:
            raise ValueError(f"the reach must have {len(ratios)} pairs of outcomes")
        return cls(finite_number("the reach's limit", state["limit"], below=1), ratios, outcomes)
