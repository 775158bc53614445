from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core.counting import Forest

_Floats: TypeAlias = NDArray[np.float64]
_Ints: TypeAlias = NDArray[np.int64]

def voters(
    forest: Forest,
    points: ArrayLike,
    nodes: ArrayLike,
    weights: ArrayLike,
    answers: NDArray[Any] | None,
    most: int,
    threads: int,
    /,
) -> tuple[_Ints, _Ints, NDArray[np.uint8], _Floats, _Floats]: ...
def nearest(
    forest: Forest, points: ArrayLike, among: ArrayLike, count: int, threads: int, /
) -> tuple[_Floats, _Ints]: ...
def copy(forest: Forest, /) -> Forest:
    """With the same slots and nodes."""
