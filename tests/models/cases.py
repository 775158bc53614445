"""Small data and small models, and ways to compare models."""

import copy
from functools import cache

import numpy as np
import pandas as pd

from hedgerow import HedgerowClassifier, HedgerowRegressor
from hedgerow.storage._codec import encode

TASKS = ["classes", "tags", "numbers", "outputs"]
NAMES = np.array(["ash", "elm", "yew"])
TOPICS = {
    "card": ["card", "lost", "stolen", "blocked", "wallet", "replace"],
    "refund": ["refund", "money", "back", "return", "charged", "twice"],
    "login": ["password", "login", "locked", "reset", "account", "code"],
}


def classifier(**options):
    defaults = {"n_estimators": 12, "n_views": 2, "random_state": 0, "n_jobs": 1}
    return HedgerowClassifier(**defaults | options)


def regressor(**options):
    defaults = {"n_estimators": 12, "n_views": 2, "random_state": 0, "n_jobs": 1}
    return HedgerowRegressor(**defaults | options)


def unfitted(task, **options):
    return (classifier if task in ("classes", "tags") else regressor)(**options)


def data(task, count, seed=0, noise=0.1):
    """Four columns, of which the first two decide the targets."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 4))
    a, b = X[:, :2].T + noise * rng.normal(size=(2, count))
    return X, {
        "classes": NAMES[np.where(a < -0.4, 0, 1 + (b > 0))],
        "tags": np.c_[a > 0, b > 0, a + b > 1].astype(int),
        "numbers": 100 + 20 * a + 10 * b,
        "outputs": np.c_[1000 * a, b / 1000],
    }[task]


def messages(count, seed=0):
    rng = np.random.default_rng(seed)
    topics, filler = (
        rng.choice(list(TOPICS), count),
        ["please", "help", "my", "today", "why", "the"],
    )
    words = [[*rng.choice(TOPICS[topic], 3), *rng.choice(filler, 3)] for topic in topics]
    return [" ".join(rng.permutation(row)) for row in words], topics


def orders(count, seed=0):
    """A frame of many kinds of column, and a class that its note gives away."""
    rng, (notes, topics) = np.random.default_rng(seed), messages(count, seed)
    frame = {
        "order_id": rng.permutation(10**6)[:count],
        "price": np.where(rng.random(count) < 0.1, np.nan, rng.lognormal(size=count)),
        "paid": rng.random(count) < 0.3,
        "color": pd.Categorical(rng.choice(["red", "green", "blue"], count)),
        "city": rng.choice(["Oslo", "Lima", None], count).tolist(),
        "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 999, count), "D"),
        "note": notes,
    }
    return pd.DataFrame(frame), topics


@cache
def _fitted(task, count, noise):
    rows = orders(count) if task == "orders" else data(task, count, noise=noise)
    return unfitted("classes" if task == "orders" else task).fit(*rows)


def fitted(task, count=200, noise=0.1):
    """A model of its own for the caller, of `data` or `orders`, which is learned only once."""
    return copy.deepcopy(_fitted(task, count, noise))


def snapshot(model):
    """Equal for models that have learned the same, to the last bit."""
    return {name: part.tobytes() for name, part in encode(model._learner.state()).items()}


def answers(model, X):
    """Probabilities or numbers."""
    return getattr(model, "predict_proba", model.predict)(X)


def plain_vote(model, X):
    """The means of the trees alone, with no calibration."""
    query = model._ask(X)
    return query.now.predictor.votes(query.points(), query.now.objective, 1).means


def slack(rate, *sizes):
    """Three standard errors of a rate that is set on some rows and measured on others."""
    return 3 * np.sqrt(rate * (1 - rate) * sum(1 / size for size in sizes))


def other(task, y):
    """Targets that all differ from these."""
    if task == "classes":
        return NAMES[(np.searchsorted(NAMES, y) + 1) % 3]
    return 1 - y if task == "tags" else y + 50 * np.abs(y).max(axis=0)
