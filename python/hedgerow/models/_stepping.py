"""A stream's quiet stretches, in which the core answers and learns lone rows by itself.

Only the forest learns them at once. They join the kept rows together, when the stretch ends.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow._core import stream as core
from hedgerow._locks import ModelLock
from hedgerow._types import Array
from hedgerow.models._batch import Batch, number_rows
from hedgerow.models._decisions import Decide
from hedgerow.models._fitted import Fitted
from hedgerow.models._predictor import Settings
from hedgerow.models._rows import RowInfo
from hedgerow.models.objectives import Classes, Numbers
from hedgerow.tables._table import Table, read_lists

_LONGEST = 1000


class _Targets(NamedTuple):
    """As cpp/bindings/stream.cpp takes them."""

    weight: float
    units: Any  # a number's center, scale, and lower and upper bound
    label_of: Any  # for each column of the answers
    numbers: Any  # of each class
    rooms: Any  # how many rows of each class number, or of the one number, it may learn


class _Limits(NamedTuple):
    """Which rows the core may learn."""

    names: tuple[Any, ...]  # the keys of a dict, or none for lists
    idle: list[tuple[int, Any]]  # the columns that must be missing or have these values
    alarm: float  # the most that the trees' least error may be
    room: int


class Stretch(NamedTuple):
    """Its rows are dicts or, with a ``dtype``, arrays of that type."""

    stepper: core.Stepper
    dtype: Any

    @classmethod
    def begin(
        cls, lock: ModelLock, now: Fitted, decide: Decide, settings: Settings, X: Any, owner: str
    ) -> Self | None:
        """For rows like the lone one in ``X``, or None if the core cannot take them."""
        predictor, objective, names = now.predictor, now.objective, now.rows.store.schema.names
        reader = now.direct_reader(owner)
        room = int(min(now.quiet_rows(settings), _LONGEST))
        native = reader and not (reader.ignored or predictor.encoder.blocks) and reader.native
        if room < 1 or not native or (names is None) == (type(X) is dict):
            return None
        units = predictor.units
        weight = units.weights(np.ones(1)).item()
        if isinstance(objective, Classes):
            # The decisions must stay the same, and they follow the counts of young classes.
            counts, young = now.progress.counts, now.young_counts()
            most = 4 * young - 1 if predictor.calibration.rounds_youth else young
            rooms = np.where(young > 0, most - counts, room * (counts > 0))
            labels = objective.classes.item, objective.number_of, rooms.tolist()
            targets = _Targets(weight, (0, 1, 0, 0), *labels)
        elif isinstance(objective, Numbers) and objective.count == 1:
            moments: Any = units.center, units.scale, units.bounds
            targets = _Targets(weight, np.vstack(moments)[:, 0].tolist(), None, {}, [room])
        else:
            return None
        usual, *others = decide(now).each.values()
        rule = None if others or predictor.networks else usual.rule
        alarm = now.detector.alarm(now.progress.seen) if settings.drift else math.inf
        limits = _Limits(tuple(names or ()), list(now.unknown_values.idle.items()), alarm, room)
        stepper = core.Stepper(lock, native, predictor, rule, targets, limits)
        return cls(stepper, None if names else X.dtype)

    def learn(self, X: Any, y: Any) -> bool:
        """Whether it has learned the row, for which `is_lone` holds."""
        if type(X) is dict:
            row = X
        elif self.dtype is not None and X.dtype == self.dtype:
            row = X.tolist()[0]
        else:
            return False
        return self.stepper.learn(row, y[0] if type(y) is list else y.item())

    def end(self, now: Fitted) -> tuple[Table, RowInfo, int] | None:
        """As `number_rows` gives them, the rows that it has learned, if any."""
        rows, targets = self.stepper.close()
        if not rows:
            return None
        if self.dtype is None:
            table = read_lists(rows, now.rows.store.schema, now.predictor.encoder.hints)
        else:
            table = now.read(np.array(rows, self.dtype), "the model")
        kept: Array = targets.astype(np.int32) if now.objective.places else targets[:, None]
        batch = Batch(table, kept, np.ones(len(rows)))
        return number_rows(batch, kept, now.progress.seen, now.next_id)


def stepper_of(model: Any) -> core.Stepper | None:
    """That of a fitted estimator's present stretch."""
    stretch: Stretch | None = model._learner.stretch
    return stretch and stretch.stepper


def is_lone(X: Any, y: Any) -> bool:
    """Whether these are one row and its target, in forms that a stretch may take."""
    if type(y) is np.ndarray:
        is_plain = y.shape == (1,) and y.dtype.kind in "biufUO"
    else:
        is_plain = type(y) is list and len(y) == 1
    return is_plain and (
        type(X) is dict
        or (type(X) is np.ndarray and X.ndim == 2 and len(X) == 1 and X.dtype.kind in "biuf")
    )
