"""What wrong labels, edits and rebuilds cost a model that goes on learning."""

import time
from functools import partial

import numpy as np

import hedgerow
from bench.datasets import flipped, load
from bench.figures import cpu_time, duration
from bench.models import estimator
from bench.scores import error

_TEN_TABLES = (
    *("breast_cancer", "vehicle", "segment", "dna", "chess"),
    *("spambase", "phoneme", "ring", "grid", "pendigits"),
)


def test_wrong_labels_one_at_a_time(figures, seeds):
    """A hundredth of the rows have wrong labels. They come last, or are there from the start."""
    costs = {}
    for name in _TEN_TABLES:
        X, y, X_test, y_test = load(name)
        found = []
        for seed in seeds:
            labels = flipped(y, 0.01, seed)
            online = estimator(name, seed, n_jobs=1).fit(X[labels == y], y[labels == y])
            for row in np.flatnonzero(labels != y):
                online.partial_fit(X[[row]], labels[[row]])
            whole = estimator(name, seed, n_jobs=1).fit(X, labels)
            found.append([error(model.predict(X_test), y_test) for model in (online, whole)])
        costs[name] = np.subtract(*np.mean(found, axis=0))
        figures.add(f"{name}: points that they cost over `fit`", costs[name], at_most=0.5)
    worst = max(costs, key=costs.get)
    title = "10 tables, 1% wrong labels one at a time: points of error over fitting on them"
    detail = f"at worst {costs[worst]:+.2f}, on {worst}"
    figures.show("trust", title, np.mean(list(costs.values())), at_most=0.5, detail=detail)


def _rows(count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, 12))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * rng.normal(size=count) > 0


def test_an_edit_costs_what_it_touches(figures):
    costs = []
    for count in (20_000, 200_000):
        X, y = _rows(count + 100)
        model = hedgerow.HedgerowClassifier(random_state=0, n_jobs=1).fit(X[:count], y[:count])
        calls = {
            "forget": [partial(model.forget, i) for i in range(100)],
            "correct": [partial(model.correct, X[[i]], ~y[[i]]) for i in range(count, count + 100)],
        }
        costs.append({name: np.median([cpu_time(x)[0] for x in calls[name]]) for name in calls})
    for name, small in costs[0].items():
        title, large = f"one `{name}`: time at 200,000 rows over that at 20,000", costs[1][name]
        detail = f"{duration(small)}; {duration(large)}"
        figures.show("costs", title, large / small, at_most=3, detail=detail)


def test_no_step_stalls(figures):
    X, y = _rows(15_000)

    def seconds(call, *arguments):
        start = time.perf_counter()
        call(*arguments)
        return time.perf_counter() - start

    model = hedgerow.HedgerowClassifier(random_state=0)
    whole = seconds(model.fit, X, y)
    model.fit(X[:9000], y[:9000])
    step = max(seconds(model.partial_fit, X[[i]], y[[i]]) for i in range(9000, len(y)))
    title = "the slowest `partial_fit` of one row, over a whole `fit`"
    figures.show("costs", title, step / whole, at_most=0.1, detail=duration(step))
