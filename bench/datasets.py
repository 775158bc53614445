"""The public data sets: from HEDGEROW_DATA if that is set, and otherwise from OpenML."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import fetch_california_housing, fetch_openml

# Numbers to classes, smallest first.
TABLES = (
    *("sonar", "breast_cancer", "pima", "vehicle", "vowel", "german", "contraceptive", "segment"),
    *("dna", "chess", "wine_quality", "ada", "spambase", "phoneme", "ring", "grid", "pendigits"),
    *("sylva", "magic", "letter"),
)
# Mixed columns to classes.
FRAMES = ("churn", "credit", "hpc", "hypothyroid", "lending", "stroke")
# The first two have mixed columns.
REGRESSIONS = ("ames", "hotel_rates", "california", "casp", "concrete", "power_plant", "puma32h")
# Pixels, embeddings and raw text.
WIDE = ("mnist", "fashion_mnist", "clinc150", "banking77")
STREAMS = ("electricity", "outdoor", "weather")

# name: (OpenML id, training rows, dtype)
_OPENML = {
    "mnist": (554, 60_000, np.uint8),
    "fashion_mnist": (40996, 60_000, np.uint8),
    "letter": (6, 15_000, np.float32),
    "pendigits": (32, 7_494, np.float32),
    "dna": (40670, 2_000, np.float32),
}


def path_of(file_name):
    folder = os.environ.get("HEDGEROW_DATA")
    found = next((Path(folder) / "data").rglob(file_name), None) if folder else None
    return found or pytest.skip(f"{file_name} has no download, and is not under HEDGEROW_DATA")


@cache
def arrays(name):
    """Every array of a data set, by key."""
    if not os.environ.get("HEDGEROW_DATA") and name in (*_OPENML, "california"):
        return _download(name)
    with np.load(path_of(f"{name}.npz")) as file:
        found = dict(file)
    return {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in found.items()}


@cache
def load(name):
    """(X_train, y_train, X_test, y_test). X is an array, a frame as pandas reads it, or strings."""
    if name == "banking77":
        train, test = (pd.read_csv(path_of(f"{name}_{part}.csv.gz")) for part in ("train", "test"))
        return (
            list(train.text),
            np.array(list(train.category)),
            list(test.text),
            np.array(list(test.category)),
        )
    if name in (*FRAMES, "ames", "hotel_rates"):
        frame = pd.read_csv(path_of(f"{name}.csv.gz"))
        X, y, split = frame.iloc[:, :-1], np.array(list(frame.iloc[:, -1])), len(frame) * 7 // 10
        return X[:split], y[:split], X[split:], y[split:]
    return tuple(arrays(name)[key] for key in ("X_train", "y_train", "X_test", "y_test"))


def load_stream(name):
    """(X, y), in time order."""
    return arrays(name)["X"], arrays(name)["y"]


def take(X, rows):
    """Rows by position, of any `X` that `load` gives."""
    if isinstance(X, list):
        return [X[row] for row in rows]
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def flipped(y, share, seed):
    """That share of the labels, each changed to another class at random."""
    rng, classes = np.random.default_rng(seed), y.max() + 1
    wrong = rng.choice(len(y), round(share * len(y)), replace=False)
    result = y.astype(np.int64)
    result[wrong] = (result[wrong] + rng.integers(1, classes, len(wrong))) % classes
    return result


def _download(name):
    if name == "california":
        X, y = fetch_california_housing(return_X_y=True)
        order = np.random.default_rng(0).permutation(len(X))
        X, y, split = X[order].astype(np.float32), y[order], len(X) * 4 // 5
    else:
        data_id, split, dtype = _OPENML[name]
        X, y = fetch_openml(data_id=data_id, return_X_y=True, as_frame=False)
        X, y = X.astype(np.float64).astype(dtype), np.unique(y, return_inverse=True)[1]
    return {"X_train": X[:split], "y_train": y[:split], "X_test": X[split:], "y_test": y[split:]}
