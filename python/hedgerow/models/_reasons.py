"""The parts of an explanation that are computed when first read."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hedgerow._core import reasons as core
from hedgerow._core.counting import Forest
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._contributions import Explainer, count_cells
from hedgerow.models._decisions import Decisions
from hedgerow.models._learner import Learner
from hedgerow.models._query import Query
from hedgerow.models.objectives import Numbers
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._restore import to_frame

ALL = sys.maxsize
# To explain one cell of a row costs about as much as to copy this many rows of one tree.
_COPIES_A_CELL = 8000
# So little is always done at once, or a program that keeps explanations would keep many copies.
_LITTLE_WORK = 64 * _COPIES_A_CELL


class Voters(NamedTuple):
    """By row, and then those for the answer before those against, the weightiest first."""

    rows: Ints
    slots: Ints
    is_against: Array
    weights: Floats
    distances: Floats
    serials: Ints

    def take(self, chosen: Any) -> "Voters":
        return Voters._make(part[chosen] for part in self)

    def first(self, count: int) -> Array:
        """Flags the first so many of each row and side."""
        groups = 2 * self.rows + self.is_against
        return np.asarray(np.arange(len(groups)) - np.searchsorted(groups, groups) < count)


class Shapley(NamedTuple):
    base: Floats
    contributions: Floats  # by row, output and one of the columns
    columns: Ints
    background: Ints  # slots
    serials: Ints


class Reasons:
    """They are those of the model as it was asked: the learner calls `settle` before it changes.

    Ids, labels and cells alone come from the model as it is, so that a forgotten row has none.
    """

    def __init__(
        self, query: Query, learner: Learner, answers: Array, ballots: list[Array]
    ) -> None:
        """Hold the reading lock. ``ballots`` are the nodes and their weights."""
        now = query.now
        self._learner, self._answers = learner, now.objective.encode(answers)
        given = now.objective, now.predictor, query.decide(now), now.rows
        self._model: Explainer | None = Explainer(*given, now.seed, query.threads)
        # They may be views of the caller's arrays.
        self._inputs = Inputs._make(x if x is None else x.copy() for x in query.inputs)
        self._ballots, self._serials = (query.points(), *ballots), now.rows.info.serials
        self.corrected, self.corrections = query.corrections()
        self._sources: dict[str, Any] | None = None
        self._shapley: Shapley | None = None
        self._voters: Voters | None = None
        learner.unread.add(self)

    def settle(self, forest: Forest, copy: Callable[[], Forest]) -> None:
        """This forest is about to change: find all now, or keep a copy if that is less work."""
        if self._model is None or self._model.predictor.forest is not forest:
            return
        work = _COPIES_A_CELL * max(count_cells(self._inputs), 8 * len(self._answers))
        if work <= max(forest.count * self._ballots[1].shape[1], _LITTLE_WORK):
            self._sources, self._shapley = self._find_sources(), self._find_shapley()
            self._voters, self._model = self._find_voters(np.arange(len(self._answers)), ALL), None
        else:
            predictor = replace(self._model.predictor, forest=copy())
            decisions = Decisions(predictor, self._model.decisions.each)
            model = replace(self._model, predictor=predictor, decisions=decisions, rows=None)
            vars(model)["background"] = self._model.background
            self._model, self._serials = model, self._serials.copy()

    def sources(self) -> dict[str, Any]:
        with self._learner.lock.reading:
            return self._find_sources()

    def shapley(self) -> tuple[Shapley, Array]:
        """With the ids of the background rows."""
        with self._learner.lock.reading:
            found = self._find_shapley()
            slots = self._present(found.background, found.serials)
            ids = self._learner.current.rows.info.ids[slots[slots >= 0]]
        return found, ids

    def voters(
        self, rows: Ints, most: int, *, with_cells: bool
    ) -> tuple[Voters, Array, Array, Any]:
        """Those that are still stored, with their ids, their labels and perhaps their cells."""
        with self._learner.lock.reading:
            now, found = self._learner.current, self._find_voters(rows, most)
            slots = self._present(found.slots, found.serials)
            found, slots, info = found.take(slots >= 0), slots[slots >= 0], now.rows.info
            table = now.rows.store.take(slots) if with_cells else None
            ids, labels = info.ids[slots], now.objective.decode(info.targets[slots])
        return found, ids, labels, table if table is None else to_frame(table)

    def _present(self, slots: Ints, serials: Ints) -> Ints:
        """Where these rows are now, or -1."""
        rows = self._learner.current.rows
        info = rows.info
        is_within = slots.max(initial=0) < rows.size
        if is_within and info.weights[slots].all() and (info.serials[slots] == serials).all():
            return slots
        held = rows.slots()
        return np.append(held, -1)[pd.Index(info.serials[held]).get_indexer(pd.Index(serials))]

    def _find_sources(self) -> dict[str, Any]:
        if self._sources is None:
            assert self._model is not None
            given = self._inputs, self._ballots[0], self._answers, self.corrected
            self._sources = self._model.sources(*given)
        return self._sources

    def _find_shapley(self) -> Shapley:
        if self._shapley is None:
            model = self._model
            assert model is not None
            slots, objective = model.background[0], model.objective
            base, parts = model.contributions(self._inputs, self._answers)
            if len(rows := self.corrected):  # No column had a say in these.
                answers = self._answers[rows]
                values = model.values(self._inputs.take(rows), len(rows))
                base[rows] = objective.explained(objective.corrected(values, answers), answers)
                parts[rows] = 0
            self._shapley = Shapley(base, parts, model.columns, slots, self._serials[slots])
        return self._shapley

    def _find_voters(self, rows: Ints, most: int) -> Voters:
        if (model := self._model) is None:
            assert self._voters is not None
            return self._voters.take(np.isin(self._voters.rows, rows) & self._voters.first(most))
        is_corrected = np.isin(self.corrected, rows)
        voted = np.setdiff1d(rows, self.corrected)
        answers = None if isinstance(model.objective, Numbers) else self._answers[voted]
        points, nodes, weights = (part[voted] for part in self._ballots)
        forest, threads = model.predictor.forest, model.threads
        parts = core.voters(forest, points, nodes, weights, answers, most, threads)
        found = Voters(voted[parts[0]], *parts[1:], self._serials[parts[1]])
        if len(own := self.corrected[is_corrected]):
            slots, at = self.corrections[is_corrected], np.searchsorted(found.rows, own)
            news: Any = own, slots, 0, 1, 0, self._serials[slots]
            found = Voters._make(np.insert(x, at, new) for x, new in zip(found, news, strict=True))
        return found
