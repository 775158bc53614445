from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

class Predictor:
    def __init__(self, arrays: dict[str, NDArray[Any]], /) -> None: ...
    def apply(self, inputs: Any, rows: int, threads: int, /) -> NDArray[np.float64]: ...

class Trainer:
    def __init__(
        self,
        arrays: dict[str, NDArray[Any]],
        linkage: Any,
        inputs: Any,
        rows: Any,
        loss: Any,
        settings: Any,
        starts: ArrayLike,
        seed: int,
        threads: int,
        /,
    ) -> None: ...
    def learn(
        self, rates: ArrayLike, threads: int, progress: Callable[[int], None] | None, /
    ) -> None: ...
    def held_out(self, rows: ArrayLike, threads: int, /) -> NDArray[np.float32]: ...
    def weights(self) -> NDArray[np.float32]: ...
    def pruned(self, blanking: float, /) -> NDArray[np.float32]: ...
    def parameters(self) -> NDArray[np.float32]: ...
