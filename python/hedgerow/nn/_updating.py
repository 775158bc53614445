"""Changing what a trained model stores: learning rows, forgetting, relabeling and rebuilding."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hedgerow._arguments import draw_seed
from hedgerow._core import forest as core
from hedgerow._ids import CoreIds, id_array
from hedgerow._labels import numbers_of, united
from hedgerow._types import Array
from hedgerow._wording import warn
from hedgerow.nn._memory import Memory, distinct_rows
from hedgerow.nn._rows import RowSource
from hedgerow.nn._selection import TreeNodes

_LONGEST_WINDOW = 1024


class _Verdicts(NamedTuple):
    """How the model does on some labeled rows."""

    trees_agree: Array  # every tree gives the row its label
    is_wrong: Array  # a correction gives it another, or none answers and some tree does
    ratios: Array  # these two as in `Reach`
    outcomes: Array


class Updater:
    """Makes one change to a memory, under its lock."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._engine = memory, memory.engine
        self._inputs, self._chosen = memory._inputs, memory._chosen
        self._trained: set[Any] = set()  # the classes of the nodes that `fit` chose

    def learn(
        self,
        rows: RowSource,
        points: Array,
        sketches: Array,
        labels: Array,
        ids: CoreIds | None,
        declared: Array | None,
    ) -> None:
        core.check_values(points)
        with self._changing():
            forest = self._engine.forest
            united(forest.classes, labels, declared)  # Refuses a mix of kinds.
            names = id_array(forest.seen + np.arange(len(rows)) if ids is None else ids).tolist()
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
                self._learn_in_order(rows, points, sketches, labels, names)
            finally:
                self._keep_inputs(rows, position)

    def declare(self, classes: Array | None) -> None:
        with self._engine.lock.updating:
            self._declare(classes)

    def forget(self, ids: CoreIds) -> int:
        names = set(id_array(ids).tolist())
        with self._changing():
            count = len(names & self._inputs.keys())
            self._memory.corrections = self._memory.corrections.without(names)
            self._engine.forget(ids)
            self._promote()
        return count

    def relabel(self, ids: CoreIds, labels: Array) -> None:
        with self._changing():
            names = self._memory.stored(ids)
            united(self._engine.forest.classes, labels)  # Refuses a mix of kinds.
            points = [self._point(name) for name in names]
            for row, name in enumerate(names):
                self._store(name, self._inputs[name], points[row], labels[[row]], is_new=False)

    def rebuild(self, count: int, max_nodes: int | None) -> None:
        """Keep the nodes that `fit` chose, and learn the other nodes again, shuffled."""
        with self._changing():
            old = self._engine.forest
            if not old.size:
                return
            place = {name: row for row, name in enumerate(old.ids().tolist())}
            tops = [self._top(t % old.settings.trees, place, max_nodes) for t in range(count)]
            seed = draw_seed(old.settings.seed % 2**32)
            changed = {"trees": count, "max_nodes": max_nodes or 0, "seed": seed}
            settings = core.Settings(**old.settings.as_dict() | changed)
            self._engine.rebuild(settings=settings, metric=old.metric, kept=distinct_rows(tops))
            self._trim()

    def _learn_in_order(
        self, rows: RowSource, points: Array, sketches: Array, labels: Array, names: list[Any]
    ) -> None:
        """Each wrong row changes the later answers, so only a short window is asked at a time."""
        memory, start, size = self._memory, 0, 16

        def judge(some: slice) -> _Verdicts:
            return self._judge(points[some], sketches[some], labels[some])

        # Of errors alone, each is kept: a row that its neighbor mends can be taken by a later one.
        keeps_all = memory.corrections.reach.limit > 0 and all(
            judge(slice(end)).is_wrong.all() for end in (size, None)
        )
        while start < len(points):
            verdicts = judge(slice(start, start + size))
            reach, is_kept = memory.corrections.reach, verdicts.is_wrong | keeps_all
            if not reach.limit:  # The radius of near copies can shrink, and leave such a row.
                is_kept |= ~verdicts.trees_agree
            count = int(is_kept.argmax()) if is_kept.any() else len(is_kept)
            # The trees store none of these, but count them as uses of their nodes.
            if len(used := start + np.flatnonzero(verdicts.trees_agree[:count])):
                self._engine.teach(points[used], labels[used], ids=[names[k] for k in used])
            self._count(count - len(used))
            end, size = start + count, min(2 * (count + 1), _LONGEST_WINDOW)
            reach = reach.noting(verdicts.ratios[: count + 1], verdicts.outcomes[: count + 1])
            if is_kept.any():
                self._store(names[end], rows.take(np.array([end]))[0], points[end], labels[[end]])
                reach, end = reach.revised(), end + 1
            memory.corrections, start = replace(memory.corrections, reach=reach), end

    def _judge(self, points: Array, sketches: Array, labels: Array) -> _Verdicts:
        classes, corrections = self._engine.forest.classes, self._memory.corrections
        ratios, outcomes = np.full(len(points), np.inf), np.zeros((len(points), 2), dtype=bool)
        agree, wrong = np.zeros(len(points), dtype=bool), np.ones(len(points), dtype=bool)
        if self._engine.forest.size:
            truth, by_trees = numbers_of(labels, classes), self._engine.explain(points)
            answers = numbers_of(by_trees.labels.ravel(), classes).reshape(len(points), -1)
            share = (answers == truth[:, None]).mean(axis=1)
            agree, wrong, outcomes[:, 0] = share == 1, share < 1, share > 0.5
            if corrections:
                found, ratios, is_reached = corrections.match(points, sketches, by_trees)
                outcomes[:, 1] = numbers_of(corrections.labels[found], classes) == truth
                wrong = np.where(is_reached, ~outcomes[:, 1], wrong)
        return _Verdicts(agree, wrong, ratios, outcomes)

    def _count(self, rows: int) -> None:
        """Count rows that the trees are not shown."""
        with self._engine.lock.writing:
            self._engine.forest.seen += rows

    def _store(
        self, name: Any, row: Array, point: Array, label: Array, is_new: bool = True
    ) -> None:
        """Keep one row as a correction, and in the trees too if it belongs there."""
        forest, corrections = self._engine.forest, self._memory.corrections
        size = forest.size
        # The same row under another id, perhaps with other rounding, is replaced.
        reached = self._engine.explain(point[None]).ids[0].tolist() if size else []
        sketch = corrections.sketcher(row[None])
        near = [corrections.ids[corrections.by_sketch.query(sketch)[0][0]]] if corrections else []
        twins = {n for n in [*reached, *near] if np.array_equal(self._inputs.get(n, ()), row)}
        point = self._point(min(twins, key=str)) if twins else point
        is_repeat = is_new and not twins.isdisjoint(near) and self._has_label(near[0], label)
        is_node = name in self._inputs and name in forest.ids().tolist()
        if twins or name in self._inputs:
            corrections = corrections.without({name, *twins})
        self._inputs.setdefault(name, row.copy())
        # A class that `fit` gave no node needs ground of its own, and a full tree must evict.
        is_inserted = is_node or not twins.isdisjoint(reached) or self._memory.room() < 1
        is_inserted = is_inserted or label.tolist()[0] not in self._trained
        if is_inserted:
            self._engine.teach(point[None], label, ids=[name], is_new=is_new)
        elif is_new:
            self._count(1)
        if not is_repeat:
            self._memory.corrections = corrections.added(name, row, point, label, forest.classes)
        self._trim()
        if is_inserted and forest.size <= size:  # Some node was relabeled, replaced or evicted.
            self._promote()
            self._trained = self._trained_classes()

    def _trained_classes(self) -> set[Any]:
        forest = self._engine.forest
        chosen = [name in self._chosen for name in forest.ids().tolist()]
        return _held(forest.targets()[chosen], forest.classes)

    def _has_label(self, name: Any, label: Array) -> bool:
        stored = self._memory.corrections.labels[[self._memory.corrections.ids.index(name)]]
        return bool(numbers_of(label, stored)[0] == 0)

    def _trim(self) -> None:
        corrections = self._memory.corrections
        if (excess := len(corrections) - self._memory.room()) > 0:
            self._memory.corrections = corrections.without(set(corrections.ids[: int(excess)]))

    def _point(self, name: Any) -> Array:
        corrections = self._memory.corrections
        if name in corrections.ids:
            return np.asarray(corrections.points[corrections.ids.index(name)])
        return np.asarray(self._engine.forest.rows([name])[0])

    def _declare(self, classes: Array | None) -> None:
        if classes is not None and len(classes):
            with self._engine.lock.writing:
                self._engine.set_classes(united(self._engine.forest.classes, classes))

    def _promote(self) -> None:
        """Insert the corrections of any class that has lost its last node."""
        forest, corrections = self._engine.forest, self._memory.corrections
        lost = ~np.isin(numbers_of(corrections.labels, forest.classes), forest.targets())
        if lost.any():
            ids = id_array(corrections.ids)[lost].tolist()
            points, labels = corrections.points[lost], corrections.labels[lost]
            self._engine.teach(points, labels, ids=ids, is_new=False)
            self._trim()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Holds the lock, and afterwards drops the inputs of examples that have gone."""
        with self._engine.lock.updating:
            before = self._engine.forest.targets(), self._engine.forest.classes
            self._trained = self._trained_classes()
            try:
                yield
            finally:
                forest = self._engine.forest
                for name in self._inputs.keys() - self._memory.ids().tolist():
                    del self._inputs[name]
                    self._chosen.discard(name)
            had, has = _held(*before), _held(forest.targets(), forest.classes)
        if has and (lost := sorted(had - has)):
            warn(
                f"the model has no example left of the classes {lost!r:.200}, so it cannot answer "
                "with them: teach it other rows of those classes with partial_fit"
            )

    def _keep_inputs(self, rows: RowSource, position: dict[Any, int]) -> None:
        forest = self._engine.forest
        new = [name for name in forest.ids().tolist() if name not in self._inputs]
        try:
            if new:
                found = rows.take(np.array([position[name] for name in new]))
                self._inputs.update(zip(new, map(np.copy, found), strict=True))
        except BaseException:
            self._engine.forget(new)
            raise

    def _top(self, tree: int, place: dict[Any, int], max_nodes: int | None) -> TreeNodes:
        """The oldest nodes of a tree, as far as `fit` chose them; at least the root."""
        names = self._engine.forest.node_ids(tree).tolist()[:max_nodes]
        size = max(1, [*(name in self._chosen for name in names), False].index(False))
        rows = np.array([place[name] for name in names[:size]], dtype=np.int64)
        return TreeNodes(rows, self._engine.forest.node_parents(tree)[:size])


def _held(targets: Array, classes: Array) -> set[Any]:
    return set(classes[np.flatnonzero(np.bincount(targets))].tolist())
