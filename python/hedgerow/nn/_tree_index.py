"""What the loss needs from the host: a tree's shape, and its greedy paths, as tensors."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from hedgerow import BoundaryTree
from hedgerow._core import learned
from hedgerow._types import Ints
from hedgerow.nn._devices import upload


class TreeIndex:
    """A tree without its points. Tensors are indexed by node. A `max_children` of 0 is no limit."""

    def __init__(self, parent: Ints, labels: Ints, max_children: int, device: torch.device) -> None:
        self.host_parent, self.max_children = parent, max_children
        self.host_classes, class_of = np.unique(labels, return_inverse=True)
        # Node k is the only one of class k, as in most selected trees.
        self.is_one_each = np.array_equal(class_of, np.arange(len(parent)))
        full = np.bincount(parent[1:], minlength=len(parent)) >= (max_children or len(parent))
        ancestors = [np.maximum(parent, 0)]
        while ancestors[-1].any():
            ancestors.append(ancestors[-1][ancestors[-1]])
        # A tensor made in inference mode could not serve a later training step.
        with torch.inference_mode(False):
            above = upload(np.stack(ancestors), device)
            self.parent = above[0]  # The root is its own.
            self.jumps = above[:-1]  # rows of ancestors 1, 2, 4, ... levels up, as far as the root
            # A column that marks the nodes where no walk can end, if there are any.
            self.full = upload(full[:, None], device) if full.any() else None
            self.classes = upload(self.host_classes, device)  # the distinct labels, sorted
            self.class_of = upload(class_of, device)  # a position in `classes`


def index_of(tree: BoundaryTree, device: torch.device) -> TreeIndex:
    # Keyed by content, since a tree may grow between calls and `with_points` makes new objects.
    parent, labels = (np.asarray(a, dtype=np.int64).tobytes() for a in (tree.parent, tree.labels))
    return _cached_index(parent, labels, tree.max_children or 0, device)


@lru_cache(maxsize=64)
def _cached_index(parent: bytes, labels: bytes, limit: int, device: torch.device) -> TreeIndex:
    # Copies, since torch.compile cannot take an array that is read-only.
    parents, classes = (np.frombuffer(a, dtype=np.int64).copy() for a in (parent, labels))
    return TreeIndex(parents, classes, limit, device)


def path_masks(distances: Tensor, index: TreeIndex) -> Tensor:
    """The core's descent by a (nodes, queries) table. This is the only wait for the device.

    Three masks of that shape mark the node reached, the path up to the node from which the last
    move was made, and the candidates of that move.
    """
    table = distances.detach().cpu().numpy().T
    masks = learned.path_masks(index.host_parent, index.max_children, table)
    return upload(masks, distances.device)
