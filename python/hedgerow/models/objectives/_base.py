"""What every objective offers."""

from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from hedgerow._types import Array, Floats
from hedgerow.models._links import Link
from hedgerow.models._trees import CellSize, Units, Votes
from hedgerow.tables._state import require


class Map(Protocol):
    """From the means of a vote to calibrated values: probabilities, or numbers. See `Mapping`."""

    def state(self) -> dict[str, Any]: ...


class Scores(NamedTuple):
    """How held-out rows fared, for the stated rates."""

    of_truth: Floats  # by row and output: how far the truth was from the answer; NaN for no truth
    of_answers: Floats  # by row: the doubt about the answer
    is_wrong: Array


class Objective:
    """A kind of target. Immutable: `extended` and `without` give another.

    Rows keep their targets encoded. The *values* of some rows are their calibrated probabilities
    or numbers, with a column for each class, tag or output.
    """

    # From fine cells, for clean targets, to coarse ones.
    CELL_SIZES: ClassVar[tuple[CellSize, ...]]

    IS_PROBABILITY: ClassVar[bool] = True  # whether its values are

    names: list[str] | None  # of the columns of the first y

    @property
    def places(self) -> int:
        """Every class number is below this. Other targets have 0."""
        return 0

    @property
    def columns(self) -> Array:
        """The column of the values for each class number."""
        return np.arange(0)

    def extended(self, y: Array) -> Self:
        """With the classes of these targets too."""
        return self

    def without(self, targets: Array, removed: Array, weights: Array) -> Self:
        """Without the classes that only the ``removed`` ones of these targets have.

        Targets with the weight 0 are gone already.
        """
        return self

    def encode(self, y: Array) -> Array:
        raise NotImplementedError

    def decode(self, kept: Array) -> Array:
        raise NotImplementedError

    def check(self, kept: Array) -> None:
        """Raises ValueError unless it is sound, and these could be its encoded targets."""
        raise NotImplementedError

    def units(self, kept: Array, weight: float, loss: str) -> Units:
        return Units(None, None, weight)

    def link(self, kept: Array, weights: Array, units: Units) -> Link:
        """What the outputs would mean of networks that learn these targets."""
        raise NotImplementedError

    def link_from_state(self, state: dict[str, Any], units: Units) -> Link:
        raise NotImplementedError

    def check_units(self, units: Units) -> None:
        require(
            0 < units.weight <= 1e150 and units.center is units.scale is units.bounds is None,
            "units",
        )

    def outgrows(self, units: Units, kept: Array) -> bool:
        """Whether the trees cannot take these targets in their present units."""
        return False

    def fit_map(self, votes: Votes, truth: Array, weights: Array) -> Map:
        raise NotImplementedError

    def map_from_state(self, state: dict[str, Any]) -> Map:
        raise NotImplementedError

    def for_columns(self, found: Any, offsets: Floats | None) -> Map:
        """A fitted map for the columns of the values, with offsets on the classes' log odds."""
        return found  # type: ignore[no-any-return]

    def as_columns(self, means: Any) -> Floats:
        """A copy of the means of `Votes`, dense, and with the columns of the values."""
        return np.array(means)

    def as_values(self, kept: Array) -> Floats:
        """The values that are certain of these targets."""
        return kept.astype(np.float64)

    def corrected(self, values: Floats, kept: Array) -> Floats:
        """The values of rows that corrections with these targets answer."""
        return self.as_values(kept)

    def explained(self, values: Floats, kept: Array) -> Floats:
        """By row and output: the probability of these answers, or else the numbers."""
        return values

    def answers(self, values: Floats) -> Array:
        """What ``predict`` gives."""
        raise NotImplementedError

    def scores(self, values: Floats, votes: Votes, truth: Array) -> Scores:
        raise NotImplementedError

    def report(self, values: Floats, truth: Array) -> dict[str, float]:
        """The usual measures, by name."""
        raise NotImplementedError


def doubt(probabilities: Floats, distances: Floats) -> Floats:
    """Minus the log. Many rows get a unanimous vote, and distance orders those."""
    doubts: Floats = 1e-9 * distances - np.log(np.maximum(probabilities, 1e-300))
    return doubts


def mean_auc(probabilities: Floats, is_true: Array) -> float:
    """The mean over the columns that have both outcomes, or NaN."""
    from sklearn.metrics import roc_auc_score

    varies = is_true.any(axis=0) & ~is_true.all(axis=0)
    areas = [roc_auc_score(is_true[:, j], probabilities[:, j]) for j in np.flatnonzero(varies)]
    return float(np.mean(areas)) if areas else np.nan
