"""Rows taught after training, each of which answers only near itself.

A row that the trees get wrong lies between classes. As an ordinary node it would take half of the
ground around it, mostly from rows that were right, and later nodes could divert it in turn.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow import BoundaryTree, Explanation
from hedgerow._types import Array, Floats, Ints
from hedgerow.forest._ids import as_ids, id_array
from hedgerow.forest._labels import numbers_of
from hedgerow.nn._reach import Reach
from hedgerow.nn._selection import TreeNodes, as_tree

# Within this share of its length, an embedding is a correction's own, rounded another way.
ROUNDING = 2e-6


class Match(NamedTuple):
    """Each query's nearest correction."""

    found: Ints
    distances: Floats
    ratios: Floats  # of those to the distance to the trees' nearest answer; 0 for a copy
    answers: Array  # whether it answers the query


@dataclass(frozen=True)
class Corrections:
    """Oldest first. They are replaced whole, so a reader needs no lock."""

    ids: list[Any]
    points: Array
    labels: Array
    reach: Reach

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def index(self) -> BoundaryTree:
        """All are children of the first, so a descent is an exact search."""
        rows = np.arange(len(self))
        return as_tree(self.points, rows, TreeNodes(rows, np.minimum(rows - 1, 0)))

    def match(self, queries: Array, by_trees: Explanation) -> Match:
        """There must be a correction."""
        (found, distances), to_nodes = self.index.query(queries), by_trees.distances.min(axis=1)
        rounding = ROUNDING * np.linalg.norm(queries.astype(np.float64), axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(distances <= np.minimum(rounding, to_nodes), 0, distances / to_nodes)
        return Match(found, distances, ratios, ratios <= self.reach.value)

    def added(self, name: Any, point: Array, number: int, classes: Array) -> Self:
        labels = classes[np.append(numbers_of(self.labels, classes), number)]
        points = np.concatenate([self.points, point[None]])
        return replace(self, ids=[*self.ids, name], points=points, labels=labels)

    def without(self, names: set[Any]) -> Self:
        kept = [row for row, name in enumerate(self.ids) if name not in names]
        ids = [self.ids[row] for row in kept]
        return replace(self, ids=ids, points=self.points[kept], labels=self.labels[kept])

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

    def restored(self, state: dict[str, Any], classes: Array) -> Self:
        """The corrections in `state`, which must be as wide as these."""
        ids, width = id_array(as_ids(state["ids"])).tolist(), self.points.shape[1]
        points, targets = state["rows"], state["targets"]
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
        return replace(self, ids=ids, points=points, labels=classes[targets.astype(np.int64)])
