"""A fitted map and blend, as the arrays that cpp/model/calibrator.hpp applies."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgerow._core import model as core
from hedgerow._probabilities import ClassMap
from hedgerow._types import Array, Floats
from hedgerow.models._blend import Blend
from hedgerow.models._links import ClassLink, NumberLink
from hedgerow.models._trees import Units
from hedgerow.models.objectives import Classes, Objective

_NONE = np.zeros(0)


@dataclass(frozen=True, eq=False)
class Mapping:
    """How the trees vote, and the way from their vote and the networks' outputs to values."""

    objective: Objective
    map: ClassMap | None  # by class number
    blend: Blend | None = None
    offsets: Floats | float = 0.0  # on the log odds of the classes
    lead: float = 0.0
    is_automatic: bool = False

    def apply(self, means: Floats, raw: Array, distances: Floats) -> Floats:
        """``means`` are in the targets' own units."""
        arrays = self.arrays(Units(np.zeros(means.shape[1]), np.ones(means.shape[1]), 1.0))
        return core.calibrate(arrays, means, _NONE if self.blend is None else raw, distances)

    def arrays(self, units: Units) -> dict[str, Array]:
        objective, blend, offsets = self.objective, self.blend, self.offsets
        labels = objective.numbers if isinstance(objective, Classes) else _NONE
        link = blend.link if blend else None
        factors: Any = _NONE
        floor, slopes, biases = 0.0, units.scale, units.center
        if self.map is not None:
            found = objective.for_columns(self.map)
            floor, slopes, biases = found.floor, found.slopes, found.biases
            if np.any(offsets):  # They come last, after any blend.
                biases, factors = (biases, np.exp(offsets)) if blend else (biases + offsets, _NONE)
        is_exponential = link is not None and link.loss.name == "tweedie"
        wholes = {"kinds": [objective.TASK, is_exponential, self.is_automatic], "labels": labels}
        reals = {
            "settings": [floor, self.lead],
            "slopes": slopes,
            "biases": biases,
            "factors": factors,
            "blend": _NONE if blend is None else [*blend.far, *blend.near, blend.reach],
        }
        if link is not None:
            reals |= {"prior": link.prior, "units": _NONE}
        if isinstance(link, ClassLink):
            wholes["known"], reals["log_shares"] = objective.columns[link.classes], link.log_shares
        elif isinstance(link, NumberLink):
            reals["units"] = [link.center, link.scale, *link.bounds]
        return {name: np.asarray(x, np.int32) for name, x in wholes.items()} | {
            name: np.asarray(x, np.float64) for name, x in reals.items()
        }
