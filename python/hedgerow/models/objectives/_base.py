"""What the objectives share."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hedgerow._probabilities import ClassMap
from hedgerow._records import require
from hedgerow._types import Array, Floats
from hedgerow.models._trees import CellSize, Units, Votes

CLASSES, TAGS, NUMBERS = range(3)  # As Task in cpp/model/calibrator.hpp.


class Scores(NamedTuple):
    """How held-out rows fared, for the stated rates."""

    of_truth: Floats  # by row and output: how far the truth was from the answer; NaN for no truth
    of_answers: Floats  # by row: the doubt about the answer
    is_wrong: Array


class Targets:
    """A kind of target. Immutable: `extended` and `without` give another.

    Rows keep their targets encoded. The *values* of some rows are their calibrated probabilities
    or numbers, with a column for each class, tag or output. The defaults here suit tags, whose
    targets are a table with those same columns.
    """

    TASK: ClassVar[int]
    CELL_SIZES: ClassVar[tuple[CellSize, ...]]  # from fine cells, for clean targets, to coarse ones

    names: list[str] | None  # of the columns of the first y
    places: int  # Every class number is below this.

    @property
    def columns(self) -> Array:
        """The column of the values for each class number."""
        return np.arange(0)

    def for_core(self, kept: Array) -> Array:
        """As the core's predictor takes targets: a class goes by its column."""
        return self.columns[kept] if self.places else kept

    def extended(self, y: Array) -> Self:
        """With the classes of these targets too."""
        return self

    def without(self, removed: Array, rows_of: Callable[[int], int]) -> Self:
        """Without the classes of which these targets are all the rows."""
        return self

    def recognized(self, kept: Array, keys: Array) -> Array:
        """With numbers for those that had no class, by their `label_keys`, if it has come since."""
        return kept

    def units(self, kept: Array, weight: float, loss: str) -> Units:
        return Units(None, None, weight)

    def check_units(self, units: Units) -> None:
        require(units.center is units.scale is units.bounds is None, "units")

    def for_columns(self, found: ClassMap) -> ClassMap:
        """A fitted map, for the columns of the values."""
        return found

    def as_columns(self, means: Any) -> Floats:
        """The means of `Votes`, dense, and with the columns of the values."""
        return np.asarray(means)

    def as_values(self, kept: Array) -> Floats:
        """The values that are certain of these targets."""
        return kept.astype(np.float64)

    def chances(self, values: Floats, kept: Array) -> Floats:
        """By row: the probability of this class, or of what each of these tags says."""
        return np.where(kept, values, 1 - values)

    def explained(self, values: Floats, kept: Array) -> Floats:
        """By row and output: the probability of these answers, or else the numbers."""
        return np.asarray(self.chances(values, kept).prod(axis=1, keepdims=True))

    def likeliest(self, values: Floats) -> Array:
        """The encoded answers."""
        return values > 0.5

    def answers(self: Any, values: Floats) -> Array:
        """What ``predict`` gives."""
        return np.asarray(self.decode(self.likeliest(values)))

    def scores(self, values: Floats, votes: Votes, truth: Array) -> Scores:
        answers, distances = self.likeliest(values), votes.distances
        of_truth = doubt(self.chances(values, truth), distances[:, None])
        return Scores(
            of_truth if self.places else np.where(truth, of_truth, np.nan),
            self.doubts(values, distances),
            np.c_[answers != truth].any(axis=1),
        )

    def doubts(self, values: Floats, distances: Floats) -> Floats:
        """About whether each row's whole answer is right."""
        return doubt(self.explained(values, self.likeliest(values))[:, 0], distances)

    def report(self, values: Floats, truth: Array) -> dict[str, float]:
        commonest = np.unique(truth, axis=0, return_counts=True)[1].max()
        return {
            "error": float(np.c_[self.likeliest(values) != truth].any(axis=1).mean()),
            "log_loss": float(-np.log(np.maximum(self.chances(values, truth), 1e-15)).mean()),
            "auc": _mean_auc(values, self.as_values(truth) > 0),
            "baseline_error": float(1 - commonest / len(truth)),
        }


def doubt(probabilities: Floats, distances: Floats) -> Floats:
    """Minus the log. Many rows get a unanimous vote, and distance orders those."""
    doubts: Floats = 1e-9 * distances - np.log(np.maximum(probabilities, 1e-300))
    return doubts


def _mean_auc(probabilities: Floats, is_true: Array) -> float:
    """The mean over the columns that have both outcomes, or NaN."""
    from sklearn.metrics import roc_auc_score

    varies = is_true.any(axis=0) & ~is_true.all(axis=0)
    areas = [roc_auc_score(is_true[:, j], probabilities[:, j]) for j in np.flatnonzero(varies)]
    return float(np.mean(areas)) if areas else np.nan
