"""Sketches of rows before the encoder, by which the core finds the near copies of a correction."""

from typing import Annotated, NamedTuple

from hedgerow._core import learned
from hedgerow._types import Array
from hedgerow.nn._rows import flattened


class Sketcher(NamedTuple):
    center: Annotated[Array, "f4 width"]
    weights: Annotated[Array, "f4 width"]
    radius: Annotated[float, "[0, inf)"] = 0.0

    def sketch(self, rows: Array) -> Array:
        return learned.sketch(flattened(rows), self.center, self.weights)
