"""Several tags for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from hedgerow._core.labels import fit_tag_map
from hedgerow._probabilities import ClassMap
from hedgerow._records import require
from hedgerow._types import Array
from hedgerow.models._links import Link
from hedgerow.models._trees import CellSize, Units, Votes
from hedgerow.models.objectives._base import TAGS, Targets
from hedgerow.models.objectives._classes import Classes
from hedgerow.networks._task import Loss


@dataclass(frozen=True, eq=False)
class Tags(Targets):
    """A table of 0 and 1."""

    count: int
    dtype: str
    names: list[str] | None

    TASK, places = TAGS, 0
    CELL_SIZES = tuple(CellSize(size.admit, 0.7) for size in Classes.CELL_SIZES)

    @property
    def classes(self) -> Array:
        # As integers, scikit-learn's scorers would take two tags for the classes of a binary model.
        return np.arange(self.count).astype(object if self.count == 2 else np.int64)

    def encode(self, y: Array) -> Array:
        if y.shape[1:] != (self.count,):
            raise ValueError(
                f"y must have {self.count} tags for each row, as before, got the shape {y.shape}"
            )
        return y.astype(np.uint8)

    def decode(self, kept: Array) -> Array:
        return kept.astype(self.dtype)

    def check_saved(self) -> None:
        require(np.dtype(self.dtype).kind in "biuf", "type of tags")

    def check(self, kept: Array) -> None:
        require(kept.dtype == np.uint8 and kept.shape[1:] == (self.count,), "tags")
        require(kept.max(initial=0) <= 1, "tags")

    def link(self, kept: Array, weights: Array, units: Units) -> Link:
        shares = (weights @ kept + 0.5) / (weights.sum() + 1)
        return Link(Loss("logistic"), scipy.special.logit(shares))

    def link_from_state(self, state: dict[str, Any], units: Units) -> Link:
        prior = state["prior"]
        require(prior.shape == (self.count,) and np.all(np.abs(prior) < 1e3), "link")
        return Link(Loss("logistic"), prior)

    def fit_map(self, votes: Votes, truth: Array, weights: Array) -> ClassMap:
        """Each tag is a choice between two classes, with a slope and a bias of its own."""
        return ClassMap(*fit_tag_map(votes.means, truth, weights))
