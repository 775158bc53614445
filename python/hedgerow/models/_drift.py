"""Following a stream that drifts: trees with long and short memories, and a detector of changes."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from hedgerow._core import counting as core
from hedgerow._types import Array
from hedgerow.models._trees import CellSize, Examples, Votes, plain_rule
from hedgerow.models.objectives import Objective

WINDOW = 24_000
TREES = 48
YOUTH = 0.6
MOST_VIEW_ROWS = 10_000
_GROWTH = 2
# From fine cells that never forget to coarse ones that hold only their last few rows.
_MEMORIES = (
    CellSize(1.0, 0.15, 1.0),
    CellSize(0.25, 0.3, 1.0),
    CellSize(0.3, 0.3, 0.75),
    CellSize(0.05, 0.3, 0.5),
    CellSize(0.008, 0.3, 0.5),
)
# The memory of each of a view's trees in turn.
_TURNS = (0, 2, 1, 3, 0, 1, 2, 0, 4, 0, 1, 3, 0, 2, 1, 0)
_TESTED = 200
_LOOK_EVERY, _FORGETTING = 400, 0.3
_JUMP, _LAG, _SETTLING = 1.7, 25, 250


def trees(objective: Objective) -> int:
    return TREES


def grow(examples: Examples, trees: int) -> tuple[core.Forest, Array, Votes]:
    """Trees that predict the newest rows before they learn them, those rows, and the votes."""
    memories = [_TURNS[tree // examples.views % len(_TURNS)] for tree in range(trees)]
    size = len(examples.points)
    tested = np.arange(size - min(size // 5, _TESTED), size)
    forest = examples.grow([_MEMORIES[i] for i in memories], trees, slice(size - len(tested)))
    views = len(_MEMORIES) + np.arange(trees) % examples.views
    forest.group_trees(np.r_[memories, views], np.zeros(len(_MEMORIES) + examples.views))
    rule = plain_rule(examples.classes)
    found = [forest.means(None, examples.points[:0], 0, rule, 1)]
    for row in tested.tolist():
        one = slice(row, row + 1)
        found.append(forest.means(None, examples.points[one], 1, rule, 1))
        rows = examples.points[one], examples.targets[one], examples.weights[one]
        forest.update(None, *rows, None, 1)
    means, spreads, distances = map(np.concatenate, zip(*found, strict=True))
    return (
        forest,
        tested,
        Votes(scipy.sparse.csr_array(means) if examples.classes else means, spreads, distances),
    )


class DriftDetector(NamedTuple):
    """Looks for a jump in the error, after which some views learn from the new rows alone."""

    usual_error: float = 0.0
    changed_at: int = 0  # in rows seen

    def alarm(self, seen: int) -> float:
        """The error above which the stream has changed. It stays the same between two looks."""
        has_settled = seen - seen % _LOOK_EVERY > self.changed_at + 3 * _SETTLING
        return _JUMP * self.usual_error + 3 if self.usual_error and has_settled else math.inf

    def after(self, error: float, seen: int, more: int) -> "DriftDetector":
        if error > self.alarm(seen):
            return DriftDetector(error, seen - _LAG)
        if (seen + more) // _LOOK_EVERY == seen // _LOOK_EVERY:
            return self
        usual = self.usual_error or error
        return self._replace(usual_error=usual + _FORGETTING * (error - usual))

    def due_at(self, trained_at: int) -> int:
        """When the rows since the last change have doubled, and it has settled."""
        least = _SETTLING if self.changed_at else 0
        return self.changed_at + max(least, int(_GROWTH * (trained_at - self.changed_at)))

    def quiet_rows(self, seen: int, trained_at: int) -> int:
        """How many can come before the next look or rebuild."""
        return min(_LOOK_EVERY - seen % _LOOK_EVERY, self.due_at(trained_at) - seen) - 1
