"""Differentiable distances from queries to nodes.

Each comes from differences. A matrix product would cancel between near points, and under TF32 it
keeps only three digits.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hedgerow.nn._devices import without_autocast

Distance = Callable[[Tensor, Tensor], Tensor]
_BLOCK_VALUES = 1 << 22
# Stands for an infinite distance, which a weight of 0 would turn into NaN.
_FAR = 1e30


def distance_table(
    queries: Tensor, nodes: Tensor, distance: Distance | None, metric: str
) -> Tensor:
    """Distances of shape (nodes, queries), by `distance` or else by `metric`."""
    # Half precision cannot tell near distances apart.
    dtype = torch.float64 if torch.float64 in (queries.dtype, nodes.dtype) else torch.float32
    queries, nodes = queries.to(dtype), nodes.to(dtype)
    with without_autocast(queries.device):
        if distance is not None:
            return _custom(queries, nodes, distance)
        if metric == "cosine":
            return _cosine(nodes, queries)
        return _minkowski(nodes, queries, 1 if metric == "manhattan" else 2)


def _minkowski(a: Tensor, b: Tensor, p: int) -> Tensor:
    table: Tensor = _Minkowski.apply(a, b, p)  # type: ignore[no-untyped-call]
    return table


class _Minkowski(torch.autograd.Function):
    """`torch.cdist`, whose own backward pass on CUDA allocates nodes × queries × width."""

    generate_vmap_rule = True

    @staticmethod
    def forward(a: Tensor, b: Tensor, p: int) -> Tensor:
        return torch.cdist(a, b, p, compute_mode="donot_use_mm_for_euclid_dist")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, int], output: Tensor) -> None:
        a, b, ctx.p = inputs
        ctx.save_for_backward(a, b, output)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        a, b, distances = ctx.saved_tensors
        with without_autocast(a.device):
            if ctx.p == 1:
                return *_manhattan_gradients(a, b, gradient), None
            return *_euclidean_gradients(a, b, distances, gradient), None


def _euclidean_gradients(
    a: Tensor, b: Tensor, distances: Tensor, gradient: Tensor
) -> tuple[Tensor, Tensor]:
    # A distance within the rounding of the points has no direction, and gets the gradient 0.
    rounding = torch.linalg.vector_norm(a, dim=1, keepdim=True) * torch.finfo(a.dtype).eps
    weights = (gradient / distances).masked_fill_(distances <= rounding, 0)
    # No setting lowers the precision of a float64 product. MPS has neither float64 nor TF32.
    dtype, exact = a.dtype, a.dtype if a.device.type == "mps" else torch.float64
    a, b, weights = a.to(exact), b.to(exact), weights.to(exact)
    return (
        torch.addmm(a * weights.sum(1, keepdim=True), weights, b, alpha=-1).to(dtype),
        torch.addmm(b * weights.sum(0).unsqueeze(1), weights.T, a, alpha=-1).to(dtype),
    )


def _manhattan_gradients(a: Tensor, b: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    size = max(1, _BLOCK_VALUES // max(1, b.numel()))
    to_a, to_b = [], torch.zeros_like(b)
    for start in range(0, len(a), size):
        block = slice(start, start + size)
        terms = (a[block, None] - b).sign() * gradient[block, :, None]
        to_a.append(terms.sum(1))
        to_b = to_b - terms.sum(0)
    return torch.cat(to_a), to_b


def _custom(queries: Tensor, nodes: Tensor, distance: Distance) -> Tensor:
    # These shapes suit both elementwise functions and those in the style of torch.cdist.
    table = distance(queries.unsqueeze(1), nodes.unsqueeze(0))
    rows, columns = len(queries), len(nodes)
    if not isinstance(table, Tensor) or table.shape not in ((rows, columns), (rows, 1, columns)):
        found = f"shape {tuple(table.shape)}" if isinstance(table, Tensor) else type(table).__name__
        raise ValueError(
            f"distance must map tensors of shapes {(rows, 1, queries.shape[1])} and "
            f"{(1, *nodes.shape)} to one of shape {(rows, columns)}, got {found}"
        )
    return table.reshape(rows, columns).T.to(queries.dtype).clamp(max=_FAR)


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    (unit_a, zero_a), (unit_b, zero_b) = _unit(a), _unit(b)
    return (_minkowski(unit_a, unit_b, 2).square() / 2).masked_fill(zero_a ^ zero_b.T, 1)


def _unit(rows: Tensor) -> tuple[Tensor, Tensor]:
    norms = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    zero = norms == 0
    return rows / norms.masked_fill(zero, 1), zero
