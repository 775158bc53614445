"""One class for each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hedgerow._labels import check_classes, numbers_of, united
from hedgerow._probabilities import ClassMap
from hedgerow._types import Array, Floats
from hedgerow.models._links import ClassLink, Link
from hedgerow.models._trees import CellSize, Units, Votes
from hedgerow.models.objectives._base import Objective, Scores, doubt, mean_auc
from hedgerow.networks._task import Loss
from hedgerow.tables._state import are_within, require

_FEW_CLASSES, _MOST_CLASSES = 1000, 2**24
# What a correction leaves to all the other answers, so that no probability is 0.
SLIVER = 1e-6


@dataclass(frozen=True, eq=False)
class Classes(Objective):
    """Classes are numbered in order of arrival, so that a new one changes no old number."""

    classes: Array  # sorted
    numbers: Array  # of each of them
    next_number: int

    CELL_SIZES = tuple(CellSize(admit) for admit in (1.0, 0.6, 0.35, 0.18, 0.08))
    names = None

    @classmethod
    def of(cls, labels: Array) -> Self:
        classes = united(None, labels)
        return cls(classes, np.arange(len(classes), dtype=np.int32), len(classes))

    @property
    def places(self) -> int:
        return self.next_number

    @cached_property
    def columns(self) -> Array:
        """The place among the classes of each number, and then of -1. It is -1 for no class."""
        columns = np.full(self.next_number + 1, -1)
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
        numbers = np.insert(self.numbers, places - ranks, self.next_number + ranks)
        return type(self)(classes, numbers, self.next_number + len(places))

    def without(self, targets: Array, removed: Array, weights: Array) -> Self:
        gone, is_kept = np.unique(targets[removed]), weights > 0
        is_kept[removed] = False
        # The first rows nearly always show that a class stays.
        for rows in (slice(1000), slice(None)):
            gone = np.setdiff1d(gone, targets[rows][is_kept[rows]]) if len(gone) else gone
        stays = ~np.isin(self.numbers, gone)
        if stays.all():
            return self
        return replace(self, classes=self.classes[stays], numbers=self.numbers[stays])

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

    def check(self, kept: Array) -> None:
        if len(self.classes):
            check_classes(self.classes)
        numbers, limit = self.numbers, self.next_number
        require(type(limit) is int and 0 < limit <= _MOST_CLASSES, "classes")
        require(numbers.dtype == kept.dtype == np.int32 and kept.ndim == 1, "labels")
        require(np.unique(numbers).shape == numbers.shape == self.classes.shape, "classes")
        require(are_within(numbers, 0, limit) and np.isin(kept, numbers).all(), "labels")

    def link(self, kept: Array, weights: Array, units: Units) -> Link:
        sizes = np.bincount(kept, weights)
        return _link(np.flatnonzero(sizes), np.log(sizes[sizes > 0] / sizes.sum()))

    def link_from_state(self, state: dict[str, Any], units: Units) -> Link:
        classes, shares = state["classes"], state["log_shares"]
        require(classes.dtype == np.int64 and are_within(classes, 0, self.places), "link")
        require(classes.shape == shares.shape == (len(np.unique(classes)),), "link")
        require(np.all(np.diff(classes) > 0) and np.all(np.abs(shares) < 1e3), "link")
        return _link(classes, shares)

    def fit_map(self, votes: Votes, truth: Array, weights: Array) -> ClassMap:
        known = np.flatnonzero(truth >= 0)
        return ClassMap.fit(votes.means[known], truth[known], weights[known])

    def map_from_state(self, state: dict[str, Any]) -> ClassMap:
        return ClassMap.from_state(state)

    def for_columns(self, found: ClassMap, offsets: Floats | None) -> ClassMap:
        found = found.for_classes(self.numbers)
        return found if offsets is None else replace(found, biases=found.biases + offsets)

    def as_columns(self, means: Any) -> Floats:
        fractions = np.zeros((means.shape[0], len(self.classes) + 1))
        fractions[:, self.columns[: means.shape[1]]] = means.toarray()
        return fractions[:, :-1]

    def as_values(self, kept: Array) -> Floats:
        return np.asarray(self.columns[kept, None] == np.arange(len(self.classes)), np.float64)

    def corrected(self, values: Floats, kept: Array) -> Floats:
        return SLIVER * values + (1 - SLIVER) * self.as_values(kept)

    def explained(self, values: Floats, kept: Array) -> Floats:
        return np.take_along_axis(values, self.columns[kept, None], axis=1)

    def answers(self, values: Floats) -> Array:
        labels: Array = self.classes[values.argmax(axis=1)]
        return labels

    def scores(self, values: Floats, votes: Votes, truth: Array) -> Scores:
        columns = self.columns[truth]
        own = values[np.arange(len(truth)), columns] * (columns >= 0)
        return Scores(
            doubt(own, votes.distances)[:, None],
            doubt(self.confidence(values), votes.distances),
            values.argmax(axis=1) != columns,
        )

    @staticmethod
    def confidence(values: Floats) -> Floats:
        """The probability that a row's answer is right."""
        return np.asarray(values.max(axis=1))

    def report(self, values: Floats, truth: Array) -> dict[str, float]:
        is_true = self.as_values(truth) > 0
        own = (values * is_true).sum(axis=1)
        return {
            "error": float(np.mean(values.argmax(axis=1) != self.columns[truth])),
            "log_loss": float(-np.log(np.maximum(own, 1e-15)).mean()),
            "auc": mean_auc(values, is_true),
            "baseline_error": float(1 - is_true.mean(axis=0).max()),
        }


def _link(classes: Array, log_shares: Floats) -> ClassLink:
    if len(classes) == 2:
        return ClassLink(Loss("logistic"), np.diff(log_shares), classes, log_shares)
    return ClassLink(Loss("softmax"), log_shares, classes, log_shares)
