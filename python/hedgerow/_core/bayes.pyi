from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.rooted_tree import Tree

MAX_CLASSES: int

class LabelValues:
    def __init__(
        self, classes: NDArray[np.int32], offsets: NDArray[np.int64], n_classes: int, /
    ) -> None: ...

class Solution:
    rate: float
    kind: Literal["maximum", "zero", "flat", "unbounded"]
    log_likelihood: float
    conflicts: list[list[int]]

def tree_bayes(
    trees: list[Tree],
    labeled: list[NDArray[np.int32]],
    leaves: list[NDArray[np.int32]],
    values: LabelValues,
    prior: list[float],
    rate: float | None,
    threads: int,
    /,
) -> dict[str, Any]: ...
def tree_nearest_neighbor(
    tree: Tree, labeled: NDArray[np.int32], values: LabelValues, tolerance: float, /
) -> dict[str, Any]: ...
