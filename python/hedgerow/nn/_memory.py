"""What a trained model stores: trees of embeddings, corrections, and the input behind each."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from hedgerow import BoundaryTree
from hedgerow._arguments import finite_number
from hedgerow._core import forest as core
from hedgerow._ids import CoreIds, as_ids, id_array
from hedgerow._labels import numbers_of
from hedgerow._types import Array
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._tree import trees_of
from hedgerow.nn._copies import Sketcher
from hedgerow.nn._corrections import Corrections
from hedgerow.nn._reach import Reach
from hedgerow.nn._selection import TreeNodes


def distinct_rows(trees: Sequence[TreeNodes]) -> tuple[Array, list[tuple[Array, Array]]]:
    """The rows that some tree holds, in order of first use, and the trees over those."""
    every = np.concatenate([shape.rows for shape in trees])
    rows, first = np.unique(every, return_index=True)
    order = np.argsort(first)
    place = np.argsort(order)
    return rows[order], [(place[np.searchsorted(rows, own)], parent) for own, parent in trees]


class Memory:
    """The engine's lock guards the inputs too, so that readers and forks see them agree.

    A reader takes `corrections` before it asks the trees, which then know all of its classes.
    """

    def __init__(
        self,
        engine: ForestEngine,
        inputs: Array,
        chosen: Array,
        temperature: float,
        sketcher: Sketcher,
        reach: Reach,
    ) -> None:
        self.engine, self.temperature, self.row_shape = engine, temperature, inputs.shape[1:]
        no_points, ids = np.empty((0, engine.columns), dtype=np.float32), engine.forest.ids()
        none = no_points, sketcher(inputs[:0]), engine.forest.classes[:0]
        self.corrections = Corrections([], *none, sketcher, reach)
        self._inputs = dict(zip(ids.tolist(), map(np.copy, inputs), strict=True))
        # The ids that `fit` selected, as opposed to those that a stream left behind.
        self._chosen = set(ids[chosen].tolist())

    def room(self) -> float:
        """How many corrections `max_nodes` allows."""
        forest = self.engine.forest
        largest = max(map(forest.node_count, range(forest.settings.trees)))
        return (forest.settings.max_nodes or np.inf) - largest

    def ids(self) -> Array:
        """Those of the nodes, then those of the other corrections."""
        corrections, ids = self.corrections, self.engine.read(core.Forest.ids)
        return id_array(list(dict.fromkeys(ids.tolist() + corrections.ids))) if corrections else ids

    def inputs(self, ids: CoreIds) -> Array:
        with self.engine.lock.between_updates:
            rows = [self._inputs[name] for name in self.stored(ids)]
        return np.stack(rows) if rows else np.empty((0, *self.row_shape), dtype=np.float32)

    def trees(self) -> list[BoundaryTree]:
        """The trees. If there are corrections, copies that have them as leaves."""
        with self.engine.lock.between_updates:
            forest, trees = self.engine.forest, trees_of(self.engine)
            if not self.corrections:
                return trees
            names = forest.ids().tolist()
            extra = self.corrections.without(set(names))
            place = {name: row for row, name in enumerate(names + extra.ids)}
            shapes = [self.corrections.as_leaves(tree, place) for tree in trees]
            points = np.concatenate([forest.rows(), extra.points])
            targets = np.append(forest.targets(), numbers_of(extra.labels, forest.classes))
            copy = ForestEngine(forest.with_trees(points, targets, list(place), shapes))
        return trees_of(copy)

    def state(self) -> dict[str, Any]:
        with self.engine.lock.between_updates:
            ids, corrections = self.engine.forest.ids(), self.corrections
            state = {
                "forest": self.engine.state(),
                "inputs": self.inputs(as_ids(ids)),
                "chosen": np.array([name in self._chosen for name in ids.tolist()], dtype=bool),
                "temperature": self.temperature,
                "copies": asdict(corrections.sketcher),
                "reach": asdict(corrections.reach),
            }
            if corrections:
                inputs, classes = self.inputs(corrections.ids), self.engine.forest.classes
                state["corrections"] = corrections.state(inputs, classes)
            return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        engine = ForestEngine.from_state(state["forest"], None, "classification")
        if engine.forest.metric != "euclidean":
            raise ValueError("the trees must be Euclidean")
        inputs, chosen, count = state["inputs"], state["chosen"], engine.forest.size
        if inputs.ndim < 2 or len(inputs) != count or inputs.dtype.kind not in "biuf":
            raise ValueError(f"the inputs must be {count} rows of numbers, got {inputs.shape}")
        if chosen.shape != (count,) or chosen.dtype != bool:
            raise ValueError(f"the chosen examples must be {count} flags, got {chosen.shape}")
        temperature = finite_number("temperature", state["temperature"], positive=True)
        sketcher = Sketcher.from_state(state["copies"], math.prod(inputs.shape[1:]))
        reach = Reach.from_state(state["reach"])
        self = cls(engine, inputs, chosen, temperature, sketcher, reach)
        if (saved := state.get("corrections")) is not None:
            classes = engine.forest.classes
            self.corrections = self.corrections.restored(saved, self.row_shape, classes)
            if not count or len(self.corrections) > self.room():
                raise ValueError("the corrections must have trees, and fit within max_nodes")
            for name, row in zip(self.corrections.ids, saved["inputs"], strict=True):
                self._inputs.setdefault(name, row.copy())
        return self

    def stored(self, ids: CoreIds) -> list[Any]:
        """The ids as a list, if all are stored."""
        names, corrected = list(id_array(ids).tolist()), set(self.corrections.ids)
        self.engine.forest.targets([n for n in names if n not in corrected])  # Refuses unknown ids.
        return names
