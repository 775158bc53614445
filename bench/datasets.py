"""The public data sets: from HEDGEROW_DATA if that is set, and otherwise from OpenML."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import fetch_california_housing, fetch_openml

# name: (OpenML id, training rows, dtype)
_OPENML = {
    "mnist": (554, 60_000, np.uint8),
    "fashion_mnist": (40996, 60_000, np.uint8),
    "letter": (6, 15_000, np.float32),
    "pendigits": (32, 7_494, np.float32),
    "dna": (40670, 2_000, np.float32),
}


@cache
def arrays(name):
    """Every array of a data set, by key."""
    folder = os.environ.get("HEDGEROW_DATA")
    if not folder:
        return _download(name)
    with np.load(Path(folder) / "data" / f"{name}.npz") as file:
        found = dict(file)
    return {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in found.items()}


def load(name):
    """(X_train, y_train, X_test, y_test)."""
    return tuple(arrays(name)[key] for key in ("X_train", "y_train", "X_test", "y_test"))


def _download(name):
    if name == "california":
        X, y = fetch_california_housing(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(X))
        X, y, split = X[order].astype(np.float32), y[order], len(X) * 4 // 5
    elif name in _OPENML:
        data_id, split, dtype = _OPENML[name]
        X, y = fetch_openml(data_id=data_id, return_X_y=True, as_frame=False)
        X, y = X.astype(np.float64).astype(dtype), np.unique(y, return_inverse=True)[1]
    else:
        pytest.skip(f"{name} has no download: set HEDGEROW_DATA")
    return {"X_train": X[:split], "y_train": y[:split], "X_test": X[split:], "y_test": y[split:]}
