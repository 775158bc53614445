"""What the command line leaves in a model's ``metadata_``, and the two calls that honor it.

A forest or a learned tree takes only numbers, so its notes hold the scaler that stands before it.
The estimators import this module, which therefore loads nothing else until it finds a scaler.
"""

from typing import Any

import numpy as np

from hedgerow._types import Array
from hedgerow._wording import warn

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
    if not has_scaler(estimator):
        return X
    if isinstance(X, np.ndarray) or (isinstance(X, list) and X and isinstance(X[0], list | tuple)):
        _warn_if_unscaled(estimator.metadata_[KEY]["scaler"], np.asarray(X[:99]))
        return X
    from hedgerow.tables.front import Front

    return Front(estimator).prepared(X)


def _warn_if_unscaled(scaler: dict[str, Any], rows: Array) -> None:
    """An array as wide as the table could be its cells. Features have our dtype, and lie near 0."""
    parts = scaler["parts"]
    if rows.shape[1:] != (len(parts),) or all(part.get("scale", 1) == 1 for part in parts):
        return
    if rows.dtype != scaler["dtype"] or (np.abs(rows) > 4).any(axis=1).mean() > 0.5:
        warn(
            "this model was fitted by the command line, so it takes an array as features that are "
            "already scaled: pass a DataFrame with the table's columns"
        )


def drop_forgotten(estimator: Any) -> None:
    """Leave in the notes no cell or category that only examples which are gone had."""
    if has_scaler(estimator):
        from hedgerow.tables.front import Front

        Front(estimator).drop_forgotten()
