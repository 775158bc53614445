"""When a model has outgrown what it learned at its last rebuild."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from hedgerow._records import require
from hedgerow._types import Array, Floats, Ints
from hedgerow.models.objectives import Objective
from hedgerow.tables._keys import text_key

# All is learned again when the rows have grown by this factor, so that each costs the same.
_GROWTH = 1.4
# Or sooner, when this share of them are of classes that have outgrown that factor.
_NEW_CLASSES = 0.04
# A value that the encoder lacks is judged once this many rows have it, or fewer in a small model.
_ENOUGH_ROWS, _FEWEST_ROWS = 24, 5
# Each rebuild for such a value makes the next wait for this many times the rows, so that their
# number grows only with the log of the rows.
_BACK_OFF = 1.25
_RESIDUALS = 4


class Progress(NamedTuple):
    """How many rows have come, in all and of each class number."""

    seen: Annotated[int, "(0, 4e18)"]
    counts: Annotated[Array, "i8 *", "[0, inf)"]

    def after(self, rows: int, targets: Array) -> "Progress":
        if targets.ndim > 1:
            return Progress(self.seen + rows, self.counts)
        counts = np.bincount(targets, minlength=len(self.counts))
        counts[: len(self.counts)] += self.counts
        return Progress(self.seen + rows, counts)

    def has_grown(self, then: "Progress") -> bool:
        return self.seen >= _GROWTH * then.seen

    def has_new_classes(self, then: "Progress") -> bool:
        least = _NEW_CLASSES * self.seen
        return self.seen - then.seen >= least and self._excess(then) >= least

    def quiet_rows(self, then: "Progress") -> float:
        """Neither of those two will hold after so many more."""
        rows = _GROWTH * then.seen - self.seen
        if len(self.counts):
            rows = min(rows, _NEW_CLASSES * self.seen - self._excess(then))
        return rows - 1

    def _excess(self, then: "Progress") -> float:
        """The rows by which classes have outgrown the others."""
        excess = self.counts.astype(np.float64)
        growth = max(_GROWTH, self.seen / then.seen)  # More while a rebuild is under way.
        excess[: len(then.counts)] -= growth * then.counts + np.sqrt(then.counts)
        return float(np.maximum(excess, 0).sum())

    def check_saved(self, objective: Objective) -> None:
        require(len(self.counts) <= objective.places, "counts")
        require(self.counts.any() or not objective.places, "counts")


START = Progress(0, np.zeros(0, np.int64))
Unknown = tuple[int, str | None, Ints]  # as `unknown_values` gives them


def _key(column: int, value: str | None) -> int:
    return text_key(f"{column} {value is None} {value}")


@dataclass(eq=False)
class NewValues:
    """The categories, words and columns that have come since the last rebuild.

    Attributes
    ----------
    sums : for the hash of each, the number of its rows, and the sums of the squares and of the
        residuals that the model had on them just before it learned them
    patience : a factor on the rows that one needs
    """

    sums: dict[int, Floats] = field(default_factory=dict)
    patience: float = 1.0

    def after(
        self, values: Iterable[Unknown], residuals: Floats, usual_square: float, kept: int
    ) -> tuple[dict[int, Floats], bool]:
        """The sums that change with these rows, and whether one of the values now matters."""
        squares = (residuals**2).sum(axis=1)
        # A few random directions stand for any number of classes or outputs.
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (residuals.shape[1], _RESIDUALS))
        signs[:_RESIDUALS] = np.eye(len(signs[:_RESIDUALS]), _RESIDUALS) * _RESIDUALS**0.5
        terms = np.c_[np.ones(len(squares)), squares, residuals @ signs / _RESIDUALS**0.5]
        enough = self.patience * min(max(kept / 40, _FEWEST_ROWS), _ENOUGH_ROWS)
        changed, matters = {}, False
        for column, value, rows in values:
            key = _key(column, value)
            changed[key] = sums = self.sums.get(key, 0) + terms[rows].sum(axis=0)
            if sums[0] >= enough:
                # By chance, the first has a mean of 1 and stays under 16 in 99.99% of cases.
                is_biased = sums[2:] @ sums[2:] > 16 * sums[1] > 0.1 * usual_square * sums[0]
                is_hard = sums[1] > 3 * usual_square * sums[0] + 2
                matters = matters or value is None or is_biased or is_hard
        return changed, bool(matters)

    def without(self, values: Iterable[Unknown]) -> "NewValues":
        gone = {_key(column, value) for column, value, _ in values if value is not None}
        if gone.isdisjoint(self.sums):
            return self
        return NewValues({k: v for k, v in self.sums.items() if k not in gone}, self.patience)

    def restarted(self) -> "NewValues":
        """After a rebuild that one of them called for."""
        return NewValues({}, min(self.patience * _BACK_OFF, 1e9))

    def state(self) -> dict[str, Any]:
        sums = np.array(list(self.sums.values())).reshape(-1, 2 + _RESIDUALS)
        return {
            "keys": np.array(list(self.sums), np.uint64),
            "sums": sums,
            "patience": self.patience,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        keys, sums, patience = state["keys"], state["sums"], float(state["patience"])
        require(
            keys.dtype == np.uint64 and sums.shape == (*keys.shape, 2 + _RESIDUALS), "new values"
        )
        require(np.all(np.abs(sums) < 1e100) and 1 <= patience <= 1e9, "new values")
        return cls(dict(zip(keys.tolist(), sums, strict=True)), patience)
