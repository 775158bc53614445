"""Devices, precision and threads: what torch runs on."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from hedgerow import _PID

T = TypeVar("T")
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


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


def upload(array: NDArray[Any], device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """The array on the device. On the CPU they may share memory."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        # A copy from ordinary memory would wait for all the work that is queued.
        return tensor.pin_memory().to(device, dtype, non_blocking=True)
    return tensor.to(device, dtype)


class Replayed:
    """A function of CUDA tensors, as one CUDA graph for each set of shapes.

    Launching many small kernels takes far longer than running them. The function must not wait for
    the GPU, and each call overwrites the results of the last.
    """

    def __init__(self, function: Callable[..., tuple[Tensor, ...]]) -> None:
        self._function = function
        self._graphs: dict[object, tuple[Any, list[Tensor], tuple[Tensor, ...]]] = {}

    def __call__(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        shapes = tuple(tensor.shape for tensor in tensors)
        if shapes not in self._graphs:
            inputs, graph = [tensor.clone() for tensor in tensors], torch.cuda.CUDAGraph()
            stream, main = (
                _side_stream(inputs[0].device),
                torch.cuda.current_stream(inputs[0].device),
            )
            stream.wait_stream(main)
            # `torch.cuda.graph` would also wait for the GPU and empty its cache.
            with torch.cuda.stream(stream):
                self._function(*inputs)  # cuBLAS cannot be set up during a capture.
                graph.capture_begin(capture_error_mode="thread_local")
                try:
                    self._graphs[shapes] = graph, inputs, self._function(*inputs)
                finally:
                    graph.capture_end()
            main.wait_stream(stream)
        graph, inputs, outputs = self._graphs[shapes]
        for own, given in zip(inputs, tensors, strict=True):
            own.copy_(given)
        graph.replay()
        return outputs


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for each device, since cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)  # type: ignore[no-untyped-call]


def gains_from_bfloat16(device: torch.device) -> bool:
    """Whether the default encoder does. On a GPU its casts cost more than its products save."""
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return device.type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def without_autocast(device: torch.device) -> AbstractContextManager[object]:
    kind = device.type
    if torch.amp.autocast_mode.is_autocast_available(kind) and torch.is_autocast_enabled(kind):
        return torch.autocast(kind, enabled=False)
    return nullcontext()


def uncompiled(function: Callable[..., T]) -> Callable[..., T]:
    """Keeps NumPy and the core out of torch.compile's graphs.

    As a decorator, `torch.compiler.disable` would make every import load the compiler.
    """
    if torch.compiler.is_compiling():
        function = torch.compiler.disable(function)  # type: ignore[no-untyped-call]
    return function


def limit_threads_after_fork() -> None:
    # A child that asks for the OpenMP threads of its parent waits for them forever.
    if torch.get_num_threads() > 1 and (os.getpid() != _PID or _forked_before_import()):
        torch.set_num_threads(1)


@cache
def _forked_before_import() -> bool:
    """Whether the process that imported hedgerow is itself a fork of one that has torch."""
    try:
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        parent = Path(f"/proc/{os.getppid()}/maps")
        return bool(flags & _FORKED_WITHOUT_EXEC) and b"libtorch" in parent.read_bytes()
    except OSError:
        return False
