"""Following a stream that drifts: trees with long and short memories."""

import numpy as np
import scipy

from hedgerow._core import counting as core
from hedgerow._types import Ints
from hedgerow.models._trees import CellSize, Examples, Votes, plain_rule
from hedgerow.models.objectives import Objective

# The rows that are kept by default, and the share of them that stays when that many are reached.
WINDOW, KEPT_OF_WINDOW = 30_000, 0.4
MOST_VIEW_ROWS = 10_000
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
_TESTED, _TESTED_AMONG = 200, 1000


def effort(objective: Objective) -> tuple[int, int]:
    """The trees, and the largest batch for learning views. Two classes gain little from more."""
    return (27, 256) if 0 < objective.places <= 2 else (48, 512)


def tested_rows(size: int) -> Ints:
    """Those for the rates. No view may learn them, so they are only some of the newest."""
    first = size - min(size // 2, _TESTED_AMONG)
    return np.linspace(first, size - 1, min(size // 5, _TESTED)).astype(np.int64)


def grow(examples: Examples, trees: int, tested: Ints) -> tuple[core.Forest, Votes]:
    """Trees that predict the newest rows before they learn them, and the votes on the tested."""
    memories = [_TURNS[tree // examples.views % len(_TURNS)] for tree in range(trees)]
    first = tested.min(initial=len(examples.points))
    forest = examples.grow([_MEMORIES[i] for i in memories], trees, slice(first))
    views = len(_MEMORIES) + np.arange(trees) % examples.views
    forest.group_trees(np.r_[memories, views], np.zeros(len(_MEMORIES) + examples.views))
    rows = examples.points[first:], examples.targets[first:], examples.weights[first:]
    means, *others = forest.follow(*rows, plain_rule(examples.classes))
    table = scipy.sparse.csr_array(means) if examples.classes else means
    return forest, Votes(table, *others).take(tested - first)
