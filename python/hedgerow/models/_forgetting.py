"""What else must change when rows go, so that nothing is left that only they had."""

from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow._types import Ints
from hedgerow.models._fitted import Fitted
from hedgerow.models._query import Query
from hedgerow.tables._vocabulary import Uses, has_vocabulary, without


def without_traces(now: Fitted, slots: Ints, serials: Ints, new: Query | None) -> dict[str, Any]:
    """The changes to ``now`` for the loss of the rows in these slots, as the ``new`` ones come.

    ``serials`` are those that are no longer to be among the held-out rows.
    """
    predictor, encoder = now.predictor, now.predictor.encoder
    changes: dict[str, Any] = {"corrections": None}
    parts: dict[str, Any] = {"calibration": predictor.calibration.without(serials)}
    if len(slots):
        table = now.rows.store.take(slots)
        inputs, codes = encoder.inputs(table), np.arange(0)
        changes["new_values"] = now.new_values.without(now.unknown_values(table, inputs))
        if has_vocabulary(encoder):
            theirs = Uses.of(encoder, inputs)
            left = Uses(*map(np.subtract, _uses(now), theirs))
            changes |= {"uses": left, "counted": now.rows.size}
            if new is not None and len(new.table):
                left = Uses(*map(np.add, left, Uses.of(encoder, new.inputs)))
            gone = Uses(*((a == 0) & (b > 0) for a, b in zip(left, theirs, strict=True)))
            if any(map(np.any, gone)) or any(x.levels for x in encoder.schema_.columns):
                parts["encoder"] = without(encoder, gone)
            codes = np.flatnonzero(gone.codes)
        if predictor.networks:
            parts["networks"] = predictor.networks.without(codes, inputs)
    if any(part is not getattr(predictor, name) for name, part in parts.items()):
        changes["predictor"] = replace(predictor, **parts)
    return changes


def _uses(now: Fitted) -> Uses:
    """Of all the kept rows. Only those that came since the last count are read."""
    encoder, uses = now.predictor.encoder, now.uses
    counted = 0 if uses is None else now.counted
    slots = counted + np.flatnonzero(now.rows.info.weights[counted:])
    if uses is not None and not len(slots):
        return uses
    more = Uses.of(encoder, encoder.inputs(now.rows.store.take(slots)))
    return more if uses is None else Uses(*map(np.add, uses, more))
