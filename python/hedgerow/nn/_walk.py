"""The random walk down a tree, in log space. Every table has shape (nodes, queries)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from hedgerow.nn._devices import uncompiled
from hedgerow.nn._tree_index import TreeIndex, path_masks

OBJECTIVES = ("greedy", "path", "neighborhood", "all_paths", "set")
UNREACHED = ("all_paths", "floor")
ON_GREEDY_PATH = ("greedy", "path", "neighborhood")
_LOG_FLOOR = math.log(1e-8)


def check_objectives(objective: object) -> tuple[str, ...]:
    names = [objective] if isinstance(objective, str) else objective
    if not isinstance(names, Sequence) or not names or any(n not in OBJECTIVES for n in names):
        raise ValueError(
            f"objective must be one of {', '.join(map(repr, OBJECTIVES))}, or a list of them, "
            f"got {objective!r}"
        )
    return tuple(names)


def _simplified(objectives: Sequence[str], index: TreeIndex) -> tuple[str, ...]:
    """The cheapest objectives whose mean equals that of these on this tree."""
    one_step = not len(index.jumps) and index.full is None
    names = tuple("set" if one_step and name != "greedy" else name for name in objectives)
    return names[:1] if len(set(names)) == 1 else names


def _group_peaks(values: Tensor, group: Tensor, start: Tensor) -> Tensor:
    """The largest of `start` and the values in each group: a constant that keeps exp in range."""
    spread = group.unsqueeze(1).expand_as(values)
    return start.detach().scatter_reduce(0, spread, values.detach(), "amax")


def group_logsumexp(values: Tensor, group: Tensor, count: int) -> Tensor:
    """Log-sum-exp of the rows in each group. An empty sum is -inf, with gradient 0."""
    peaks = _group_peaks(values, group, values.new_full((count, values.shape[1]), -math.inf))
    # The lowest finite number, unlike -inf, can be subtracted from -inf.
    shifted = values - peaks.nan_to_num().index_select(0, group)
    # Other sums are at least 1, so the start only keeps the log of an empty one finite.
    return peaks + torch.full_like(peaks, 1e-20).index_add(0, group, shifted.exp()).log()


class Walk:
    """One batch's walk."""

    def __init__(self, distances: Tensor, temperature: float | Tensor, index: TreeIndex) -> None:
        self.distances, self.index = distances, index
        self._masks: Tensor | None = None
        self._logits = distances / -temperature
        self._steps: tuple[Tensor, Tensor] | None = None
        self._ends: Tensor | None = None

    def steps(self) -> tuple[Tensor, Tensor]:
        """log p(parent → node), which is 0 for the root, and log p(node → node)."""
        if self._steps is None:
            logits, full = self._logits, self.index.full
            own = logits if full is None else logits.masked_fill(full, -math.inf)
            children, parent = logits[1:], self.index.parent[1:]
            peaks = _group_peaks(children, parent, own)
            own, children = own - peaks, children - peaks.index_select(0, parent)
            totals = own.exp().index_add(0, parent, children.exp()).log()
            enter = children - totals.index_select(0, parent)
            self._steps = torch.nn.functional.pad(enter, (0, 0, 1, 0)), own - totals
        return self._steps

    def class_scores(self, objectives: Sequence[str], unreached: str | None = None) -> Tensor:
        """The objectives' mean log scores, of shape (the tree's distinct labels, queries).

        A score of 0 is replaced as `unreached` says, or else stays -inf.
        """
        chains = [self._with_fallbacks(n, unreached) for n in _simplified(objectives, self.index)]
        names = [name for name in OBJECTIVES if any(name in chain for chain in chains)]
        tables = dict(
            zip(names, self._by_class([self._node_scores(n) for n in names]), strict=True)
        )
        parts = []
        for first, *fallbacks in chains:
            scores = tables[first]
            # Computed for every row, as finding the rows that need it would wait for the device.
            for name in fallbacks:
                scores = torch.where(scores == -math.inf, tables[name], scores)
            if unreached == "floor" and first != "set":
                scores = scores.masked_fill(scores == -math.inf, _LOG_FLOOR)
            parts.append(scores)
        return parts[0] if len(parts) == 1 else sum(parts[1:], parts[0]) / len(parts)

    def _with_fallbacks(self, objective: str, unreached: str | None) -> list[str]:
        """The objective, then ever wider ones, up to one that scores no class 0."""
        chain = [objective]
        if unreached == "all_paths":
            if objective in ON_GREEDY_PATH:
                chain.append("all_paths")
            if objective != "set" and self.index.full is not None:
                chain.append("set")
        return chain

    def _by_class(self, tables: list[Tensor]) -> Sequence[Tensor]:
        if self.index.is_one_each:
            return tables
        group, count = self.index.class_of, len(self.index.classes)
        if len(tables) == 1:
            return [group_logsumexp(tables[0], group, count)]
        return group_logsumexp(torch.cat(tables, 1), group, count).chunk(len(tables), 1)

    def _node_scores(self, objective: str) -> Tensor:
        if objective == "set":
            return self._logits.log_softmax(0)
        if objective == "all_paths":
            return self._all_paths()
        if self._masks is None:
            self._masks = uncompiled(path_masks)(self.distances, self.index)
        final, before, neighborhood = self._masks.unbind()
        if objective == "greedy":
            return torch.where(final, self._all_paths(), -math.inf)
        scores = torch.where(neighborhood, self._logits, -math.inf).log_softmax(0)
        if objective == "path":
            return scores + (self.steps()[0] * before).sum(0)
        return scores

    def _all_paths(self) -> Tensor:
        """The log probability that the walk ends at each node."""
        if self._ends is None:
            reach, stay = self.steps()
            # Each jump doubles the length of the summed path, so depth d takes log d passes.
            for jump in self.index.jumps:
                reach = reach + reach.index_select(0, jump)
            self._ends = reach + stay
        return self._ends
