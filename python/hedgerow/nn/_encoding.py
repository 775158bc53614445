"""Running an encoder: its device, the type of its input, and embeddings without gradients."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hedgerow.nn._perceptron import Perceptron

# Matrix products sum in another order for a few rows, so small batches are padded to this many.
_LEAST_ROWS = 8
_FIRST_PROCESS = os.getpid()


def resolve_device(device: object) -> torch.device:
    if isinstance(device, str) and device == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        return torch.device("cpu")
    try:
        if not isinstance(device, str | torch.device):
            raise TypeError(type(device).__name__)
        return torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"device must be 'auto' or a torch device that this machine has, got {device!r}"
        ) from error


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    kind = device.type
    if torch.amp.autocast_mode.is_autocast_available(kind) and torch.is_autocast_enabled(kind):
        return torch.autocast(kind, enabled=False)
    return nullcontext()


def limit_threads_after_fork() -> None:
    # A child that asks for the OpenMP threads of its parent waits for them forever.
    if os.getpid() != _FIRST_PROCESS and torch.get_num_threads() > 1:
        torch.set_num_threads(1)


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


class Runner:
    """Feeds arrays to an encoder. A module without tensors of its own runs on `device`."""

    def __init__(self, encoder: torch.nn.Module, device: torch.device | None = None) -> None:
        limit_threads_after_fork()
        self.encoder = encoder
        tensors = list(chain(encoder.parameters(), encoder.buffers()))
        self.device = tensors[0].device if tensors else device or torch.device("cpu")
        self._dtype = next((t.dtype for t in tensors if t.is_floating_point()), torch.float32)
        lookups = torch.nn.Embedding | torch.nn.EmbeddingBag
        self._takes_indices = any(isinstance(part, lookups) for part in encoder.modules())

    def send(self, rows: NDArray[Any]) -> Tensor:
        """A copy on the device, so that an encoder that works in place harms nobody's rows."""
        x = torch.from_numpy(np.array(rows, order="C"))
        if self._takes_indices and rows.dtype.kind in "iu":
            return x.to(self.device, torch.int64)
        wide = isinstance(self.encoder, Perceptron) and self.device.type != "mps"
        if wide and not np.can_cast(rows.dtype, np.float32):
            return x.to(self.device, torch.float64)
        return x.to(self.device, self._dtype)

    def __call__(self, x: Tensor) -> Tensor:
        z = self.encoder(x)
        if not isinstance(z, Tensor) or z.shape[:1] != x.shape[:1] or not z.numel():
            found = f"shape {tuple(z.shape)}" if isinstance(z, Tensor) else type(z).__name__
            raise ValueError(
                f"encoder must map a tensor of shape {tuple(x.shape)} to a tensor with "
                f"{len(x)} rows, got {found}"
            )
        return z.reshape(len(x), -1)

    def embed(self, blocks: Iterable[NDArray[Any]]) -> NDArray[np.float32]:
        """The rows' embeddings, in evaluation mode and full precision."""
        if self.encoder.training:
            self.encoder.eval()
        parts = []
        with torch.no_grad(), without_autocast(self.device):
            for rows in blocks:
                padding = np.repeat(rows[:1], -len(rows) % _LEAST_ROWS, axis=0)
                x = self.send(np.concatenate([rows, padding]) if len(padding) else rows)
                parts.append(self(x)[: len(rows)].float().cpu().numpy())
        return np.concatenate(parts)
