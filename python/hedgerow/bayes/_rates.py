"""The models of change between classes: their arguments, and the warnings about their fits."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hedgerow._arguments import finite_number, one_of, real_numbers
from hedgerow._core import bayes as _core
from hedgerow._types import Array, Floats
from hedgerow._wording import counted, listed, show, warn
from hedgerow.bayes._tree import RootedTree

_ONE_MUTATION = "at which the whole tree expects one mutation"
# By the kind of fit: why there is no maximum, and the rate that stands in for it.
_NO_MAXIMUM = {
    "zero": (
        "the labels need no change of class, so the likelihood is highest at 0",
        _ONE_MUTATION,
    ),
    "flat": ("the likelihood barely depends on it", _ONE_MUTATION),
    "unbounded": (
        "the labels show no signal, so the likelihood is highest at an infinite rate",
        "from which the log-likelihood stays within 0.1 of that limit",
    ),
}


class Rates:
    """The arguments `rate` and `model`."""

    def __init__(self, rate: Any, model: object) -> None:
        self._model = one_of("model", model, ("ER", "SYM", "ARD", "auto"))
        self._rate = self._matrix = None
        self.classes: list[Any] | None = None  # those that a labeled matrix names
        if _is_table(rate):
            self._matrix, self.classes = _check_matrix(rate)
        elif not (isinstance(rate, str) and rate == "auto"):
            self._rate = finite_number("rate", rate, positive=True, other="auto")

    def models(self, classes: Array, prior: Floats, root: Floats) -> list[_core.Model]:
        """The simplest first. `prior` weighs the classes that equal rates lead to."""
        matrix = None if self._matrix is None else self._in_order(self._matrix, classes)
        return _core.models_for(self._model, self._rate, matrix, prior, root)

    def _in_order(self, matrix: Floats, classes: Array) -> Floats:
        if len(matrix) != len(classes) or set(self.classes or classes) != set(classes):
            raise ValueError(
                f"rate must have a row and a column for each of the {len(classes)} classes "
                f"({listed(map(show, classes))}), got "
                f"{listed(map(show, self.classes)) if self.classes else f'shape {matrix.shape}'}; "
                "classes= adds classes that no label has"
            )
        if self.classes is None:
            return matrix
        order = [self.classes.index(known) for known in classes.tolist()]
        return matrix[np.ix_(order, order)]


def _is_table(rate: Any) -> bool:
    if isinstance(rate, list | tuple):
        return any(isinstance(row, Iterable) for row in rate)
    return getattr(rate, "ndim", 0) == 2


def _check_matrix(rate: Any) -> tuple[Floats, list[Any] | None]:
    """The rates, and their classes if they come in a labeled frame."""
    names = None
    if hasattr(rate, "loc") and type(rate.index).__name__ != "RangeIndex":
        names = rate.index.tolist()
        if set(names) != set(rate.columns):
            raise ValueError(
                f"rate must have the same classes in its index ({listed(map(show, names))}) and "
                f"its columns ({listed(map(show, rate.columns))})"
            )
        rate = rate[names]
    matrix = real_numbers("rate", rate).astype(np.float64)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"rate must be a square matrix, got shape {matrix.shape}")
    _core.check_rates(matrix)
    return matrix, names


def warn_of_fits(trees: list[RootedTree], found: dict[str, Any], where: str) -> None:
    kinds, conflicts = found.pop("outcomes")  # by tree

    def share(count: int) -> str:
        return f"{where}in {count} of {len(trees)} trees, " if len(trees) > 1 else where

    if affected := [i for i, groups in enumerate(conflicts) if groups]:
        describe, groups = trees[affected[0]]._core.describe, conflicts[affected[0]]
        names = listed(f"({listed(map(describe, group), most=10)})" for group in groups)
        warn(
            f"{share(len(affected))}different labels lie at distance 0, in "
            f"{counted(len(groups), 'group')}: {names}. Their likelihood is 0, so branches of "
            "length 0 are treated as very short ones. The AIC takes the changes on those as given, "
            "and still compares models"
        )
    for kind, (reason, choice) in _NO_MAXIMUM.items():
        if not (rates := found["rates"][np.equal(kinds, kind)].tolist()):
            continue
        if kind == "unbounded" and "_matrices" in found:
            warn(
                f"{share(len(rates))}the data does not bound the rates: some are so high that only "
                "their ratios matter. Their sizes, and the numbers of changes, mean nothing"
            )
        else:
            warn(
                f"{share(len(rates))}the data does not bound the rate: {reason}. "
                f"Using the rate {choice} ({listed(f'{rate:.4g}' for rate in rates)}); "
                "pass rate= to choose another"
            )
