"""How far a row is from what a forest knows."""

import numpy as np

from hedgerow._core import forest as core
from hedgerow.forest._inputs import Array, Floats
from hedgerow.forest._model import threads_for


def measure_novelty(forest: core.Forest, rows: Array, n_jobs: object) -> Floats:
    distances, _ = forest.neighbors(rows, 1, threads_for(rows, n_jobs), None)
    return np.ascontiguousarray(distances[:, 0])
