"""The default encoder."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from hedgerow._arguments import finite_number, whole_number
from hedgerow._arrays import to_numpy

WIDTHS = (400, 400, 20)
# Dropout masks are windows on one random pattern: drawing each afresh costs a fifth of a CPU step.
_WINDOWS = 1 << 18
# A column whose range is under this share of the others' may be rounding noise, or in small units.
_TINY = 1e-3


def default_dropout(n_features: int) -> float:
    return float(np.interp(n_features, (32, 256), (0, 0.15)))


class Moments(NamedTuple):
    """Column statistics of some rows."""

    size: int
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    mode: NDArray[np.float64]  # the commonest value, if nearly all rows have it
    at_mode: NDArray[np.int64]

    @classmethod
    def of(cls, rows: NDArray[Any]) -> Self:
        X = rows.reshape(len(rows), -1).astype(np.float64)
        mode = np.sort(X[:9], axis=0)[len(X[:9]) // 2]
        with np.errstate(over="ignore"):  # Refused when the scale is set.
            return cls(len(X), X.mean(0), X.var(0), X.min(0), X.max(0), mode, (mode == X).sum(0))

    @classmethod
    def pooled(cls, parts: Iterable[Self]) -> Self:
        rest = iter(parts)
        a = next(rest)
        for b in rest:
            share, gap = b.size / (a.size + b.size), b.mean - a.mean
            variance = (1 - share) * (a.variance + share * gap**2) + share * b.variance
            low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
            mode = np.where(a.at_mode >= b.at_mode, a.mode, b.mode)
            at_mode = a.at_mode * (a.mode == mode) + b.at_mode * (b.mode == mode)
            a = cls(a.size + b.size, a.mean + share * gap, variance, low, high, mode, at_mode)
        return a


class Perceptron(torch.nn.Module):
    """A ReLU network that flattens, centers and scales its own input.

    Parameters
    ----------
    n_features : int
        The number of values in one row.
    widths : sequence of int
        The layers' widths. The last is that of the embedding.
    dropout : float, optional
        The share of inputs hidden during training. Wide rows repeat themselves and narrow ones do
        not, so the default rises from 0 at 32 features to 0.15 at 256.
    """

    center: Tensor
    gain: Tensor
    scaled: Tensor
    bounds: Tensor | None  # the least and greatest scaled values, if some column is tiny

    def __init__(
        self,
        n_features: int,
        widths: Sequence[int] = WIDTHS,
        dropout: float | None = None,
    ) -> None:
        super().__init__()
        self.n_features = whole_number("n_features", n_features, 1)
        if not isinstance(widths, Sequence) or not widths:
            raise ValueError(f"widths must be a sequence of at least one integer, got {widths!r}")
        self.widths = tuple(whole_number("widths", width, 1) for width in widths)
        if dropout is None:
            dropout = default_dropout(n_features)
        self.dropout = finite_number("dropout", dropout, below=1)
        sizes = pairwise((self.n_features, *self.widths))
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*size) for size in sizes)
        # Two float32 terms keep a timestamp's digits, on devices without float64 too.
        self.register_buffer("center", torch.zeros(2, self.n_features))
        self.register_buffer("gain", torch.ones(self.n_features))
        self.register_buffer("scaled", torch.tensor(False))
        self.register_buffer("bounds", None)
        self._pattern: Tensor | None = None

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        if f"{prefix}gain" in state:
            self.bounds = torch.empty_like(self.center) if f"{prefix}bounds" in state else None
        super()._load_from_state_dict(state, prefix, *rest)

    def fit_scale(self, X: ArrayLike) -> Self:
        """Set the scaling from rows of shape (n_rows, ...). The classifier does this itself."""
        rows = np.asarray(to_numpy(X))
        if rows.ndim < 2 or not len(rows) or rows[0].size != self.n_features:
            raise ValueError(f"X must have rows of {self.n_features} values, got {rows.shape}")
        self._set_scale(Moments.of(rows))
        return self

    def _set_scale(self, moments: Moments) -> None:
        spread = moments.high - moments.low
        # The range keeps a column that is rarely set, such as a corner pixel, from blowing up.
        scale = np.maximum(np.sqrt(moments.variance), spread / 6)
        varies = spread > 0
        typical = np.quantile(spread[varies], 0.75, method="higher") if varies.any() else 0
        tiny = varies & (spread < _TINY * typical)
        # Tiny and nearly constant is noise. A rare flag beside large amounts has a range of 1.
        is_rare = moments.size - moments.at_mode <= max(1, moments.size // 100)
        varies &= ~(tiny & (spread < _TINY) & (is_rare | (scale < np.finfo("f").tiny)))
        with np.errstate(over="ignore", invalid="ignore"):
            gain = np.divide(1, scale, out=np.zeros_like(scale), where=varies).astype("f")
            coarse = moments.mean.astype(np.float32)
            usable = np.isfinite(gain) & np.isfinite(coarse) & np.isfinite(scale.astype("f"))
        if not usable.all():
            column = usable.argmin()
            raise ValueError(
                f"X must be finite and on a scale that float32 holds, got values from "
                f"{moments.low[column]:g} to {moments.high[column]:g} in column {column}"
            )
        self.center.copy_(torch.from_numpy(np.stack([coarse, moments.mean - coarse])))
        self.gain.copy_(torch.from_numpy(gain))
        self.scaled.fill_(True)
        self.bounds = None
        if (tiny & varies).any():
            # A slight shift would swamp the other columns, so these stay in their training range.
            seen = (np.stack([moments.low, moments.high]) - moments.mean) * gain
            bounds = np.where(tiny, seen, [[-np.inf], [np.inf]])
            self.bounds = torch.from_numpy(bounds).to(self.gain)

    def forward(self, x: Tensor) -> Tensor:
        """Embeddings of shape (B, widths[-1]) for rows of shape (B, ...), of any real dtype."""
        x = x.flatten(1)
        x = x.to(torch.promote_types(x.dtype, self.gain.dtype)) - self.center[0]
        x = x.to(self.gain.dtype).sub_(self.center[1]).mul_(self.gain)
        if self.bounds is not None:
            x = x.clamp(self.bounds[0], self.bounds[1])
        if self.training and self.dropout:
            x = x.mul_(self._mask(x))
        for depth, layer in enumerate(self.layers):
            x = layer(x.relu_() if depth else x)
        return x

    def train(self, mode: bool = True) -> Self:
        """As in any module. Leaving training mode also frees the dropout pattern."""
        if not mode:
            self._pattern = None
        return super().train(mode)

    def _mask(self, x: Tensor) -> Tensor:
        size, pattern = x.numel(), self._pattern
        if pattern is None or len(pattern) < size + _WINDOWS or pattern.device != x.device:
            kept = torch.rand(size + 2 * _WINDOWS, device=x.device) >= self.dropout
            pattern = self._pattern = kept / (1 - self.dropout)
        start = int(torch.randint(_WINDOWS, (), device="cpu"))
        return pattern[start : start + size].view(x.shape)
