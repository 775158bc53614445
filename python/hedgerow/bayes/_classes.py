"""Turns label values into class numbers, and the prior into weights."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._arguments import real_numbers
from hedgerow._core import bayes as _core
from hedgerow._core.labels import factorize, is_missing
from hedgerow._wording import listed, show, warn
from hedgerow.bayes._labels import SETS, Trait

_USUAL_GAPS = {"?", "-", "--", "na", "n/a", "#n/a", "<na>", "nan", "null", "unknown", "missing"}


class Encoded:
    """A trait's classes, the distinct ``sets`` of their numbers, and which set each label is."""

    def __init__(self, trait: Trait, classes: Iterable[Any] | None) -> None:
        self.set_of, distinct = factorize(trait.values)
        groups = list(map(_members, distinct.tolist()))
        known, code_of = _number(list(dict.fromkeys(chain.from_iterable(groups))), classes)
        is_numeric = classes is None and distinct.dtype != object
        self.classes = np.array(known, distinct.dtype) if is_numeric else _as_array(known)
        self.sets = [sorted({code_of[member] for member in group}) for group in groups]
        self.core = _core.Labeled(trait.nodes, trait.placed, self.set_of, self.sets, len(known))
        if classes is None:
            _warn_of_doubtful_classes(known, len(trait.nodes), trait.where)


def _members(value: Any) -> list[Any]:
    members = list(value) if isinstance(value, SETS) else [value]
    if not members or any(isinstance(each, SETS) or is_missing(each) for each in members):
        raise ValueError(f"a set in labels must hold one or more classes, got {show(value)}")
    return members


def _check_count(count: int) -> None:
    if count > _core.MAX_CLASSES:
        raise ValueError(
            f"there may be at most {_core.MAX_CLASSES:,} classes, got {count:,}: "
            "are the labels measurements, or names?"
        )


def _number(seen: list[Any], classes: Iterable[Any] | None) -> tuple[list[Any], dict[Any, int]]:
    """The classes in order, and the number of each."""
    _check_count(len(seen))
    if classes is None:
        try:
            known = sorted(seen)
        except TypeError:
            kinds = {type(value): value for value in seen}
            raise TypeError(
                "labels must be of one kind, so that they can be sorted, or else come with "
                f"classes=; got {listed(map(show, kinds.values()))}"
            ) from None
    else:
        known = _check_classes(classes)
    code_of = {value: code for code, value in enumerate(known)}
    if extra := [value for value in seen if value not in code_of]:
        raise ValueError(
            f"classes must include every label, but lacks {listed(map(show, extra))}; "
            f"it has {listed(map(show, known))}"
        )
    return known, code_of


def _check_classes(classes: Iterable[Any]) -> list[Any]:
    if isinstance(classes, str | bytes) or not isinstance(classes, Iterable):
        raise TypeError(f"classes must be a sequence of classes, got {show(classes)}")
    if isinstance(classes, Sized):
        _check_count(len(classes))
    known = sorted(classes) if isinstance(classes, set | frozenset) else list(classes)
    if wrong := [value for value in known if isinstance(value, SETS) or is_missing(value)]:
        raise ValueError(f"classes must hold single classes, got {show(wrong[0])}")
    if repeated := [value for value, count in Counter(known).items() if count > 1]:
        raise ValueError(f"classes must be distinct, but repeats {listed(map(show, repeated))}")
    _check_count(len(known))
    return known


def _as_array(classes: list[Any]) -> NDArray[Any]:
    """Numbers get NumPy's dtype if it keeps their values. Anything else stays an object."""
    if all(isinstance(value, int | float | np.number | np.bool_) for value in classes):
        array = np.array(classes)
        if array.tolist() == classes:
            return array
    return np.fromiter(classes, object, len(classes))


def _warn_of_doubtful_classes(known: list[Any], labels: int, where: str) -> None:
    texts = [value for value in known if isinstance(value, str)]
    if gaps := [text for text in texts if text.strip().lower() in _USUAL_GAPS]:
        warn(
            f"{where}{listed(map(show, gaps))} {'is a class' if len(gaps) == 1 else 'are classes'} "
            f"here. To mean unknown, pass missing={gaps!r}; to keep the class, list it in classes="
        )
    if _are_measurements([value for value in known if value not in gaps], labels):
        warn(
            f"{where}the labels are {len(known):,} different numbers, and each is a class here. "
            "For measurements, use tree_regression; to keep the classes, list them in classes="
        )


def _are_measurements(classes: list[Any], labels: int) -> bool:
    if len(classes) < 5:
        return False
    try:
        numbers = np.array([float(value) for value in classes])
    except (TypeError, ValueError, OverflowError):
        return False
    mostly_distinct = 2 * len(numbers) > labels
    if (numbers != np.round(numbers)).any():
        return len(numbers) >= 20 or mostly_distinct
    # Classes are often numbered from 0 or 1, and some may have no label.
    numbered = numbers.min() >= 0 and numbers.min() <= 1 and numbers.max() < 1.1 * len(numbers)
    if mostly_distinct:
        return len(numbers) >= (20 if numbered else 10)
    return len(numbers) >= 20 and not numbered


def check_prior(
    prior: Mapping[Any, float] | ArrayLike | None, classes: NDArray[Any], name: str = "prior"
) -> NDArray[np.float64]:
    """One probability a class. A `root_prior` gives 0 to the classes that it does not name."""
    if prior is None:
        return np.full(len(classes), 1 / len(classes))
    given: Any = prior
    if hasattr(given, "items"):
        by_class, known = dict(given.items()), classes.tolist()
        if by_class.keys() - known or (name == "prior" and len(by_class) < len(known)):
            raise ValueError(
                f"{name} must have the classes as its keys ({listed(map(show, classes))}), got "
                f"{listed(map(show, by_class))}; classes= adds classes that no label has"
            )
        given = [by_class.get(each, 0) for each in known]
    weights = real_numbers(name, given).astype(np.float64)
    if weights.shape != classes.shape:
        raise ValueError(
            f"{name} must have one entry for each of the {len(classes)} classes, "
            f"got shape {weights.shape}"
        )
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(
            f"{name} must be finite, not negative and not all 0, got {show(weights.tolist())}"
        )
    weights = weights / weights.max()
    return np.asarray(weights / weights.sum())
