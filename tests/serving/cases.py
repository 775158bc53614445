"""A table with every kind of column that the C library takes."""

import copy
from functools import cache

import numpy as np
import pandas as pd

from hedgerow import TableEncoder
from tests.models.cases import data, unfitted

TOWNS = ["Oslo", "Zürich", "São Paulo", "東京", "Straße", None]


def table(task, count, seed=0):
    rng, (X, y) = np.random.default_rng(seed), data(task, count, seed)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, count), "s")
    frame = {
        "order_id": [f"order-{seed}-{i}" for i in range(count)],
        "a": np.where(rng.random(count) < 0.05, np.nan, X[:, 0]),
        "b": X[:, 1],
        "paid": X[:, 2] > 0,
        "town": rng.choice(np.array(TOWNS, object), count),
        "shop": rng.integers(0, 40, count),
        "when": times.where(rng.random(count) < 0.9),
        "local": times[::-1].tz_localize("UTC").tz_convert("America/New_York"),
        "wait": pd.to_timedelta(rng.integers(0, 10**4, count), "s"),
        "shape": [None if i % 9 == 0 else rng.normal(size=3) + X[i, 0] for i in range(count)],
    }
    return pd.DataFrame(frame), y


@cache
def _fitted(task, count):
    return unfitted(task, encoder=TableEncoder(categories=["shop"])).fit(*table(task, count))


def fitted(task, count=300):
    """With fewer than 100 rows, it has no networks."""
    return copy.deepcopy(_fitted(task, count))


def values(model, X):
    return getattr(model, "predict_proba", model.predict)(X).reshape(len(X), -1)
