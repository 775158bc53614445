"""Trained networks, as the flat arrays that cpp/networks/predictor.hpp describes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hedgerow._core import networks as core
from hedgerow._records import require
from hedgerow._types import Array
from hedgerow.tables._inputs import Inputs, Outline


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

    def check(self, columns: Inputs, outline: Outline, outputs: int) -> None:
        """Raises ValueError unless they take the inputs of an encoder with these columns."""
        widths = [0 if part is None else len(part) for part in columns[:2]]
        require(
            self.arrays["counts"].tolist()[:2] == widths and self.outputs == outputs, "networks"
        )
        require(self.arrays["marks"].shape == (outline.codes,), "networks")

    def apply(self, inputs: Inputs, rows: int, threads: int) -> Array:
        """The raw outputs, of shape (rows, outputs)."""
        return self.predictor.apply(inputs, rows, threads)

    def without(self, codes: Array, inputs: Inputs, rows: int) -> Self:
        """Networks that take these codes as unknown, and the keys that only these rows had.

        The mean target of such a level is that of the rows that are to be forgotten.
        """
        arrays, lone = self.arrays, self.predictor.lone_keys(inputs, rows)
        if not len(codes) + len(lone):
            return self
        marks, statistics, weights, keyed = (
            arrays[name].copy() for name in ("marks", "statistics", "weights", "keyed")
        )
        width, own = arrays["shape"][1], marks[codes]
        weights[:, (own[own >= 0, None] * width + np.arange(width)).ravel()] = 0
        marks[codes], statistics[codes] = -1, 0
        keyed.reshape(-1, 3)[:, 2] -= np.searchsorted(lone, keyed.reshape(-1, 3)[:, 2]).astype("i4")
        statistics = np.delete(statistics, len(marks) + lone, axis=0)
        changes = {"marks": marks, "statistics": statistics, "weights": weights, "keyed": keyed}
        return type(self)(arrays | changes | {"keys": np.delete(arrays["keys"], lone)})
