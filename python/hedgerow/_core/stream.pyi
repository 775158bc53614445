from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow._core.model import Predictor
from hedgerow._core.tables import Reader

GROWTH: float
SOON: int
NOW: int

# A schedule is a tuple of the fields in cpp/counting/schedule.hpp.
def advance(
    schedule: tuple[Any, ...], rows: int, targets: NDArray[Any], error: float | None, kept: int, /
) -> tuple[tuple[Any, ...], int]:
    """The schedule after these rows, and 0, SOON or NOW. Only a drifting stream has an error."""

def youth(schedule: tuple[Any, ...], is_rounded: bool, /) -> NDArray[np.int64]: ...
def choose_sample(info: Any, size: int, seed: int, /, newest: bool) -> NDArray[np.bool_]:
    """A flag for each row of a `RowInfo`. See cpp/counting/sample.hpp."""

class NewValues:
    """See cpp/counting/new_values.hpp."""

    def __init__(self, patience: float, sums: dict[int, Any], /) -> None: ...
    def after(
        self, values: list[Any], residuals: Any, usual_square: float, kept: int, /
    ) -> tuple[NewValues, bool]: ...
    def without(self, keys: list[int], /) -> NewValues: ...
    def sums(self) -> dict[int, list[float]]: ...
    @property
    def patience(self) -> float: ...

class Stepper:
    """It never waits, and declines all that needs care."""

    def __init__(
        self,
        lock: Any,
        now: Any,
        reader: Reader,
        predictor: Predictor | None,
        keys: tuple[Any, ...],
        dtype: Any,
        ids: dict[Any, int] | None,
        drifts: bool,
        room: int,
        /,
    ) -> None:
        """``now`` is a `Fitted`. It answers only if it has a ``predictor`` that is one vote.

        It learns ``room`` rows at most: dicts with these ``keys``, arrays of this ``dtype``, or
        bare texts. ``ids`` are those that are stored, if the rows come with ids.
        """
    @property
    def dtype(self) -> Any: ...
    @property
    def schedule(self) -> tuple[Any, ...]: ...
    def answer(self, row: Any, /) -> Any:
        """A dict's label or number, or None if it declines."""
    def learn_one(self, row: Any, y: object, weight: object, /) -> bool:
        """Whether the forest has learned this dict."""
    def partial_fit(self, X: Any, y: object, weights: object, ids: object, /) -> bool:
        """Whether these were one row, and the forest has learned it."""
    def close(self) -> tuple[list[list[Any]], NDArray[Any], NDArray[np.float64], list[int | str]]:
        """The cells, encoded targets, weights and ids that it has learned.

        It declines from now on.
        """
