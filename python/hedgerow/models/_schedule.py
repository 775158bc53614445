"""When a model has outgrown what it learned at its last rebuild."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from hedgerow._core import stream as core
from hedgerow._records import require
from hedgerow._types import Array, Floats, Ints
from hedgerow.models.objectives import Objective
from hedgerow.tables._keys import text_key

# A value that the encoder lacks is judged once this many rows have it, or fewer in a small model.
_ENOUGH_ROWS, _FEWEST_ROWS = 24, 5
# Each rebuild for such a value makes the next wait for this many times the rows, so that their
# number grows only with the log of the rows.
_BACK_OFF = 1.25
_RESIDUALS = 4


class Schedule(NamedTuple):
    """How many rows have come. The fields and rules are in cpp/counting/schedule.hpp."""

    seen: Annotated[int, "(0, 1e18)"] = 0
    counts: Annotated[Ints, "i8 *", "[0, 1e18)"] = np.zeros(0, np.int64)
    trained_at: Annotated[int, "(0, 1e18)"] = 0
    trained_counts: Annotated[Ints, "i8 *", "[0, 1e18)"] = np.zeros(0, np.int64)
    usual_error: float = 0.0
    changed_at: Annotated[int, "[0, 1e18)"] = 0

    def after(
        self, rows: int, targets: Array, error: float | None = None, kept: int = 0
    ) -> tuple["Schedule", int]:
        """With whether a rebuild is due: 0, SOON or NOW. Only a drifting stream has an error."""
        fields, due = core.advance(self, rows, targets, error, kept)
        return Schedule._make(fields), due

    def trained(self, at: "Schedule") -> "Schedule":
        return self._replace(trained_at=at.seen, trained_counts=at.counts)

    def check_saved(self, objective: Objective) -> None:
        require(len(self.trained_counts) <= len(self.counts) <= objective.places, "counts")
        require(self.trained_counts.any() or not objective.places, "counts")


Unknown = tuple[int, str | None, Ints]  # as `unknown_values` gives them


def _key(column: int, value: str | None) -> int:
    return text_key(f"{column} {value is None} {value}")


@lru_cache(4)
def _directions(width: int) -> Floats:
    """A few random ones stand for any number of classes or outputs."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (width, _RESIDUALS)) / _RESIDUALS**0.5
    signs[:_RESIDUALS] = np.eye(min(width, _RESIDUALS), _RESIDUALS)
    return np.asarray(signs)


@dataclass(frozen=True, eq=False)
class NewValues:
    """The categories, words and columns that have come since the last rebuild.

    Each has sums, by its hash: the number of its rows, and the sums of the squares and of the
    residuals that the model had on them just before it learned them.
    """

    older: dict[int, Floats] = field(default_factory=dict)
    patience: float = 1.0  # a factor on the rows that one needs
    # An update may yet fail, so its changes wait here until they are next needed.
    newer: dict[int, Floats] = field(default_factory=dict)

    @property
    def sums(self) -> dict[int, Floats]:
        self.older.update(self.newer)
        return self.older

    def after(
        self, values: Iterable[Unknown], residuals: Floats, usual_square: float, kept: int
    ) -> tuple["NewValues", bool]:
        """With whether one of the values now matters, and so calls for a rebuild."""
        squares, moves = (residuals**2).sum(axis=1), residuals @ _directions(residuals.shape[1])
        terms = np.column_stack([np.ones(len(squares)), squares, moves])
        enough = self.patience * min(max(kept / 40, _FEWEST_ROWS), _ENOUGH_ROWS)
        before, changed = self.sums, {}
        for column, value, rows in values:
            key = _key(column, value)
            changed[key] = sums = before.get(key, 0) + terms[rows].sum(axis=0)
            if sums[0] >= enough:
                # By chance, the first has a mean of 1 and stays under 16 in 99.99% of cases.
                is_biased = sums[2:] @ sums[2:] > 16 * sums[1] > 0.1 * usual_square * sums[0]
                if value is None or is_biased or sums[1] > 3 * usual_square * sums[0] + 2:
                    return NewValues({}, min(self.patience * _BACK_OFF, 1e9)), True
        return NewValues(before, self.patience, changed), False

    def without(self, values: Iterable[Unknown]) -> "NewValues":
        gone = {_key(column, value) for column, value, _ in values if value is not None}
        if self.older.keys().isdisjoint(gone) and self.newer.keys().isdisjoint(gone):
            return self
        sums = self.older | self.newer  # A draft must leave `older` as it is.
        return NewValues({k: v for k, v in sums.items() if k not in gone}, self.patience)

    def state(self) -> dict[str, Any]:
        sums = np.array(list(self.sums.values())).reshape(-1, 2 + _RESIDUALS)
        keys = np.array(list(self.sums), np.uint64)
        return {"keys": keys, "sums": sums, "patience": self.patience}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        keys, sums, patience = state["keys"], state["sums"], float(state["patience"])
        require(keys.dtype == np.uint64 and sums.shape == (len(keys), 2 + _RESIDUALS), "new values")
        require(np.all(np.abs(sums) < 1e100) and 1 <= patience <= 1e9, "new values")
        return cls(dict(zip(keys.tolist(), sums, strict=True)), patience)
