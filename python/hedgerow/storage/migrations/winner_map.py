"""A forest's calibration in format 1. No later map gives the same answers, so it is kept as is."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from hedgerow._records import require
from hedgerow._types import Floats

# The winner stays ahead of every other class by this factor, which rounding cannot undo.
_LEAD = 1 + 1e-6
# Classes with no vote share this much of the doubt, so that none has probability 0.
_SPREAD = 0.05


@dataclass(frozen=True, eq=False)
class WinnerMap:
    """From the winner's fraction of the vote to the probability that it is right, for any class."""

    shares: Annotated[Floats, "f8 knots", "[0, 2)"]
    chances: Annotated[Floats, "f8 knots", "(0, 1)"]

    def apply(self, fractions: Floats) -> Floats:
        """Probabilities whose largest class is that of the fractions."""
        count = fractions.shape[1]
        if count == 1:
            return fractions
        row, winner = np.arange(len(fractions)), fractions.argmax(axis=1)
        right = np.interp(fractions[row, winner], self.shares, self.chances)
        right = np.maximum(right, _LEAD**2 / count)[:, None]
        even = 1 / (count - 1)
        rest = fractions.copy()
        rest[row, winner] = 0
        total = rest.sum(axis=1, keepdims=True)
        rest = np.divide(rest, total, out=np.full_like(rest, even), where=total > 0)
        # Flatten the other classes as far as it takes to keep them behind.
        room = right / (1 - right) / _LEAD - even
        excess = np.maximum(rest.max(axis=1, keepdims=True) - even, 1e-12)
        kept = np.minimum(1 - _SPREAD, room / excess)
        result: Floats = (1 - right) * (even + kept * (rest - even))
        result[row, winner] = right[:, 0]
        return result

    def check_saved(self) -> None:
        require(len(self.shares) and np.all(np.diff(self.shares) > 0), "shares, which must rise")
