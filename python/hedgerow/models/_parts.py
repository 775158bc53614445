"""A fit for rows that come in parts, which other processes read and work on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from hedgerow._types import Array
from hedgerow.models._base import BaseHedgerow
from hedgerow.models._batch import Batch
from hedgerow.models._learner import Trainer
from hedgerow.models._rows import read_ids
from hedgerow.models._targets import read_labels, read_numbers
from hedgerow.tables._schema import Schema
from hedgerow.tables._table import Table, read_table


def part_readers(estimator: BaseHedgerow) -> tuple[Callable[[Any], Table], Callable[[Any], Array]]:
    """What checks a part's rows, and its targets, as ``fit`` would."""
    hints = replace(estimator._settings().declared.hints(), is_part=True)
    read_y = read_numbers if is_regressor(estimator) else read_labels
    owner = type(estimator).__name__
    return partial(read_table, owner=owner, hints=hints), partial(read_y, owner=owner)


def fit_in_parts(estimator: BaseHedgerow, y: Array, ids: Any, trainer: Trainer) -> BaseHedgerow:
    """A fitted copy. The trainer's task has no cells: it must fetch them by their rows' serials."""
    fitted: BaseHedgerow = clone(estimator)
    no_cells = Table(Schema("array", ()), np.empty((len(y), 0)), {})
    ids = None if ids is None else read_ids(ids, len(y))
    batch = Batch(no_cells, fitted._read_y(y), np.ones(len(y)), ids)
    fitted._learner, fitted.metadata_ = fitted._start(batch, None, trainer), {}
    return fitted
