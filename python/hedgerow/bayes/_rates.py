"""The models of change between classes: their arguments, and the warnings about their fits."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._arguments import finite_number, one_of
from hedgerow._core import bayes as _core
from hedgerow._wording import counted, listed, show, warn
from hedgerow.bayes._tree import RootedTree

_SMALLEST_PRIOR = 1e-50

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
        model = one_of("model", model, ("ER", "SYM", "ARD", "auto"))
        self._model, self._rate, self._matrix = model, None, None
        self.classes: list[Any] | None = None  # those that a labeled matrix names
        if isinstance(rate, str) and rate == "auto":
            return
        if _is_table(rate):
            self._matrix, self.classes = _check_matrix(rate)
            if model == "SYM" and _structure(self._matrix) == "ARD":
                raise ValueError("with model='SYM', the matrix in rate must be symmetric")
            return
        self._rate = finite_number("rate", rate, positive=True, other="auto")
        if model in ("SYM", "ARD"):
            raise ValueError(
                f"with model={model!r}, rate must be 'auto' or a matrix, got {show(rate)}"
            )

    def models(
        self, classes: NDArray[Any], prior: list[float], root: list[float]
    ) -> dict[str, _core.Model]:
        """The simplest first. `prior` weighs the classes that equal rates lead to."""
        size = len(classes)

        def equal(rate: float | None) -> _core.Model:
            if min(prior) <= _SMALLEST_PRIOR * max(prior):
                raise ValueError(
                    f"under equal rates, prior must be positive, with no entry under "
                    f"{_SMALLEST_PRIOR} of the largest, got {show(prior)}; root_prior= may be any"
                )
            if root != prior:
                check_size(size, "a prior for the root alone")
            return _core.Model(prior, "ER", rate, None, root if root != prior else [])

        if self._matrix is not None:
            matrix = self._in_order(self._matrix, classes)
            name = _structure(matrix)
            if name == "ER" and min(prior) == max(prior) and matrix.any():
                return {name: equal(matrix[0, 1])}
            return {name: _core.Model(root, "ARD", None, matrix.ravel().tolist(), [])}
        if self._model in ("SYM", "ARD"):
            check_size(size, f"model={self._model!r}")
            return {self._model: _core.Model(root, self._model, None, None, [])}
        models = {"ER": equal(self._rate)}
        if self._model == "auto" and self._rate is None and 1 < size <= _core.MAX_MATRIX_CLASSES:
            # With two classes, symmetric rates are equal ones.
            names = ("ARD",) if size == 2 else ("SYM", "ARD")
            models |= {name: _core.Model(root, name, None, None, []) for name in names}
        return models

    def _in_order(self, matrix: NDArray[np.float64], classes: NDArray[Any]) -> NDArray[np.float64]:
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


def check_size(classes: int, what: str) -> None:
    if classes > _core.MAX_MATRIX_CLASSES:
        raise ValueError(
            f"{what} takes at most {_core.MAX_MATRIX_CLASSES} classes, got {classes:,}"
        )


def _is_table(rate: Any) -> bool:
    if isinstance(rate, list | tuple):
        return any(isinstance(row, Iterable) for row in rate)
    return getattr(rate, "ndim", 0) == 2


def _structure(matrix: NDArray[np.float64]) -> str:
    if len(np.unique(matrix[~np.eye(len(matrix), dtype=bool)])) <= 1:
        return "ER"
    return "SYM" if np.allclose(matrix, matrix.T, rtol=1e-12, atol=0) else "ARD"


def _check_matrix(rate: Any) -> tuple[NDArray[np.float64], list[Any] | None]:
    """The rates with 0 on the diagonal, and their classes if they come in a labeled frame."""
    names = None
    if hasattr(rate, "loc") and type(rate.index).__name__ != "RangeIndex":
        names = rate.index.tolist()
        if set(names) != set(rate.columns):
            raise ValueError(
                f"rate must have the same classes in its index ({listed(map(show, names))}) and "
                f"its columns ({listed(map(show, rate.columns))})"
            )
        rate = rate[names]
    try:
        matrix = np.asarray(rate).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError(f"rate must be a square matrix of numbers, got {show(rate)}") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"rate must be a square matrix, got shape {matrix.shape}")
    check_size(len(matrix), "a rate matrix")
    diagonal = np.nan_to_num(matrix.diagonal())
    np.fill_diagonal(matrix, 0)
    if (wrong := np.argwhere(~((matrix >= 0) & (matrix <= 1e300)))).size:
        row, column = wrong[0]
        raise ValueError(
            "rate must be finite and at least 0 off its diagonal, got "
            f"{matrix[row, column]} in row {row}, column {column}"
        )
    exits = matrix.sum(axis=1)
    # Printed matrices are rounded, so the sums need only be close.
    if diagonal.any() and (far := np.abs(diagonal + exits) > 0.02 * exits.max()).any():
        row = int(far.argmax())
        raise ValueError(
            "rate must have rows that sum to 0, or 0 on its diagonal, but row "
            f"{row} sums to {diagonal[row] + exits[row]:.6g}. It holds rates and not "
            'probabilities, and its rows are "from"'
        )
    return matrix, names


def warn_of_fits(trees: list[RootedTree], found: dict[str, Any], where: str) -> None:
    kinds, conflicts = found["choice"][2:]  # by tree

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
