"""Rows taught after training, each of which answers only near itself.

A row that the trees get wrong lies between classes. As an ordinary node it would take half of the
ground around it, mostly from rows that were right, and later nodes could divert it in turn.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist

from hedgerow import BoundaryTree, Explanation
from hedgerow._types import Array, Floats, Ints
from hedgerow.forest._ids import as_ids, id_array
from hedgerow.forest._labels import numbers_of
from hedgerow.nn._selection import TreeNodes

# A correction answers within this fraction of the distance to the node that the trees reach.
# On held-out rows of clinc150, 0.3 to 0.6 gain accuracy, and 0.9 loses it.
REACH = 0.5
_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True)
class Corrections:
    """Oldest first. They are replaced whole, so a reader needs no lock."""

    ids: list[Any]
    points: Array
    labels: Array

    def __len__(self) -> int:
        return len(self.ids)

    def nearest(self, queries: Array) -> tuple[Ints, Floats]:
        """Each query's nearest correction and its distance, which is infinite if there is none."""
        found, distances = np.zeros(len(queries), dtype=np.int64), np.full(len(queries), np.inf)
        size = max(1, _BLOCK_VALUES // max(1, self.points.size))
        points = self.points.astype(np.float64)
        for start in range(0, len(queries) if self else 0, size):
            block = slice(start, start + size)
            table = cdist(queries[block], points)
            found[block], distances[block] = table.argmin(axis=1), table.min(axis=1)
        return found, distances

    def match(self, queries: Array, by_trees: Explanation) -> tuple[Ints, Ints, Floats]:
        """The queries that a correction answers, which one does, and its distance."""
        found, distances = self.nearest(queries)
        rows = np.flatnonzero(distances <= REACH * by_trees.distances.min(axis=1))
        return rows, found[rows], distances[rows]

    def explain(self, queries: Array, by_trees: Explanation) -> Explanation:
        """The trees' answers, with every tree naming the correction where one answers."""
        rows, found, near = self.match(queries, by_trees)
        names = id_array(self.ids)
        ids = by_trees.ids.astype(np.result_type(by_trees.ids, names))
        labels, distances, weights = by_trees.labels, by_trees.distances, by_trees.weights
        ids[rows], labels[rows] = names[found, None], self.labels[found, None]
        distances[rows], weights[rows] = near[:, None], 1 / weights.shape[1]
        return Explanation(ids, labels, distances, weights)

    def added(self, name: Any, point: Array, number: int, classes: Array) -> Self:
        labels = classes[np.append(numbers_of(self.labels, classes), number)]
        return type(self)([*self.ids, name], np.concatenate([self.points, point[None]]), labels)

    def without(self, names: set[Any]) -> Self:
        kept = [row for row, name in enumerate(self.ids) if name not in names]
        return type(self)([self.ids[row] for row in kept], self.points[kept], self.labels[kept])

    def as_leaves(self, tree: BoundaryTree, place: dict[Any, int]) -> TreeNodes:
        """The tree over the rows in `place`, with each correction under the node it reaches."""
        names = tree.ids.tolist()
        new = self.without(set(names))
        rows = np.array([place[name] for name in names + new.ids], dtype=np.int64)
        return TreeNodes(
            rows, np.append(tree.parent, tree.query(new.points)[0]) if new else tree.parent
        )

    def state(self, classes: Array) -> dict[str, Any]:
        targets = numbers_of(self.labels, classes)
        return {"ids": id_array(self.ids), "rows": self.points, "targets": targets}

    @classmethod
    def from_state(cls, state: dict[str, Any], classes: Array, width: int) -> Self:
        ids, points, targets = (
            id_array(as_ids(state["ids"])).tolist(),
            state["rows"],
            state["targets"],
        )
        if len(set(ids)) < len(ids):
            raise ValueError("the corrections must have distinct ids")
        if (
            points.shape != (len(ids), width)
            or points.dtype != "f"
            or not np.isfinite(points).all()
        ):
            raise ValueError(f"the corrections must be {len(ids)} finite rows of {width} float32")
        if targets.shape != (len(ids),) or not np.isin(targets, np.arange(len(classes))).all():
            raise ValueError(f"the corrections must have {len(ids)} class indices")
        return cls(ids, points, classes[targets.astype(np.int64)])
