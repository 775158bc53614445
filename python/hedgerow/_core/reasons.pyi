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
    corrections: ArrayLike,
    answers: NDArray[Any] | None,
    most: int,
    threads: int,
    /,
) -> NDArray[Any]:
    """Records with the fields row, rank, slot, mark (0), is_against, weight and distance.

    They come by row, and then those for the answer before those against, the weightiest first.
    ``corrections`` has a slot or -1 for each row, and ``answers`` a label or numbers.
    """

def representatives(forest: Forest, pool: ArrayLike, count: int, /) -> NDArray[np.uint64]: ...
def nearest(
    forest: Forest, points: ArrayLike, among: ArrayLike, count: int, threads: int, /
) -> tuple[_Floats, _Ints]: ...
def path(forest: Forest, tree: int, node: int, /) -> NDArray[np.uint32]: ...
def copy(forest: Forest, /) -> Forest:
    """With the same slots and nodes."""
