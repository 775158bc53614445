from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

class Projection:
    def __init__(self, weights: Any, /) -> None: ...
    def apply(self, inputs: Any, rows: int, threads: int, /) -> NDArray[np.int8]: ...

class Problem:
    def __init__(
        self, features: ArrayLike, targets: NDArray[Any], weights: ArrayLike, /
    ) -> None: ...
    def learn(
        self,
        schedule: Any,
        starts: Sequence[tuple[ArrayLike, ArrayLike, ArrayLike, int]],
        threads: int,
        progress: Callable[[int], None] | None,
        /,
    ) -> list[tuple[NDArray[np.float32], int]]: ...
    def differentiate(
        self, map: ArrayLike, rows: ArrayLike, queries: int, /
    ) -> tuple[float, NDArray[np.float32], NDArray[np.float32]]: ...
