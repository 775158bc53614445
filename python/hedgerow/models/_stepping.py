"""Answering and learning one dict at a time, at the least cost for each."""

from operator import is_
from typing import Any

import numpy as np

from hedgerow.models._base import BaseHedgerow
from hedgerow.models._batch import Batch
from hedgerow.models._predictor import Settings
from hedgerow.models._query import Query
from hedgerow.tables._schema import VECTOR

_ONE = np.ones(1)


class Stepper:
    """Does what a model's ``predict`` and ``partial_fit`` do with one row.

    It keeps the row that it was last asked, in the views, in case that is learned next.
    """

    def __init__(self) -> None:
        self._query: Query | None = None
        self._row: dict[Any, Any] = {}
        self._limits: object = None
        self._settings: Settings | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, ()

    def predict(self, model: BaseHedgerow, row: dict[Any, Any]) -> Any:
        self._query, self._row = None, dict(row)
        self._query = query = model._ask(self._row)
        with query.reading:
            return query.predictions(model._decision).item()

    def learn(self, model: BaseHedgerow, row: dict[Any, Any], y: Any, weight: float) -> None:
        query, asked, self._query, self._row = self._query, self._row, None, {}
        learner, limits = model.__dict__.get("_learner"), (model.drift, model.max_rows)
        if learner is None or weight != 1 or not learner.current.objective.is_plain(y):
            model.partial_fit(row, [y], sample_weight=[weight])
            return
        if self._settings is None or limits != self._limits:
            self._settings, self._limits = model._settings(), limits
        if query is None or query.now is not learner.current or not _is_same(row, asked, query):
            query = model._ask(row)
        learner.learn(Batch(query.table, np.array([y]), _ONE), self._settings, None, query)


def _is_same(row: dict[Any, Any], asked: dict[Any, Any], query: Query) -> bool:
    """Lists and arrays may have changed in place."""
    schema = query.table.schema
    if schema.others and any(schema.columns[j].kind == VECTOR for j in schema.others):
        return False
    return list(row) == list(asked) and all(map(is_, row.values(), asked.values()))
