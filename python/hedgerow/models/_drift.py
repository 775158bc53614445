"""Following a stream that drifts: trees with long and short memories, and a detector of changes."""

import math
from typing import Annotated, NamedTuple

import numpy as np
import scipy

from hedgerow._core import counting as core
from hedgerow._types import Array
from hedgerow.models._trees import CellSize, Examples, Votes, plain_rule
from hedgerow.models.objectives import Objective

# The rows that are kept by default, and the share of them that stays when that many are reached.
WINDOW, KEPT_OF_WINDOW = 30_000, 0.4
MOST_VIEW_ROWS = 10_000
# The rows since the last change double between rebuilds up to here, and then they triple.
_DOUBLING = 2000
# From fine cells that never forget to coarse ones that hold only their last few rows.
_MEMORIES = (
    CellSize(1.0, 0.15, 1.0),
    CellSize(0.25, 0.3, 1.0),
    CellSize(0.15, 0.3, 0.6),
    CellSize(0.03, 0.3, 0.5),
    CellSize(0.005, 0.3, 0.5),
)
# The memory of each of a view's trees in turn.
_TURNS = (0, 2, 1, 0, 3, 2, 4, 3, 1, 0, 0, 2, 0, 1, 0, 1)
_TESTED = 200
# After so many rows, the usual error moves by this share toward the present one.
_LOOK_EVERY, _FORGETTING = 400, 0.3
# An error of this many times the usual shows a change so many rows ago, which needs so many more.
_JUMP, _LAG, _SETTLING = 2.2, 25, 250


def effort(objective: Objective) -> tuple[int, int]:
    """The trees, and the largest batch for learning views. Two classes gain little from more."""
    return (27, 256) if 0 < objective.places <= 2 else (48, 512)


def grow(examples: Examples, trees: int) -> tuple[core.Forest, Array, Votes]:
    """Trees that predict the newest rows before they learn them, those rows, and the votes."""
    memories = [_TURNS[tree // examples.views % len(_TURNS)] for tree in range(trees)]
    size = len(examples.points)
    tested = np.arange(size - min(size // 5, _TESTED), size)
    forest = examples.grow([_MEMORIES[i] for i in memories], trees, slice(size - len(tested)))
    views = len(_MEMORIES) + np.arange(trees) % examples.views
    forest.group_trees(np.r_[memories, views], np.zeros(len(_MEMORIES) + examples.views))
    rows = examples.points[tested], examples.targets[tested], examples.weights[tested]
    means, *others = forest.follow(*rows, plain_rule(examples.classes))
    table = scipy.sparse.csr_array(means) if examples.classes else means
    return forest, tested, Votes(table, *others)


class DriftDetector(NamedTuple):
    """Looks for a jump in the error, after which some views learn from the new rows alone."""

    usual_error: float = 0.0  # 0 until the first look
    changed_at: Annotated[int, "[0, 4e18)"] = 0  # in rows seen

    def alarm(self, seen: int) -> float:
        """The error above which the stream has changed. It stays the same between two looks."""
        has_settled = seen - seen % _LOOK_EVERY > self.changed_at + 3 * _SETTLING
        return _JUMP * self.usual_error + 3 if self.usual_error and has_settled else math.inf

    def after(self, error: float, seen: int, more: int) -> "DriftDetector":
        if error > self.alarm(seen):
            return DriftDetector(error, seen - _LAG)
        is_overdue = seen >= _LOOK_EVERY and not self.usual_error
        if (seen + more) // _LOOK_EVERY == seen // _LOOK_EVERY and not is_overdue:
            return self
        usual = self.usual_error or error
        return self._replace(usual_error=max(usual + _FORGETTING * (error - usual), 1e-9))

    def due_at(self, trained_at: int, kept: int) -> int:
        """When a change has settled, and then whenever the rows since it have grown by a factor.

        A rebuild costs in proportion to the ``kept`` rows, so a share of as many must come first.
        """
        if (since := trained_at - self.changed_at) <= 0:
            return self.changed_at + _SETTLING
        return trained_at + max(since if since < _DOUBLING else 2 * since, kept // 4)

    def quiet_rows(self, seen: int, trained_at: int, kept: int) -> int:
        """How many can come before the next look or rebuild."""
        return min(_LOOK_EVERY - seen % _LOOK_EVERY, self.due_at(trained_at, kept) - seen) - 1
