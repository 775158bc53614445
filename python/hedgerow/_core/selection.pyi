import numpy as np
from numpy.typing import ArrayLike, NDArray

def select_tree(
    points: ArrayLike,
    labels: ArrayLike,
    rows: ArrayLike,
    parent: ArrayLike,
    max_nodes: int,
    min_gain: int,
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
