"""Blending the networks with the vote, by weights that are fitted on held-out rows."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np
import scipy

from hedgerow._records import UNSAVED
from hedgerow._types import Array, Floats
from hedgerow.models._links import Link, Terms

# The weights of the networks and the vote, and what a row at no distance from the examples adds.
_USUAL, _DEVIATIONS = np.array([[0.7, 0.3], [0, 0]]), np.array([[0.15, 0.15], [0.15, 0.15]])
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

    A row's weights are ``far + closeness * (near - far)``, where the closeness is
    ``1 / (1 + (distance / reach) ** 2)``. None is negative, so a blend of monotone parts is too.
    """

    link: Annotated[Link, UNSAVED]
    far: Annotated[Floats, "f8 2", f"[0, {_MOST}]"]  # of the networks, and of the vote
    near: Annotated[Floats, "f8 2", f"[0, {_MOST}]"]
    reach: Annotated[float, "[1, 1e19)"]

    def weights(self, distances: Floats) -> Floats:
        closeness = 1 / (1 + (distances[:, None] / self.reach) ** 2)
        return self.far + closeness * (self.near - self.far)

    @property
    def vote_share(self) -> float:
        return self.link.vote_share(*self.far)

    def for_ensemble(self) -> Self:
        """It was fitted to one network, and the mean of several that learned all rows is better."""
        far, near = (
            np.minimum(self.link.shifted(a, b, _SHIFT * (1 - self.link.vote_share(a, b))), _MOST)
            for a, b in (self.far, self.near)
        )
        return replace(self, far=far, near=near)

    def mixed(self, terms: Terms, distances: Floats) -> Floats:
        weights = self.weights(distances)
        return terms.base + weights[:, :1] * terms.networks + weights[:, 1:] * terms.vote

    @classmethod
    def fit(cls, link: Link, rows: Rows, columns: Array, anchor: Self | None = None) -> Self:
        """With an ``anchor``, the weights stay close to its own."""
        values, raw, distances, truth, weights = rows
        terms = link.terms(values, raw, columns)
        if not terms.networks.size:
            return cls(link, _USUAL[0], _USUAL[0], 1.0)
        loss, targets, factors = link.problem(terms, truth, columns)
        factors = factors * weights / weights.mean()
        reach = max(_REACH * float(np.median(distances)), 1.0)
        near = 1 / (1 + (distances / reach) ** 2)
        shares = np.array([1 - near, near]) * factors

        def objective(flat: Floats) -> tuple[float, Floats]:
            far, near = flat.reshape(2, 2)
            mixed = cls(link, far, near, reach).mixed(terms, distances)
            slopes = loss.slopes(mixed, targets)
            by_weight = np.array(
                [np.einsum("ij,ij->i", slopes, np.broadcast_to(x, slopes.shape)) for x in terms[1:]]
            )
            scores = (np.array([far, near - far]) - _USUAL) / _DEVIATIONS
            pulls = scores / _DEVIATIONS
            pulls[0] -= pulls[1]
            value = factors @ loss.of(mixed, targets) + (scores**2).sum() / 2
            return value, (shares @ by_weight.T + pulls).ravel()

        start, most = np.tile(_USUAL[0], 2), _MOST if terms.vote.any() else 1.0
        bounds = scipy.optimize.Bounds(0, most)
        if anchor is not None:
            start = np.r_[anchor.far, anchor.near]
            bounds = scipy.optimize.Bounds((start - _LEASH).clip(0), (start + _LEASH).clip(0, most))
        best = scipy.optimize.minimize(
            objective, start, jac=True, bounds=bounds, options={"ftol": 1e-6}
        )
        return cls(link, best.x[:2], best.x[2:], reach)
