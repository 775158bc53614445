"""Reading the caller's targets and weights."""

from typing import Any

import numpy as np
import pandas as pd

from hedgerow._arguments import real_numbers
from hedgerow._arrays import required, to_numpy
from hedgerow._labels import as_labels, as_numbers
from hedgerow._types import Array
from hedgerow._wording import show

_MOST_OUTPUTS = 2**16


def read_labels(y: Any, owner: str) -> Array:
    """A label for each row, or a table of 0 and 1."""
    y = required(y, owner)
    try:
        table = np.asarray(y)
    except ValueError:
        raise ValueError(
            "y has rows of different lengths; for several tags a row, make a table of 0 and 1 "
            "with sklearn.preprocessing.MultiLabelBinarizer"
        ) from None
    if table.ndim != 2 or table.shape[1] < 2:
        return as_labels(y)
    try:
        is_tag = np.isin(table, (0, 1))
    except TypeError:  # pandas.NA is neither equal nor unequal.
        is_tag = ~pd.isna(table)
    if not is_tag.all():
        row, column = np.argwhere(~is_tag)[0]
        raise ValueError(
            f"y has {table.shape[1]} columns, which means several tags a row, so it must hold only "
            f"0 and 1, but has {show(table[row, column])} in row {row}; for several columns of "
            "classes, use sklearn.multioutput.MultiOutputClassifier"
        )
    return table.astype(np.int64) if table.dtype == object else table


def read_numbers(y: Any, owner: str) -> Array:
    numbers = as_numbers(required(y, owner), _MOST_OUTPUTS)
    if not (is_sound := np.abs(numbers) <= 1e150).all():
        place = tuple(np.argwhere(~is_sound)[0])
        cause = "NaN" if np.isnan(numbers[place]) else "infinity or a number beyond 1e150"
        raise ValueError(f"y contains {cause} in row {place[0]}")
    return numbers


def read_weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    weights = real_numbers("sample_weight", to_numpy(sample_weight)).astype(np.float64, copy=False)
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight must have the shape ({count},), got {weights.shape}")
    weights = np.broadcast_to(weights, count)
    if len(wrong := np.flatnonzero(~((weights >= 0) & (weights <= 1e150)))):
        raise ValueError(
            "sample_weight must be finite and at least 0, "
            f"got {weights[wrong[0]]} in row {wrong[0]}"
        )
    return weights
