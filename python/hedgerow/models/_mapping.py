"""A fitted map and blend, as the arrays that cpp/model/calibrator.hpp applies."""

from typing import NamedTuple

import numpy as np

from hedgerow._core import model as core
from hedgerow._probabilities import ClassMap
from hedgerow._types import Array, Floats
from hedgerow.models._blend import Blend
from hedgerow.models._links import ClassLink, NumberLink
from hedgerow.models._trees import Units
from hedgerow.models.objectives import Objective

_NONE = np.zeros(0)


class Rule(NamedTuple):
    """How the trees vote on classes. See VotingRule in cpp/counting/voting.hpp."""

    labels: Array = _NONE
    factors: Floats = _NONE
    floor: float = 0.0
    lead: float = 0.0
    is_automatic: bool = False


class Mapping(NamedTuple):
    """From a vote and the networks' outputs to values."""

    objective: Objective
    map: ClassMap | None  # by class number
    blend: Blend | None = None
    offsets: Floats | None = None  # on the log odds of the classes

    def apply(self, means: Floats, raw: Array, distances: Floats) -> Floats:
        """``means`` are in the targets' own units."""
        arrays = self.arrays(Units(np.zeros(means.shape[1]), np.ones(means.shape[1]), 1.0))
        return core.calibrate(arrays, means, _NONE if self.blend is None else raw, distances)

    def arrays(self, units: Units, rule: Rule | None = None) -> dict[str, Array]:
        objective, found, blend, offsets = self
        link, factors = blend.link if blend else None, _NONE
        floor, slopes, biases = 0.0, units.scale, units.center
        if found is not None:
            found = objective.for_columns(found)
            floor, slopes, biases = found.floor, found.slopes, found.biases
            if offsets is not None and offsets.any():  # They come last, after any blend.
                biases, factors = (biases, np.exp(offsets)) if blend else (biases + offsets, _NONE)
        if rule is None:
            labels = np.arange(np.count_nonzero(objective.columns >= 0))
            rule = Rule(labels, np.ones(len(labels)))
        is_exponential = link is not None and link.loss.name == "tweedie"
        wholes = {
            "kinds": [objective.TASK, is_exponential, rule.is_automatic],
            "labels": rule.labels,
        }
        reals = {
            "settings": [floor, rule.lead],
            "slopes": slopes,
            "biases": biases,
            "vote_factors": rule.factors,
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
