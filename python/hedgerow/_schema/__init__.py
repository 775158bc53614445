"""A table's columns as the command line stores them in a model, under ``metadata_["table"]``.

They say how each column is written, and for the published methods how it is scaled. The command
line and the estimators both apply them, so a model gives one answer in the shell and in Python.
"""

from typing import Any

KEY = "table"


def prepared(estimator: Any, X: Any) -> Any:
    """``X`` as a fitted estimator takes it. Only models from the command line change it."""
    metadata = estimator.__dict__.get("metadata_")
    if not isinstance(metadata, dict) or KEY not in metadata:
        return X
    from hedgerow._schema.frames import prepare

    return prepare(estimator, X)
