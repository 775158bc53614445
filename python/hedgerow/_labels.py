"""Targets: real numbers, or class labels and their numbers in a sorted list that can grow."""

import math
from bisect import bisect_left
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._arrays import for_each_row, required, to_numpy
from hedgerow._core.labels import factorize, is_missing
from hedgerow._types import Array, Floats, Ints
from hedgerow._wording import listed, show

# With this many classes for each label, a search for each beats a pass over the classes.
_CLASSES_PER_SEARCH = 32


def column_names(y: Any) -> list[str] | None:
    """Those of a frame of several targets, if they are distinct and not just positions."""
    names = list(map(str, labels := _column_labels(y)))
    return names if len(set(names)) == len(names) > 1 and labels != [*range(len(names))] else None


def _column_labels(y: Any) -> list[Any]:
    return list(y.column_names if hasattr(type(y), "column_names") else getattr(y, "columns", ()))


def in_order(y: Any, names: list[str] | None) -> Any:
    """A frame of targets with its columns as ``fit`` had them. Anything else goes by position."""
    if names is None or (given := column_names(y)) in (None, names):
        return y
    if set(given) != set(names):
        raise ValueError(
            f"y has the columns {listed(map(show, given))}, but the model learned "
            f"{listed(map(show, names))}"
        )
    labels = [_column_labels(y)[given.index(name)] for name in names]
    return y.select(labels) if hasattr(type(y), "column_names") else y[labels]


def as_numbers(y: Any, most_outputs: int) -> Floats:
    """A regressor's targets, of which the caller checks the count and the range."""
    try:
        given = np.asarray(y)
    except ValueError:
        raise ValueError("y has rows of different lengths") from None
    if given.dtype.kind not in "buifO":
        raise ValueError(f"y must hold real numbers, got the type {given.dtype}")
    if given.ndim not in (1, 2) or not 0 < math.prod(given.shape[1:]) <= most_outputs:
        rule = f"(rows,) or (rows, outputs), with 1 to {most_outputs:,} outputs"
        raise ValueError(f"y must have the shape {rule}, got {given.shape}")
    try:
        return given.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        place, cell = next(item for item in np.ndenumerate(given) if not _is_real(item[1]))
        raise ValueError(f"y must hold real numbers, got {show(cell)} in row {place[0]}") from None


def _is_real(cell: Any) -> bool:
    try:
        np.float64(cell)
    except (TypeError, ValueError, OverflowError):
        return False
    return np.ndim(cell) == 0


def as_labels(y: ArrayLike, name: str = "y") -> Array:
    """A 1-d array of labels that can be sorted, each as it was given."""
    labels = np.asarray(y if type(y) is np.ndarray else to_numpy(y))
    if labels.ndim == 1 and labels.dtype.kind in "biu":
        return labels
    if labels.dtype.kind == "U" and labels.ndim == 1 and labels is y:
        return labels
    if isinstance(y, list | tuple) and labels.ndim == 1 and labels.tolist() != list(y):
        labels = np.array(y, dtype=object)  # NumPy made text of numbers, or rounded them.
    if labels.ndim != 1:
        from sklearn.utils.validation import column_or_1d

        labels = column_or_1d(labels, warn=True)
    if labels.dtype == object:
        _check_objects(labels.tolist(), name)
    elif labels.dtype.kind in "fc":
        wrong = np.flatnonzero(~np.isfinite(labels) | (labels != np.round(labels.real)))
        if len(wrong):
            raise _not_a_class(labels[wrong[0]].item(), int(wrong[0]), name)
    elif labels.dtype.kind in "mM" and np.isnat(labels).any():
        raise ValueError(f"{name} contains NaT in row {np.isnat(labels).argmax()}")
    return labels


def are_known(values: Array, marks: tuple[object, ...]) -> Array:
    """Which of these are neither missing, nor one of the ``marks`` for an unknown label."""
    if values.dtype != object:
        numbers = [x for x in marks if isinstance(x, Real) and values.dtype.kind in "biuf"]
        return np.asarray(np.all([values == values, *(values != x for x in numbers)], axis=0))
    try:
        codes, found = factorize(values)
    except TypeError as error:
        raise TypeError(f"labels must hold classes, such as text or numbers: {error}") from None
    gaps = [type(x) is not tuple and (is_missing(x) or x in marks) for x in found]
    return ~np.array(gaps, dtype=bool)[codes]


def labels_for(y: ArrayLike | None, count: int) -> Array:
    if type(y) is np.ndarray and y.shape == (count,) and y.dtype.kind in "biuU":
        return y
    return for_each_row("y", as_labels(required(y, "classifier")), count)


def _check_objects(labels: list[Any], name: str) -> None:
    kinds = set(map(type, labels))
    if kinds == {int} or all(issubclass(kind, str) for kind in kinds):
        return
    for row, label in enumerate(labels):
        is_whole = isinstance(label, Real | np.bool_) and label % 1 == 0
        if not is_whole and not isinstance(label, str | bytes):
            raise _not_a_class(label, row, name)
        if any(isinstance(label, kind) != isinstance(labels[0], kind) for kind in (str, bytes)):
            raise ValueError(
                f"{name} mixes text and numbers: {labels[0]!r} in row 0, {label!r} in row {row}"
            )


def _not_a_class(label: object, row: int, name: str) -> ValueError:
    if not isinstance(label, float | complex):
        return ValueError(f"Unknown label type: {name} contains {label!r} in row {row}")
    if not np.isfinite(label):
        return ValueError(
            f"{name} contains {'NaN' if np.isnan(label) else 'infinity'} in row {row}"
        )
    return ValueError(
        f"Unknown label type: continuous. {name} contains {label!r} in row {row}, and classes must "
        "be whole numbers, booleans or text; for quantities, use a regressor"
    )


def distinct(labels: Array) -> Array:
    """The sorted classes. np.unique can take seconds for them, and does not hear Ctrl-C."""
    if labels.dtype == object:
        return np.array(sorted(set(labels.tolist())), dtype=object)
    if labels.dtype.kind in "biuf":
        ordered = np.sort(labels)
        is_first = np.ones(len(ordered), dtype=bool)
        is_first[1:] = ordered[1:] != ordered[:-1]
        return ordered[is_first]
    return np.unique(factorize(labels)[1].astype(labels.dtype))


def united(classes: Array | None, more: Array, declared: Array | None = None) -> Array:
    """The sorted classes of all, in the first one's type if that holds them."""
    if declared is not None and len(declared):
        return united(united(classes, more), declared)
    new = distinct(more)
    if classes is None or not len(classes):
        return new
    if not len(new):
        return classes
    if classes.dtype.kind != new.dtype.kind or classes.dtype == object:
        classes, new = _in_one_type(classes, new)
    if len(new) * _CLASSES_PER_SEARCH >= len(classes):
        return distinct(np.concatenate([classes, new]))
    dtype, new = np.result_type(classes, new), new[numbers_of(new, classes) < 0]
    return np.insert(classes.astype(dtype, copy=False), np.searchsorted(classes, new), new)


def _in_one_type(classes: Array, new: Array) -> tuple[Array, Array]:
    try:
        sorted([classes.item(0), new.item(0)])
    except TypeError:
        raise ValueError(
            f"the label {new.item(0)!r} is of another kind than the model's classes, such "
            f"as {classes.item(0)!r}; use all text or all numbers"
        ) from None
    if (cast := _exactly_as(new, classes.dtype)) is not None:
        return classes, cast
    if (cast := _exactly_as(classes, new.dtype)) is not None:
        return cast, new
    return classes.astype(object), new.astype(object)


def _exactly_as(labels: Array, dtype: np.dtype[Any]) -> Array | None:
    if dtype.kind == "u" and labels.item(0) < 0:
        return None  # NumPy 1 would only warn.
    try:
        cast = labels.astype(object).astype(dtype.type)
    except OverflowError:
        return None
    return cast if cast.tolist() == labels.tolist() else None


def _number_of(label: Any, classes: Array) -> int:
    try:
        found = bisect_left(range(len(classes) - 1), label, key=classes.item)
    except TypeError:
        return -1
    return found if classes.item(found) == label else -1


def numbers_of(labels: Array, classes: Array) -> Ints:
    """Each label's position among the sorted classes, or -1."""
    if len(labels) * _CLASSES_PER_SEARCH < len(classes) and {
        labels.dtype.kind,
        classes.dtype.kind,
    } <= set("biufOSU"):
        return np.array([_number_of(label, classes) for label in labels.tolist()], dtype=np.int64)
    if labels.dtype.kind == classes.dtype.kind != "O":
        found = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
        return np.where(classes[found] == labels, found, -1)
    position = {label: i for i, label in enumerate(classes.tolist())}
    return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.int64)


def check_classes(classes: object) -> None:
    """For classes from a file."""
    if not isinstance(classes, np.ndarray) or classes.ndim != 1 or len(classes) == 0:
        raise ValueError("the classes must be a list that is not empty")
    if not np.array_equal(distinct(as_labels(classes, "classes")), classes):
        raise ValueError("the classes must be sorted and distinct")
