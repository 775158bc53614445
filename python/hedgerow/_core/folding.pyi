import numpy as np
from numpy.typing import ArrayLike, NDArray

class Mark:
    node: int
    above: int
    level: int
    hidden: int
    lane: float

class Hierarchy:
    def __init__(self, parent: ArrayLike, /) -> None: ...
    def sum_below(self, values: ArrayLike, /) -> NDArray[np.float64]: ...
    def sum_above(self, values: ArrayLike, /) -> NDArray[np.float64]: ...
    def fold(
        self, priority: ArrayLike, lanes: int, levels: int, nodes: int, path: ArrayLike, /
    ) -> tuple[list[Mark], NDArray[np.int32]]: ...
