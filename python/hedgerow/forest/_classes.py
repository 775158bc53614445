"""A model's sorted classes, which grow as it learns. The core knows them by number."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hedgerow._types import Array, Ints
from hedgerow.forest._labels import distinct, numbers_of, united
from hedgerow.forest._model import Model

_NO_CLASSES = np.empty(0, dtype=np.int64)


def set_first_classes(model: Model, labels: Array) -> Ints:
    """Give an empty model the classes of these labels, and return the labels' numbers."""
    classes = distinct(labels)
    model.forest.set_classes(classes, _NO_CLASSES)
    return numbers_of(labels, classes)


def known_numbers(model: Model, labels: Array) -> Ints | None:
    """The labels' numbers, unless one is new. For a few labels, a dict is faster than NumPy."""
    classes = model.forest.classes
    if classes is None:
        return None
    if len(labels) > 64 or classes.dtype.kind in "mM":
        numbers = numbers_of(labels, classes)
        return numbers if numbers.min(initial=0) >= 0 else None
    listed, position = model.memo.get("classes", (None, None))
    if listed is not classes:
        position = {label: i for i, label in enumerate(classes.tolist())}
        model.memo["classes"] = classes, position
    try:
        return np.array([position[label] for label in labels.tolist()], dtype=np.int64)
    except KeyError:
        return None


@contextmanager
def more_classes(model: Model, labels: Array, declared: Array | None) -> Iterator[Ints]:
    """Add classes, and yield the labels' numbers. A failure keeps only the classes it reached."""
    forest = model.forest
    old = forest.classes
    classes = united(old, labels)
    if declared is not None and len(declared):
        classes = united(classes, declared)
    seen = forest.seen
    try:
        forest.set_classes(classes, _NO_CLASSES if old is None else numbers_of(old, classes))
        yield numbers_of(labels, classes)
    except BaseException:
        if forest.classes is classes:
            kept = old
            if declared is not None and len(declared) and forest.seen > seen:
                kept = united(kept, declared)
            reached = classes[forest.class_counts > 0]
            if kept is None or (numbers_of(reached, kept) < 0).any():
                kept = united(kept, reached)
            if len(kept):
                forest.set_classes(kept, numbers_of(classes, kept))
        raise
