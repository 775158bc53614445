"""Answering and learning one dict at a time, at the least cost for each."""

from operator import is_
from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow.models._asking import Question
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._learner import Learner
from hedgerow.models._predictor import Settings
from hedgerow.models._targets import Classes, Numbers
from hedgerow.tables._schema import VECTOR


class _Asked(Question):
    """A row in the views, kept in case it is learned next."""

    __slots__ = ("cells", "keys", "predictor")

    def __init__(self, model: BaseHedgerow, learner: Learner, row: dict[Any, Any]) -> None:
        super().__init__(model, learner, row, 1)
        self._rows = None, self.points(), 1
        self.keys, self.cells, self.predictor = list(row), list(row.values()), self.now.predictor

    def is_of(self, row: dict[Any, Any]) -> bool:
        """Lists and arrays may have changed in place."""
        schema = self.table.schema
        if schema.others and any(schema.columns[j].kind == VECTOR for j in schema.others):
            return False
        return list(row) == self.keys and all(map(is_, row.values(), self.cells))


class Stepper:
    """Does what the model's ``predict`` and ``partial_fit`` do with one row."""

    def __init__(self, model: BaseHedgerow) -> None:
        self.model = model
        self._asked: _Asked | None = None
        self._limits: object = None
        self._settings: Settings | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, (self.model,)

    def predict(self, row: dict[Any, Any]) -> Any:
        self._asked = asked = _Asked(self.model, self.model._fitted(), row)
        with asked.reading:
            return self.model._answers(asked).item()

    def learn(self, row: dict[Any, Any], y: Any) -> None:
        model, asked, self._asked = self.model, self._asked, None
        learner, limits = model.__dict__.get("_learner"), (model.drift, model.max_rows)
        if learner is not None and (target := _plain_target(learner, y)) is not None:
            if self._settings is None or limits != self._limits:
                self._settings, self._limits = model._settings(), limits
            if asked is None or asked.now is not learner.current or not asked.is_of(row):
                asked = _Asked(model, learner, row)
            if learner.learn_one(
                asked.table, target, self._settings, (asked.predictor, asked.points())
            ):
                return
        model.partial_fit(row, [y])


def _plain_target(learner: Learner, y: Any) -> Array | None:
    """A known class or an ordinary number, as it is kept. Anything else needs all the checks."""
    targets = learner.current.targets
    if isinstance(targets, Classes) and isinstance(y, str | int | np.integer | np.bool_):
        number = targets.number_of.get(y)
        return None if number is None else np.array([number], np.int32)
    if isinstance(targets, Numbers) and targets.count == 1 and isinstance(y, float | int):
        return np.array([[y]], np.float64) if abs(y) <= 1e150 else None
    return None
