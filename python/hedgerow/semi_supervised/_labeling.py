"""Which rows have which label."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from hedgerow._arrays import for_each_row, required, to_numpy
from hedgerow._core.cluster import MAX_CLASSES
from hedgerow._labels import are_known, as_labels, check_classes, numbers_of, united
from hedgerow._records import require
from hedgerow._types import Array, Ints
from hedgerow._wording import warn


@dataclass(frozen=True)
class Labeling:
    """The labeled rows, ascending, and their positions in ``classes``, which are all in use."""

    classes: Array
    rows: Annotated[Ints, "i8 labeled", "[0, inf)"]
    codes: Annotated[Ints, "i8 labeled"]

    @property
    def core(self) -> tuple[Ints, Ints, int]:
        return self.rows, self.codes, len(self.classes)

    def updated(self, rows: Ints, y: Array) -> Self:
        """With ``y``, from `as_column`, on these rows. A mark for "no label" removes a label."""
        is_known, labels = _known_labels(y)
        classes = self.classes
        codes = np.full(len(rows), -1)
        if len(labels):
            classes = united(classes, labels)
            codes[is_known] = numbers_of(labels, classes)
        old = numbers_of(self.classes, classes)[self.codes] if len(self.rows) else self.codes
        # Newest first, because `unique` keeps the first of each.
        all_rows, newest = np.unique(np.concatenate([self.rows, rows])[::-1], return_index=True)
        codes = np.concatenate([old, codes])[::-1][newest]
        in_use, new_codes = np.unique(codes[codes >= 0], return_inverse=True)
        if len(in_use) > MAX_CLASSES:
            raise ValueError(f"y may have at most {MAX_CLASSES:,} classes, got {len(in_use):,}")
        return type(self)(classes[in_use], all_rows[codes >= 0], new_codes)

    def check_saved(self) -> None:
        if self.classes.shape != (0,):
            check_classes(self.classes)
        require((np.diff(self.rows) > 0).all(), "order of the labeled rows")
        require(np.array_equal(np.unique(self.codes), range(len(self.classes))), "use of classes")


NO_LABELS = Labeling(*np.empty((3, 0), np.int64))


def as_column(y: Any, count: int) -> Array:
    """``y`` as a 1-d array, without the conversions that would hide a mark for "no label"."""
    if isinstance(y, np.ma.MaskedArray):
        y = np.where(np.ma.getmaskarray(y), np.array(None), y.data.astype(object))
    column = np.asarray(required(y, "classifier", "; if no row has a label yet, pass -1 for each"))
    is_own_type = hasattr(y, "isna") and not isinstance(getattr(y, "dtype", None), np.dtype)
    if is_own_type and column.dtype.kind == "f":  # pandas makes floats of integers beside a gap.
        column = np.asarray(y.astype(object))
    elif isinstance(y, list | tuple) and column.dtype.kind != "b":
        column = np.array(y, dtype=object)
    if column.ndim != 1:
        column = column_or_1d(column, warn=True)
    return for_each_row("y", column, count)


def as_row_numbers(rows: ArrayLike, n_rows: int) -> Ints:
    """Positions, from positions or from a mask."""
    numbers = np.atleast_1d(np.asarray(to_numpy(rows)))
    if numbers.dtype == bool and numbers.shape == (n_rows,):
        return np.flatnonzero(numbers)
    if numbers.ndim != 1 or (numbers.dtype.kind not in "iu" and numbers.size):
        raise ValueError(
            f"rows must be positions in the X given to fit, or a mask of length {n_rows}; got "
            f"values of the type {numbers.dtype} and the shape {numbers.shape}"
        )
    wrong = numbers[(numbers < 0) | (numbers >= n_rows)]
    if len(wrong):
        raise ValueError(f"rows must be from 0 to {n_rows - 1}, got {wrong[0]}")
    return numbers.astype(np.int64)


def _known_labels(y: Array) -> tuple[Array, Array]:
    """Which entries are labels, and those labels."""
    is_known = are_known(y := y.astype(object) if y.dtype.kind == "T" else y, (-1,))
    if not is_known.any():
        return is_known, y[:0]
    # A real label stands in each gap, so that an error names the caller's row.
    labels = as_labels(np.where(is_known, y, y[is_known][:1]))[is_known]
    if labels.dtype == object and not isinstance(labels[0], str | bytes):
        labels = as_labels(labels.tolist())
    for text in ("-1", "nan", "") if is_known.all() and isinstance(labels[0], str) else ():
        if np.any(labels == text):
            warn(
                f"y holds the text {text!r}, which is taken as a class. To mark unlabeled rows "
                "among text labels, use None in a list or in an array with dtype=object"
            )
    return is_known, labels
