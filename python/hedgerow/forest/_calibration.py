"""From vote shares to probabilities, and from novelty to "none of these"."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hedgerow._arguments import finite_number
from hedgerow._types import Floats, Ints
from hedgerow._wording import warn

# The winner stays ahead of every other class by this factor, which rounding cannot undo.
_LEAD = 1 + 1e-6
# Classes with no vote share this much of the doubt, so that none has probability 0.
_SPREAD = 0.05


def check_reject(reject: object) -> float:
    return finite_number("reject", reject, below=1)


@dataclass(frozen=True, eq=False)
class Calibration:
    """An isotonic map from the winner's share to the chance that it is right.

    One map serves all classes, so it needs few rows and outlasts the arrival of new classes.
    """

    shares: Floats
    chances: Floats
    novelty_limit: float

    @classmethod
    def fit(cls, shares: Floats, truth: Ints, novelty: Floats, reject: float) -> Self:
        """``shares`` is (rows, classes), and ``truth`` holds its column numbers, or -1."""
        from sklearn.isotonic import IsotonicRegression

        if 2 * (stored := np.count_nonzero(novelty == 0)) > len(novelty):
            warn(
                f"{stored:,} of the {len(novelty):,} rows are stored examples. If the model has "
                "learned them, it will now seem surer than it is, and is_unknown will flag too "
                "much: calibrate on held-out rows"
            )
        # So few rows can never show certainty.
        margin = 1 / (len(truth) + 2)
        curve = IsotonicRegression(y_min=margin, y_max=1 - margin)
        curve.fit(shares.max(axis=1), (shares.argmax(axis=1) == truth).astype(np.float64))
        limit = np.quantile(novelty, 1 - check_reject(reject))
        # A vote weaker than any that these rows got must not inherit their confidence.
        knots = np.r_[0, curve.X_thresholds_], np.r_[margin, curve.y_thresholds_]
        return cls(*knots, float(limit))

    def apply(self, shares: Floats) -> Floats:
        """Probabilities whose largest class is that of the shares."""
        count = shares.shape[1]
        if count == 1:
            return shares
        row, winner = np.arange(len(shares)), shares.argmax(axis=1)
        chance = np.interp(shares[row, winner], self.shares, self.chances)
        chance = np.maximum(chance, _LEAD**2 / count)[:, None]
        even = 1 / (count - 1)
        rest = shares.copy()
        rest[row, winner] = 0
        total = rest.sum(axis=1, keepdims=True)
        rest = np.divide(rest, total, out=np.full_like(rest, even), where=total > 0)
        # Flatten the other classes as far as it takes to keep them behind.
        room = chance / (1 - chance) / _LEAD - even
        excess = np.maximum(rest.max(axis=1, keepdims=True) - even, 1e-12)
        kept = np.minimum(1 - _SPREAD, room / excess)
        result: Floats = (1 - chance) * (even + kept * (rest - even))
        result[row, winner] = chance[:, 0]
        return result

    def state(self) -> dict[str, Any]:
        return {"shares": self.shares, "chances": self.chances, "novelty_limit": self.novelty_limit}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        shares, chances = (np.array(state[k], dtype=np.float64) for k in ("shares", "chances"))
        limit = float(state["novelty_limit"])
        if not (
            shares.ndim == 1
            and shares.size > 0
            and shares.shape == chances.shape
            and np.all((shares >= 0) & (shares < 2) & (chances > 0) & (chances < 1))
            and np.all(np.diff(shares) > 0)
            and np.isfinite(limit)
        ):
            raise ValueError("the calibration must map rising shares to chances between 0 and 1")
        return cls(shares, chances, limit)
