"""What a trained model remembers: a forest of embeddings, and the input behind each example."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from hedgerow import BoundaryForestClassifier
from hedgerow._arguments import draw_seed, finite_number
from hedgerow._core import forest as core
from hedgerow._types import Array, Floats
from hedgerow._wording import warn
from hedgerow.forest._base import (
    check_structure,
    engine_of,
    read_state,
    recipe_of,
    set_engine,
    write_state,
)
from hedgerow.forest._ids import CoreIds, as_ids
from hedgerow.forest._labels import united
from hedgerow.nn._rows import Rows
from hedgerow.nn._scores import class_distances, graded
from hedgerow.nn._selection import Layout


def distinct_rows(layouts: Sequence[Layout]) -> tuple[Array, list[tuple[Array, Array]]]:
    """The rows that some tree holds, in order of first use, and the trees over those."""
    every = np.concatenate([layout.rows for layout in layouts])
    rows, first = np.unique(every, return_index=True)
    order = np.argsort(first)
    place = np.argsort(order)
    return rows[order], [(place[np.searchsorted(rows, own)], parent) for own, parent in layouts]


def adopt(
    points: Array,
    labels: Array,
    ids: Array,
    shapes: Sequence[tuple[Array, Array]],
    max_nodes: int | None,
    seed: int,
    seen: int,
) -> BoundaryForestClassifier:
    """A forest of these trees. A shape gives each node's row and parent."""
    forest = BoundaryForestClassifier(
        len(shapes), max_children=None, max_nodes=max_nodes, random_state=seed % 2**32
    )
    settings = {"wide_root": True, "seed": draw_seed(forest.random_state)}
    engine = recipe_of(forest).new_engine(points, labels, **settings)
    numbers = engine.first_numbers(labels)
    engine.forest = engine.forest.with_trees(points, numbers, as_ids(ids), shapes)
    engine.forest.seen = seen
    # Each class has a node at the top whenever it arrives, so a sorted stream does little harm.
    engine.warned.add("sorted")
    set_engine(forest, engine)
    return forest


class Memory:
    """The forest's lock guards the inputs too, so that readers and forks see them agree."""

    def __init__(
        self, forest: BoundaryForestClassifier, inputs: Array, chosen: Array, temperature: float
    ) -> None:
        self.forest, self.temperature = forest, temperature
        self.row_shape = inputs.shape[1:]
        self.engine = engine_of(forest)
        self._inputs = dict(zip(forest.example_ids_.tolist(), map(np.copy, inputs), strict=True))
        # The ids that `fit` selected, as opposed to those that a stream left behind.
        self._chosen = set(forest.example_ids_[chosen].tolist())

    def learn(
        self, rows: Rows, points: Array, labels: Array, ids: CoreIds | None, declared: Array | None
    ) -> None:
        with self._changing():
            seen = self.engine.forest.seen
            names = range(seen, seen + len(rows)) if ids is None else _listed(ids)
            position = dict(zip(names, range(len(rows)), strict=True))
            # A stored row that comes again may be embedded with other rounding.
            for name in position.keys() & self._inputs.keys():
                if np.array_equal(rows.take(np.array([position[name]]))[0], self._inputs[name]):
                    points[position[name]] = self.engine.forest.rows([name])[0]
            try:
                self.engine.learn_labels(points, labels, ids=ids, declared=declared, n_jobs=-1)
            finally:
                self._keep_inputs(rows, position)

    def declare(self, classes: Array | None) -> None:
        if classes is not None and len(classes):
            with self.engine.lock.updating, self.engine.lock.writing:
                self.engine.set_classes(united(self.engine.forest.classes, classes))

    def forget(self, ids: CoreIds) -> int:
        with self._changing():
            return self.engine.forget(ids)

    def relabel(self, ids: CoreIds, labels: Array) -> None:
        with self._changing():
            points = self.engine.forest.rows(ids)
            self.engine.learn_labels(points, labels, ids=ids, is_new=False, n_jobs=-1)

    def rebuild(self, count: int, max_nodes: int | None) -> None:
        """Keep the nodes that `fit` chose, and learn the other examples again, shuffled."""
        with self._changing():
            old = self.engine.forest
            if not old.size:
                return
            place = {name: row for row, name in enumerate(old.ids().tolist())}
            tops = [self._top(t % old.settings.trees, place, max_nodes) for t in range(count)]
            changed = {
                "trees": count,
                "max_nodes": max_nodes or 0,
                "seed": draw_seed(old.settings.seed % 2**32),
            }
            settings = core.Settings(**old.settings.as_dict() | changed)
            self.engine.rebuild(settings=settings, metric=old.metric, kept=distinct_rows(tops))
            self.forest.set_params(n_estimators=count, max_nodes=max_nodes)

    def inputs(self, ids: CoreIds) -> Array:
        with self.engine.lock.between_updates:
            self.engine.forest.targets(ids)  # Refuses an unknown id, as the forest does.
            rows = [self._inputs[name] for name in _listed(ids)]
        return np.stack(rows) if rows else np.empty((0, *self.row_shape), dtype=np.float32)

    def fractions(self, points: Array) -> tuple[Floats, Array]:
        """Scores that sum to 1 and are largest for the forest's answer, and their classes."""
        with self.engine.lock.reading:
            forest = self.engine.forest
            if forest.settings.trees > 1:
                return self.engine.vote(core.Forest.fractions, points)
            answers, classes = self.engine.vote(core.Forest.winners, points)
            nodes, labels = forest.node_rows(0), forest.node_targets(0)
        distances = class_distances(points, nodes, labels, len(classes))
        return graded(distances, answers, self.temperature), classes

    def state(self) -> dict[str, Any]:
        with self.engine.lock.between_updates:
            ids = self.forest.example_ids_
            return {
                "forest": write_state(self.forest),
                "inputs": self.inputs(as_ids(ids)),
                "chosen": np.array([name in self._chosen for name in ids.tolist()], dtype=bool),
                "temperature": self.temperature,
            }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        forest = read_state(BoundaryForestClassifier, state["forest"], None)
        recipe_of(forest)  # Checks the parameters.
        check_structure(forest, engine_of(forest))
        if forest.metric != "euclidean" or hasattr(forest, "feature_names_in_"):
            raise ValueError("the trees must be Euclidean, over unnamed columns")
        inputs, chosen, count = state["inputs"], state["chosen"], len(forest.example_ids_)
        if inputs.ndim < 2 or len(inputs) != count or inputs.dtype.kind not in "biuf":
            raise ValueError(f"the inputs must be {count} rows of numbers, got {inputs.shape}")
        if chosen.shape != (count,) or chosen.dtype != bool:
            raise ValueError(f"the chosen examples must be {count} flags, got {chosen.shape}")
        temperature = finite_number("temperature", state["temperature"], positive=True)
        return cls(forest, inputs, chosen, temperature)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Holds the lock, and afterwards drops the inputs of examples that have gone."""
        with self.engine.lock.updating:
            before = self.engine.forest.targets(), self.engine.forest.classes
            try:
                yield
            finally:
                forest = self.engine.forest
                for name in self._inputs.keys() - forest.ids().tolist():
                    del self._inputs[name]
                    self._chosen.discard(name)
            had, has = _held(*before), _held(forest.targets(), forest.classes)
        if has and (lost := sorted(had - has)):
            warn(
                f"the model has no example left of the classes {lost!r:.200}, so it cannot answer "
                "with them: teach it other rows of those classes with partial_fit"
            )

    def _keep_inputs(self, rows: Rows, position: dict[Any, int]) -> None:
        forest = self.engine.forest
        new = [name for name in forest.ids().tolist() if name not in self._inputs]
        try:
            if new:
                found = rows.take(np.array([position[name] for name in new]))
                self._inputs.update(zip(new, map(np.copy, found), strict=True))
        except BaseException:
            self.engine.forget(new)
            raise

    def _top(self, tree: int, place: dict[Any, int], max_nodes: int | None) -> Layout:
        """The oldest nodes of a tree, as far as `fit` chose them; at least the root."""
        names = self.engine.forest.node_ids(tree).tolist()[:max_nodes]
        size = max(1, [*(name in self._chosen for name in names), False].index(False))
        rows = np.array([place[name] for name in names[:size]], dtype=np.int64)
        return Layout(rows, self.engine.forest.node_parents(tree)[:size])


def _held(targets: Array, classes: Array) -> set[Any]:
    return set(classes[np.flatnonzero(np.bincount(targets))].tolist())


def _listed(ids: CoreIds) -> Sequence[Any]:
    return ids.tolist() if isinstance(ids, np.ndarray) else ids
