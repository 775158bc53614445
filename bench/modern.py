"""The 34 modern tasks, with CatBoost's and LightGBM's losses on them."""

import time
from functools import cache

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import hedgerow
from bench.datasets import path_of
from bench.scores import rmse

_MOST_TEST, _MOST_TRAINING, _MOST_CLASSES = 20_000, 30_000, 30
_TIMED_TREES = 30


def peers():
    """A row for each task, with the losses that came with the data."""
    return pd.read_csv(path_of("peers.csv"), index_col=0)


@cache
def load(name):
    """(X_train, y_train, X_test, y_test). The last quarter of the rows is the test."""
    frame = pd.read_csv(path_of(f"{name}.csv.gz"), low_memory=False)
    split = len(frame) - min(len(frame) // 4, _MOST_TEST)
    train, test = frame[max(0, split - _MOST_TRAINING) : split].copy(), frame[split:].copy()
    return [
        x for part in (train, test) for x in (part.iloc[:, :-1], np.array(list(part.iloc[:, -1])))
    ]


def is_regression(y):
    return y.dtype.kind in "fi" and len(np.unique(y)) > _MOST_CLASSES


def estimator(y, seed, threads=1):
    kind = hedgerow.HedgerowRegressor if is_regression(y) else hedgerow.HedgerowClassifier
    return kind(random_state=seed, n_jobs=threads)


def loss(model, X, y):
    """RMSE for numbers, and log loss for classes."""
    if isinstance(model, hedgerow.HedgerowRegressor):
        return rmse(model.predict(X), y)
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def _for_catboost(X):
    """A date becomes its instant, month, weekday and hour, and other strings categories."""
    X = X.copy()
    for name, column in X.select_dtypes(exclude=["number", "bool"]).items():
        dates = (
            pd.to_datetime(column, format="mixed", errors="coerce")
            if "date" in name.lower()
            else None
        )
        if dates is not None and dates.count() == column.count():
            X[name] = (dates - dates.min()).dt.total_seconds()
            for part in ("month", "day_of_week", "hour"):
                X[f"{name} {part}"] = getattr(dates.dt, part)
        else:
            X[name] = column.fillna("missing").astype(str).astype("category")
    return X


class _Clock:
    def __init__(self):
        self.times = []

    def after_iteration(self, _info):
        self.times.append(time.process_time())
        return len(self.times) < _TIMED_TREES


def catboost_seconds(name):
    """Of a default fit on one thread: its start, and 1,000 times what its first trees take each.

    All 34 fits in full take about half an hour.
    """
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, y, _, _ = load(name)
    X, clock = _for_catboost(X), _Clock()
    model = (CatBoostRegressor if is_regression(y) else CatBoostClassifier)(
        cat_features=list(X.select_dtypes("category")),
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )
    start = time.process_time()
    model.fit(X, y, callbacks=[clock])
    return clock.times[0] - start + 999 * np.diff(clock.times).mean()
