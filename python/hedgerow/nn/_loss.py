"""The loss, and the scores and transition probabilities behind it."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from hedgerow import BoundaryTree, Paths
from hedgerow._arguments import finite_number, whole_number
from hedgerow.nn._distances import Distance, distance_table
from hedgerow.nn._encoding import without_autocast
from hedgerow.nn._shape import shape_of
from hedgerow.nn._walk import Walk, check_objectives

DEFAULT_OBJECTIVE = ("all_paths", "set")
_REDUCTIONS = ("mean", "sum", "none")


class BoundaryTreeLoss(torch.nn.Module):
    """Minus the log score that a random walk down a tree gives the true class.

    Parameters
    ----------
    objective : str or sequence of str
        ``"greedy"``, ``"path"``, ``"neighborhood"``, ``"all_paths"`` or ``"set"``. Several mean
        the mean of their losses. Where one of the first three scores the true class 0, the row
        takes its ``"all_paths"`` loss; and its ``"set"`` loss if a child limit makes that 0 too.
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
    ) -> None:
        super().__init__()
        if reduction not in _REDUCTIONS:
            raise ValueError(f"reduction must be 'mean', 'sum' or 'none', got {reduction!r}")
        _check_options(distance, temperature)
        self.objective = check_objectives(objective)
        self.distance = distance
        self.temperature = temperature
        self.reduction = reduction
        self.label_smoothing = finite_number("label_smoothing", label_smoothing, below=1)
        self.pull = finite_number("pull", pull)
        self.n_missing: Tensor | None = None

    def forward(
        self, queries: Tensor, targets: Tensor, nodes: Tensor, tree: BoundaryTree
    ) -> Tensor:
        """The loss for `queries` (B, D), integer `targets` (B,) and `nodes` (len(tree), D).

        Only the tree's shape and labels are used: `nodes` takes the place of its points.
        """
        _check_embeddings(queries, nodes, tree)
        _check_targets(targets, queries)
        with without_autocast(queries.device):
            walk = _start(queries, nodes, tree, self.distance, self.temperature)
            scores = _mean_scores(walk, self.objective, Walk.positive_scores)
            classes, targets = walk.shape.classes, targets.long().contiguous().unsqueeze(0)
            position = torch.searchsorted(classes, targets).clamp(max=len(classes) - 1)
            counted = classes.take(position) == targets
            true = scores.gather(0, position)
            if self.label_smoothing:
                true = true.lerp(scores.mean(0), self.label_smoothing)
            if self.pull:
                true = true.sub(walk.class_distance(position), alpha=self.pull)
            losses = torch.where(counted, -true, 0)
            count = counted.sum()
            self.n_missing = len(queries) - count
            if self.reduction == "none":
                return losses.squeeze(0)
            return losses.sum() if self.reduction == "sum" else losses.sum() / count.clamp(min=1)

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
    _check_embeddings(queries, nodes, tree)
    with without_autocast(queries.device):
        walk = _start(queries, nodes, tree, distance, temperature)
        lowest, highest = (int(label) for label in walk.shape.host_classes[[0, -1]])
        if lowest < 0:
            raise ValueError(f"tree must have no negative label to give columns, got {lowest}")
        width = whole_number(
            "n_classes", highest + 1 if n_classes is None else n_classes, highest + 1
        )
        scores = _mean_scores(walk, objectives, Walk.class_scores).T
        columns = scores.new_full((len(queries), width), -math.inf)
        return columns.index_copy(1, walk.shape.classes, scores)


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
    _check_embeddings(queries, nodes, tree)
    if paths is not None and (
        len(paths.row_offsets) != len(queries) + 1 or paths.candidates.max(initial=0) >= len(tree)
    ):
        raise ValueError(
            f"paths must be those of {len(queries)} queries in a tree of {len(tree)} nodes, got "
            f"{len(paths.row_offsets) - 1} paths with nodes up to {paths.candidates.max(initial=0)}"
        )
    with without_autocast(queries.device):
        walk = _start(queries, nodes, tree, distance, temperature)
        return walk.transitions(walk.paths() if paths is None else paths)


def _start(
    queries: Tensor,
    nodes: Tensor,
    tree: BoundaryTree,
    distance: Distance | None,
    temperature: float | Tensor,
) -> Walk:
    # Half precision cannot tell near distances apart.
    dtype = torch.float64 if torch.float64 in (queries.dtype, nodes.dtype) else torch.float32
    distances = distance_table(queries.to(dtype), nodes.to(dtype), distance, tree.metric)
    return Walk(distances, temperature, shape_of(tree, queries.device))


def _mean_scores(
    walk: Walk, objectives: Sequence[str], scores: Callable[[Walk, str], Tensor]
) -> Tensor:
    names = [walk.simplest(objective) for objective in objectives]
    if len(set(names)) == 1:
        return scores(walk, names[0])
    tables = [scores(walk, name) for name in names]
    return sum(tables[1:], tables[0]) / len(tables)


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
    for name, value in (("queries", queries), ("nodes", nodes)):
        if not isinstance(value, Tensor) or value.ndim != 2 or not value.is_floating_point():
            raise ValueError(f"{name} must be a 2-d floating-point tensor, got {_describe(value)}")
    expected = (len(tree), queries.shape[1])
    if nodes.shape != expected or nodes.device != queries.device:
        raise ValueError(
            f"nodes must have shape (len(tree), D) = {expected} and be on the queries' device, "
            f"{queries.device}, got {_describe(nodes)}"
        )


def _check_targets(targets: Tensor, queries: Tensor) -> None:
    if (
        not isinstance(targets, Tensor)
        or targets.is_floating_point()
        or targets.shape != (len(queries),)
        or targets.device != queries.device
    ):
        raise ValueError(
            f"targets must be an integer tensor of shape {(len(queries),)} on the queries' "
            f"device, {queries.device}, got {_describe(targets)}"
        )


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"a {value.dtype} tensor of shape {tuple(value.shape)} on {value.device}"
    return type(value).__name__
