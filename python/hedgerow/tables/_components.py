"""Principal components of dense or sparse rows."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from hedgerow._types import Array

_LEADING, _LEADING_VARIANCE = 64, 9.0
_EXACT = 1536  # The largest matrix that is decomposed whole.
_POWER_STEPS = 2


@dataclass(eq=False)
class Components:
    """The features are ``rows @ axes - shift``."""

    axes: Annotated[Array, "f4 width count"]
    shift: Annotated[Array, "f4 count"]

    def features(self, rows: Any) -> Any:
        return np.subtract(features := rows @ self.axes, self.shift, out=features)


def fit_components(rows: Any, most: int, scales: Array | None = None) -> Components:
    """Up to ``most`` components of the rows times ``scales``, the first 64 with a variance of 9."""
    count, width = rows.shape
    scales = np.ones(width, np.float32) if scales is None else scales.astype(np.float32)
    is_sparse = not isinstance(rows, np.ndarray)
    if is_sparse:
        rows = rows.copy()
        rows.data *= scales[rows.indices]
    else:
        rows = rows * scales
    largest = np.float32(max(rows.max(), -rows.min(), 1e-12))
    rows /= largest  # Near 1, no square leaves the range of float32.
    if is_sparse:
        mean = (np.bincount(rows.indices, rows.data, width) / count).astype(np.float32)
        left_over = mean
    else:
        mean = rows.mean(axis=0, dtype=float).astype(np.float32)
        rows -= mean
        left_over = np.zeros_like(mean)
    squares, axes = _decompose(rows, left_over, most)
    floor = 1e-6 * count * float(left_over @ left_over)  # What centering may get wrong.
    kept = int((squares > max(1e-6 * squares[0], floor, 1e-20)).sum())
    kept = min(kept, count - 1)
    axes = axes[:, :kept]
    if kept:
        variance = squares[: min(kept, _LEADING)].sum() / count
        peaks = np.where(axes.max(axis=0) >= -axes.min(axis=0), 1, -1)  # The solver's sign is free.
        axes = axes * (peaks * np.sqrt(min(_LEADING_VARIANCE, kept) / variance)).astype(np.float32)
    shift = mean @ axes
    return Components(np.ascontiguousarray(axes * (scales / largest)[:, None]), shift)


def _decompose(rows: Any, mean: Array, most: int) -> tuple[Array, Array]:
    """The squared singular values and right singular vectors of rows - mean, largest first."""
    count, width = rows.shape
    if width <= min(_EXACT, count):
        gram = rows.T @ rows
        gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
        return _leading(gram - count * np.outer(mean, mean), most)

    def back(left: Array) -> Any:
        return rows.T @ (left - left.mean(axis=0))  # The same as centering the rows.

    def forth(right: Array) -> Array:
        left: Array = rows @ right
        left -= mean @ right
        return left

    if count <= _EXACT:
        gram = rows @ rows.T
        gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
        gram -= gram.mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        squares, left = _leading(gram, most)
        axes = back(left)
        axes /= np.sqrt(np.maximum(squares, 1e-20))
        return squares, axes

    # Randomized subspace iteration. scikit-learn's cannot center, and factors the wide side too.
    left = np.random.default_rng(0).standard_normal((count, most + 16), np.float32)
    for _ in range(_POWER_STEPS):
        left = _orthonormal(forth(back(left)))
    right = back(left)
    squares, turn = _leading(right.T @ right, most)
    return squares, right @ (turn / np.sqrt(np.maximum(squares, 1e-20)))


def _orthonormal(columns: Array) -> Array:
    """A basis, in less memory than NumPy's QR takes. Directions lost to rounding shrink."""
    blocks = (block.astype(float) for block in np.array_split(columns, 1 + len(columns) // 4096))
    squares, turn = _leading(sum(block.T @ block for block in blocks), columns.shape[1])
    turn /= np.sqrt(np.maximum(squares, max(1e-10 * squares[0], 1e-30)))
    basis: Array = columns @ turn.astype(columns.dtype)
    return basis


def _leading(gram: Any, most: int) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(gram)  # SciPy's holds the GIL, which stalls readers.
    return values[::-1][:most], np.ascontiguousarray(vectors[:, ::-1][:, :most])
