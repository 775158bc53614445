"""One or several numbers for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._types import Array, Floats
from hedgerow.models._trees import CellSize, Units, Votes
from hedgerow.models.objectives._base import Objective, Scores
from hedgerow.tables._state import require

# A number this many standard deviations out has outgrown the trees' units.
_FAR = 1e5


class NumberMap:
    """The vote's means are the answers."""

    def apply(self, means: Floats) -> Floats:
        return means

    def state(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, eq=False)
class Numbers(Objective):
    count: int
    is_flat: bool
    names: list[str] | None

    CELL_SIZES = (
        CellSize(1, 0.03),
        CellSize(1, 0.1),
        CellSize(1, 0.25),
        CellSize(0.5, 0.3),
        CellSize(0.2, 0.4),
        CellSize(0.07, 0.5),
    )

    def is_plain(self, y: object) -> bool:
        return self.count == 1 and isinstance(y, float | int) and abs(y) <= 1e150

    def encode(self, y: Array) -> Array:
        table = y.reshape(len(y), -1).astype(np.float64, copy=False)
        if table.shape[1] != self.count:
            raise ValueError(f"y has {table.shape[1]} outputs, but the model has {self.count}")
        return table

    def decode(self, kept: Array) -> Array:
        return kept[..., 0] if self.is_flat else kept

    def check(self, kept: Array) -> None:
        require(kept.dtype == np.float64 and kept.shape[1:] == (self.count,), "targets")
        require(np.all(np.abs(kept) <= 1e150) and (self.count == 1 or not self.is_flat), "targets")

    def units(self, kept: Array, weight: float) -> Units:
        center = kept.mean(axis=0)
        least = np.maximum(1e-15 * np.abs(center), 1e-150)
        return Units(center, np.maximum(kept.std(axis=0), least), weight)

    def check_units(self, units: Units) -> None:
        moments = np.array([units.center, units.scale], np.float64)
        require(moments.shape == (2, self.count) and np.isfinite(moments).all(), "units")
        require(moments[1].min() > 0 and 0 < units.weight <= 1e150, "units")

    def outgrows(self, units: Units, kept: Array) -> bool:
        return bool(np.count_nonzero(abs(kept - units.center) / _FAR > units.scale))

    def fit_map(self, votes: Votes, truth: Array, weights: Array) -> NumberMap:
        return NumberMap()

    def map_from_state(self, state: dict[str, Any]) -> NumberMap:
        return NumberMap()

    def answers(self, values: Floats) -> Array:
        return self.decode(values)

    def scores(self, values: Floats, votes: Votes, truth: Array) -> Scores:
        """Its errors, which an interval takes in proportion to `widths`."""
        nothing = np.zeros(len(truth))
        return Scores(np.abs(values - truth), nothing, nothing > 0)

    @staticmethod
    def widths(spreads: Floats, held_out: Votes) -> Floats:
        """For each row, how far its examples disagree, but never 0."""
        usual = held_out.spreads.mean() if len(held_out.spreads) else 1.0
        return np.asarray(spreads + 0.5 * usual + 1e-9)[:, None]

    def report(self, values: Floats, truth: Array) -> dict[str, float]:
        return {
            "rmse": float(np.sqrt(np.mean((values - truth) ** 2))),
            "mae": float(np.abs(values - truth).mean()),
            "baseline_rmse": float(np.sqrt(truth.var(axis=0).mean())),
        }
