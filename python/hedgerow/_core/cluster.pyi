from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Floats: TypeAlias = NDArray[np.float64]
_Rows: TypeAlias = NDArray[np.int32]
_Progress: TypeAlias = Callable[[int], None] | None
# Children, of the shape (trees, leaves - 1, 2), and heights, (trees, leaves - 1).
_Merges: TypeAlias = tuple[_Rows, _Floats]

_Metric: TypeAlias = str | Callable[[_Floats, _Floats], float]
# The labeled rows, the class of each, and the number of classes.
_Labels: TypeAlias = tuple[_Array, _Array, int]

MAX_CLASSES: int

class Graph:
    def __init__(self, offsets: _Array, neighbors: _Array, weights: _Array, /) -> None: ...
    @property
    def offsets(self) -> NDArray[np.int64]: ...
    @property
    def neighbors(self) -> _Rows: ...
    @property
    def weights(self) -> NDArray[np.float32]: ...
    def components(self) -> _Rows: ...
    def diffuse(self, start: _Array, steps: int, /) -> NDArray[np.float32]: ...
    def agglomerate(self, points: _Array, /) -> _Merges: ...
    def grow_trees(
        self, trees: int, seed: int, threads: int, progress: _Progress, /
    ) -> _Merges: ...
    def smooth(self, proba: _Floats, pinned: _Array, threads: int, /) -> None: ...

class Clustering:
    def __init__(
        self,
        children: _Array,
        heights: _Array,
        graph: Graph | None,
        points: _Array | None,
        metric: _Metric,
        leaf_of_row: _Array,
        n_neighbors: int,
        /,
    ) -> None: ...
    def estimate_rate(self, labels: _Labels, /) -> float: ...
    def solve(
        self, labels: _Labels, rate: float | None, uses_centers: bool, threads: int, /
    ) -> _Floats: ...
    def support(self, labels: _Labels, rate: float, threads: int, /) -> _Floats: ...
    def suggest(self, labels: _Labels, proba: _Floats, count: int, /) -> NDArray[np.int64]: ...
    def neighbors(self, points: _Array, threads: int, /) -> tuple[_Floats, _Rows]: ...
    def blend(self, distances: _Floats, leaves: _Array, proba: _Floats, /) -> _Floats: ...

def nearest_others(
    points: _Array,
    count: int,
    metric: _Metric,
    shuffle: _Array,
    seed: int,
    threads: int,
    progress: _Progress,
    /,
) -> tuple[NDArray[np.int64], _Floats, _Rows]: ...
def link(
    distances: _Floats, neighbors: _Array, renumber: bool, threads: int, /
) -> tuple[_Rows, Graph]: ...
def average_linkage(
    table: _Array, metric: _Metric, threads: int, progress: _Progress, /
) -> _Merges: ...
def suggest_leaves(
    children: _Array,
    heights: _Array,
    labeled: _Array,
    weights: _Array,
    appeal: _Array,
    count: int,
    /,
) -> _Rows: ...
def even_out(proba: _Floats, pinned: _Array, /) -> None: ...
def nearest_entries(table: Any, most: int, skips_self: bool, /) -> tuple[_Floats, _Rows]: ...
