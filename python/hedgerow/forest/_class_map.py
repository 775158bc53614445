"""From a published forest's votes to each class's probability.

Its trees store the rows that they get wrong. So a vote overrates a class the rarer it is, and
deserves less trust for a class that overlaps others: each class needs a bias and a slope.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import optimize, sparse

from hedgerow._types import Floats, Ints

# Factors on the width of the priors of each class's slope and bias.
_SPREADS = 0.05, 0.3, 1.0


@dataclass(frozen=True, eq=False)
class ClassMap:
    """A softmax over ``bias + slope * log(1 + fraction / floor)``."""

    floor: float
    slopes: Floats
    biases: Floats

    @classmethod
    def fit(cls, fractions: sparse.csr_array, truth: Ints) -> Self:
        """By penalized maximum likelihood, in memory that grows with the votes alone.

        With few rows a class, differences between classes are mostly noise. So how far they may
        differ is chosen by two-fold cross-validation.
        """
        halves = np.array_split(np.random.default_rng(0).permutation(len(truth)), 2)
        a, b = (_Likelihood(fractions[half], truth[half]) for half in halves)
        spread = min(_SPREADS, key=lambda s: a.loss(b.best(s))[0] + b.loss(a.best(s))[0])
        return cls(*_unpacked(_Likelihood(fractions, truth).best(spread)))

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


def _unpacked(theta: Floats) -> tuple[float, Floats, Floats]:
    """``theta`` has the logs of the floor, a common slope and its factor by class; the biases."""
    factors, biases = np.split(theta[2:], 2)
    return float(np.exp(theta[0])), np.exp(theta[1] + factors), biases


class _Likelihood:
    def __init__(self, fractions: sparse.csr_array, truth: Ints) -> None:
        self.votes = fractions.tocoo()
        self.is_right = self.votes.col == truth[self.votes.row]
        self.sizes = np.bincount(truth, minlength=fractions.shape[1])

    def loss(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood, and its gradient."""
        row, column, fraction = self.votes.row, self.votes.col, self.votes.data
        (count, classes), (floor, slopes, biases) = self.votes.shape, _unpacked(theta)
        lifts, bases = slopes[column] * np.log1p(fraction / floor), np.exp(biases)
        # Every class has its base, and those with votes have more.
        extras = bases[column] * np.expm1(lifts)
        totals = bases.sum() + np.bincount(row, extras, count)
        errors = (bases[column] + extras) / totals[row] - self.is_right
        expected = bases * (1 / totals).sum() + np.bincount(column, extras / totals[row], classes)
        gradient = np.r_[
            -errors @ (slopes[column] * fraction / (fraction + floor)),
            errors @ lifts,
            np.bincount(column, errors * lifts, classes),
            expected - self.sizes,
        ]
        return float(np.log(totals).sum() - lifts @ self.is_right - self.sizes @ biases), gradient

    def best(self, spread: float) -> Floats:
        """The likeliest ``theta`` under Gaussian priors."""
        parts = [1, 1, len(self.sizes), len(self.sizes)]
        imbalance = np.clip(np.log1p(self.sizes).std(), 0.3, 1.5)
        means = np.repeat([np.log(max(0.003 / len(self.sizes), 1e-8)), 0, 0, 0], parts)
        deviations = np.repeat([2, 0.7, 0.2 * spread, imbalance * spread], parts)
        # Within these no exponential overflows, and no probability rounds to 0.
        limits = np.repeat([[-20, -4, -1, -10], [0, 1.5, 1, 10]], parts, axis=1)

        def objective(scores: Floats) -> tuple[float, Floats]:
            theta = means + deviations * scores
            loss, gradient = self.loss(clipped := np.clip(theta, *limits))
            gradient[clipped != theta] = 0
            return float(loss + scores @ scores / 2), gradient * deviations + scores

        scores = optimize.minimize(objective, 0 * means, jac=True, method="L-BFGS-B").x
        best: Floats = np.clip(means + deviations * scores, *limits)
        return best
