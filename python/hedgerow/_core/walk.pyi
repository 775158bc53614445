import numpy as np
from numpy.typing import ArrayLike, NDArray

_Indices = NDArray[np.int64]

def descend(
    parent: ArrayLike, max_children: int, distances: ArrayLike
) -> tuple[_Indices, _Indices, _Indices, _Indices]: ...
