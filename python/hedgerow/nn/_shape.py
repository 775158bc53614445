"""A tree's shape as index tensors on a device."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hedgerow import BoundaryTree, Paths
from hedgerow._core import learned
from hedgerow._types import Ints


def descend(parent: Ints, distances: NDArray[Any], max_children: int = 0) -> Paths:
    """The greedy paths for a (rows, nodes) table of distances."""
    return Paths(*learned.descend(parent, max_children, distances))


def path_ends(paths: Paths) -> Ints:
    """Each row's locally closest node."""
    return np.asarray(paths.nodes[paths.row_offsets[1:] - 1], dtype=np.int64)


@dataclass(frozen=True)
class Shape:
    """What the loss needs of a tree, apart from its points. Tensors are indexed by node."""

    host_parent: Ints
    host_classes: Ints
    max_children: int  # 0 for no limit
    index: Tensor
    parent: Tensor  # the root is its own
    jumps: tuple[Tensor, ...]  # ancestors 1, 2, 4, ... levels up, stopping at the root
    full: Tensor | None  # a column that marks nodes where no walk can end; None if there are none
    classes: Tensor  # the distinct labels, sorted
    class_of: Tensor  # a position in `classes`
    is_one_each: bool  # node k is the only one of class k, as in most selected trees


def shape_of(tree: BoundaryTree, device: torch.device) -> Shape:
    # Keyed by content, since a tree may grow between calls and `with_points` makes new objects.
    parent, labels = (np.asarray(a, dtype=np.int64).tobytes() for a in (tree.parent, tree.labels))
    return _shape(parent, labels, tree.max_children or 0, device)


@lru_cache(maxsize=64)
def _shape(parents: bytes, labels: bytes, max_children: int, device: torch.device) -> Shape:
    def send(array: NDArray[Any]) -> Tensor:
        # A tensor made in inference mode could not serve a later training step.
        with torch.inference_mode(False):
            return torch.tensor(array, device=device)

    parent = np.frombuffer(parents, dtype=np.int64)
    classes, class_of = np.unique(np.frombuffer(labels, dtype=np.int64), return_inverse=True)
    full = np.bincount(parent[1:], minlength=len(parent)) >= (max_children or len(parent))
    jumps = []
    above = jump = np.maximum(parent, 0)
    while jump.any():
        jumps.append(send(jump))
        jump = jump[jump]
    return Shape(
        host_parent=parent,
        host_classes=classes,
        max_children=max_children,
        index=send(np.arange(len(parent))),
        parent=send(above),
        jumps=tuple(jumps),
        full=send(full[:, None]) if full.any() else None,
        classes=send(classes),
        class_of=send(class_of),
        is_one_each=np.array_equal(class_of, np.arange(len(parent))),
    )
