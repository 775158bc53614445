"""Blending the networks with the vote, by weights that are fitted on held-out rows."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from hedgerow._core import networks as core
from hedgerow._records import UNSAVED
from hedgerow._types import Array, Floats
from hedgerow.models._links import Link

_USUAL = np.array([0.7, 0.3])  # the weights of the networks and the vote
_REACH = 0.3  # of the held-out rows' median distance
_MOST, _LEASH, _SHIFT = 2.0, 0.1, 0.35


class Rows(NamedTuple):
    """Held-out rows."""

    values: Floats
    raw: Array
    distances: Floats
    truth: Array
    weights: Floats


@dataclass(frozen=True, eq=False)
class Blend:
    """The vote deserves more weight the nearer its examples are.

    A row's weights are ``far + closeness * (near - far)``, where the closeness falls from 1
    to a half at the reach. None is negative, so a blend of monotone parts is too.
    """

    link: Annotated[Link, UNSAVED]
    far: Annotated[Floats, "f8 2", f"[0, {_MOST}]"]  # of the networks, and of the vote
    near: Annotated[Floats, "f8 2", f"[0, {_MOST}]"]
    reach: Annotated[float, "[1, 1e19)"]

    def for_ensemble(self) -> Self:
        """It was fitted to one network, and the mean of several that learned all rows is better."""
        far, near = (
            np.minimum(self.link.shifted(a, b, _SHIFT * (1 - self.link.vote_share(a, b))), _MOST)
            for a, b in (self.far, self.near)
        )
        return replace(self, far=far, near=near)

    @classmethod
    def fit(cls, link: Link, rows: Rows, columns: Array, anchor: Self | None = None) -> Self:
        """With an ``anchor``, the weights stay close to its own."""
        values, raw, distances, truth, weights = rows
        terms = link.terms(values, raw, columns)
        if not terms.networks.size:
            return cls(link, _USUAL, _USUAL, 1.0)
        loss, targets, factors = link.problem(terms, truth, columns)
        factors = factors * weights / weights.mean()
        reach = max(_REACH * float(np.median(distances)), 1.0)
        low, high = np.zeros(4), np.full(4, _MOST if terms.vote.any() else 1.0)
        if anchor is not None:
            own = np.r_[anchor.far, anchor.near]
            low, high = (own - _LEASH).clip(low, high), (own + _LEASH).clip(low, high)
        closeness = 1 / (1 + (distances / reach) ** 2)
        given = np.broadcast_arrays(*terms), closeness, factors, targets
        far, near = np.reshape(core.fit_blend(loss, *given, _USUAL, low, high), (2, 2))
        return cls(link, far, near, reach)
