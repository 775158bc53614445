"""The loss, and the scores and transition probabilities behind it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hedgerow import BoundaryTree, Paths
from hedgerow._arguments import finite_number, one_of, whole_number
from hedgerow._core import learned
from hedgerow.nn._devices import uncompiled, upload
from hedgerow.nn._distances import Distance, distance_table
from hedgerow.nn._tree_index import TreeIndex, index_of
from hedgerow.nn._walk import UNREACHED, Walk, check_objectives

DEFAULT_OBJECTIVE = ("all_paths", "set")


class BoundaryTreeLoss(torch.nn.Module):
    """Minus the log score that a random walk down a tree gives the true class.

    Parameters
    ----------
    objective : str or sequence of str
        ``"greedy"``, ``"path"``, ``"neighborhood"``, ``"all_paths"`` or ``"set"``. Several mean
        the mean of their losses.
    distance : callable, optional
        Maps queries of shape (B, 1, D) and nodes of shape (1, N, D) to distances of shape (B, N)
        or (B, 1, N). By default, the tree's metric.
    temperature : float or scalar tensor
        Divides the distances. A ``torch.nn.Parameter`` is learned, and must be kept positive.
    reduction : {"mean", "sum", "none"}
        A row whose class the tree lacks has loss 0, and is left out of the mean.
    label_smoothing : float
        The share of the target that is spread evenly over the tree's classes.
    pull : float
        Adds this multiple of the distance to the nearest node of the true class. Classes then
        gather around their nodes, so that a large distance means a novel row.
    unreached : {"all_paths", "floor"}
        What replaces a score of 0, which the first three objectives can give. ``"all_paths"`` is
        that objective's score, or that of ``"set"`` if a child limit makes it 0 too. ``"floor"``
        is 1e-8, which gives the row no gradient.

    Attributes
    ----------
    n_missing : tensor
        How many rows of the latest batch had a class that the tree lacks. It stays on the device.
    """

    def __init__(
        self,
        objective: str | Sequence[str] = DEFAULT_OBJECTIVE,
        distance: Distance | None = None,
        temperature: float | Tensor = 1.0,
        reduction: str = "mean",
        *,
        label_smoothing: float = 0.0,
        pull: float = 0.0,
        unreached: str = "all_paths",
    ) -> None:
        super().__init__()
        _check_options(distance, temperature)
        self.objective = check_objectives(objective)
        self.distance = distance
        self.temperature = temperature
        self.reduction = one_of("reduction", reduction, ("mean", "sum", "none"))
        self.label_smoothing = finite_number("label_smoothing", label_smoothing, below=1)
        self.pull = finite_number("pull", pull)
        self.unreached = one_of("unreached", unreached, UNREACHED)
        self.n_missing: Tensor | None = None

    def forward(
        self, queries: Tensor, targets: Tensor, nodes: Tensor, tree: BoundaryTree
    ) -> Tensor:
        """The loss for `queries` (B, D), integer `targets` (B,) and `nodes` (len(tree), D).

        Only the tree's shape and labels are used: `nodes` takes the place of its points.
        """
        index, metric = uncompiled(_read_tree)(queries, nodes, tree, self.distance)
        _check_tensor("targets", targets, (len(queries),), queries.device, is_float=False)
        distances = distance_table(queries, nodes, self.distance, metric)
        is_target = index.classes.unsqueeze(1) == targets.long()
        weights = self._target_weights(is_target.to(distances.dtype), index)
        terms = self._terms(Walk(distances, self.temperature, index), *weights)
        count = is_target.sum()
        self.n_missing = len(queries) - count
        if self.reduction == "none":
            return terms.sum(0)
        return terms.sum() if self.reduction == "sum" else terms.sum() / count.clamp(min=1)

    def _target_weights(self, one_hot: Tensor, index: TreeIndex) -> tuple[Tensor, Tensor]:
        """Factors for the log scores, by class like `one_hot`, and for the distances, by node."""
        smoothed = one_hot.lerp(one_hot.mean(0), self.label_smoothing)
        by_node = one_hot if index.is_one_each else one_hot.index_select(0, index.class_of)
        return -smoothed, self.pull * by_node

    def _terms(self, walk: Walk, by_class: Tensor, by_node: Tensor) -> Tensor:
        """A table whose columns add up to the rows' losses."""
        terms = by_class * walk.class_scores(self.objective, self.unreached)
        if not self.pull:
            return terms
        pulls = by_node * walk.distances
        if walk.index.is_one_each:
            return terms + pulls
        nearest = walk.distances.detach().masked_fill(by_node == 0, math.inf).argmin(0, True)
        return torch.cat([terms, pulls.gather(0, nearest)])

    def extra_repr(self) -> str:
        """The settings that printing the module shows."""
        return f"objective={self.objective}, reduction={self.reduction!r}"


def class_log_scores(
    queries: Tensor,
    nodes: Tensor,
    tree: BoundaryTree,
    objective: str | Sequence[str] = DEFAULT_OBJECTIVE,
    distance: Distance | None = None,
    temperature: float | Tensor = 1.0,
    *,
    n_classes: int | None = None,
) -> Tensor:
    """Log scores of shape (B, n_classes), with label c in column c and -inf for a score of 0.

    Several objectives give the mean of their log scores. `n_classes` defaults to the tree's
    largest label plus one. The other arguments are those of `BoundaryTreeLoss`.
    """
    objectives = check_objectives(objective)
    _check_options(distance, temperature)
    index, metric = uncompiled(_read_tree)(queries, nodes, tree, distance)
    width = uncompiled(_count_columns)(index, n_classes)
    distances = distance_table(queries, nodes, distance, metric)
    scores = Walk(distances, temperature, index).class_scores(objectives).T
    return scores.new_full((len(queries), width), -math.inf).index_copy(1, index.classes, scores)


def transition_log_probs(
    queries: Tensor,
    nodes: Tensor,
    tree: BoundaryTree,
    distance: Distance | None = None,
    temperature: float | Tensor = 1.0,
    *,
    paths: Paths | None = None,
) -> Tensor:
    """The log probability of the step to each of ``paths.candidates``, as a flat tensor.

    `paths` defaults to the greedy paths under `distance`. For the tree's own metric those are
    ``tree.with_points(nodes).paths(queries)``.
    """
    _check_options(distance, temperature)
    index, metric = uncompiled(_read_tree)(queries, nodes, tree, distance)
    distances = distance_table(queries, nodes, distance, metric)
    stays, node, row = uncompiled(_transition_indices)(distances, index, paths)
    return torch.stack(Walk(distances, temperature, index).steps())[stays, node, row]


def _read_tree(
    queries: Tensor, nodes: Tensor, tree: BoundaryTree, distance: Distance | None
) -> tuple[TreeIndex, str]:
    """The tree's index on the queries' device, and its metric's name."""
    _check_embeddings(queries, nodes, tree)
    metric = tree.metric
    if distance is None and callable(metric):
        raise ValueError(
            f"distance must be a function of two tensors when the tree's metric is {metric!r}, "
            "got None"
        )
    return index_of(tree, queries.device), "custom" if callable(metric) else metric


def _count_columns(index: TreeIndex, n_classes: int | None) -> int:
    lowest, highest = (int(label) for label in index.host_classes[[0, -1]])
    if lowest < 0:
        raise ValueError(f"tree must have no negative label to give columns, got {lowest}")
    return whole_number("n_classes", highest + 1 if n_classes is None else n_classes, highest + 1)


def _transition_indices(distances: Tensor, index: TreeIndex, paths: Paths | None) -> Tensor:
    """For each candidate: whether the step to it stays, its node, and its query."""
    if paths is None:
        table = distances.detach().cpu().numpy().T
        paths = Paths(*learned.descend(index.host_parent, index.max_children, table))
    (nodes, queries), given = distances.shape, len(paths.row_offsets) - 1
    if given != queries or paths.candidates.max(initial=0) >= nodes:
        raise ValueError(
            f"paths must be those of {queries} queries in a tree of {nodes} nodes, got "
            f"{given} paths with nodes up to {paths.candidates.max(initial=0)}"
        )
    sizes = np.diff(paths.step_offsets)
    rows = np.repeat(np.arange(queries), np.diff(paths.row_offsets))
    stays = paths.candidates == np.repeat(paths.nodes, sizes)
    return upload(np.stack([stays, paths.candidates, np.repeat(rows, sizes)]), distances.device)


def _check_options(distance: object, temperature: object) -> None:
    if distance is not None and not callable(distance):
        raise ValueError(f"distance must be None or a function of two tensors, got {distance!r}")
    if not isinstance(temperature, Tensor):
        finite_number("temperature", temperature, positive=True)
    elif temperature.ndim:
        raise ValueError(f"temperature must be a scalar, got {_describe(temperature)}")


def _check_embeddings(queries: Tensor, nodes: Tensor, tree: BoundaryTree) -> None:
    if not isinstance(tree, BoundaryTree):
        raise TypeError(f"tree must be a hedgerow.BoundaryTree, got {_describe(tree)}")
    if not len(tree):
        raise ValueError("tree must have at least one node, got an empty tree")
    if not isinstance(queries, Tensor) or queries.ndim != 2 or not queries.is_floating_point():
        raise ValueError(f"queries must be a 2-d floating-point tensor, got {_describe(queries)}")
    shape = len(tree), queries.shape[1]
    _check_tensor("nodes, a row for each of the tree's,", nodes, shape, queries.device, True)


def _check_tensor(name: str, x: Any, shape: tuple[int, ...], device: Any, is_float: bool) -> None:
    is_right = isinstance(x, Tensor) and x.is_floating_point() == is_float
    if not is_right or x.shape != shape or x.device != device:
        raise ValueError(
            f"{name} must be {'a floating-point' if is_float else 'an integer'} tensor of shape "
            f"{shape} on the queries' device, {device}, got {_describe(x)}"
        )


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a {value.dtype} tensor of shape {tuple(value.shape)} on {value.device}"
    return type(value).__name__
