"""What a trained model remembers: a forest of embeddings, and the input behind each example."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from hedgerow import BoundaryForestClassifier
from hedgerow._arguments import finite_number
from hedgerow._types import Array, Floats
from hedgerow._wording import warn
from hedgerow.forest._ids import CoreIds, as_ids
from hedgerow.forest._labels import numbers_of, united
from hedgerow.forest._order import is_superseded, shuffled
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
) -> BoundaryForestClassifier:
    forest = BoundaryForestClassifier(
        len(shapes), max_children=None, max_nodes=max_nodes, random_state=seed % 2**32
    )
    forest._adopt(points, labels, ids, shapes)
    # Each class has a node at the top whenever it arrives, so a sorted stream does little harm.
    forest._model.warned.add("sorted")
    return forest


class Memory:
    """The forest's lock guards the inputs too, so that readers and forks see them agree."""

    def __init__(
        self, forest: BoundaryForestClassifier, inputs: Array, chosen: Array, temperature: float
    ) -> None:
        self.forest, self.temperature = forest, temperature
        self.row_shape = inputs.shape[1:]
        self._model = forest._model
        self._inputs = dict(zip(forest.example_ids_.tolist(), map(np.copy, inputs), strict=True))
        # The ids that `fit` selected, as opposed to those that a stream left behind.
        self._chosen = set(forest.example_ids_[chosen].tolist())

    def learn(
        self, rows: Rows, points: Array, labels: Array, ids: CoreIds | None, declared: Array | None
    ) -> None:
        with self._changing():
            seen = self._model.forest.seen
            names = range(seen, seen + len(rows)) if ids is None else _listed(ids)
            position = dict(zip(names, range(len(rows)), strict=True))
            # A stored row that comes again may be embedded with other rounding.
            for name in position.keys() & self._inputs.keys():
                if np.array_equal(rows.take(np.array([position[name]]))[0], self._inputs[name]):
                    points[position[name]] = self._model.forest.rows([name])[0]
            try:
                self.forest._absorb(self._model, points, labels, ids, declared=declared)
            finally:
                self._keep_inputs(rows, position)

    def declare(self, classes: Array | None) -> None:
        if classes is not None and len(classes):
            with self._model.writing:
                core = self._model.forest
                both = united(core.classes, classes)
                core.set_classes(both, numbers_of(core.classes, both))

    def forget(self, ids: CoreIds) -> int:
        with self._changing():
            return self._model.forest.forget(ids, 1)

    def relabel(self, ids: CoreIds, labels: Array) -> None:
        with self._changing():
            points = self._model.forest.rows(ids)
            self.forest._absorb(self._model, points, labels, ids, is_new=False)

    def rebuild(self, count: int, max_nodes: int | None) -> None:
        """Keep the nodes that `fit` chose, and learn the other examples again, shuffled."""
        with self._changing():
            old = self._model.forest
            if not old.size:
                return
            points, targets, ids = old.rows(), old.targets(), old.ids()
            place = {name: row for row, name in enumerate(ids.tolist())}
            tops = [self._top(t % old.settings.trees, place, max_nodes) for t in range(count)]
            kept, shapes = distinct_rows(tops)
            labels, seed = old.classes[targets], old.settings.seed
            draft = adopt(points[kept], labels[kept], ids[kept], shapes, max_nodes, seed)
            new = draft._model.forest
            new.set_classes(old.classes, numbers_of(new.classes, old.classes))
            new.set_history(old.history())
            rest = ~is_superseded(points, targets)
            rest[kept] = False
            order = shuffled(points, seed + old.seen)
            if rest.any():
                new.learn(points, targets, as_ids(ids), order[rest[order]], False, 1, None)
            self._model.forest, self._model.memo = new, {}
            self.forest.set_params(n_estimators=count, max_nodes=max_nodes)

    def inputs(self, ids: CoreIds) -> Array:
        with self._model.reading:
            self._model.forest.targets(ids)  # Refuses an unknown id, as the forest does.
            rows = [self._inputs[name] for name in _listed(ids)]
        return np.stack(rows) if rows else np.empty((0, *self.row_shape), dtype=np.float32)

    def shares(self, points: Array) -> tuple[Floats, Array]:
        """Scores that sum to 1 and are largest for the forest's answer, and their classes."""
        with self._model.reading:
            core = self._model.forest
            classes, question = core.classes, self.forest._question(core, points)
            if core.settings.trees > 1:
                return core.fractions(*question), classes
            answers, nodes, labels = (
                core.winners(*question),
                core.node_rows(0),
                core.node_targets(0),
            )
        distances = class_distances(points, nodes, labels, len(classes))
        return graded(distances, answers, self.temperature), classes

    def state(self) -> dict[str, Any]:
        with self._model.reading:
            ids = self.forest.example_ids_
            return {
                "forest": self.forest._get_state(),
                "inputs": self.inputs(as_ids(ids)),
                "chosen": np.array([name in self._chosen for name in ids.tolist()], dtype=bool),
                "temperature": self.temperature,
            }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        forest = BoundaryForestClassifier._from_state(state["forest"], {})
        forest._check_parameters()
        forest._check_structure(forest._model)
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
        with self._model.writing:
            before = self._model.forest.targets(), self._model.forest.classes
            try:
                yield
            finally:
                core = self._model.forest
                for name in self._inputs.keys() - core.ids().tolist():
                    del self._inputs[name]
                    self._chosen.discard(name)
            had, has = _held(*before), _held(core.targets(), core.classes)
        if has and (lost := sorted(had - has)):
            warn(
                f"the model has no example left of the classes {lost!r:.200}, so it cannot answer "
                "with them: teach it other rows of those classes with partial_fit"
            )

    def _keep_inputs(self, rows: Rows, position: dict[Any, int]) -> None:
        core = self._model.forest
        new = [name for name in core.ids().tolist() if name not in self._inputs]
        try:
            if new:
                found = rows.take(np.array([position[name] for name in new]))
                self._inputs.update(zip(new, map(np.copy, found), strict=True))
        except BaseException:
            core.forget(new, 1)
            raise

    def _top(self, tree: int, place: dict[Any, int], max_nodes: int | None) -> Layout:
        """The oldest nodes of a tree, as far as `fit` chose them; at least the root."""
        names = self._model.forest.node_ids(tree).tolist()[:max_nodes]
        size = max(1, [*(name in self._chosen for name in names), False].index(False))
        rows = np.array([place[name] for name in names[:size]], dtype=np.int64)
        return Layout(rows, self._model.forest.node_parents(tree)[:size])


def _held(targets: Array, classes: Array) -> set[Any]:
    return set(classes[np.flatnonzero(np.bincount(targets))].tolist())


def _listed(ids: CoreIds) -> Sequence[Any]:
    return ids.tolist() if isinstance(ids, np.ndarray) else ids
