"""Running an encoder: the type of its input, and embeddings without gradients."""

from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hedgerow.nn._devices import limit_threads_after_fork, upload, without_autocast
from hedgerow.nn._perceptron import Perceptron

# Matrix products sum in another order for a few rows, so small batches are padded to this many.
_LEAST_ROWS = 8


def unwrapped(module: torch.nn.Module) -> torch.nn.Module:
    """The module inside the wrapper of `torch.compile`, or else the module itself."""
    inner: torch.nn.Module = getattr(module, "_orig_mod", module)
    return inner


def check_embedded(
    points: NDArray[np.float32], positions: NDArray[np.int64] | None = None
) -> NDArray[np.float32]:
    if not np.isfinite(points).all():
        row = np.isfinite(points).all(axis=1).argmin()
        raise ValueError(
            f"encoder must give finite embeddings, got NaN or infinity for row "
            f"{row if positions is None else positions[row]}: the row's values are too large, or "
            "training diverged and needs a lower learning_rate"
        )
    return points


class EncoderRunner:
    """Feeds arrays to an encoder. A module without tensors of its own runs on `device`."""

    def __init__(self, encoder: torch.nn.Module, device: torch.device | None = None) -> None:
        limit_threads_after_fork()
        self.encoder = encoder
        tensors = list(chain(encoder.parameters(), encoder.buffers()))
        self.device = tensors[0].device if tensors else device or torch.device("cpu")
        self.dtype = next((t.dtype for t in tensors if t.is_floating_point()), torch.float32)
        lookups = torch.nn.Embedding | torch.nn.EmbeddingBag
        self.takes_indices = any(isinstance(part, lookups) for part in encoder.modules())
        self.is_perceptron = isinstance(unwrapped(encoder), Perceptron)
        self._takes_float64 = self.is_perceptron and self.device.type != "mps"

    def send(self, *blocks: NDArray[Any]) -> Tensor:
        """The rows on the device: a copy, so that an encoder that works in place harms none."""
        rows = np.ascontiguousarray(np.concatenate(blocks))
        dtype = self.dtype
        if self.takes_indices and rows.dtype.kind in "iu":
            dtype = torch.int64
        elif self._takes_float64 and not np.can_cast(rows.dtype, np.float32):
            dtype = torch.float64
        return upload(rows, self.device, dtype)

    def __call__(self, x: Tensor) -> Tensor:
        z = self.encoder(x)
        if not isinstance(z, Tensor) or z.shape[:1] != x.shape[:1] or not z.numel():
            found = f"shape {tuple(z.shape)}" if isinstance(z, Tensor) else type(z).__name__
            raise ValueError(
                f"encoder must map a tensor of shape {tuple(x.shape)} to a tensor with "
                f"{len(x)} rows, got {found}"
            )
        return z if z.ndim == 2 else z.reshape(len(x), -1)

    def embed(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        """The rows' embeddings, in evaluation mode and full precision."""
        if self.encoder.training:
            self.encoder.eval()
        padding = np.repeat(rows[:1], -len(rows) % _LEAST_ROWS, axis=0)
        with torch.no_grad(), without_autocast(self.device):
            return self(self.send(rows, padding))[: len(rows)].float().cpu().numpy()
