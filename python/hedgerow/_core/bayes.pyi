from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.rooted_tree import Tree

MAX_CLASSES: int
MAX_MATRIX_CLASSES: int

class LabelValues:
    def __init__(
        self, classes: NDArray[np.int32], offsets: NDArray[np.int64], n_classes: int, /
    ) -> None: ...

class Model:
    def __init__(
        self,
        prior: list[float],
        name: str,
        rate: float | None,
        matrix: list[float] | None,
        root: list[float],
        /,
    ) -> None: ...

class Solution:
    rate: float
    matrix: list[float]
    kind: Literal["maximum", "zero", "flat", "unbounded"]
    log_likelihood: float
    finite_log_likelihood: float
    conflicts: list[list[int]]

class Contrasts:
    count: int
    squares: float
    log_variances: float
    root_variance: float
    conflicts: int

def tree_bayes(
    trees: list[Tree],
    leaves: list[NDArray[np.int32]],
    weights: list[float],
    tasks: list[tuple[list[NDArray[np.int32]], LabelValues, Model]],
    threads: int,
    /,
) -> list[dict[str, Any]]: ...
def expected_changes(
    tree: Tree,
    labeled: NDArray[np.int32],
    values: LabelValues,
    prior: NDArray[np.float64],
    matrix: NDArray[np.float64],
    /,
) -> NDArray[np.float64]: ...
def likeliest_history(
    tree: Tree,
    labeled: NDArray[np.int32],
    values: LabelValues,
    prior: NDArray[np.float64],
    matrix: NDArray[np.float64],
    /,
) -> NDArray[np.int32]: ...
def sample_histories(
    seeds: NDArray[np.uint64],
    tree: Tree,
    labeled: NDArray[np.int32],
    values: LabelValues,
    prior: NDArray[np.float64],
    matrix: NDArray[np.float64],
    /,
) -> dict[str, Any]: ...
def brownian(
    tree: Tree, nodes: NDArray[np.int32], values: NDArray[np.float64], signal: float, /
) -> dict[str, Any]: ...
def comparable_contrasts(
    tree: Tree, nodes: NDArray[np.int32], values: NDArray[np.float64], signal: float, /
) -> Contrasts: ...
def tree_nearest_neighbor(
    tree: Tree, labeled: NDArray[np.int32], values: LabelValues, tolerance: float, /
) -> dict[str, Any]: ...
