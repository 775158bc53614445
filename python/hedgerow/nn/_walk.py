"""The random walk down a tree, in log space. Every table has shape (nodes, queries)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hedgerow import Paths
from hedgerow.nn._shape import Shape, descend, path_ends

OBJECTIVES = ("greedy", "path", "neighborhood", "all_paths", "set")


def check_objectives(objective: object) -> tuple[str, ...]:
    names = [objective] if isinstance(objective, str) else objective
    if not isinstance(names, Sequence) or not names or any(n not in OBJECTIVES for n in names):
        raise ValueError(
            f"objective must be one of {', '.join(map(repr, OBJECTIVES))}, or a list of them, "
            f"got {objective!r}"
        )
    return tuple(names)


def _group_peaks(values: Tensor, group: Tensor, start: Tensor) -> Tensor:
    """The largest of `start` and the values in each group: a constant that keeps exp in range."""
    spread = group.unsqueeze(1).expand_as(values)
    return start.detach().scatter_reduce(0, spread, values.detach(), "amax")


def group_logsumexp(values: Tensor, group: Tensor, count: int) -> Tensor:
    """Log-sum-exp of the rows in each group. An empty sum is -inf, with gradient 0."""
    floor = values.new_full((count, values.shape[1]), -math.inf)
    peaks = _group_peaks(values, group, floor)
    # The lowest finite number, unlike -inf, can be subtracted from -inf.
    shifted = values - peaks.nan_to_num().index_select(0, group)
    sums = torch.zeros_like(floor).index_add(0, group, shifted.exp())
    return peaks + sums.masked_fill(sums == 0, 1).log()


class Walk:
    """One batch's walk. Each table is computed when an objective first needs it."""

    def __init__(self, distances: Tensor, temperature: float | Tensor, shape: Shape) -> None:
        self.shape = shape
        self._distances = distances
        self._logits = distances / -temperature
        self._steps: tuple[Tensor, Tensor] | None = None
        self._reach: Tensor | None = None
        self._paths: Paths | None = None

    def steps(self) -> tuple[Tensor, Tensor]:
        """log p(parent → node), which is 0 for the root, and log p(node → node)."""
        if self._steps is None:
            logits, full = self._logits, self.shape.full
            own = logits if full is None else logits.masked_fill(full, -math.inf)
            children, parent = logits[1:], self.shape.parent[1:]
            peaks = _group_peaks(children, parent, own)
            own, children = own - peaks, children - peaks.index_select(0, parent)
            totals = own.exp().index_add(0, parent, children.exp()).log()
            enter = children - totals.index_select(0, parent)
            self._steps = torch.cat([enter.new_zeros(1, enter.shape[1]), enter]), own - totals
        return self._steps

    def reach(self) -> Tensor:
        """The log probability of reaching each node."""
        if self._reach is None:
            # Each jump doubles the length of the summed path, so depth d takes log d passes.
            reach = self.steps()[0]
            for jump in self.shape.jumps:
                reach = reach + reach.index_select(0, jump)
            self._reach = reach
        return self._reach

    def paths(self) -> Paths:
        """The greedy paths. This is the only transfer to the host."""
        if self._paths is None:
            table = self._distances.detach().cpu().numpy().T
            self._paths = descend(self.shape.host_parent, table, self.shape.max_children)
        return self._paths

    def class_scores(self, objective: str) -> Tensor:
        """Log scores of shape (the tree's distinct labels, queries)."""
        shape, scores = self.shape, self._node_scores(objective)
        if shape.is_one_each:
            return scores
        return group_logsumexp(scores, shape.class_of, len(shape.classes))

    def positive_scores(self, objective: str) -> Tensor:
        """`class_scores`, with each score of 0 replaced by that of a wider objective."""
        scores = self.class_scores(objective)
        if objective == "set" or (objective == "all_paths" and self.shape.full is None):
            return scores
        # Computed for every row, because finding the rows that need it would wait for the device.
        wider = self.positive_scores("set" if objective == "all_paths" else "all_paths")
        return torch.where(scores == -math.inf, wider, scores)

    def class_distance(self, position: Tensor) -> Tensor:
        """Each query's distance to the nearest node of the class at `position`, as one row."""
        if self.shape.is_one_each:
            return self._distances.gather(0, position)
        others = self.shape.class_of.unsqueeze(1) != position
        return self._distances.masked_fill(others, math.inf).min(0, keepdim=True).values

    def simplest(self, objective: str) -> str:
        """The cheapest objective that equals this one on this tree."""
        one_step = not self.shape.jumps and self.shape.full is None
        return "set" if one_step and objective != "greedy" else objective

    def transitions(self, paths: Paths) -> Tensor:
        """The log probability of the step to each of `paths.candidates`."""
        sizes = np.diff(paths.step_offsets)
        rows = np.repeat(np.arange(len(paths.row_offsets) - 1), np.diff(paths.row_offsets))
        stays = paths.candidates == np.repeat(paths.nodes, sizes)
        table, node, row = self._send(np.stack([stays, paths.candidates, np.repeat(rows, sizes)]))
        return torch.stack(self.steps())[table, node, row]

    def _node_scores(self, objective: str) -> Tensor:
        if objective == "set":
            return self._logits.log_softmax(0)
        enter, stay = self.steps()
        if objective == "all_paths":
            return self.reach() + stay
        final = self._send(path_ends(self.paths())).unsqueeze(0)
        node = self.shape.index.unsqueeze(1)
        if objective == "greedy":
            return (self.reach() + stay).masked_fill(node != final, -math.inf)
        last = self.shape.parent[final]
        moves = enter.masked_fill(self.shape.parent.unsqueeze(1) != last, -math.inf)
        scores = torch.where(node == last, stay, moves)
        return scores if objective == "neighborhood" else scores + self.reach().gather(0, last)

    def _send(self, indices: np.typing.NDArray[np.int64]) -> Tensor:
        return torch.tensor(indices, dtype=torch.int64, device=self._logits.device)
