"""One or several numbers for each row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hedgerow._records import require
from hedgerow._types import Array, Floats
from hedgerow.models._links import Link, NumberLink
from hedgerow.models._trees import CellSize, Units, Votes
from hedgerow.models.objectives._base import NUMBERS, Scores, Targets
from hedgerow.models.objectives._shape import LOSSES, bounds_of, check_signs, suited_loss
from hedgerow.networks._task import Loss


@dataclass(frozen=True, eq=False)
class Numbers(Targets):
    count: int
    is_flat: bool
    names: list[str] | None

    TASK, places = NUMBERS, 0
    CELL_SIZES = (
        CellSize(1, 0.03),
        CellSize(1, 0.1),
        CellSize(1, 0.25),
        CellSize(0.5, 0.3),
        CellSize(0.2, 0.4),
        CellSize(0.07, 0.5),
    )

    def encode(self, y: Array) -> Array:
        table = y.reshape(len(y), -1).astype(np.float64, copy=False)
        if table.shape[1] != self.count:
            raise ValueError(f"y has {table.shape[1]} outputs, but the model has {self.count}")
        return table

    def decode(self, kept: Array) -> Array:
        return kept[..., 0] if self.is_flat else kept

    def check_saved(self) -> None:
        require(self.count == 1 or not self.is_flat, "targets")

    def check(self, kept: Array) -> None:
        require(kept.dtype == np.float64 and kept.shape[1:] == (self.count,), "targets")
        require(np.all(np.abs(kept) <= 1e150), "targets")

    def units(self, kept: Array, weight: float, loss: str) -> Units:
        check_signs(kept, loss)
        bounds = np.array([bounds_of(column) for column in kept.T]).T
        kept = kept.clip(*bounds)
        center = kept.mean(axis=0)
        scale = np.maximum(kept.std(axis=0), np.maximum(1e-15 * np.abs(center), 1e-150))
        return Units(center, scale, weight, bounds, suited_loss(kept) if loss == "auto" else loss)

    def check_units(self, units: Units) -> None:
        moments = np.vstack([units.center, units.scale, units.bounds], dtype=np.float64)  # type: ignore[list-item]
        require(moments.shape == (4, self.count) and np.isfinite(moments).all(), "units")
        require(moments[1].min() > 0 and units.loss in LOSSES, "units")
        require(np.all(moments[2] <= moments[3]), "units")
        require(np.all(np.abs(moments[2:] - moments[0]) / 1e9 <= moments[1]), "units")

    def link(self, kept: Array, weights: Array, units: Units) -> Link:
        link = self.link_from_state({"prior": np.zeros(self.count)}, units)
        targets = link.targets(units.bounded(kept))
        prior = np.average(targets, axis=0, weights=weights)
        if link.loss.name == "absolute":
            prior = np.median(targets, axis=0)
        elif link.loss.name == "tweedie":
            prior = np.log(np.maximum(prior, 1e-9))
        return replace(link, prior=prior.astype(np.float64))

    def link_from_state(self, state: dict[str, Any], units: Units) -> Link:
        loss, prior = Loss(*LOSSES[units.loss]), state["prior"]
        center, scale, bounds = map(np.asarray, (units.center, units.scale, units.bounds))
        require(prior.shape == (self.count,) and np.all(np.abs(prior) < 1e9), "link")
        if loss.name == "tweedie":
            center, scale = 0 * center, np.maximum(center, 1e-150)
        return NumberLink(loss, prior, center, scale, bounds)

    def fit_map(self, votes: Votes, truth: Array, weights: Array) -> None:
        """The vote's means are the answers."""

    def explained(self, values: Floats, kept: Array) -> Floats:
        return values

    def likeliest(self, values: Floats) -> Array:
        return values

    def scores(self, values: Floats, votes: Votes, truth: Array) -> Scores:
        """Its errors, with their signs."""
        nothing = np.zeros(len(truth))
        return Scores(truth - values, nothing, nothing > 0)

    def report(self, values: Floats, truth: Array) -> dict[str, float]:
        return {
            "rmse": float(np.sqrt(np.mean((values - truth) ** 2))),
            "mae": float(np.abs(values - truth).mean()),
            "baseline_rmse": float(np.sqrt(truth.var(axis=0).mean())),
        }
