"""What a trained model stores: trees of embeddings, corrections, and the input behind each."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from hedgerow import BoundaryForestClassifier, BoundaryTree
from hedgerow._arguments import draw_seed, finite_number
from hedgerow._core import forest as core
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.forest._base import (
    check_structure,
    engine_of,
    read_state,
    recipe_of,
    set_engine,
    write_state,
)
from hedgerow.forest._engine import ForestEngine
from hedgerow.forest._ids import CoreIds, as_ids, id_array
from hedgerow.forest._labels import numbers_of, united
from hedgerow.forest._tree import tree_of
from hedgerow.nn._corrections import Corrections
from hedgerow.nn._rows import RowSource
from hedgerow.nn._selection import TreeNodes

_LONGEST_WINDOW = 1024


def distinct_rows(trees: Sequence[TreeNodes]) -> tuple[Array, list[tuple[Array, Array]]]:
    """The rows that some tree holds, in order of first use, and the trees over those."""
    every = np.concatenate([shape.rows for shape in trees])
    rows, first = np.unique(every, return_index=True)
    order = np.argsort(first)
    place = np.argsort(order)
    return rows[order], [(place[np.searchsorted(rows, own)], parent) for own, parent in trees]


def forest_from_shapes(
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
    """The engine's lock guards the inputs too, so that readers and forks see them agree.

    A reader takes `corrections` before it asks the trees, which then know all of its classes.
    """

    def __init__(
        self, forest: BoundaryForestClassifier, inputs: Array, chosen: Array, temperature: float
    ) -> None:
        self.forest, self.temperature = forest, temperature
        self.row_shape = inputs.shape[1:]
        self.engine = engine_of(forest)
        no_points = np.empty((0, forest.n_features_in_), dtype=np.float32)
        self.corrections = Corrections([], no_points, forest.classes_[:0])
        self._inputs = dict(zip(forest.example_ids_.tolist(), map(np.copy, inputs), strict=True))
        # The ids that `fit` selected, as opposed to those that a stream left behind.
        self._chosen = set(forest.example_ids_[chosen].tolist())
        self._trained: set[Any] = set()  # their classes, during an update

    def learn(
        self,
        rows: RowSource,
        points: Array,
        labels: Array,
        ids: CoreIds | None,
        declared: Array | None,
    ) -> None:
        core.check_values(points)
        with self._changing():
            forest = self.engine.forest
            united(forest.classes, labels, declared)  # Refuses a mix of kinds.
            names = (
                list(range(forest.seen, forest.seen + len(rows))) if ids is None else _listed(ids)
            )
            position = dict(zip(names, range(len(rows)), strict=True))
            for row in (row for row, name in enumerate(names) if name in self._inputs):
                if not np.array_equal(rows.take(np.array([row]))[0], self._inputs[names[row]]):
                    raise ValueError(
                        f"row {row} has the id {names[row]!r}, which names another stored row: "
                        "forget that one first, or give other ids"
                    )
                points[row] = self._point(names[row])  # It may have been rounded differently.
            self._declare(declared)
            try:
                self._learn_in_order(rows, points, labels, names)
            finally:
                self._keep_inputs(rows, position)

    def _learn_in_order(
        self, rows: RowSource, points: Array, labels: Array, names: list[Any]
    ) -> None:
        """Each wrong row changes the later answers, so only a short window is asked at a time."""
        start, size = 0, 16
        while start < len(points):
            window = slice(start, start + size)
            wrong = self._is_wrong(points[window], labels[window])
            end = start + (int(wrong.argmax()) if wrong.any() else len(wrong))
            if end > start:
                # The trees store none of these, but count them as uses of their nodes.
                run = slice(start, end)
                self.engine.learn_labels(points[run], labels[run], ids=names[run])
            size = min(2 * (end - start + 1), _LONGEST_WINDOW)
            if wrong.any():
                self._store(names[end], rows.take(np.array([end]))[0], points[end], labels[[end]])
            start = end + int(wrong.any())

    def _is_wrong(self, points: Array, labels: Array) -> Array:
        """Whether some tree, or a correction, gives each row another label."""
        forest = self.engine.forest
        if not forest.size:
            return np.ones(len(points), dtype=bool)
        truth, by_trees = numbers_of(labels, forest.classes), self.forest.explain(points)
        answers = numbers_of(by_trees.labels.ravel(), forest.classes).reshape(len(points), -1)
        wrong: Array = (answers != truth[:, None]).any(axis=1)
        rows, found, _ = self.corrections.match(points, by_trees)
        wrong[rows] |= numbers_of(self.corrections.labels[found], forest.classes) != truth[rows]
        return wrong

    def _store(
        self, name: Any, row: Array, point: Array, label: Array, is_new: bool = True
    ) -> None:
        """Keep one row as a correction, and in the trees too if it belongs there."""
        forest, corrections, size = self.engine.forest, self.corrections, self.engine.forest.size
        # The same row under another id, perhaps with other rounding, is replaced.
        reached = self.forest.explain(point[None]).ids[0].tolist() if size else []
        near = [corrections.ids[corrections.nearest(point[None])[0][0]]] if corrections else []
        twins = {n for n in [*reached, *near] if np.array_equal(self._inputs.get(n, ()), row)}
        point = self._point(next(iter(twins))) if twins else point
        is_repeat = is_new and not twins.isdisjoint(near) and self._has_label(near[0], label)
        is_node = name in self._inputs and name in forest.ids().tolist()
        if twins or name in self._inputs:
            corrections = corrections.without({name, *twins})
        self._inputs.setdefault(name, row.copy())
        # A class that `fit` gave no node needs ground of its own, and a full tree must evict.
        is_inserted = is_node or not twins.isdisjoint(reached) or self._room() < 1
        is_inserted = is_inserted or label.tolist()[0] not in self._trained
        if is_inserted:
            self.engine.learn_labels(point[None], label, ids=[name], is_new=is_new)
        elif is_new:
            with self.engine.lock.writing:
                forest.seen += 1
        if not is_repeat:
            number = int(numbers_of(label, forest.classes)[0])
            self.corrections = corrections.added(name, point, number, forest.classes)
        self._trim()
        if is_inserted and forest.size <= size:  # Some node was relabeled, replaced or evicted.
            self._promote()
            self._trained = self._trained_classes()

    def _trained_classes(self) -> set[Any]:
        forest = self.engine.forest
        chosen = [name in self._chosen for name in forest.ids().tolist()]
        return _held(forest.targets()[chosen], forest.classes)

    def _has_label(self, name: Any, label: Array) -> bool:
        stored = self.corrections.labels[[self.corrections.ids.index(name)]]
        return bool(numbers_of(label, stored)[0] == 0)

    def _room(self) -> float:
        """How many corrections `max_nodes` allows."""
        forest = self.engine.forest
        largest = max(map(forest.node_count, range(forest.settings.trees)))
        return (forest.settings.max_nodes or np.inf) - largest

    def _trim(self) -> None:
        if (excess := len(self.corrections) - self._room()) > 0:
            self.corrections = self.corrections.without(set(self.corrections.ids[: int(excess)]))

    def _point(self, name: Any) -> Array:
        corrections = self.corrections
        if name in corrections.ids:
            return np.asarray(corrections.points[corrections.ids.index(name)])
        return np.asarray(self.engine.forest.rows([name])[0])

    def declare(self, classes: Array | None) -> None:
        with self.engine.lock.updating:
            self._declare(classes)

    def _declare(self, classes: Array | None) -> None:
        if classes is not None and len(classes):
            with self.engine.lock.writing:
                self.engine.set_classes(united(self.engine.forest.classes, classes))

    def forget(self, ids: CoreIds) -> int:
        names = set(id_array(ids).tolist())
        with self._changing():
            count = len(names & self._inputs.keys())
            self.corrections = self.corrections.without(names)
            self.engine.forget(ids)
            self._promote()
        return count

    def relabel(self, ids: CoreIds, labels: Array) -> None:
        with self._changing():
            names = self._stored(ids)
            united(self.engine.forest.classes, labels)  # Refuses a mix of kinds.
            points = [self._point(name) for name in names]
            for row, name in enumerate(names):
                self._store(name, self._inputs[name], points[row], labels[[row]], is_new=False)

    def _promote(self) -> None:
        """Insert the corrections of any class that has lost its last node."""
        forest, corrections = self.engine.forest, self.corrections
        lost = ~np.isin(numbers_of(corrections.labels, forest.classes), forest.targets())
        if lost.any():
            ids = id_array(corrections.ids)[lost].tolist()
            points, labels = corrections.points[lost], corrections.labels[lost]
            self.engine.learn_labels(points, labels, ids=ids, is_new=False)
            self._trim()

    def rebuild(self, count: int, max_nodes: int | None) -> None:
        """Keep the nodes that `fit` chose, and learn the other nodes again, shuffled."""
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
            self._trim()

    def ids(self) -> Array:
        """Those of the nodes, then those of the other corrections."""
        corrections, ids = self.corrections, self.forest.example_ids_
        return id_array(list(dict.fromkeys(ids.tolist() + corrections.ids))) if corrections else ids

    def inputs(self, ids: CoreIds) -> Array:
        with self.engine.lock.between_updates:
            rows = [self._inputs[name] for name in self._stored(ids)]
        return np.stack(rows) if rows else np.empty((0, *self.row_shape), dtype=np.float32)

    def trees(self) -> list[BoundaryTree]:
        """The trees. If there are corrections, copies that have them as leaves."""
        with self.engine.lock.between_updates:
            forest, trees = self.engine.forest, self.forest.estimators_
            if not self.corrections:
                return trees
            names = forest.ids().tolist()
            extra = self.corrections.without(set(names))
            place = {name: row for row, name in enumerate(names + extra.ids)}
            shapes = [self.corrections.as_leaves(tree, place) for tree in trees]
            points = np.concatenate([forest.rows(), extra.points])
            targets = np.append(forest.targets(), numbers_of(extra.labels, forest.classes))
            copy = ForestEngine(forest.with_trees(points, targets, list(place), shapes))
        return [tree_of(copy, index) for index in range(len(trees))]

    def state(self) -> dict[str, Any]:
        with self.engine.lock.between_updates:
            ids, corrections = self.forest.example_ids_, self.corrections
            state = {
                "forest": write_state(self.forest),
                "inputs": self.inputs(as_ids(ids)),
                "chosen": np.array([name in self._chosen for name in ids.tolist()], dtype=bool),
                "temperature": self.temperature,
            }
            if corrections:
                inputs = self.inputs(corrections.ids)
                state["corrections"] = corrections.state(self.forest.classes_) | {"inputs": inputs}
            return state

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
        memory = cls(forest, inputs, chosen, temperature)
        if (saved := state.get("corrections")) is not None:
            memory._restore_corrections(saved)
        return memory

    def _restore_corrections(self, state: dict[str, Any]) -> None:
        forest, inputs = self.forest, state["inputs"]
        self.corrections = Corrections.from_state(state, forest.classes_, forest.n_features_in_)
        shape = (len(self.corrections), *self.row_shape)
        if inputs.shape != shape or inputs.dtype.kind not in "biuf":
            raise ValueError(f"the corrections' inputs must be numbers of shape {shape}")
        if not self._inputs or len(self.corrections) > self._room():
            raise ValueError("the corrections must have trees, and fit within max_nodes")
        for name, row in zip(self.corrections.ids, inputs, strict=True):
            self._inputs.setdefault(name, row.copy())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Holds the lock, and afterwards drops the inputs of examples that have gone."""
        with self.engine.lock.updating:
            before = self.engine.forest.targets(), self.engine.forest.classes
            self._trained = self._trained_classes()
            try:
                yield
            finally:
                forest = self.engine.forest
                for name in self._inputs.keys() - self.ids().tolist():
                    del self._inputs[name]
                    self._chosen.discard(name)
            had, has = _held(*before), _held(forest.targets(), forest.classes)
        if has and (lost := sorted(had - has)):
            warn(
                f"the model has no example left of the classes {lost!r:.200}, so it cannot answer "
                "with them: teach it other rows of those classes with partial_fit"
            )

    def _keep_inputs(self, rows: RowSource, position: dict[Any, int]) -> None:
        forest = self.engine.forest
        new = [name for name in forest.ids().tolist() if name not in self._inputs]
        try:
            if new:
                found = rows.take(np.array([position[name] for name in new]))
                self._inputs.update(zip(new, map(np.copy, found), strict=True))
        except BaseException:
            self.engine.forget(new)
            raise

    def _stored(self, ids: CoreIds) -> list[Any]:
        names, corrected = _listed(ids), set(self.corrections.ids)
        self.engine.forest.targets([n for n in names if n not in corrected])  # Refuses unknown ids.
        return names

    def _top(self, tree: int, place: dict[Any, int], max_nodes: int | None) -> TreeNodes:
        """The oldest nodes of a tree, as far as `fit` chose them; at least the root."""
        names = self.engine.forest.node_ids(tree).tolist()[:max_nodes]
        size = max(1, [*(name in self._chosen for name in names), False].index(False))
        rows = np.array([place[name] for name in names[:size]], dtype=np.int64)
        return TreeNodes(rows, self.engine.forest.node_parents(tree)[:size])


def _held(targets: Array, classes: Array) -> set[Any]:
    return set(classes[np.flatnonzero(np.bincount(targets))].tolist())


def _listed(ids: CoreIds) -> list[Any]:
    return list(id_array(ids).tolist())
