"""The classifier learning as it goes: in small batches, and on drifting streams."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from bench.datasets import STREAMS, load, load_stream
from bench.models import estimator, fitted
from bench.online_peers import adaptive_forest, follow
from bench.scores import error
from hedgerow.river import Classifier


def error_in_batches(name, seed, is_sorted=False, **options):
    """The test error after `partial_fit` on 100 rows at a time, from nothing."""
    X, y, X_test, y_test = load(name)
    order = np.random.default_rng(seed).permutation(len(y))
    if is_sorted:
        order = order[np.argsort(y[order], kind="stable")]
    model = estimator(name, seed, **options)
    for rows in np.split(order, range(100, len(y), 100)):
        model.partial_fit(X[rows], y[rows])
    return error(model.predict(X_test), y_test)


@pytest.mark.parametrize("name", ["letter", "pendigits", "phoneme", "segment", "spambase"])
def test_batches(figures, seeds, name):
    _, _, X_test, y_test = load(name)
    whole = np.mean([error(fitted(name, seed).predict(X_test), y_test) for seed in seeds])
    cells = {"`fit`": f"{whole:.1f}"}
    for order, target in {"shuffled": 1, "sorted by class": 2.5}.items():
        mean = np.mean([error_in_batches(name, seed, order != "shuffled") for seed in seeds])
        cells[order] = f"{mean:.1f}"
        title, detail = f"{name}, {order}: error over `fit`'s", f"{mean:.2f}; {whole:.2f}"
        figures.add(title, mean - whole, at_most=target, detail=detail)
    figures.publish("batches", name, cells)


def test_drift_where_there_is_none(figures, seeds):
    on, off = (
        np.mean([error_in_batches("letter", seed, drift=drift) for seed in seeds])
        for drift in (True, False)
    )
    title = "shuffled letter: points of error that `drift=True` adds"
    figures.show("costs", title, on - off, at_most=1, detail=f"{on:.1f}; {off:.1f}")


@pytest.mark.parametrize(("name", "target"), list(zip(STREAMS, (8.18, 8.2, 20.26), strict=True)))
def test_drifting_stream(figures, seeds, name, target):
    X, y = load_stream(name)
    with threadpool_limits(1):
        runs = [
            (follow(Classifier(seed=seed), X, y), adaptive_forest(name, seed)) for seed in seeds
        ]
    ours, theirs = (seconds / len(y) for seconds, _ in runs[0])
    wrong, peer = np.mean([[error(answers, y) for _, answers in pair] for pair in runs], axis=0)
    repeating = error([None, *y[:-1]], y)
    figures.add(f"{name}: error, %", wrong, at_most=target, detail=f"ARF {peer:.2f}")
    figures.speedup("streams", name, ours, "ARF", theirs, at_least=3, errors=(wrong, peer))
    entry = figures.entries[-1]
    entry.cells["repeating the last label"] = f"{repeating:.2f}%"
    entry.losses += [("Repeating the last label", "error", name)] * bool(repeating < wrong)
