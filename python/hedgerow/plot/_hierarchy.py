"""Sums over a tree of any size and depth, and the choice of the part that fits in a picture."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indices = NDArray[np.intp]


class Hierarchy:
    """A tree given by each node's parent, in any order. The root's parent is negative."""

    def __init__(self, parent: ArrayLike) -> None:
        self.parent = np.asarray(parent, np.intp)
        self._by_parent = np.argsort(self.parent, kind="stable")
        self._starts = np.cumsum(np.bincount(self.parent + 1, minlength=len(self.parent) + 1))
        self.root = int(self._by_parent[0])
        self.is_leaf = np.diff(self._starts) == 0
        self.size = self.sum_below(np.ones(len(self.parent))).astype(np.intp)

    def children(self, node: int) -> Indices:
        return self._by_parent[self._starts[node] : self._starts[node + 1]]

    def _jumps(self) -> Iterator[tuple[Indices, Indices]]:
        """Nodes and their ancestors 1, 2, 4, ... levels up: a chain takes log n array passes."""
        above = self.parent.copy()
        nodes = np.flatnonzero(above >= 0)
        while len(nodes):
            ancestors = above[nodes]
            yield nodes, ancestors
            above[nodes] = above[ancestors]
            nodes = nodes[above[nodes] >= 0]

    def sum_below(self, values: ArrayLike) -> NDArray[np.float64]:
        """For each node, the sum over its subtree."""
        total = np.array(values, float)
        for nodes, ancestors in self._jumps():
            total += np.bincount(ancestors, total[nodes], len(total))
        return total

    def sum_above(self, values: ArrayLike) -> NDArray[np.float64]:
        """For each node, the sum over itself and its ancestors."""
        total = np.array(values, float)
        for nodes, ancestors in self._jumps():
            total[nodes] += total[ancestors]
        return total

    def first_leaf(self, leaves_below: Indices) -> Indices:
        """For each node, the rank of its first leaf. Its other leaves follow that one."""
        counts = leaves_below[self._by_parent]
        before = np.cumsum(counts) - counts
        eldest = np.concatenate([[0], self._starts])[self.parent[self._by_parent] + 1]
        offsets = np.empty(len(counts))
        offsets[self._by_parent] = before - before[eldest]
        return self.sum_above(offsets).astype(np.intp)


@dataclass
class Part:
    """A node that is drawn. Those of its children that are not drawn share one stand-in."""

    node: int
    level: int
    folded: int
    children: list["Part"] = field(default_factory=list)

    def folded_children(self, tree: Hierarchy) -> Indices:
        drawn = [child.node for child in self.children]
        return np.setdiff1d(tree.children(self.node), drawn, assume_unique=True)


def unfold(
    tree: Hierarchy,
    priority: NDArray[Any],
    *,
    lanes: int,
    levels: int,
    nodes: int,
    path: Sequence[int] = (),
) -> list[Part]:
    """The nodes to draw, parents first: the path, then others by falling positive priority.

    They take at most ``levels`` levels and ``lanes`` lanes side by side, one for each end of a
    branch and each stand-in, unless the path alone needs more. Drawing starts where the path does.
    """
    parts: list[Part] = []
    waiting: list[tuple[float, int, int]] = []
    on_path = set(path)
    used = 1

    def show(node: int, parent: Part | None) -> None:
        nonlocal used
        children = tree.children(node)
        part = Part(node, parent.level + 1 if parent else 0, len(children))
        if parent:
            parent.children.append(part)
            parent.folded -= 1
            used += parent.folded > 0
        if part.level + 1 < levels:
            for child in children[np.argsort(-priority[children], kind="stable")[: lanes + 1]]:
                if priority[child] > 0 and child not in on_path:
                    heapq.heappush(waiting, (-priority[child], int(child), len(parts)))
        parts.append(part)

    for node in path or [tree.root]:
        show(node, parts[-1] if parts else None)
    while waiting and len(parts) < nodes:
        _, node, index = heapq.heappop(waiting)
        # A last child takes over the lane of its stand-in.
        if used < lanes or parts[index].folded == 1:
            show(node, parts[index])
    for part in parts:
        part.children.sort(key=lambda child: child.node)
    return parts


def arrange(parts: list[Part]) -> tuple[dict[int, float], dict[int, float], int]:
    """The lane of each node, the lane of each node's stand-in, and the number of lanes."""
    span: dict[int, int] = {}
    for part in reversed(parts):
        span[part.node] = max(sum(span[c.node] for c in part.children) + (part.folded > 0), 1)
    start = {parts[0].node: 0}
    stand_ins = {}
    for part in parts:
        lane = start[part.node]
        for child in part.children:
            start[child.node] = lane
            lane += span[child.node]
        if part.folded:
            stand_ins[part.node] = float(lane)
    lanes: dict[int, float] = {}
    for part in reversed(parts):
        below = [lanes[child.node] for child in part.children]
        below += [stand_ins[part.node]] if part.folded else []
        lanes[part.node] = (below[0] + below[-1]) / 2 if below else start[part.node]
    return lanes, stand_ins, span[parts[0].node]
