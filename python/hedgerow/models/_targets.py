"""What a model predicts: classes, several tags a row, or numbers.

Each kind turns the caller's ``y`` into the array that is kept with the rows, and back. None
changes: ``extended`` gives another.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from hedgerow._types import Array
from hedgerow._wording import show
from hedgerow.forest._labels import as_labels, check_classes, numbers_of, united
from hedgerow.forest._rows import refuse_masked, to_numpy
from hedgerow.tables._state import require

_MOST_OUTPUTS = 2**16
_FEW_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes are kept as numbers in order of arrival, so that a new one changes no old number."""

    classes: Array  # sorted
    numbers: Array  # of each of them

    @cached_property
    def by_number(self) -> Array:
        return self.classes[np.argsort(self.numbers)]

    @cached_property
    def number_of(self) -> dict[Any, int]:
        return dict(zip(self.classes.tolist(), self.numbers.tolist(), strict=True))

    @classmethod
    def of(cls, labels: Array) -> Self:
        classes = united(None, labels)
        return cls(classes, np.arange(len(classes), dtype=np.int32))

    def extended(self, y: Array) -> Self:
        if not len(y) or self.encode(y).min() >= 0:
            return self
        classes = united(self.classes, y)
        places = np.unique(numbers_of(y[self.encode(y) < 0], classes))
        ranks = np.arange(len(places))
        numbers = np.insert(self.numbers, places - ranks, len(self.classes) + ranks)
        return type(self)(classes, numbers)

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
        columns = numbers_of(y, self.classes)
        return np.where(columns < 0, np.int32(-1), self.numbers[columns])

    def decode(self, kept: Array) -> Array:
        labels: Array = self.by_number[kept]
        return labels

    def check(self, kept: Array) -> None:
        check_classes(self.classes)
        require(np.array_equal(np.sort(self.numbers), np.arange(len(self.classes))), "classes")
        require(self.numbers.dtype == kept.dtype == np.int32 and kept.ndim == 1, "labels")
        require(np.isin(kept, self.numbers).all(), "labels")


@dataclass(frozen=True, eq=False)
class Tags:
    """A table of 0 and 1."""

    count: int
    dtype: str

    @property
    def classes(self) -> Array:
        return np.arange(self.count)

    def extended(self, y: Array) -> Self:
        return self

    def encode(self, y: Array) -> Array:
        if y.shape[1:] != (self.count,):
            raise ValueError(
                f"y must have {self.count} tags for each row, as before, got the shape {y.shape}"
            )
        return y.astype(np.uint8)

    def decode(self, kept: Array) -> Array:
        return kept.astype(self.dtype)

    def check(self, kept: Array) -> None:
        require(np.dtype(self.dtype).kind in "biuf", "type of tags")
        require(kept.dtype == np.uint8 and kept.shape[1:] == (self.count,), "tags")
        require(kept.max(initial=0) <= 1, "tags")


@dataclass(frozen=True, eq=False)
class Numbers:
    count: int
    is_flat: bool

    def extended(self, y: Array) -> Self:
        return self

    def encode(self, y: Array) -> Array:
        table = y.reshape(len(y), -1)
        if table.shape[1] != self.count:
            raise ValueError(f"y has {table.shape[1]} outputs, but the model has {self.count}")
        return table

    def decode(self, kept: Array) -> Array:
        return kept[..., 0] if self.is_flat else kept

    def check(self, kept: Array) -> None:
        require(kept.dtype == np.float64 and kept.shape[1:] == (self.count,), "targets")
        require(np.all(np.abs(kept) <= 1e150) and (self.count == 1 or not self.is_flat), "targets")


Targets: TypeAlias = Classes | Tags | Numbers
KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Classes, Tags, Numbers)}


def _given(y: Any, owner: str) -> Any:
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None")
    refuse_masked(y, "y")
    return y.toarray() if hasattr(y, "toarray") else to_numpy(y)


def read_labels(y: Any, owner: str) -> Array:
    """A label for each row, or a table of 0 and 1."""
    if type(y) is not np.ndarray:
        y = _given(y, owner)
    try:
        table = np.asarray(y)
    except ValueError:
        raise ValueError(
            "y has rows of different lengths; for several tags a row, make a table of 0 and 1 "
            "with sklearn.preprocessing.MultiLabelBinarizer"
        ) from None
    if table.ndim != 2 or table.shape[1] < 2:
        return as_labels(y)
    try:
        is_tag = np.isin(table, (0, 1))
    except TypeError:  # pandas.NA is neither equal nor unequal.
        is_tag = ~pd.isna(table)
    if not is_tag.all():
        row, column = np.argwhere(~is_tag)[0]
        raise ValueError(
            f"y has {table.shape[1]} columns, which means several tags a row, so it must hold only "
            f"0 and 1, but has {show(table[row, column])} in row {row}; for several columns of "
            "classes, use sklearn.multioutput.MultiOutputClassifier"
        )
    return table.astype(np.int64) if table.dtype == object else table


def first_labels(y: Array) -> Targets:
    return Classes.of(y) if y.ndim == 1 else Tags(y.shape[1], y.dtype.name)


def read_numbers(y: Any, owner: str) -> Array:
    if type(y) is not np.ndarray:
        y = _given(y, owner)
    try:
        given = np.asarray(y)
    except ValueError:
        raise ValueError("y has rows of different lengths") from None
    if given.dtype.kind not in "buifO":
        raise ValueError(f"y must hold real numbers, got the type {given.dtype}")
    if given.ndim not in (1, 2) or not 0 < math.prod(given.shape[1:]) <= _MOST_OUTPUTS:
        raise ValueError(f"y must have the shape (rows,) or (rows, outputs), got {given.shape}")
    try:
        numbers = given.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        place, cell = next(item for item in np.ndenumerate(given) if not _is_real(item[1]))
        raise ValueError(f"y must hold real numbers, got {show(cell)} in row {place[0]}") from None
    if not (is_sound := np.abs(numbers) <= 1e150).all():
        place = tuple(np.argwhere(~is_sound)[0])
        cause = "NaN" if np.isnan(numbers[place]) else "infinity or a number beyond 1e150"
        raise ValueError(f"y contains {cause} in row {place[0]}")
    return numbers


def _is_real(cell: Any) -> bool:
    try:
        float(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return np.ndim(cell) == 0


def first_numbers(y: Array) -> Targets:
    return Numbers(y[0].size, y.ndim == 1)


def read_weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    try:
        weights = np.asarray(to_numpy(sample_weight), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight must have the shape ({count},), got {weights.shape}")
    weights = np.broadcast_to(weights, count)
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= 1e150)))):
        raise ValueError(
            "sample_weight must be finite and at least 0, "
            f"got {weights[wrong[0]]} in row {wrong[0]}"
        )
    return weights
