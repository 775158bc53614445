"""A raw frame in Python, read as the command line would read it from a file."""

import re
from typing import Any

import numpy as np
import pandas as pd

from hedgerow._schema.messages import BadInput
from hedgerow._schema.preparation import Preparation, saved_table
from hedgerow._schema.rows import Rows, Source
from hedgerow._wording import warn

_SHELL_ADVICE = re.compile(r"[.;] [^.;']*--[a-z][^']*$")


def prepare(estimator: Any, X: Any) -> Any:
    """A frame's rows as the model learned them. Arrays are taken to be prepared already."""
    saved = saved_table(estimator)
    if saved is None:
        return X
    if (
        isinstance(X, pd.Series)
        and estimator.n_features_in_ > 1
        and X.index.inferred_type == "string"
    ):
        X = X.to_frame().T.infer_objects()
    names = list(getattr(X, "columns", ()))
    if not any(isinstance(name, str) for name in names):
        if not saved["preparation"].get("frame"):
            _warn_if_raw(saved["preparation"], X)
        return X
    preparation = Preparation.from_json(saved["preparation"])
    source = Source("X", line_word="", names=list(map(str, names)), is_frame=True)
    is_foreign = all(source.find(name) is None for name in preparation.names)
    if is_foreign and len(names) == preparation.width and not preparation.frame:
        return X  # prepared rows under names of the caller's own
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: X[name].to_numpy().tolist() for name in names})
    if not len(X):
        raise ValueError("X must have at least 1 row, got none")
    try:
        rows = Rows.of(source, X.set_axis(range(len(names)), axis=1), np.arange(len(X)), before=-1)
        result = preparation.apply(rows, preparation.locate(source)).X
    except BadInput as error:
        raise ValueError(_SHELL_ADVICE.sub(". Convert the column first", str(error))) from None
    for notice in source.notices():
        warn(_SHELL_ADVICE.sub("", notice))
    return result


def _warn_if_raw(saved: dict[str, Any], X: Any) -> None:
    """Scaled columns lie around 0, so rows far from it are likely the table's own numbers."""
    columns = saved["columns"]
    if not all(column["kind"] == "number" and column["scale"] != 1 for column in columns[:9]):
        return
    rows = np.asarray(X[:9]) if isinstance(X, np.ndarray | list | pd.DataFrame) else np.empty(0)
    if rows.dtype.kind in "fiu" and rows.shape[1:] == (len(columns),) and len(rows):
        centers = np.array([column.get("center", 0) for column in columns])
        # The model's order of columns is not the table's, so only the largest values are compared.
        reach, usual = np.abs(rows).max(axis=1).min(), np.abs(centers).max()
        if usual > 4 and reach > max(usual / 4, 4):
            warn(
                "this model was fitted by the command line, so it takes an array as scaled "
                "features, and these look unscaled: pass a DataFrame with the table's columns"
            )
