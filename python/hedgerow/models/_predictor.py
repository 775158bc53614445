"""The encoder, the views and the trees, with their calibration."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from hedgerow._core import counting as core
from hedgerow._core import views as core_views
from hedgerow._probabilities import ProbabilityMap
from hedgerow._types import Array
from hedgerow.models._calibration import HeldOut, Map, TagMap, fit_map
from hedgerow.models._drift import WINDOW
from hedgerow.models._rows import Facts
from hedgerow.models._targets import Classes, Numbers, Tags, Targets
from hedgerow.models._trees import Examples, Grain
from hedgerow.tables import TableEncoder
from hedgerow.tables._inputs import Weights
from hedgerow.tables._state import require
from hedgerow.tables._table import Table

REJECT = 0.05


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, checked."""

    trees: int
    views: int
    encoder: TableEncoder
    max_rows: int  # 0 is no limit
    drift: bool
    threads: int
    verbose: bool

    @property
    def row_limit(self) -> float:
        return self.max_rows or (WINDOW if self.drift else math.inf)


@dataclass(frozen=True, eq=False)
class Units:
    """The trees take numbers standardized, and weights with a mean of 1."""

    center: Array | None
    scale: Array | None
    weight: float

    @classmethod
    def of(cls, facts: Facts, targets: Targets) -> Self:
        weight = float(facts.weights.mean())
        if not isinstance(targets, Numbers):
            return cls(None, None, weight)
        center = facts.targets.mean(axis=0)
        least = np.maximum(1e-15 * np.abs(center), 1e-150)
        return cls(center, np.maximum(facts.targets.std(axis=0), least), weight)

    def targets(self, kept: Array) -> Array:
        if self.center is None:
            return kept
        standardized: Array = ((kept - self.center) / self.scale).clip(-1e9, 1e9)
        return standardized

    def weights(self, weights: Array) -> Array:
        return np.minimum(np.maximum(weights / self.weight, 1e-9), 1e9)

    def restore_widths(self, widths: Array) -> Array:
        return widths if self.scale is None else widths * self.scale

    def restore(self, means: Array) -> Array:
        return means if self.center is None else means * self.scale + self.center


@dataclass(frozen=True, eq=False)
class Predictor:
    """Only the forest ever changes, as it learns rows in these views."""

    encoder: TableEncoder
    weights: Weights
    projection: core_views.Projection
    units: Units
    forest: core.Forest
    lead: float  # at which an automatic vote stops at no cost, or 0
    held: HeldOut
    map: Map
    memo: dict[str, Any] = field(default_factory=dict, init=False)

    def points(self, table: Table, threads: int) -> Array:
        return self.projection.apply(self.encoder.inputs(table), len(table), threads)

    def learn(self, points: Array, facts: Facts, threads: int) -> None:
        targets, weights = self.units.targets(facts.targets), self.units.weights(facts.weights)
        self.forest.learn(points, targets, weights, threads)

    def examples(self, facts: Facts, targets: Targets, seed: int, threads: int) -> Examples:
        """The kept rows in these views, for trees that are grown to be thrown away."""
        points = self.forest.points(0, len(facts.ids))
        return as_examples(points, self.forest.views, facts, targets, self.units, seed, threads)

    @property
    def grain(self) -> Grain:
        _, _, admit, _, tolerance, _ = self.forest.rules[0]
        return Grain(admit, tolerance)

    def calibrated(self, held: HeldOut, targets: Targets) -> Self:
        weights = np.ones(len(held.truth))
        return replace(
            self, held=held, map=fit_map(held, weights, are_tags=isinstance(targets, Tags))
        )

    @property
    def nbytes(self) -> int:
        return self.forest.memory + sum(part.nbytes for part in self.weights)

    def state(self) -> dict[str, Any]:
        forest = self.forest.state()
        forest["cells"] = forest["cells"].astype(np.min_scalar_type(forest["sizes"].max()))
        return {
            "encoder": self.encoder.state(),
            "weights": self.weights._asdict(),
            "units": vars(self.units),
            "forest": forest,
            "lead": self.lead,
            "held_out": self.held.state(),
            "map": self.map and self.map.state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], facts: Facts, targets: Targets) -> Self:
        weights, units = Weights(**state["weights"]), Units(**state["units"])
        require(all(not np.isnan(part).any() for part in weights), "weights of the views")
        require(0 < units.weight <= 1e150, "unit of weight")
        classes, outputs = (
            (len(targets.classes), 0) if isinstance(targets, Classes) else (0, targets.count)
        )
        found: Map = None
        if isinstance(targets, Numbers):
            moments = np.array([units.center, units.scale], np.float64)
            require(moments.shape == (2, outputs) and np.isfinite(moments).all(), "units")
            require(moments[1].min() > 0, "units")
        else:
            require(units.center is None, "units")
            if classes:
                found = ProbabilityMap.from_state(state["map"])
                require(len(found.factors) <= classes, "map to probabilities")
            else:
                found = TagMap.from_state(state["map"], outputs)
        forest = core.Forest.restore(
            state["forest"], units.targets(facts.targets), units.weights(facts.weights), 1
        )
        require(type(state["lead"]) is float and 0 <= state["lead"] <= core.MAX_TREES, "lead")
        held = HeldOut.from_state(state["held_out"], classes, outputs)
        encoder, projection = (
            TableEncoder.from_state(state["encoder"]),
            core_views.Projection(weights),
        )
        return cls(encoder, weights, projection, units, forest, state["lead"], held, found)


def as_examples(
    points: Array, views: int, facts: Facts, targets: Targets, units: Units, seed: int, threads: int
) -> Examples:
    classes = len(targets.classes) if isinstance(targets, Classes) else 0
    kept = units.targets(facts.targets), units.weights(facts.weights)
    return Examples(points, *kept, views, classes, seed, threads)
