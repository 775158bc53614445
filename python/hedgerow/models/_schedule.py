"""When a model has outgrown what it learned at its last rebuild."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from hedgerow._core import stream as core
from hedgerow._records import require
from hedgerow._types import Array, Floats, Ints
from hedgerow.models.objectives import Objective
from hedgerow.tables._keys import text_key

_SUMS = 6  # for each new value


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


class NewValues(NamedTuple):
    """The categories, words and columns that have come since the last rebuild."""

    native: core.NewValues

    @classmethod
    def none(cls, patience: float = 1.0) -> Self:
        return cls(core.NewValues(patience, {}))

    def after(
        self, values: Iterable[Unknown], residuals: Floats, usual_square: float, kept: int
    ) -> tuple["NewValues", bool]:
        """With whether one of the values now matters, and so calls for a rebuild."""
        keyed = [(_key(column, value), value is None, rows) for column, value, rows in values]
        native, matters = self.native.after(keyed, residuals, usual_square, kept)
        return NewValues(native), matters

    def without(self, values: Iterable[Unknown]) -> "NewValues":
        gone = [_key(column, value) for column, value, _ in values if value is not None]
        return NewValues(self.native.without(gone))

    def state(self) -> dict[str, Any]:
        table = self.native.sums()
        keys, sums = np.array(list(table), np.uint64), np.reshape(list(table.values()), (-1, _SUMS))
        return {"keys": keys, "sums": sums, "patience": self.native.patience}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        keys, sums, patience = state["keys"], state["sums"], float(state["patience"])
        require(keys.dtype == np.uint64 and sums.shape == (len(keys), _SUMS), "new values")
        require(np.all(np.abs(sums) < 1e100) and 1 <= patience <= 1e9, "new values")
        return cls(core.NewValues(patience, dict(zip(keys.tolist(), sums.tolist(), strict=True))))
