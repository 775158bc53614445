"""What else must change when rows go, so that nothing is left that only they had."""

from dataclasses import replace
from typing import Any

import numpy as np

from hedgerow._types import Ints
from hedgerow.models._fitted import Fitted
from hedgerow.tables._inputs import Inputs
from hedgerow.tables._vocabulary import Uses, without


def remove_traces(draft: Fitted, slots: Ints, serials: Ints, new: Inputs | None) -> None:
    """Prepare a draft for the loss of the rows in these slots, as the ``new`` ones come.

    ``serials`` are those that are no longer to be among the held-out rows.
    """
    predictor, encoder = draft.predictor, draft.predictor.encoder
    parts: dict[str, Any] = {"calibration": predictor.calibration.without(serials)}
    if len(slots):
        table = draft.rows.store.take(slots)
        inputs, codes = encoder.inputs(table), np.arange(0)
        draft.new_values = draft.new_values.without(draft.unknown_values.find(table, inputs))
        if encoder.categories or encoder.texts:
            theirs = Uses.of(encoder, inputs)
            left = Uses(*map(np.subtract, _uses(draft), theirs))
            draft.uses, draft.counted = left, draft.rows.size
            if new is not None:
                left = Uses(*map(np.add, left, Uses.of(encoder, new)))
            gone = Uses(*((a == 0) & (b > 0) for a, b in zip(left, theirs, strict=True)))
            if any(map(np.any, gone)) or any(x.levels for x in encoder.schema_.columns):
                parts["encoder"] = without(encoder, gone)
            codes = np.flatnonzero(gone.codes)
        if predictor.networks:
            parts["networks"] = predictor.networks.without(codes, inputs, len(slots))
    if any(part is not getattr(predictor, name) for name, part in parts.items()):
        draft.predictor = replace(predictor, **parts)


def _uses(now: Fitted) -> Uses:
    """Of all the kept rows. Only those that came since the last count are read."""
    encoder, uses = now.predictor.encoder, now.uses
    counted = 0 if uses is None else now.counted
    slots = counted + np.flatnonzero(now.rows.info.weights[counted:])
    if uses is not None and not len(slots):
        return uses
    more = Uses.of(encoder, encoder.inputs(now.rows.store.take(slots)))
    return more if uses is None else Uses(*map(np.add, uses, more))
