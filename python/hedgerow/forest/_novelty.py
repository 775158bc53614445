"""How far a row is from what a forest knows."""

from hedgerow._core import forest as core
from hedgerow.forest._inputs import Array, Floats
from hedgerow.forest._model import threads_for


def measure_novelty(forest: core.Forest, rows: Array, n_jobs: object) -> Floats:
    """All trees vote, by distance alone, so a calibrated limit outlasts changes to the rule."""
    return forest.novelty(rows, True, 0, None, threads_for(rows, n_jobs), None)
