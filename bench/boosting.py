"""LightGBM and CatBoost with their defaults, one thread and their own handling of categories."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from bench.cache import cached, digest
from bench.datasets import REGRESSIONS, TABLES, load
from bench.figures import cpu_time

PEERS = {"lightgbm": "LightGBM", "catboost": "CatBoost"}


@dataclass
class Run:
    answers: np.ndarray  # for the test rows: a probability for each sorted class, or numbers
    fit_seconds: float  # of processor time
    model: object  # only where `predict` is timed


def prepared(peer, X, X_test):
    """Dates become days, and other strings categories."""
    if not isinstance(X, pd.DataFrame):
        return X, X_test
    both = pd.concat([X, X_test])
    for name, column in both.select_dtypes(exclude=["number", "bool"]).items():
        dates = pd.to_datetime(column, format="%Y-%m-%d", errors="coerce")
        if dates.count() == column.count():
            both[name] = (dates - dates.min()).dt.days
        elif peer == "catboost":
            both[name] = column.fillna("missing").astype("category")
        else:
            both[name] = column.astype("category")
    return both[: len(X)], both[len(X) :]


def _estimator(peer, is_regression, X, seed):
    if peer == "lightgbm":
        from lightgbm import LGBMClassifier, LGBMRegressor

        kind = LGBMRegressor if is_regression else LGBMClassifier
        return kind(n_jobs=1, random_state=seed, verbose=-1)
    from catboost import CatBoostClassifier, CatBoostRegressor

    return (CatBoostRegressor if is_regression else CatBoostClassifier)(
        cat_features=list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else None,
        thread_count=1,
        random_seed=seed,
        allow_writing_files=False,
        verbose=False,
    )


def run_on(peer, name, data, seed):
    """A run on `data`, which is (X, y, X_test) from the data set of that name."""
    X, y, X_test = data
    X, X_test = prepared(peer, X, X_test)
    is_regression = name in REGRESSIONS
    model = _estimator(peer, is_regression, X, seed)

    def compute():
        seconds, _ = cpu_time(partial(model.fit, X, y))
        answers = model.predict(X_test) if is_regression else model.predict_proba(X_test)
        return answers, seconds, model if name in TABLES and seed == 0 else None

    key = sorted(model.get_params().items()), digest(X, y, X_test)
    return Run(*cached(peer, f"{name}-{seed}", key, compute))


@cache
def run(peer, name, seed=0):
    # With its defaults, LightGBM draws nothing at random from fewer than 200,000 rows.
    return run_on(peer, name, load(name)[:3], seed if peer == "catboost" else 0)


def fit_seconds(peer):
    """For each of the 20 tables: the kept time, scaled by how long three of the fits take now."""
    kept = {name: run(peer, name).fit_seconds for name in TABLES}
    scales = []
    for name in ("contraceptive", "ada", "phoneme"):
        X, y, _, _ = load(name)
        seconds, _ = cpu_time(partial(_estimator(peer, False, X, 0).fit, X, y))
        scales.append(seconds / kept[name])
    return np.median(scales) * np.array(list(kept.values()))
