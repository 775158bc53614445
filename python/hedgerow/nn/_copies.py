"""Which rows are near copies of each other, judged before the encoder.

An embedding cannot tell. Training flattens that of a noisy table to little more than a line, and
may send a tenth of all rows to one point.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from hedgerow._arguments import finite_number
from hedgerow._types import Array

SKETCH_WIDTH = 32
SAMPLE_ROWS = 1000
# The radius is this part of one at which a sample of corrections would take this share of rows.
_MARGIN, _TAKEN = 0.45, 0.002
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Sketcher:
    """Scales the columns, and adds them up into a few, which keeps distances roughly."""

    center: Array
    gain: Array
    radius: float = 0.0

    @classmethod
    def scaled_by(cls, sample: Array) -> Self:
        X = sample.reshape(len(sample), -1).astype(np.float64).clip(-1e30, 1e30)
        scale = np.maximum(X.std(axis=0), np.ptp(X, axis=0) / 6)
        # Columns that hardly vary, such as corner pixels, must not outweigh the others.
        least = np.quantile(scale[scale > 1e-30], 0.25) if scale.max() > 1e-30 else 1
        return cls(X.mean(axis=0).astype("f"), (1 / np.maximum(scale, least)).astype("f"))

    def with_radius(self, sketches: Array) -> Self:
        """From how closely these training rows crowd each other."""
        gaps = cdist(sketches, sketches)
        nearest = gaps.min(axis=1, where=gaps > _ROUNDING, initial=gaps.max())
        # Fewer rows lie farther apart than the later ones will.
        share = _MARGIN * len(sketches) / SAMPLE_ROWS
        return replace(self, radius=share * float(np.quantile(nearest, _TAKEN)))

    @cached_property
    def weights(self) -> Array:
        """Uneven and of either sign, so that the changes in one sum do not cancel."""
        factors = np.random.RandomState(0).uniform(-0.5, 0.5, len(self.gain))
        return np.asarray(self.gain * (factors + np.copysign(0.75, factors)), np.float32)

    def __call__(self, rows: Array) -> Array:
        width = len(self.gain)
        X = np.zeros((len(rows), width + -width % SKETCH_WIDTH), np.float32)
        with np.errstate(over="ignore"):
            np.subtract(rows.reshape(-1, width), self.center, out=X[:, :width])
            X[:, :width] *= self.weights
        parts = X.clip(-1e12, 1e12, out=X).reshape(len(X), X.shape[1] // SKETCH_WIDTH, SKETCH_WIDTH)
        return np.asarray(parts.sum(axis=1))

    def radius_among(self, corrections: int) -> float:
        return max(self.radius * SAMPLE_ROWS / max(corrections, SAMPLE_ROWS), _ROUNDING)

    @classmethod
    def from_state(cls, state: dict[str, Any], width: int) -> Self:
        for array in state["center"], state["gain"]:
            if array.shape != (width,) or array.dtype != "f" or not np.isfinite(array).all():
                raise ValueError(f"the scaling for near copies must be {width} finite float32")
        return cls(state["center"], state["gain"], finite_number("radius", state["radius"]))
