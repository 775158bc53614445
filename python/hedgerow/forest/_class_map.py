"""From a published forest's votes to each class's probability.

Its trees store the rows that they get wrong. So a vote overrates a class the rarer it is, and
deserves less trust for a class that overlaps others: each class needs a bias and a slope.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import optimize, sparse

from hedgerow._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class ClassMap:
    """A softmax over ``bias + slope * log(1 + fraction / floor)``."""

    floor: float
    slopes: Floats
    biases: Floats

    @classmethod
    def fit(cls, fractions: sparse.csr_array, truth: Ints) -> Self:
        """By maximum likelihood with Gaussian priors, in memory that grows with the votes alone."""
        votes, (count, classes) = fractions.tocoo(), fractions.shape
        row, column, is_right = votes.row, votes.col, votes.col == truth[votes.row]
        sizes = np.bincount(truth, minlength=classes)
        # The logs of the floor, of a common slope and of each class's factor on it; the biases.
        parts = [1, 1, classes, classes]
        means = np.repeat([np.log(0.003 / classes), 0, 0, 0], parts)
        deviations = np.repeat([2, 0.7, 0.2, np.clip(np.log1p(sizes).std(), 0.3, 1.5)], parts)
        # Within these no exponential overflows, and no probability rounds to 0.
        lowest, highest = np.repeat([-20, -4, -1, -10], parts), np.repeat([0, 1.5, 1, 10], parts)

        def unpacked(theta: Floats) -> tuple[float, Floats, Floats]:
            return float(np.exp(theta[0])), np.exp(theta[1] + theta[2:-classes]), theta[-classes:]

        def objective(theta: Floats) -> tuple[float, Floats]:
            floor, slopes, biases = unpacked(theta)
            lifts, bases = slopes[column] * np.log1p(votes.data / floor), np.exp(biases)
            # Every class has its base, and those with votes have more.
            extras = bases[column] * np.expm1(lifts)
            totals = bases.sum() + np.bincount(row, extras, count)
            errors = (bases[column] + extras) / totals[row] - is_right
            expected = bases * (1 / totals).sum() + np.bincount(
                column, extras / totals[row], classes
            )
            gradient = np.r_[
                -errors @ (slopes[column] * votes.data / (votes.data + floor)),
                errors @ lifts,
                np.bincount(column, errors * lifts, classes),
                expected - sizes,
            ]
            loss = np.log(totals).sum() - lifts @ is_right - sizes @ biases
            pull = (theta - means) / deviations
            return float(loss + pull @ pull / 2), gradient + pull / deviations

        bounds = optimize.Bounds(lowest, highest)
        best = optimize.minimize(objective, means, jac=True, method="L-BFGS-B", bounds=bounds)
        return cls(*unpacked(best.x))

    def for_classes(self, numbers: Ints) -> Self:
        """The map for these of its classes. One numbered -1 is taken to be typical."""
        slopes, biases = (np.append(a, np.median(a))[numbers] for a in (self.slopes, self.biases))
        return type(self)(self.floor, slopes, biases)

    def apply(self, fractions: Floats) -> Floats:
        """The probabilities, written over ``fractions``."""
        fractions /= self.floor
        np.log1p(fractions, out=fractions)
        fractions *= self.slopes
        fractions += self.biases
        np.exp(fractions, out=fractions)
        fractions /= fractions.sum(axis=1, keepdims=True)
        return fractions

    def state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        floor = float(state["floor"])
        slopes, biases = (np.array(state[key], dtype=np.float64) for key in ("slopes", "biases"))
        if not (
            slopes.ndim == 1
            and slopes.shape == biases.shape
            and 1e-9 < floor <= 1
            and np.all((slopes > 0) & (slopes < 13) & (np.abs(biases) <= 10))
        ):
            raise ValueError("the calibration's floor, slopes or biases are out of range")
        return cls(floor, slopes, biases)
