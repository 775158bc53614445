"""The parts of an explanation that are computed when first read."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._core import reasons as core
from hedgerow._core.counting import Forest
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._contributions import Explainer, count_cells
from hedgerow.models._learner import Learner
from hedgerow.models._query import Query
from hedgerow.models._rows import RowInfo
from hedgerow.models.objectives import Numbers
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._keys import cell_keys, mixed
from hedgerow.tables._restore import to_frame

ALL = sys.maxsize
# To explain one cell of a row costs about as much as to copy this many rows of one tree.
_COPIES_A_CELL = 8000
# So little is always done at once, or a program that keeps explanations would keep many copies.
_LITTLE_WORK = 64 * _COPIES_A_CELL


class Reasons:
    """They are those of the model as it was asked: the learner calls `settle` before it changes.

    Ids, labels and cells alone come from the model as it is, so that a forgotten row has none.
    """

    def __init__(
        self, query: Query, learner: Learner, answers: Array, nodes: Array, weights: Floats
    ) -> None:
        """Hold the reading lock. ``nodes`` and their ``weights`` are by row and tree."""
        now, (rows, slots) = query.now, query.corrections()
        self._learner, self._answers = learner, now.objective.encode(answers)
        self._model: Explainer | None = Explainer(now, query.decide(now), query.threads)
        # They may be views of the caller's arrays.
        self._inputs = Inputs._make(x if x is None else x.copy() for x in query.inputs)
        self.corrected, self.corrections = rows, np.full(len(answers), -1)
        self.corrections[rows] = slots
        self._ballots = query.points(), nodes, weights.copy(), self.corrections
        self._marks: Callable[[Any], Ints] = partial(_marks, now.rows.info)
        self._found: dict[str, Any] = {}
        learner.unread.add(self)

    def settle(self, forest: Forest, copy: Callable[[], Forest]) -> None:
        """This forest is about to change: find all now, or keep a copy if that is less work."""
        if self._model is None or self._model.predictor.forest is not forest:
            return
        work = _COPIES_A_CELL * max(count_cells(self._inputs), 8 * len(self._answers))
        if work <= max(forest.count * self._ballots[1].shape[1], _LITTLE_WORK):
            found = {name: self._part(name) for name in ("sources", "shapley")}
            self._found, self._model = found | {"voters": self._voters(slice(None), ALL)}, None
            del self._marks  # It would keep the rows alive.
        else:
            self._marks = self._marks(slice(None)).take
            self._model.move_to(copy())

    def sources(self) -> Any:
        with self._learner.lock.reading:
            return self._part("sources")

    def shapley(self) -> tuple[Floats, Floats, Ints, Array]:
        """The base, the contributions, their columns, and the ids of the background rows."""
        with self._learner.lock.reading:
            base, parts, columns, *background = self._part("shapley")
            slots = self._present(*background)
            return base, parts, columns, self._learner.current.rows.info.ids[slots[slots >= 0]]

    def voters(self, rows: slice, most: int, *, with_cells: bool) -> tuple[Array, Array, Any, Any]:
        """Those that are still stored, with their ids, their labels and perhaps their cells."""
        with self._learner.lock.reading:
            now, found = self._learner.current, self._voters(rows, most)
            slots = self._present(found["slot"], found["mark"])
            kept, info, decode = np.flatnonzero(slots >= 0), now.rows.info, now.objective.decode
            found, slots = found.take(kept), slots[kept]
            table = now.rows.store.take(slots) if with_cells else None
            ids, targets = info.ids[slots], info.targets[slots]
        # pandas is slow to take in strings, so it gets each class once.
        codes, used = pd.factorize(targets) if targets.ndim == 1 else (None, targets)
        labels = decode(used) if codes is None else pd.Series(decode(used)).array.take(codes)
        return found, ids, labels, table if table is None else to_frame(table)

    def _present(self, slots: Ints, marks: Ints) -> Ints:
        """Where these rows are now, or -1."""
        rows = self._learner.current.rows
        info = rows.info
        is_within = slots.max(initial=0) < rows.size
        if is_within and info.weights[slots].all() and (_marks(info, slots) == marks).all():
            return slots
        held = rows.slots()
        return np.append(held, -1)[pd.Index(_marks(info, held)).get_indexer(pd.Index(marks))]

    def _part(self, name: str) -> Any:
        if name not in self._found and (model := self._model):
            given = self._inputs, self._answers, self.corrected
            if name == "sources":
                self._found[name] = model.sources(*given)
            else:
                slots = model.background[0]
                self._found[name] = *model.shapley(*given), slots, self._marks(slots)
        return self._found[name]

    def _voters(self, rows: slice, most: int) -> Array:
        """As `core.voters` gives them."""
        if (model := self._model) is None:
            found: Array = self._found["voters"]
            return found[
                np.isin(found["row"], range(len(self._answers))[rows]) & (found["rank"] < most)
            ]
        answers = None if isinstance(model.objective, Numbers) else self._answers[rows]
        points, nodes, weights, corrections = (part[rows] for part in self._ballots)
        given = model.predictor.forest, points, nodes, weights, corrections, answers
        found = core.voters(*given, most, model.threads)
        found["mark"] = self._marks(found["slot"])
        return found


def _marks(info: RowInfo, slots: Any) -> Ints:
    """For each row, a hash that lasts until it is relabeled."""
    targets = np.c_[info.targets[slots]]
    keys = cell_keys(targets) @ mixed(np.arange(1, 1 + targets.shape[1], dtype=np.uint64))
    return np.asarray(info.serials[slots] + keys.view(np.int64))
