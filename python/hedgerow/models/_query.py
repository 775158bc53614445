"""Rows that are put to a fitted model, and the way from them to their answers."""

from typing import Any, NamedTuple

import numpy as np

from hedgerow._core import model as core
from hedgerow._core.reasons import nearest
from hedgerow._locks import ModelLock
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._corrections import match
from hedgerow.models._decisions import Decide, Decision
from hedgerow.models._fitted import Fitted
from hedgerow.models._novelty import STRANGE
from hedgerow.models.objectives import Classes, Objective
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._table import Table

_MOST_SEARCHED = 20_000
_NONE = np.arange(0)
NO_INPUTS = Inputs(None, None, None, None)


class Answers(NamedTuple):
    """Calibrated values, and what the stated rates need besides."""

    objective: Objective
    values: Floats
    spreads: Floats
    distances: Floats
    parts: list[tuple[Decision, Ints]]  # each with its rows
    corrected: Ints


class Query:
    """Rows, and the fitted model that they were read for.

    Where it can, it puts off making a table of them, so they must not change meanwhile.
    """

    def __init__(
        self, lock: ModelLock, now: Fitted, decide: Decide, X: Any, owner: str, n_jobs: object
    ) -> None:
        self.reading, self.now, self.decide = lock.reading, now, decide
        self._points: Array | None = None
        reader, self.schema = now.direct_reader(owner), now.rows.store.schema
        if not (found := reader and reader.read(X)):
            self.schema = (X := now.read(X, owner)).schema
            found = now.predictor.encoder.inputs(X) if len(X) else NO_INPUTS, len(X)
        self._given, (self.inputs, self.count) = (X, owner), found
        self.threads = resolve_threads(n_jobs, self.count)

    def points(self) -> Array:
        if self._points is None:
            predictor = self.now.predictor
            if not self.count:
                return predictor.forest.points(_NONE)
            self._points = predictor.projection.apply(self.inputs, self.count, self.threads)
        return self._points

    def ballots(self) -> list[Array]:
        """By row and tree: the node that answers, its distance and its weight. Hold ``reading``."""
        wanted, native = core.BALLOTS | core.POINTS, self.decide(self.now).native
        *found, self._points = native.answer(self.inputs, self.count, wanted, self.threads)
        return found

    def corrections(self) -> tuple[Ints, Ints]:
        """The rows that a correction answers, and its slot for each. Hold ``reading``."""
        if not self.now.predictor.forest.has_corrections:
            return _NONE, _NONE
        rows, slots, close = self.now.predictor.forest.match(self.points())
        slots = match(self.now, self.table().take(rows), slots, close) if len(rows) else slots
        return rows[slots >= 0], slots[slots >= 0]

    def table(self) -> Table:
        return self.now.read(*self._given)

    def _answer(self, wanted: int) -> tuple[list[Array], Ints]:
        """The core's results, with the first corrected, and the rows that corrections answer."""
        now, native = self.now, self.decide(self.now).native
        if not now.predictor.forest.has_corrections:
            return native.answer(self.inputs, self.count, wanted, self.threads), _NONE
        found = native.answer(self.inputs, self.count, wanted | core.POINTS, self.threads)
        self._points = found.pop()
        rows, slots = self.corrections()
        if len(rows):
            native.correct(found[0], rows, now.objective.for_core(now.rows.info.targets[slots]))
        return found, rows

    def predictions(self) -> Array:
        """What ``predict`` gives. For classes, the vote may stop early."""
        with self.reading:
            objective = self.now.objective
            if not isinstance(objective, Classes):
                return objective.answers(self._answer(core.VALUES)[0][0])
            labels: Array = objective.classes[self._answer(core.WINNERS)[0][0]]
            return labels

    def values(self) -> Floats:
        with self.reading:
            return self._answer(core.VALUES)[0][0]

    def answers(self) -> Answers:
        with self.reading:
            (values, spreads, distances), corrected = self._answer(core.VALUES | core.VOTE)
            parts = self.decide(self.now).parts(self.inputs, self.count)
            return Answers(self.now.objective, values, spreads, distances, parts, corrected)

    def novelty(self) -> Floats:
        """Hold ``reading``, with the kept rows up to date."""
        votes = self.now.predictor.votes(self.points(), self.now.objective, self.threads)
        novelties = self.now.novelty(self.inputs, votes, self.table)
        novelties[self.corrections()[0]] = 0
        return novelties

    def unknown(self) -> Array:
        """As `novelty`, for whether each row is beyond its limit."""
        now, novelties = self.now, self.novelty()
        reject, is_unknown = now.predictor.calibration.reject, np.empty(self.count, bool)
        for decision, rows in self.decide(now).parts(self.inputs, self.count):
            is_unknown[rows] = novelties[rows] > decision.calibrator.novelty_limit(reject)
        # Trees keep no node for rows that they answer rightly, so a common row may be far from all.
        if len(far := np.flatnonzero(is_unknown & (novelties < STRANGE))):
            among = now.rows.slots()[-_MOST_SEARCHED:]
            found = nearest(now.predictor.forest, self.points()[far], among, 1, self.threads)
            is_unknown[far] = found[0][:, 0] > 0
        return is_unknown
