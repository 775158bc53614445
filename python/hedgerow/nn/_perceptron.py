"""The default encoder."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from hedgerow._arguments import finite_number, whole_number
from hedgerow._arrays import to_numpy
from hedgerow._core import learned
from hedgerow._types import Floats
from hedgerow.nn._rows import flattened

WIDTHS = (400, 400, 20)
# Dropout masks are windows on one random pattern: drawing each afresh costs a fifth of a CPU step.
_WINDOWS = 1 << 18


def _default_dropout(n_features: int) -> float:
    return float(np.interp(n_features, (32, 256), (0, 0.15)))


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
            dropout = _default_dropout(n_features)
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

    def _as_parameter(self) -> "Perceptron | None":
        """The classifier's ``encoder`` that gives one like this: None, or an untrained one."""
        if (self.widths, self.dropout) == (WIDTHS, _default_dropout(self.n_features)):
            return None
        with torch.random.fork_rng([]):
            return Perceptron(self.n_features, self.widths, self.dropout)

    def fit_scale(self, X: ArrayLike) -> Self:
        """Set the scaling from rows of shape (n_rows, ...). The classifier does this itself."""
        rows = np.asarray(to_numpy(X))
        if rows.ndim < 2 or not len(rows) or rows[0].size != self.n_features:
            raise ValueError(f"X must have rows of {self.n_features} values, got {rows.shape}")
        self._set_scale(learned.column_moments(flattened(rows)))
        return self

    def _set_scale(self, moments: Floats) -> None:
        center, gain, bounds = learned.input_scaling(moments)
        if np.isnan(gain).any():
            _, low, high, *_ = moments[column := np.isnan(gain).argmax()]
            raise ValueError(
                f"X must be finite and on a scale that float32 holds, got values from {low:g} to "
                f"{high:g} in column {column}"
            )
        self.center.copy_(torch.from_numpy(center))
        self.gain.copy_(torch.from_numpy(gain))
        self.scaled.fill_(True)
        self.bounds = None if bounds is None else torch.from_numpy(bounds).to(self.gain)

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
