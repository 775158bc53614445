"""Differentiable distances from queries to nodes."""

from collections.abc import Callable

import torch
from torch import Tensor

Distance = Callable[[Tensor, Tensor], Tensor]


def distance_table(
    queries: Tensor, nodes: Tensor, distance: Distance | None, metric: object
) -> Tensor:
    """Distances of shape (nodes, queries), by `distance` or else by the tree's `metric`."""
    if distance is not None:
        return _custom(queries, nodes, distance)
    if metric == "euclidean":
        # The matrix-product shortcut cancels near 0. This mode's gradient at 0 is 0.
        return torch.cdist(nodes, queries, compute_mode="donot_use_mm_for_euclid_dist")
    if metric == "manhattan":
        return torch.cdist(nodes, queries, p=1)
    if metric == "cosine":
        return _cosine(nodes, queries)
    raise ValueError(
        f"distance must be a function of two tensors when the tree's metric is {metric!r}, got None"
    )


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
    return table.reshape(rows, columns).T.to(queries.dtype)


def _cosine(a: Tensor, b: Tensor) -> Tensor:
    (unit_a, zero_a), (unit_b, zero_b) = _unit(a), _unit(b)
    return (1 - unit_a @ unit_b.T).masked_fill(zero_a & zero_b.T, 0)


def _unit(rows: Tensor) -> tuple[Tensor, Tensor]:
    norms = torch.linalg.vector_norm(rows, dim=1, keepdim=True)
    zero = norms == 0
    return rows / norms.masked_fill(zero, 1), zero
