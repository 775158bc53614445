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
