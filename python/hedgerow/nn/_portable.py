"""The caller's module in a form that skops can write, which has no way to write a tensor."""

import copy
from typing import Any

import numpy as np
import torch

from hedgerow._arrays import to_numpy


class Portable:
    """pickle and copy take the module as it is. skops gets it with arrays for its tensors."""

    def __init__(self, module: torch.nn.Module) -> None:
        self.module = module

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Portable, (self.module,)

    def __getstate__(self) -> dict[str, Any]:
        tensors = [*self.module.parameters(), *self.module.buffers()]
        return {"module": copy.deepcopy(self.module, {id(t): _Weights(t) for t in tensors})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.module = copy.deepcopy(state["module"])


class _Weights:
    """Stands for a tensor, and a deep copy of it is that tensor."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.values, self.dtype = to_numpy(tensor), str(tensor.dtype).removeprefix("torch.")
        self.requires_grad = tensor.requires_grad
        self.is_parameter = isinstance(tensor, torch.nn.Parameter)

    def __deepcopy__(self, memo: object) -> torch.Tensor:
        tensor = torch.tensor(np.asarray(self.values), dtype=getattr(torch, self.dtype))
        return torch.nn.Parameter(tensor, self.requires_grad) if self.is_parameter else tensor
