"""From fractions of a vote to probabilities that are right for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import scipy

from hedgerow._core.labels import fit_class_map
from hedgerow._records import require
from hedgerow._types import Array, Floats, Ints


@dataclass(frozen=True, eq=False)
class ClassMap:
    """A softmax over ``bias + slope * log(1 + fraction / floor)``."""

    floor: Annotated[float, "(1e-12, 1]"]
    slopes: Annotated[Floats, "f8 mapped", "(0.005, 13)"]
    biases: Annotated[Floats, "f8 mapped", "(-11, 11)"]

    @classmethod
    def fit(
        cls, fractions: "scipy.sparse.csr_array", truth: Ints, weights: Array | None = None
    ) -> Self:
        """With one slope for all classes, for trees that count every row."""
        weights = np.ones(len(truth)) if weights is None else weights
        return cls(*fit_class_map(fractions, truth, weights, None))

    @classmethod
    def fit_by_class(cls, fractions: "scipy.sparse.csr_array", truth: Ints) -> Self:
        """For trees that store only the rows that they get wrong.

        Their vote overrates a class the rarer it is, and deserves less trust for a class that
        overlaps others. With few rows a class, such differences are mostly noise, so how far
        classes may differ is chosen by two-fold cross-validation.
        """
        order = np.random.default_rng(0).permutation(len(truth))
        return cls(*fit_class_map(fractions, truth, np.ones(len(truth)), order))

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

    def check_saved(self) -> None:
        require(len(self.slopes), "count of calibrated classes")
