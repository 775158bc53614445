"""Rows that are put to a fitted model, and the way from them to their answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hedgerow._core import counting as core
from hedgerow._locks import ModelLock
from hedgerow._types import Array, Floats, Ints
from hedgerow.models._calibration import Calibrator, Mapping
from hedgerow.models._fitted import Fitted
from hedgerow.models._trees import Votes
from hedgerow.models.objectives import Objective, Scores
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._schema import Schema
from hedgerow.tables._table import Table

_NONE = np.arange(0)
_NO_INPUTS = Inputs(None, None, None, None)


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
    rule: core.VotingRule
    offsets: Floats | None = None  # on the log odds of the classes

    @cached_property
    def mapping(self) -> Mapping:
        return self.calibrator.mapping(self.objective, self.offsets)

    @cached_property
    def scores(self) -> Scores:
        return self.calibrator.scores(self.objective, self.offsets)


Decide = Callable[[Fitted, Calibrator], Decision]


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

    __slots__ = ("_points", "inputs", "lock", "now", "table", "threads")

    def __init__(
        self, lock: ModelLock, now: Fitted, table: Table, threads: int, points: Array | None = None
    ) -> None:
        self.lock, self.now, self.table, self.threads = lock, now, table, threads
        self.inputs = (
            now.predictor.encoder.inputs(table) if len(table) and points is None else _NO_INPUTS
        )
        self._points = points

    @property
    def reading(self) -> Any:
        return self.lock.reading

    def points(self) -> Array:
        if self._points is None:
            predictor, count = self.now.predictor, len(self.table)
            if not count:
                return predictor.forest.points(_NONE)
            self._points = predictor.projection.apply(self.inputs, count, self.threads)
        return self._points

    def take(self, rows: slice) -> "Query":
        """Some rows, to be learned."""
        return Query(self.lock, self.now, self.table.take(rows), self.threads, self.points()[rows])

    def source(self, rows: Any = slice(None)) -> tuple[Any, Any, int]:
        """These rows as the forest takes them. It is faster if it projects them itself."""
        if self._points is None and isinstance(rows, slice):
            return self.now.predictor.projection, self.inputs, len(self.table)
        points = self.points()[rows]
        return None, points, len(points)

    def corrections(self) -> tuple[Ints, Ints]:
        """The rows that a correction answers, and its slot for each."""
        if not self.now.predictor.forest.has_corrections:
            return _NONE, _NONE
        return self.now.corrected(self.table, self.points())

    def parts(self, decide: Decide) -> list[tuple[Decision, Any]]:
        now = self.now
        if not now.rows.count:
            raise ValueError("the model has no examples left")
        return [
            (decide(now, own), rows) for own, rows in now.predictor.calibration.split(self.inputs)
        ]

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

    def answers(self, decide: Decide) -> Answers:
        now, (corrected, slots), parts = self.now, self.corrections(), self.parts(decide)
        predictor = now.predictor

        def ask(decision: Decision, source: tuple[Any, Any, int]) -> tuple[Floats, ...]:
            return predictor.forest.means(*source, decision.rule, self.threads)

        values, spreads, distances = self.by_part(parts, ask)
        values = predictor.units.restore(values)
        raw = predictor.raw(self.inputs, len(self.table), self.threads)
        for decision, rows in parts:
            values[rows] = decision.mapping.apply(values[rows], raw[rows], distances[rows])
        if len(corrected):
            targets = now.rows.info.targets[slots]
            values[corrected] = now.objective.corrected(values[corrected], targets)
        return Answers(now.objective, values, spreads, distances, parts, corrected)

    def predictions(self, decide: Decide) -> Array:
        """What ``predict`` gives. For classes, a vote with no networks beside it may stop early."""
        now, objective = self.now, self.now.objective
        if not objective.places or now.predictor.networks:
            return objective.answers(self.answers(decide).values)
        (corrected, slots), winners = self.corrections(), now.predictor.forest.winners
        (columns,) = self.by_part(
            self.parts(decide), lambda own, source: [winners(*source, own.rule, self.threads)]
        )
        labels: Array = objective.classes[columns]  # type: ignore[attr-defined]
        if len(corrected):
            labels[corrected] = objective.decode(now.rows.info.targets[slots])
        return labels

    def votes(self) -> Votes:
        return self.now.predictor.votes(self.points(), self.now.objective, self.threads)
