"""The caller's rows and targets, checked by scikit-learn's rules for shapes and column names."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from hedgerow._arrays import CORE_DTYPES, MAX_COLUMNS, as_rows, prepared, readable, required
from hedgerow._labels import as_numbers, labels_for
from hedgerow._types import Array


def first_rows(estimator: BaseEstimator, X: ArrayLike) -> Array:
    """Rows of any width. The core checks the values, and names the row."""
    return as_rows(_checked(estimator, X))


def _checked(estimator: BaseEstimator, X: ArrayLike) -> Any:
    return check_array(readable(X), ensure_all_finite=False, estimator=estimator, input_name="X")


def later_rows(estimator: BaseEstimator, X: Any) -> Array:
    """Rows for a fitted model. Plain ones skip scikit-learn's checks, which are slow."""
    fitted = estimator.__dict__
    names, adapter = fitted.get("feature_names_in_"), fitted.get("_adapter")
    if names is None and type(X) is np.ndarray and X.ndim == 2 and X.dtype in CORE_DTYPES:
        count, width = X.shape
        may_be_cells = adapter and X.dtype != adapter.dtype  # The adapter warns of those.
        if count and width == fitted.get("n_features_in_") and X.flags.carray and not may_be_cells:
            return X
    X = prepared(estimator, X)
    if type(X) in (np.ndarray, list) if names is None else _is_frame_of(X, names):
        rows = np.asarray(X) if names is None else X.to_numpy()
        is_numeric = rows.dtype.kind in "fuib"
        if is_numeric and rows.shape[1:] == (fitted.get("n_features_in_"),) and len(rows):
            return as_rows(rows)
    # Names come first, because a table of the wrong columns may well fail in other ways too.
    if hasattr(X, "columns"):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return first_rows(estimator, X)
    table = _checked(estimator, X)
    validate_data(estimator, table, reset=False, skip_check_array=True)
    return as_rows(table)


def _is_frame_of(X: Any, names: Array) -> bool:
    pandas = sys.modules.get("pandas")
    return (
        pandas is not None and type(X) is pandas.DataFrame and X.columns.tolist() == names.tolist()
    )


def column_names(X: Any) -> Array | None:
    """What ``feature_names_in_`` should be, if anything. Mixed kinds of name are refused."""
    blank = BaseEstimator()
    if hasattr(X, "columns"):
        validate_data(blank, X, skip_check_array=True)
    return getattr(blank, "feature_names_in_", None)


def check_targets(task: str, y: Any, count: int) -> Any:
    """The caller's targets for this many rows. Retrieval has none."""
    if task == "classification":
        return labels_for(y, count)
    if task != "regression":
        return None
    numbers = as_numbers(required(y, "regressor"), MAX_COLUMNS)
    if (shape := numbers.shape)[0] != count:
        raise ValueError(f"y must have the shape ({count},) or ({count}, outputs), got {shape}")
    return numbers
