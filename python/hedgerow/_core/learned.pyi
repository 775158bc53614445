from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Ints: TypeAlias = NDArray[np.int64]

def select_tree(
    points: ArrayLike,
    labels: ArrayLike,
    rows: ArrayLike,
    parent: ArrayLike,
    max_nodes: int,
    min_gain: int,
    /,
) -> tuple[_Ints, _Ints]: ...
def descend(
    parent: ArrayLike, max_children: int, distances: ArrayLike, /
) -> tuple[_Ints, _Ints, _Ints, _Ints]: ...
def path_masks(
    parent: ArrayLike, max_children: int, distances: ArrayLike, /
) -> NDArray[np.bool_]: ...
def class_distances(
    queries: ArrayLike, points: ArrayLike, labels: ArrayLike, classes: int, /
) -> NDArray[np.float64]: ...
