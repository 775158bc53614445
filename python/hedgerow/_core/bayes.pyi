from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.rooted_tree import NodeNames, Tree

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
    conflicts: list[list[int]]

class Trees:
    def __init__(self, trees: tuple[Tree, ...], weights: list[float], /) -> None: ...
    def find(self, nodes: NDArray[np.int32], names: NodeNames, /) -> list[NDArray[np.int32]]: ...

def tree_bayes(
    trees: Trees,
    tasks: list[tuple[list[NDArray[np.int32]], LabelValues, list[Model]]],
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
def tree_regression(
    trees: Trees,
    nodes: list[NDArray[np.int32]],
    values: NDArray[np.float64],
    signal: float | None,
    /,
) -> dict[str, Any]: ...
def tree_nearest_neighbor(
    tree: Tree, labeled: NDArray[np.int32], values: LabelValues, tolerance: float, /
) -> dict[str, Any]: ...
