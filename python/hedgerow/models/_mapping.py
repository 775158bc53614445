"""A fitted map and blend, as the arrays that cpp/model/calibrator.hpp applies."""

from typing import NamedTuple

import numpy as np

from hedgerow._core import model as core
from hedgerow._probabilities import ClassMap
from hedgerow._types import Array, Floats
from hedgerow.models._blend import Blend
from hedgerow.models._links import ClassLink, NumberLink
from hedgerow.models._trees import Units
from hedgerow.models.objectives import Map
from hedgerow.models.objectives._tags import TAG_FLOOR, TagMap

CLASSES, TAGS, NUMBERS = range(3)  # As Task in cpp/model/calibrator.hpp.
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

    map: Map
    blend: Blend | None = None
    columns: Array = _NONE  # of the values, for each class number
    factors: Floats | None = None  # on the blend's probabilities

    def apply(self, means: Floats, raw: Array, distances: Floats) -> Floats:
        """``means`` are in the targets' own units."""
        arrays = self.arrays(Units(np.zeros(means.shape[1]), np.ones(means.shape[1]), 1.0))
        return core.calibrate(arrays, means, _NONE if self.blend is None else raw, distances)

    def arrays(self, units: Units, rule: Rule | None = None) -> dict[str, Array]:
        found, blend = self.map, self.blend
        link = blend.link if blend else None
        task, floor, slopes, biases = NUMBERS, 0.0, units.scale, units.center
        if isinstance(found, ClassMap):
            task, floor, slopes, biases = CLASSES, found.floor, found.slopes, found.biases
            rule = rule or Rule(np.arange(len(slopes)), np.ones(len(slopes)))
        elif isinstance(found, TagMap):
            task, floor, slopes, biases = TAGS, TAG_FLOOR, found.slopes, found.intercepts
        rule = rule or Rule()
        is_exponential = link is not None and link.loss.name == "tweedie"
        wholes = {"kinds": [task, is_exponential, rule.is_automatic], "labels": rule.labels}
        reals = {
            "settings": [floor, rule.lead],
            "slopes": slopes,
            "biases": biases,
            "vote_factors": rule.factors,
            "factors": _NONE if self.factors is None else self.factors,
            "blend": _NONE if blend is None else [*blend.far, *blend.near, blend.reach],
        }
        if link is not None:
            reals |= {"prior": link.prior, "units": _NONE}
        if isinstance(link, ClassLink):
            wholes["known"], reals["log_shares"] = self.columns[link.classes], link.log_shares
        elif isinstance(link, NumberLink):
            reals["units"] = [link.center, link.scale, *link.bounds]
        return {name: np.asarray(x, np.int32) for name, x in wholes.items()} | {
            name: np.asarray(x, np.float64) for name, x in reals.items()
        }
