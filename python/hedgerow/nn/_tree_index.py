"""What the loss needs from the host: a tree's shape, and its greedy paths, as tensors."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hedgerow import BoundaryTree, Paths
from hedgerow._core import learned
from hedgerow._types import Ints
from hedgerow.nn._devices import upload


@dataclass(frozen=True)
class TreeIndex:
    """A tree without its points. Tensors are indexed by node."""

    host_parent: Ints
    host_classes: Ints
    max_children: int  # 0 for no limit
    parent: Tensor  # the root is its own
    jumps: Tensor  # rows of ancestors 1, 2, 4, ... levels up, stopping at the root
    full: Tensor | None  # a column that marks nodes where no walk can end; None if there are none
    classes: Tensor  # the distinct labels, sorted
    class_of: Tensor  # a position in `classes`
    is_one_each: bool  # node k is the only one of class k, as in most selected trees


class PathMasks(NamedTuple):
    """The greedy paths, as masks of shape (nodes, queries)."""

    final: Tensor  # the node reached
    before: Tensor  # the path up to the node from which the last move was made
    neighborhood: Tensor  # the candidates of that move


def make_index(parent: Ints, labels: Ints, max_children: int, device: torch.device) -> TreeIndex:
    classes, class_of = np.unique(labels, return_inverse=True)
    full = np.bincount(parent[1:], minlength=len(parent)) >= (max_children or len(parent))
    ancestors = [np.maximum(parent, 0)]
    while ancestors[-1].any():
        ancestors.append(ancestors[-1][ancestors[-1]])
    # A tensor made in inference mode could not serve a later training step.
    with torch.inference_mode(False):
        above = upload(np.stack(ancestors), device)
        return TreeIndex(
            host_parent=parent,
            host_classes=classes,
            max_children=max_children,
            parent=above[0],
            jumps=above[:-1],
            full=upload(full[:, None], device) if full.any() else None,
            classes=upload(classes, device),
            class_of=upload(class_of, device),
            is_one_each=np.array_equal(class_of, np.arange(len(parent))),
        )


def index_of(tree: BoundaryTree, device: torch.device) -> TreeIndex:
    # Keyed by content, since a tree may grow between calls and `with_points` makes new objects.
    parent, labels = (np.asarray(a, dtype=np.int64).tobytes() for a in (tree.parent, tree.labels))
    return _cached_index(parent, labels, tree.max_children or 0, device)


@lru_cache(maxsize=64)
def _cached_index(parent: bytes, labels: bytes, limit: int, device: torch.device) -> TreeIndex:
    # Copies, since torch.compile cannot take an array that is read-only.
    parents, classes = (np.frombuffer(a, dtype=np.int64).copy() for a in (parent, labels))
    return make_index(parents, classes, limit, device)


def greedy_paths(distances: Tensor, index: TreeIndex) -> Paths:
    """The core's descent by a (nodes, queries) table. This is the only wait for the device."""
    table = distances.detach().cpu().numpy().T
    return Paths(*learned.descend(index.host_parent, index.max_children, table))


def path_masks(distances: Tensor, index: TreeIndex) -> PathMasks:
    """As `greedy_paths`."""
    table = distances.detach().cpu().numpy().T
    masks = learned.path_masks(index.host_parent, index.max_children, table)
    return PathMasks(*upload(masks, distances.device))
