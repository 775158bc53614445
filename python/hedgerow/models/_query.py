"""Rows that are put to a fitted model, and the way from them to their answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hedgerow._core import counting
from hedgerow._core import model as core
from hedgerow._locks import ModelLock
from hedgerow._threads import resolve_threads
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._calibration import Calibrator
from hedgerow.models._fitted import Fitted
from hedgerow.models._mapping import Mapping, Rule
from hedgerow.models._predictor import Predictor
from hedgerow.models._trees import Votes
from hedgerow.models.objectives import Objective, Scores
from hedgerow.tables._direct import DirectReader
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._schema import Schema
from hedgerow.tables._table import Table, read_table

_NONE = np.arange(0)
NO_INPUTS = Inputs(None, None, None, None)


def read_rows(now: Fitted, X: Any, owner: str) -> Table:
    """With the columns of a fitted model."""
    schema, hints = now.rows.store.schema, now.predictor.encoder.hints()
    return read_table(X, schema, owner=owner, hints=hints)


def as_one_row(x: Any, schema: Schema) -> Any:
    """A row that came alone, as a table. Anything else stays as it is."""
    if isinstance(x, str):
        return [x]
    if isinstance(x, pd.Series) and schema.names and set(schema.names) <= set(x.index):
        return x.to_frame().T.infer_objects()
    if hasattr(x, "tocsr"):
        return x.reshape(-1, x.shape[-1])
    if isinstance(x, list | tuple) or getattr(x, "ndim", 0) == 1:
        cells = list(x)
        is_cell = [isinstance(cell, str) or not np.iterable(cell) for cell in cells]
        if any(is_cell) and schema.source != "text":
            return [cells]
    return x


@dataclass(frozen=True, eq=False)
class Decision:
    """A calibrator with the estimator's parameters applied: how to vote, and what votes mean."""

    objective: Objective
    calibrator: Calibrator
    voting: Rule | None = None
    offsets: Floats | None = None  # on the log odds of the classes

    @cached_property
    def rule(self) -> counting.VotingRule:
        return counting.VotingRule(*self.voting or Rule())

    @cached_property
    def mapping(self) -> Mapping:
        return self.calibrator.mapping(self.objective, self.offsets)

    @cached_property
    def scores(self) -> Scores:
        return self.calibrator.scores(self.objective, self.offsets)


Decide = Callable[[Fitted, Calibrator], Decision]
Decisions = dict[Calibrator, Decision]


def calibration_arrays(predictor: Predictor, decisions: Decisions) -> dict[str, Array]:
    """As cpp/model/predictor.hpp takes them."""
    calibration = predictor.calibration
    group = calibration.group_input if calibration.familiar else -1
    time = calibration.time_input if calibration.later else -1
    arrays = {
        "split": np.array([group, time], np.int32),
        "last_time": np.array([calibration.last_time]),
    }
    for kind, calibrator in calibration.calibrators().items():
        decision = decisions[calibrator]
        own = decision.mapping.arrays(predictor.units, decision.voting)
        arrays |= {f"{kind}.{name}": array for name, array in own.items()}
    return arrays


def decisions_of(now: Fitted, decide: Decide) -> Decisions:
    if not now.rows.count:
        raise ValueError("the model has no examples left")
    return {own: decide(now, own) for own in now.predictor.calibration.calibrators().values()}


def native_predictor(predictor: Predictor, decisions: Decisions) -> core.Predictor:
    """From `Inputs` to answers, before any correction. The forest must not change during a call."""
    networks = predictor.networks.predictor if predictor.networks else None
    arrays = calibration_arrays(predictor, decisions)
    return core.Predictor(predictor.projection, networks, predictor.forest, arrays)


class Answers(NamedTuple):
    """Calibrated values, and what the stated rates need besides."""

    objective: Objective
    values: Floats
    spreads: Floats
    distances: Floats
    parts: list[tuple[Decision, Any]]  # each with its rows
    corrected: Ints


class Query:
    """Rows, and the fitted model that they were read for.

    `points` needs no lock. Hold ``reading`` for all else.
    """

    __slots__ = ("_points", "_table", "count", "inputs", "lock", "now", "reading", "threads")

    def __init__(
        self, lock: ModelLock, now: Fitted, table: Table, threads: int, points: Array | None = None
    ) -> None:
        self.lock, self.now, self.threads, self.count = lock, now, threads, len(table)
        self.inputs = (
            now.predictor.encoder.inputs(table) if self.count and points is None else NO_INPUTS
        )
        self._table: Table | tuple[Any, str] = table
        self._points, self.reading = points, lock.reading

    @classmethod
    def read(cls, lock: ModelLock, now: Fitted, X: Any, owner: str, n_jobs: object) -> "Query":
        """Where it can, it puts off making a table of ``X``, which must then not change."""
        predictor, schema = now.predictor, now.rows.store.schema
        read_for, reader = predictor.memo.get("reader", (None, None))
        if read_for is not schema:
            is_same = schema.layout == predictor.encoder.schema_.layout
            reader = DirectReader(predictor.encoder, owner) if is_same else None
            predictor.memo["reader"] = schema, reader
        if reader and (found := reader.read(X)):
            query = cls.__new__(cls)
            query.lock, query.now, query._table, query._points = lock, now, (X, owner), None
            (query.inputs, query.count), query.reading = found, lock.reading
        else:
            query = cls(lock, now, read_rows(now, X, owner), 1)
        # One row never pays for a thread, so it skips asking the system about cores.
        query.threads = 1 if query.count == 1 else resolve_threads(n_jobs)
        return query

    @property
    def table(self) -> Table:
        if isinstance(self._table, tuple):
            self._table = read_rows(self.now, *self._table)
        return self._table

    def points(self) -> Array:
        if self._points is None:
            predictor = self.now.predictor
            if not self.count:
                return predictor.forest.points(_NONE)
            self._points = predictor.projection.apply(self.inputs, self.count, self.threads)
        return self._points

    def take(self, rows: slice) -> "Query":
        """Some rows, to be learned."""
        return Query(self.lock, self.now, self.table.take(rows), self.threads, self.points()[rows])

    def source(self, rows: Any = slice(None)) -> tuple[Any, Any, int]:
        """These rows as the forest takes them. It is faster if it projects them itself."""
        if self._points is None and isinstance(rows, slice):
            return self.now.predictor.projection, self.inputs, self.count
        points = self.points()[rows]
        return None, points, len(points)

    def corrections(self) -> tuple[Ints, Ints]:
        """The rows that a correction answers, and its slot for each."""
        if not self.now.predictor.forest.has_corrections:
            return _NONE, _NONE
        return self.now.corrected(self.table, self.points())

    def parts(self, decide: Decide) -> list[tuple[Decision, Any]]:
        decisions, calibration = decisions_of(self.now, decide), self.now.predictor.calibration
        return [(decisions[own], rows) for own, rows in calibration.split(self.inputs)]

    def by_part(
        self,
        parts: list[tuple[Decision, Any]],
        ask: Callable[[Decision, tuple[Any, Any, int]], Any],
    ) -> list[Array]:
        """Joins the arrays that ``ask(decision, source)`` gives for each part's rows."""
        found = [ask(decision, self.source(rows)) for decision, rows in parts]
        if len(parts) == 1:
            return list(found[0])
        order = np.argsort(np.concatenate([rows for _, rows in parts]))
        return [np.concatenate(arrays)[order] for arrays in zip(*found, strict=True)]

    def _answer(self, decide: Decide, wanted: int) -> tuple[list[Array], Ints]:
        """The core's results, with the first corrected, and the rows that corrections answer."""
        now, predictor = self.now, self.now.predictor
        last, native = predictor.memo.get("native", (None, None))
        if not now.rows.count or last is not decide(now, predictor.calibration.usual):
            decisions = decisions_of(now, decide)
            native = native_predictor(predictor, decisions)
            predictor.memo["native"] = decisions[predictor.calibration.usual], native
        if not predictor.forest.has_corrections:
            return native.answer(self.inputs, self.count, wanted, self.threads), _NONE
        *found, self._points = native.answer(
            self.inputs, self.count, wanted | core.POINTS, self.threads
        )
        (rows, slots), objective, first = self.corrections(), now.objective, found[0]
        if len(rows):
            targets = now.rows.info.targets[slots]
            is_winners = wanted == core.WINNERS
            first[rows] = (
                objective.columns[targets]
                if is_winners
                else objective.corrected(first[rows], targets)
            )
        return found, rows

    def answers(self, decide: Decide) -> Answers:
        (values, spreads, distances), corrected = self._answer(decide, core.VALUES | core.VOTE)
        return Answers(
            self.now.objective, values, spreads, distances, self.parts(decide), corrected
        )

    def values(self, decide: Decide) -> Floats:
        """Those of `answers`."""
        return self._answer(decide, core.VALUES)[0][0]

    def predictions(self, decide: Decide) -> Array:
        """What ``predict`` gives. For classes, the vote may stop early."""
        objective = self.now.objective
        if not objective.places:
            return objective.answers(self._answer(decide, core.VALUES)[0][0])
        labels: Array = objective.classes[self._answer(decide, core.WINNERS)[0][0]]  # type: ignore[attr-defined]
        return labels

    def votes(self) -> Votes:
        return self.now.predictor.votes(self.points(), self.now.objective, self.threads)
