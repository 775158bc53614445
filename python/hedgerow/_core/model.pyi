from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._core import counting, networks, views

MAGIC: bytes
VALUES: int
WINNERS: int
VOTE: int
SOURCES: int
BALLOTS: int
POINTS: int

class Predictor:
    def __init__(
        self,
        projection: views.Projection,
        networks: networks.Predictor | None,
        forest: counting.Forest,
        arrays: dict[str, NDArray[Any]],
        /,
    ) -> None: ...
    def answer(
        self, inputs: Any, rows: int, wanted: int, threads: int, /
    ) -> list[NDArray[Any]]: ...
    def correct(self, found: NDArray[Any], rows: ArrayLike, targets: ArrayLike, /) -> None:
        """Change these rows of the values or winners in place. A class's target is its column."""
    def kinds(self, inputs: Any, rows: int, /) -> NDArray[np.uint64]:
        """For each row, its calibrator: 0 for the usual one, 1 for familiar and 2 for later."""
    def shapley(
        self,
        inputs: Any,
        rows: int,
        background: Any,
        background_rows: int,
        origins: tuple[ArrayLike | None, ...],
        answers: ArrayLike,
        most_exact: int,
        seed: int,
        threads: int,
        /,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64]]:
        """The bases by row and output, the contributions by those and column, and the columns."""

class Exported:
    def __init__(self, contents: bytes, /) -> None: ...
    def answer(
        self, inputs: Any, rows: int, wanted: int, threads: int, row_keys: ArrayLike, /
    ) -> list[NDArray[Any]]: ...
    def bytes(self, name: str, /) -> Any: ...
    @property
    def columns(self) -> int: ...
    @property
    def task(self) -> int: ...
    @property
    def has_corrections(self) -> bool: ...

def lone_rows(reading: Any, /) -> Callable[[Any, Any, Any, Any, bool], NDArray[Any] | None]:
    """A function of an estimator, its `Fitted`, that one's predictor, X, and ``as_values``.

    It answers a dict or a list of one row, or else gives None. It keeps what the estimator's
    ``_decide`` gave until the model or its parameters change. It never waits for ``reading``.
    """

def calibrate(
    arrays: dict[str, NDArray[Any]], means: ArrayLike, raw: ArrayLike, distances: ArrayLike, /
) -> NDArray[np.float64]: ...
def freeze(forest: counting.Forest, inputs: Any, rows: int, /) -> dict[str, NDArray[Any]]: ...
def pack(arrays: dict[str, NDArray[Any]], /) -> bytes: ...
def unpack(contents: bytes, /) -> dict[str, NDArray[Any]]: ...
