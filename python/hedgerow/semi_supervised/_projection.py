"""From the caller's rows to the points among which neighbors are found."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from hedgerow._records import require
from hedgerow._types import Array, Metric

_COMPONENTS = 40
# The components come from a sample of about this many cells, and rows go through in such blocks.
_SAMPLE_CELLS = 12_000_000
_BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Projection:
    """Scales rows to length 1 if ``is_unit``, and then, if there are ``axes``, reduces them."""

    columns: Annotated[int, "[1, inf)"]
    is_unit: bool
    center: Annotated[Array | None, "f4|f8 inputs"] = None
    axes: Annotated[Array | None, "f4|f8 inputs *", "[-2, 2]"] = None

    @classmethod
    def fit(cls, rows: Array, metric: Metric, *, may_reduce: bool) -> Self:
        columns = rows.shape[1]
        plain = cls(columns, metric == "cosine")
        # Only these two metrics survive a rotation.
        if not may_reduce or metric not in ("euclidean", "cosine") or columns <= _COMPONENTS:
            return plain
        size = min(len(rows), 20_000, max(_SAMPLE_CELLS // columns, 200))
        sample = _floats(plain(rows[np.random.default_rng(0).permutation(len(rows))[:size]]))
        center = sample.mean(axis=0, dtype=np.float64).astype(sample.dtype)
        _, _, axes = randomized_svd(
            sample - center, min(_COMPONENTS, size), n_oversamples=24, n_iter=3, random_state=0
        )
        return cls(columns, plain.is_unit, center, np.ascontiguousarray(axes.T))

    @property
    def width(self) -> int:
        return self.columns + self.is_unit if self.axes is None else int(self.axes.shape[1])

    def __call__(self, rows: Array) -> Array:
        if self.axes is None and not self.is_unit:
            return rows
        step = max(_BLOCK_CELLS // self.columns, 1)
        return np.concatenate([self._block(rows[i : i + step]) for i in range(0, len(rows), step)])

    def _block(self, rows: Array) -> Array:
        points = _directions(rows) if self.is_unit else rows
        return points if self.axes is None else (points - self.center) @ self.axes

    def check_saved(self) -> None:
        if self.axes is not None:
            has_center = self.center is not None
            require(has_center and len(self.axes) == self.columns + self.is_unit, "shape of axes")


def _floats(rows: Array) -> Array:
    return rows if rows.dtype.kind == "f" else rows.astype(np.float32)


def _directions(rows: Array) -> Array:
    """Unit vectors. A zero row gets one too, in a column of its own, at right angles to all."""
    # Dividing by the largest value first keeps the squares from underflowing.
    largest = np.abs(_floats(rows)).max(axis=1, keepdims=True)
    points = np.hstack([rows / np.where(largest > 0, largest, 1), largest == 0])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points
