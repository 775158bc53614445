from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Ints: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float32]
_Moments: TypeAlias = NDArray[np.float64]
# Each node's row and parent.
_Tree: TypeAlias = tuple[_Ints, _Ints]

SKETCH_WIDTH: int
RADIUS_ROWS: int

def grow_tree(
    points: ArrayLike,
    labels: ArrayLike,
    rows: ArrayLike,
    parent: ArrayLike,
    max_nodes: int,
    min_gain: int,
    /,
) -> _Tree: ...
def select_tree(
    points: ArrayLike, labels: ArrayLike, max_nodes: int, min_gain: float, /
) -> _Tree: ...
def insert_tree(points: ArrayLike, labels: ArrayLike, max_nodes: int, count: int, /) -> _Tree: ...
def final_trees(
    points: ArrayLike,
    labels: ArrayLike,
    trained: _Ints,
    samples: Sequence[_Ints],
    is_inserted: bool,
    count: int,
    max_nodes: int,
    min_gain: float,
    threads: int,
    /,
) -> tuple[_Ints, list[_Tree]]: ...
def tree_error(
    points: ArrayLike, labels: ArrayLike, nodes: ArrayLike, node_labels: ArrayLike, parent: _Ints, /
) -> float: ...
def fit_temperature(
    points: ArrayLike, labels: ArrayLike, nodes: ArrayLike, node_labels: ArrayLike, /
) -> float: ...
def descend(
    parent: ArrayLike, max_children: int, distances: ArrayLike, /
) -> tuple[_Ints, _Ints, _Ints, _Ints]: ...
def path_masks(
    parent: ArrayLike, max_children: int, distances: ArrayLike, /
) -> NDArray[np.bool_]: ...
def column_moments(rows: NDArray[Any], /) -> _Moments: ...
def pool_moments(parts: Iterable[_Moments], /) -> _Moments: ...
def input_scaling(moments: _Moments, /) -> tuple[_Floats, _Floats, _Floats | None]: ...
def sketch_scaling(rows: NDArray[Any], /) -> tuple[_Floats, _Floats]: ...
def sketch(rows: NDArray[Any], center: _Floats, weights: _Floats, /) -> _Floats: ...
def copy_radius(sketches: _Floats, /) -> float: ...
