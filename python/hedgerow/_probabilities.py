"""From fractions of a vote to probabilities that are right for each class."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import optimize, sparse

from hedgerow._types import Array, Floats

# Gaussian priors, as a mean and a deviation: with few rows, the map stays close to the fractions.
_LOG_POWER = 0.0, 0.7
_LOG_FLOOR = np.log(0.003), 2.0
_BIAS_DEVIATION = 0.25


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    """A class's probability is in proportion to ``(factor * (fraction + floor)) ** power``."""

    power: float
    floor: float
    factors: Floats

    @classmethod
    def fit(cls, fractions: Any, truth: Array, weights: Array | None = None) -> Self:
        """By maximum likelihood on held-out rows, in memory that grows with the votes alone.

        ``fractions`` is a sparse table of rows by classes, and ``truth`` holds its column numbers.
        """
        votes = sparse.coo_array(fractions)
        count, classes = votes.shape
        row, column, fraction = votes.row, votes.col, votes.data.astype(np.float64)
        weight = np.ones(count) if weights is None or not count else weights / weights.mean()
        own = np.bincount(row, fraction * (column == truth[row]), count)
        sizes = np.bincount(truth, weight, classes)
        means = np.r_[_LOG_POWER[0], _LOG_FLOOR[0] - np.log(classes), np.zeros(classes)]
        deviations = np.r_[_LOG_POWER[1], _LOG_FLOOR[1], np.full(classes, _BIAS_DEVIATION)]

        def objective(theta: Floats) -> tuple[float, Floats]:
            power, floor, gains = np.exp(theta[0]), np.exp(theta[1]), np.exp(theta[2:])
            logs, own_logs, least = np.log(fraction + floor), np.log(own + floor), floor**power
            # Every class has the mass of no vote, and those with votes have more.
            masses, bare = np.exp(power * logs) * gains[column], least * gains[column]
            totals = least * gains.sum() + np.bincount(row, masses - bare, count)
            share = weight / totals
            unvoted = share.sum() * least * gains.sum() - share[row] @ bare
            voted = share[row] * masses
            slope = np.r_[
                power * (voted @ logs + unvoted * theta[1] - weight @ own_logs),
                power * floor * (voted @ (1 / (fraction + floor)) - weight @ (1 / (own + floor)))
                + power * unvoted,
                np.bincount(column, voted - share[row] * bare, classes)
                + share.sum() * least * gains
                - sizes,
            ]
            loss = weight @ (np.log(totals) - power * own_logs) - sizes @ theta[2:]
            pull = (theta - means) / deviations
            return float(loss + pull @ pull / 2), slope + pull / deviations

        bounds = [(np.log(0.2), np.log(6)), (-25.0, 0.0), *[(-10.0, 10.0)] * classes]
        theta = optimize.minimize(objective, means, jac=True, method="L-BFGS-B", bounds=bounds).x
        power = float(np.exp(theta[0]))
        return cls(power, float(np.exp(theta[1])), np.exp(theta[2:] / power))

    def apply(self, fractions: Floats, factors: Floats | None = None) -> Floats:
        """The probabilities, written over ``fractions``. None is 0."""
        fractions += self.floor
        fractions *= self.factors if factors is None else factors
        fractions /= fractions.max(axis=1, keepdims=True)
        fractions **= self.power
        fractions /= fractions.sum(axis=1, keepdims=True)
        return fractions

    def state(self) -> dict[str, Any]:
        return {"power": self.power, "floor": self.floor, "factors": self.factors}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        power, floor = float(state["power"]), float(state["floor"])
        factors = np.array(state["factors"], dtype=np.float64)
        is_sound = factors.ndim == 1 and np.all((factors > 1e-30) & (factors < 1e30))
        if not (is_sound and 0.1 < power < 10 and 1e-12 < floor <= 1):
            raise ValueError("the map to probabilities is out of range")
        return cls(power, floor, factors)
