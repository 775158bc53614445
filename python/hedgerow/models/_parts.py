"""A fit for rows that come in parts, which other processes read and work on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_regressor

from hedgerow._types import Array
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._batch import Batch
from hedgerow.models._learner import Trainer
from hedgerow.models._rows import read_ids
from hedgerow.models._targets import read_labels, read_numbers
from hedgerow.tables._hints import Hints
from hedgerow.tables._schema import Schema
from hedgerow.tables._table import Table, read_table


@dataclass(frozen=True)
class PartReader:
    """Checks a part's rows and targets as ``fit`` would."""

    owner: str
    hints: Hints
    read_y: Callable[[Any, str], Array]

    @classmethod
    def of(cls, estimator: BaseHedgerow) -> Self:
        hints = replace(estimator._settings().declared.hints(), is_part=True)
        read_y = read_numbers if is_regressor(estimator) else read_labels
        return cls(type(estimator).__name__, hints, read_y)

    def table(self, X: Any) -> Table:
        return read_table(X, owner=self.owner, hints=self.hints)

    def targets(self, y: Any) -> Array:
        return self.read_y(y, self.owner)


def fit_in_parts(estimator: BaseHedgerow, y: Array, ids: Any, trainer: Trainer) -> BaseHedgerow:
    """A fitted copy. The trainer's task has no cells: it must fetch them by their rows' serials."""
    fitted: BaseHedgerow = clone(estimator)
    no_cells = Table(Schema("array", ()), np.empty((len(y), 0)), {})
    ids = None if ids is None else read_ids(ids, len(y))
    batch = Batch(no_cells, fitted._read_y(y), np.ones(len(y)), ids)
    fitted._learner, fitted.metadata_ = fitted._start(batch, None, trainer), {}
    return fitted
