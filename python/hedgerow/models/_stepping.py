"""A stream's quiet stretches, in which the core answers and learns lone rows by itself.

Only the forest learns them at once. They join the kept rows together, when the stretch ends.
"""

from typing import Any

import numpy as np
import pandas as pd

from hedgerow._core import stream as core
from hedgerow._ids import id_array
from hedgerow._locks import ModelLock
from hedgerow.models._batch import Batch, number_rows
from hedgerow.models._decisions import Decide
from hedgerow.models._fitted import Fitted
from hedgerow.models._predictor import Settings
from hedgerow.models._schedule import Schedule
from hedgerow.tables._schema import Schema
from hedgerow.tables._table import read_lists

_LONGEST = 1000


def as_step(X: Any, schema: Schema) -> Any:
    """A lone row of a list or a frame as a dict, where `read_table` would make the same of both."""
    if type(X) is pd.DataFrame and len(X) == 1 and X.columns.tolist() == list(schema.positions):
        cells = X.to_numpy(object if schema.others else None)[0]
        if cells.dtype.char in "Od":  # Narrower numbers are stored as they came.
            return dict(zip(schema.positions, cells.tolist(), strict=True))
    return X[0] if type(X) is list and len(X) == 1 and type(X[0]) is dict else X


def begin_stretch(
    lock: ModelLock, now: Fitted, decide: Decide | None, settings: Settings, X: Any, has_ids: bool
) -> core.Stepper | None:
    """For rows like the lone one in ``X``, or None. Without ``decide``, it answers none."""
    predictor, rows, names = now.predictor, now.rows, now.rows.store.schema.names
    reader = now.direct_reader("the model")
    has_vectors = len(predictor.encoder.blocks) > len(predictor.encoder.texts)
    native = reader and not (reader.ignored or has_vectors) and reader.native
    dtype = X.dtype if type(X) is np.ndarray and X.dtype.kind in "biuf" else None
    is_plain = type(X) is dict if names else dtype is not None or rows.store.schema.source == "text"
    is_single = getattr(now.objective, "count", 1) == 1  # one class or one number
    limits = settings.row_limit - rows.count, 2**63 - now.next_id, now.rows_until_look() - 1
    room = int(min(*limits, _LONGEST))
    if not (native and is_plain and is_single and rows.count) or room < 1 or now.rebuild:
        return None
    live = decide(now).native if decide and not predictor.networks else None
    keys, ids = tuple(names or ()), rows.index if has_ids else None
    return core.Stepper(lock, now, native, live, keys, dtype, ids, settings.drift, room)


def end_stretch(now: Fitted) -> None:
    """Keep its rows, unless that has been done. Hold the writing lock."""
    if (stepper := now.stretch) is None:
        return
    cells, targets, weights, ids = stepper.close()
    next_id = now.next_id
    if cells:
        if stepper.dtype is None:
            table = read_lists(cells, now.rows.store.schema, now.predictor.encoder.hints)
        else:
            table = now.read(np.array(cells, stepper.dtype), "the model")
        batch = Batch(table, targets, weights, id_array(ids) if ids else None)
        table, info, next_id = number_rows(batch, targets, now.schedule.seen, next_id)
        if now.rows.size < len(now.predictor.forest):
            now.rows.append(table, info)
    now.schedule, now.next_id, now.stretch = Schedule._make(stepper.schedule), next_id, None


def stepper_of(model: Any) -> core.Stepper | None:
    """That of a fitted estimator's present stretch."""
    return model._learner.current.stretch  # type: ignore[no-any-return]
