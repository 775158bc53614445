"""Trained networks, as the flat arrays that cpp/networks/predictor.hpp describes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hedgerow._core import networks as core
from hedgerow._types import Array
from hedgerow.tables._inputs import Inputs


@dataclass(frozen=True, eq=False)
class Networks:
    """Raises ValueError unless the arrays are sound. They are also its saved state."""

    arrays: dict[str, Array]
    predictor: core.Predictor = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "predictor", core.Predictor(self.arrays))

    @property
    def outputs(self) -> int:
        return int(self.arrays["shape"].flat[3])

    @property
    def nbytes(self) -> int:
        return 2 * sum(array.nbytes for array in self.arrays.values())  # The core has a copy.

    def apply(self, inputs: Inputs, rows: int, threads: int) -> Array:
        """The raw outputs, of shape (rows, outputs)."""
        return self.predictor.apply(inputs, rows, threads)

    def without(self, codes: Array) -> Self:
        """Networks that keep nothing of these categories, and take them as unknown."""
        marks, statistics, weights = (
            self.arrays[name].copy() for name in ("marks", "statistics", "weights")
        )
        width, rows = self.arrays["shape"][1], marks[codes]
        weights[:, (rows[rows >= 0, None] * width + np.arange(width)).ravel()] = 0
        marks[codes], statistics[codes] = -1, 0
        return type(self)(
            self.arrays | {"marks": marks, "statistics": statistics, "weights": weights}
        )
