"""The encoder, the networks, the views and the trees, with their calibration."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from hedgerow._core import counting as core
from hedgerow._core import views as core_views
from hedgerow._records import from_state, require, to_state
from hedgerow._types import Array, Ints
from hedgerow.models._calibration import Calibration
from hedgerow.models._drift import WINDOW
from hedgerow.models._links import Link
from hedgerow.models._novelty import Bounds
from hedgerow.models._rows import KeptRows, RowInfo
from hedgerow.models._trees import Units, Votes, vote
from hedgerow.models.objectives import Objective
from hedgerow.networks._networks import Networks
from hedgerow.tables._encoder import Encoder
from hedgerow.tables._hints import Declared
from hedgerow.tables._inputs import Inputs, Weights
from hedgerow.tables._schema import Name

Constraints = tuple[tuple[Name, int], ...]


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, checked."""

    trees: int  # 0 leaves it to the fit
    views: int
    declared: Declared
    max_rows: int  # 0 is no limit
    drift: bool
    threads: int
    verbose: bool
    loss: str = "auto"
    constraints: Constraints = ()

    @property
    def row_limit(self) -> float:
        return self.max_rows or (WINDOW if self.drift else math.inf)


@dataclass(frozen=True, eq=False)
class Predictor:
    """Only the forest ever changes, as it learns and forgets rows in these views."""

    encoder: Encoder
    weights: Weights
    projection: core_views.Projection
    units: Units
    forest: core.Forest
    lead: float  # at which an automatic vote stops at no cost, or 0
    calibration: Calibration
    bounds: Bounds
    networks: Networks | None
    link: Link | None  # None with the networks
    memo: dict[Any, Any] = field(default_factory=dict, init=False)

    def votes(self, points: Array, objective: Objective, threads: int) -> Votes:
        """As held-out rows are measured: by class number, and with no factors."""
        votes = vote(self.forest, points, objective.places, threads)
        return votes._replace(means=self.units.restore(votes.means))

    def raw(self, inputs: Inputs, rows: int, threads: int) -> Array:
        """The networks' outputs, with no column if there are none."""
        return self.networks.apply(inputs, rows, threads) if self.networks else np.empty((rows, 0))

    def update(self, removed: Ints, points: Array, info: RowInfo, threads: int) -> None:
        """Change the forest, wholly or not at all."""
        targets, weights = self.units.targets(info.targets), self.units.weights(info.weights)
        self.forest.update(removed, points, targets, weights, info.roles.nonzero()[0], threads)

    @property
    def nbytes(self) -> int:
        own = self.networks.nbytes if self.networks else 0
        return own + self.forest.memory + sum(part.nbytes for part in self.weights)

    def state(self) -> dict[str, Any]:
        forest = self.forest.state()
        forest["cells"] = forest["cells"].astype(np.min_scalar_type(forest["sizes"].max()))
        return {
            "encoder": self.encoder.state(),
            "weights": self.weights._asdict(),
            "units": vars(self.units),
            "forest": forest,
            "lead": self.lead,
            "calibration": to_state(self.calibration),
            "bounds": to_state(self.bounds),
            "networks": self.networks and self.networks.arrays,
            "link": self.link and self.link.state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], rows: KeptRows, objective: Objective) -> Self:
        weights, units, info = Weights(**state["weights"]), Units(**state["units"]), rows.info
        require(all(not np.isnan(part).any() for part in weights), "weights of the views")
        require(0 < units.weight <= 1e150, "units")
        objective.check_units(units)
        kept = units.targets(info.targets), units.weights(info.weights)
        require(np.array_equal(state["forest"]["corrections"], np.flatnonzero(info.roles)), "roles")
        forest = core.Forest.restore(state["forest"], *kept, 1)
        require(type(state["lead"]) is float and 0 <= state["lead"] <= core.MAX_TREES, "lead")
        encoder = Encoder.from_state(state["encoder"])
        bounds = from_state(Bounds, state["bounds"], columns=(columns := encoder.input_columns()))
        networks = link = None
        if state["networks"] is not None:
            networks = Networks(state["networks"])
            link = objective.link_from_state(state["link"], units)
            networks.check(columns, encoder.outline(), len(link.prior))
        scope = {"objective": objective, "link": link, "width": encoder.schema_.width}
        calibration = from_state(Calibration, state["calibration"], columns=columns, **scope)
        views = weights, core_views.Projection(weights), units, forest, state["lead"]
        return cls(encoder, *views, calibration, bounds, networks, link)
