"""What the command line leaves in a model's ``metadata_``, and the two calls that honor it.

A forest or a learned tree takes only numbers, so its notes hold the scaler that stands before it.
The estimators import this module, which therefore loads nothing else until it finds a scaler.
"""

from typing import Any

import numpy as np

KEY, VERSION = "table", "hedgerow_table_version"


def notes_of(estimator: Any) -> dict[str, Any] | None:
    """The notes, unless the estimator has since been fitted on a frame of numbers."""
    metadata = estimator.__dict__.get("metadata_")
    notes = metadata.get(KEY) if isinstance(metadata, dict) else None
    if not isinstance(notes, dict) or VERSION not in notes:
        return None
    return None if "scaler" in notes and "feature_names_in_" in estimator.__dict__ else notes


def has_scaler(estimator: Any) -> bool:
    return "scaler" in (notes_of(estimator) or ())


def prepared(estimator: Any, X: Any) -> Any:
    """A frame or dicts as the scaled features of a model from the command line; else ``X``."""
    if not has_scaler(estimator) or type(X) is np.ndarray:
        return X
    from hedgerow.tables.front import Front

    return Front(estimator).prepared(X)


def drop_forgotten(estimator: Any) -> None:
    """Leave in the notes no cell or category that only examples which are gone had."""
    if has_scaler(estimator):
        from hedgerow.tables.front import Front

        Front(estimator).drop_forgotten()
