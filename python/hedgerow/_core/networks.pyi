from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

class Predictor:
    def __init__(self, arrays: dict[str, NDArray[Any]], /) -> None: ...
    def apply(self, inputs: Any, rows: int, threads: int, /) -> NDArray[np.float64]: ...
    def lone_keys(self, inputs: Any, rows: int, /) -> NDArray[np.int64]: ...

def losses(loss: Any, raw: ArrayLike, targets: ArrayLike, /) -> NDArray[np.float64]: ...
def slopes(loss: Any, raw: ArrayLike, targets: ArrayLike, /) -> NDArray[np.float64]: ...
def fit_blend(
    loss: Any,
    terms: Sequence[ArrayLike],
    closeness: ArrayLike,
    factors: ArrayLike,
    targets: ArrayLike,
    usual: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    /,
) -> list[float]: ...

class Problem:
    def __init__(
        self,
        task: Any,
        numeric_targets: ArrayLike,
        scores: Any,
        settings: Any,
        direct: int,
        views: int,
        seed: int,
        threads: int,
        progress: Callable[[int], object],
        /,
    ) -> None: ...
    def arrays(self) -> dict[str, NDArray[Any]]: ...
    def factors(self, network: int, row: int, /) -> NDArray[np.float32]: ...
    def linkage(self) -> tuple[list[Any], ...]: ...

class Trainer:
    def __init__(
        self, problem: Problem, settings: Any, count: int, seed: int, start: ArrayLike, /
    ) -> None: ...
    def learn(
        self, rates: ArrayLike, threads: int, progress: Callable[[int], None] | None, /
    ) -> None: ...
    def held_out(self, rows: ArrayLike, threads: int, /) -> NDArray[np.float32]: ...
    def weights(self) -> NDArray[np.float32]: ...
    def pruned(self, blanking: float, /) -> NDArray[np.float32]: ...
    def parameters(self) -> NDArray[np.float32]: ...
