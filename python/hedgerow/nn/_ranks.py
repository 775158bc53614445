"""The processes that train one model together. A lone process is a group of one."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from hedgerow._wording import warn

T = TypeVar("T")


class Ranks:
    """Every rank must call the same methods in the same order."""

    def __init__(self, distributed: bool | None, device: torch.device) -> None:
        ready = dist.is_available() and dist.is_initialized()
        if distributed is True and not ready:
            raise ValueError(
                "distributed=True needs a process group, got none: call "
                "torch.distributed.init_process_group before fit"
            )
        if distributed is None and not ready and os.environ.get("WORLD_SIZE", "1") != "1":
            warn(
                "WORLD_SIZE is set but there is no process group, so each process trains alone. "
                "Call torch.distributed.init_process_group before fit, or pass distributed=False."
            )
        together = ready and distributed is not False
        self.rank, self.size = (dist.get_rank(), dist.get_world_size()) if together else (0, 1)
        self._device = device

    def gather(self, compute: Callable[[], T]) -> list[T]:
        """Each rank's result. If one fails, all do, so that none waits for it."""
        if self.size == 1:
            return [compute()]
        result, failure = None, None
        try:
            result = compute()
        except Exception as error:
            failure = error
        reports: list[Any] = [None] * self.size
        with self._on_device():
            dist.all_gather_object(reports, (result, repr(failure) if failure else None))
        if failure:
            raise failure
        for rank, (_, message) in enumerate(reports):
            if message:
                raise RuntimeError(f"fit failed on rank {rank}: {message}")
        return [result for result, _ in reports]

    def agree(self, compute: Callable[[], T]) -> T:
        """The first rank's result, which only it computes."""
        results: list[Any] = self.gather(lambda: None if self.rank else compute())
        first: T = results[0]
        return first

    def copy_first(self, tensors: Iterable[Tensor]) -> None:
        """Give every rank the first rank's values."""
        if self.size > 1:
            for tensor in tensors:
                value = tensor.detach().contiguous()
                dist.broadcast(value, 0)
                tensor.detach().copy_(value)

    def add_gradients(self, parameters: list[torch.nn.Parameter]) -> None:
        """Sum the gradients, in one message. A parameter that a rank did not use counts as 0."""
        if self.size == 1:
            return
        own = [torch.zeros_like(p) if p.grad is None else p.grad.to_dense() for p in parameters]
        flat = torch.cat([gradient.reshape(-1) for gradient in own])
        dist.all_reduce(flat)
        totals = flat.split_with_sizes([p.numel() for p in parameters])
        for parameter, gradient, total in zip(parameters, own, totals, strict=True):
            parameter.grad = gradient.copy_(total.view(parameter.shape))

    def _on_device(self) -> AbstractContextManager[object]:
        # NCCL sends objects through the current device.
        return torch.cuda.device(self._device) if self._device.type == "cuda" else nullcontext()
