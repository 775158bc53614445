from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.rooted_tree import Tree

_Nodes: TypeAlias = NDArray[np.int32]
_Floats: TypeAlias = NDArray[np.float64]

MAX_CLASSES: int
MAX_MATRIX_CLASSES: int

class Labeled:
    def __init__(
        self,
        nodes: _Nodes,
        placed: list[int],
        set_of_node: NDArray[Any],
        sets: list[list[int]],
        classes: int,
        /,
    ) -> None: ...

class Model: ...

class Trees:
    def __init__(self, trees: list[Any], /) -> None: ...

class Histories:
    def __init__(
        self,
        trees: list[Any],
        nodes: _Nodes,
        placed: list[int],
        proba: _Floats,
        prior: _Floats,
        matrices: _Floats,
        /,
    ) -> None: ...
    def expected_changes(self, tree: int, /) -> _Floats: ...
    def likeliest(self, tree: int, /) -> NDArray[np.int32]: ...
    def sample(self, tree: int, seeds: NDArray[np.uint64], /) -> dict[str, Any]: ...

def check_rates(matrix: _Floats, /) -> None: ...
def models_for(
    name: str,
    rate: float | None,
    matrix: _Floats | None,
    prior: _Floats,
    root: _Floats,
    /,
) -> list[Model]: ...
def tree_bayes(
    trees: list[Any], tasks: list[tuple[Labeled, list[Model]]], threads: int, /
) -> list[dict[str, Any]]: ...
def tree_regression(
    trees: Trees, nodes: _Nodes, placed: list[int], values: _Floats, signal: float | None, /
) -> dict[str, Any]: ...
def tree_nearest_neighbor(tree: Tree, labeled: Labeled, tolerance: float, /) -> dict[str, Any]: ...
