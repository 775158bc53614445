"""From fractions of a vote to probabilities that are right for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy

from hedgerow._types import Array, Floats, Ints

# Gaussian priors keep a map that is fitted on few rows close to the fractions. These are their
# deviations: of the log of the floor, of the log of the common slope, and of a class's own slope.
_FLOOR_PRIOR, _SLOPE_PRIOR, _OWN_SLOPE_PRIOR = 2.0, 0.7, 0.2
_COUNTED_BIAS_PRIOR = 0.25
# Factors on the priors of each class's slope and bias, among which cross-validation chooses.
_SPREADS = 0.05, 0.3, 1.0


@dataclass(frozen=True, eq=False)
class ClassMap:
    """A softmax over ``bias + slope * log(1 + fraction / floor)``."""

    floor: float
    slopes: Floats
    biases: Floats

    @classmethod
    def fit(
        cls, fractions: "scipy.sparse.csr_array", truth: Ints, weights: Array | None = None
    ) -> Self:
        """With one slope for all classes, for trees that count every row."""
        return cls(*_unpacked(_Likelihood(fractions, truth, weights).best(0, _COUNTED_BIAS_PRIOR)))

    @classmethod
    def fit_by_class(cls, fractions: "scipy.sparse.csr_array", truth: Ints) -> Self:
        """For trees that store only the rows that they get wrong.

        Their vote overrates a class the rarer it is, and deserves less trust for a class that
        overlaps others. With few rows a class, such differences are mostly noise, so how far
        classes may differ is chosen by two-fold cross-validation.
        """

        def best(rows: _Likelihood, spread: float) -> Floats:
            imbalance = np.clip(np.log1p(rows.sizes).std(), 0.3, 1.5)
            return rows.best(_OWN_SLOPE_PRIOR * spread, imbalance * spread)

        halves = np.array_split(np.random.default_rng(0).permutation(len(truth)), 2)
        a, b = (_Likelihood(fractions[half], truth[half]) for half in halves)
        spread = min(_SPREADS, key=lambda s: a.loss(best(b, s))[0] + b.loss(best(a, s))[0])
        return cls(*_unpacked(best(_Likelihood(fractions, truth), spread)))

    def for_classes(self, numbers: Ints) -> Self:
        """The map for these of its classes. One that it lacks, such as -1, is taken as typical."""
        numbers = np.where(numbers < len(self.slopes), numbers, -1)
        return type(self)(self.floor, *self._with_typical[:, numbers])

    @cached_property
    def _with_typical(self) -> Floats:
        return np.array([np.append(a, np.median(a)) for a in (self.slopes, self.biases)])

    def apply(self, fractions: Floats) -> Floats:
        """The probabilities, written over ``fractions``. None is 0."""
        fractions /= self.floor
        np.log1p(fractions, out=fractions)
        fractions *= self.slopes
        fractions += self.biases
        np.exp(fractions, out=fractions)
        fractions /= fractions.sum(axis=1, keepdims=True)
        return fractions

    def state(self) -> dict[str, Any]:
        return {"floor": self.floor, "slopes": self.slopes, "biases": self.biases}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        floor = float(state["floor"])
        slopes, biases = (np.array(state[key], dtype=np.float64) for key in ("slopes", "biases"))
        if not (
            slopes.ndim == 1
            and slopes.size
            and slopes.shape == biases.shape
            and 1e-12 < floor <= 1
            and np.all((slopes > 0.005) & (slopes < 13) & (np.abs(biases) < 11))
        ):
            raise ValueError("the calibration's floor, slopes or biases are out of range")
        return cls(floor, slopes, biases)


def _unpacked(theta: Floats) -> tuple[float, Floats, Floats]:
    """``theta`` has the logs of the floor, a common slope and its factor by class; the biases."""
    factors, biases = np.split(theta[2:], 2)
    return float(np.exp(theta[0])), np.exp(theta[1] + factors), biases


class _Likelihood:
    """Of held-out rows, in memory that grows with their votes alone."""

    def __init__(
        self, fractions: "scipy.sparse.csr_array", truth: Ints, weights: Array | None = None
    ) -> None:
        self.votes = fractions.tocoo()
        self.is_right = self.votes.col == truth[self.votes.row]
        self.weights = np.ones(len(truth))
        if weights is not None and len(truth):
            self.weights = weights / weights.mean()
        self.sizes = np.bincount(truth, self.weights, fractions.shape[1])

    def loss(self, theta: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood, and its gradient."""
        row, column, fraction = self.votes.row, self.votes.col, self.votes.data
        (count, classes), (floor, slopes, biases) = self.votes.shape, _unpacked(theta)
        lifts, bases = slopes[column] * np.log1p(fraction / floor), np.exp(biases)
        # Every class has its base, and those with votes have more.
        extras = bases[column] * np.expm1(lifts)
        totals = bases.sum() + np.bincount(row, extras, count)
        shares, rights = self.weights / totals, self.weights[row] * self.is_right
        errors = (bases[column] + extras) * shares[row] - rights
        expected = bases * shares.sum() + np.bincount(column, extras * shares[row], classes)
        gradient = np.r_[
            -errors @ (slopes[column] * fraction / (fraction + floor)),
            errors @ lifts,
            np.bincount(column, errors * lifts, classes),
            expected - self.sizes,
        ]
        return float(self.weights @ np.log(totals) - lifts @ rights - self.sizes @ biases), gradient

    def best(self, own_slope_prior: float, bias_prior: float) -> Floats:
        """The likeliest ``theta`` under Gaussian priors."""
        parts = [1, 1, len(self.sizes), len(self.sizes)]
        means = np.repeat([np.log(max(0.003 / len(self.sizes), 1e-8)), 0, 0, 0], parts)
        deviations = np.repeat([_FLOOR_PRIOR, _SLOPE_PRIOR, own_slope_prior, bias_prior], parts)
        # Within these no exponential overflows, and no probability rounds to 0.
        limits = np.repeat([[-20, -4, -1, -10], [0, 1.5, 1, 10]], parts, axis=1)

        def objective(scores: Floats) -> tuple[float, Floats]:
            theta = means + deviations * scores
            loss, gradient = self.loss(clipped := np.clip(theta, *limits))
            gradient[clipped != theta] = 0
            return float(loss + scores @ scores / 2), gradient * deviations + scores

        scores = scipy.optimize.minimize(objective, 0 * means, jac=True, method="L-BFGS-B").x
        best: Floats = np.clip(means + deviations * scores, *limits)
        return best
