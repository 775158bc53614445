"""One class for each row."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from hedgerow._labels import check_classes, numbers_of, united
from hedgerow._probabilities import ClassMap
from hedgerow._records import are_within, require
from hedgerow._types import Array, Floats
from hedgerow.models._links import ClassLink, Link
from hedgerow.models._trees import CellSize, Units, Votes
from hedgerow.models.objectives._base import CLASSES, Targets
from hedgerow.networks._task import Loss
from hedgerow.tables._keys import text_key

_FEW_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Classes(Targets):
    """Classes are numbered in order of arrival, so that a new one changes no old number."""

    classes: Array  # sorted
    places: Annotated[int, "(0, 16777216]"]
    numbers: Annotated[Array, "i4 classes", "[0, places)"]  # of each class

    TASK = CLASSES
    CELL_SIZES = tuple(CellSize(admit) for admit in (1.0, 0.6, 0.35, 0.18, 0.08))
    names = None

    @classmethod
    def of(cls, labels: Array) -> Self:
        classes = united(None, labels)
        return cls(classes, len(classes), np.arange(len(classes), dtype=np.int32))

    @cached_property
    def columns(self) -> Array:
        """The place among the classes of each number, and then of -1. It is -1 for no class."""
        columns = np.full(self.places + 1, -1)
        columns[self.numbers] = np.arange(len(self.numbers))
        return columns

    @cached_property
    def number_of(self) -> dict[Any, int]:
        return dict(zip(self.classes.tolist(), self.numbers.tolist(), strict=True))

    def extended(self, y: Array) -> Self:
        if not len(y) or not np.count_nonzero((numbers := self.encode(y)) < 0):
            return self
        classes = united(self.classes if len(self.classes) else None, y)
        places = np.unique(numbers_of(y[numbers < 0], classes))
        ranks = np.arange(len(places))
        numbers = np.insert(self.numbers, places - ranks, self.places + ranks)
        return type(self)(classes, self.places + len(places), numbers)

    def without(self, removed: Array, rows_of: Callable[[int], int]) -> Self:
        gone = [x for x, count in Counter(removed.tolist()).items() if count == rows_of(x)]
        if not gone:
            return self
        stays = ~np.isin(self.numbers, gone)
        return replace(self, classes=self.classes[stays], numbers=self.numbers[stays])

    def recognized(self, kept: Array, keys: Array) -> Array:
        numbers = dict(zip(label_keys(self.classes).tolist(), self.numbers, strict=True))
        found = np.array([numbers.get(key, -1) for key in keys.tolist()], np.int32)
        return np.where(self.columns[kept] < 0, found, kept)

    def encode(self, y: Array) -> Array:
        """A class that is not among these gives -1."""
        if y.ndim != 1:
            raise ValueError(
                f"y must have one label for each row, as before, got the shape {y.shape}"
            )
        # Among many classes, each new one would pay for making the dictionary again.
        is_quick = len(y) == 1 and len(self.classes) <= _FEW_CLASSES
        if is_quick and (number := self.number_of.get(y.item())) is not None:
            return np.array([number], np.int32)
        if not len(self.classes):
            return np.full(len(y), -1, np.int32)
        columns = numbers_of(y, self.classes)
        return np.where(columns < 0, np.int32(-1), self.numbers[columns])

    def decode(self, kept: Array) -> Array:
        labels: Array = self.classes[self.columns[kept]]
        return labels

    def check_saved(self) -> None:
        if len(self.classes):
            check_classes(self.classes)
        require(np.unique(self.numbers).shape == self.classes.shape, "classes")

    def check(self, kept: Array) -> None:
        """Raises ValueError unless these could be encoded targets."""
        require(kept.dtype == np.int32 and kept.ndim == 1, "labels")
        require(are_within(kept, -1, self.places), "labels")

    def link(self, kept: Array, weights: Array, units: Units) -> Link:
        """What the outputs would mean of networks that learn these targets."""
        sizes = np.bincount(kept, weights)
        return _link(np.flatnonzero(sizes), np.log(sizes[sizes > 0] / sizes.sum()))

    def link_from_state(self, state: dict[str, Any], units: Units) -> Link:
        classes, shares = state["classes"], state["log_shares"]
        require(classes.dtype == np.int64 and are_within(classes, 0, self.places), "link")
        require(classes.shape == shares.shape == (len(np.unique(classes)),), "link")
        require(np.all(np.diff(classes) > 0) and np.all(np.abs(shares) < 1e3), "link")
        return _link(classes, shares)

    def fit_map(self, votes: Votes, truth: Array, weights: Array) -> ClassMap:
        """From the means of a vote to calibrated values."""
        known = np.flatnonzero(truth >= 0)
        return ClassMap.fit(votes.means[known], truth[known], weights[known])

    def for_columns(self, found: ClassMap) -> ClassMap:
        return found.for_classes(self.numbers)

    def as_columns(self, means: Any) -> Floats:
        fractions = np.zeros((means.shape[0], len(self.classes) + 1))
        fractions[:, self.columns[: means.shape[1]]] = means.toarray()
        return fractions[:, :-1]

    def as_values(self, kept: Array) -> Floats:
        return np.asarray(self.columns[kept, None] == np.arange(len(self.classes)), np.float64)

    def chances(self, values: Floats, kept: Array) -> Floats:
        columns = self.columns[kept, None]
        return np.where(columns >= 0, np.take_along_axis(values, columns, axis=1), 0)

    def likeliest(self, values: Floats) -> Array:
        return np.asarray(self.numbers[values.argmax(axis=1)])


def label_keys(y: Array) -> Array:
    """A hash of each row's class, which outlasts the class's number."""
    return np.array([text_key(str(label)) for label in y.tolist()], np.uint64)


def _link(classes: Array, log_shares: Floats) -> ClassLink:
    if len(classes) == 2:
        return ClassLink(Loss("logistic"), np.diff(log_shares), classes, log_shares)
    return ClassLink(Loss("softmax"), log_shares, classes, log_shares)
