"""Rows taught after training, each of which answers only near itself.

A row that the trees get wrong lies between classes. As an ordinary node it would take half of the
ground around it, mostly from rows that were right, and later nodes could divert it in turn.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow import BoundaryTree, Explanation
from hedgerow._ids import as_ids, id_array
from hedgerow._labels import numbers_of
from hedgerow._types import Array, Floats, Ints
from hedgerow.nn._copies import Sketcher
from hedgerow.nn._reach import Reach
from hedgerow.nn._selection import TreeNodes, as_tree


class Match(NamedTuple):
    """Each query's correction: that of which it is a near copy, or else the nearest."""

    found: Ints
    ratios: Floats  # as in `Reach`, and infinite for a near copy
    answers: Array  # whether it answers the query


@dataclass(frozen=True)
class Corrections:
    """Oldest first. They are replaced whole, so a reader needs no lock."""

    ids: list[Any]
    points: Array
    sketches: Array
    labels: Array
    sketcher: Sketcher
    reach: Reach

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def by_sketch(self) -> BoundaryTree:
        return _flat_tree(self.sketches)

    @cached_property
    def _by_point(self) -> BoundaryTree:
        return _flat_tree(self.points)

    def match(self, points: Array, sketches: Array, by_trees: Explanation) -> Match:
        """There must be a correction."""
        copied, gaps = self.by_sketch.query(sketches)
        is_copy = gaps <= self.sketcher.radius_among(len(self))
        nearest, distances = self._by_point.query(points)
        to_nodes = by_trees.distances.min(axis=1)
        ratios = np.full(len(points), np.inf)
        np.divide(distances, to_nodes, out=ratios, where=~is_copy & (to_nodes > 0))
        is_reached = (ratios <= self.reach.limit) & (self.reach.limit > 0)
        return Match(np.where(is_copy, copied, nearest), ratios, is_copy | is_reached)

    def added(self, name: Any, row: Array, point: Array, label: Array, classes: Array) -> Self:
        return replace(
            self,
            ids=[*self.ids, name],
            points=np.concatenate([self.points, point[None]], dtype=np.float32),
            sketches=np.concatenate([self.sketches, self.sketcher(row[None])]),
            labels=classes[np.append(numbers_of(self.labels, classes), numbers_of(label, classes))],
        )

    def without(self, names: set[Any]) -> Self:
        kept = [row for row, name in enumerate(self.ids) if name not in names]
        arrays = {name: getattr(self, name)[kept] for name in ("points", "sketches", "labels")}
        return replace(self, ids=[self.ids[row] for row in kept], **arrays)

    def as_leaves(self, tree: BoundaryTree, place: dict[Any, int]) -> TreeNodes:
        """The tree over the rows in `place`, with each correction under the node it reaches."""
        names = tree.ids.tolist()
        new = self.without(set(names))
        rows = np.array([place[name] for name in names + new.ids], dtype=np.int64)
        return TreeNodes(
            rows, np.append(tree.parent, tree.query(new.points)[0]) if new else tree.parent
        )

    def state(self, inputs: Array, classes: Array) -> dict[str, Any]:
        targets = numbers_of(self.labels, classes)
        return {
            "ids": id_array(self.ids),
            "rows": self.points,
            "targets": targets,
            "inputs": inputs,
        }

    def restored(self, state: dict[str, Any], row_shape: tuple[int, ...], classes: Array) -> Self:
        """The corrections in `state`, which must be as wide as these."""
        ids, width = id_array(as_ids(state["ids"])).tolist(), self.points.shape[1]
        points, targets = state["rows"], state["targets"]
        inputs, shape = state["inputs"], (len(ids), *row_shape)
        if inputs.shape != shape or inputs.dtype.kind not in "biuf" or np.isnan(inputs).any():
            raise ValueError(f"the corrections' inputs must be numbers of shape {shape}")
        if len(set(ids)) < len(ids):
            raise ValueError("the corrections must have distinct ids")
        is_table = points.shape == (len(ids), width) and points.dtype == "f"
        if not is_table or not np.isfinite(points).all():
            raise ValueError(f"the corrections must be {len(ids)} finite rows of {width} float32")
        if targets.shape != (len(ids),) or not np.isin(targets, np.arange(len(classes))).all():
            raise ValueError(f"the corrections must have {len(ids)} class indices")
        sketches, labels = self.sketcher(inputs), classes[targets.astype(np.int64)]
        return replace(self, ids=ids, points=points, sketches=sketches, labels=labels)


def _flat_tree(points: Array) -> BoundaryTree:
    """All are children of the first, so a descent is an exact search."""
    rows = np.arange(len(points))
    return as_tree(points, rows, TreeNodes(rows, np.minimum(rows - 1, 0)))
