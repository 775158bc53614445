"""A reader's wait beside a writer, and calls whose cost must not grow with the model."""

import copy
import threading
import time

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from bench.datasets import load
from bench.figures import cpu_time, duration, race
from hedgerow import BoundaryForestClassifier, BoundaryForestNeighbors


def waits_beside(update, ask):
    """The seconds that each answer took while `update` ran, and those of `update`."""
    writer, waits = threading.Thread(target=update), []
    begin = time.perf_counter()
    writer.start()
    while writer.is_alive():
        start = time.perf_counter()
        ask()
        waits.append(time.perf_counter() - start)
        time.sleep(0.005)
    return np.array(waits), time.perf_counter() - begin


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("call", ["partial_fit", "rebuild"])
def test_reader_beside_a_writer(figures, call, dtype):
    X, y, X_test, _ = load("mnist")
    X, first = X.astype(dtype), 1000 if call == "partial_fit" else len(y)
    model = BoundaryForestClassifier(random_state=0).fit(X[:first], y[:first])
    arguments = (X[first:], y[first:]) if call == "partial_fit" else ()
    unread = copy.deepcopy(model)
    _, alone = waits_beside(lambda: getattr(unread, call)(*arguments), lambda: None)
    waits, seconds = waits_beside(
        lambda: getattr(model, call)(*arguments), lambda: model.predict(X_test[:1])
    )
    figures.add(
        f"mnist, {dtype}: longest wait of a one-row reader beside `{call}`, ms",
        1000 * waits.max(),
        at_most=25,
        detail=f"median {duration(np.median(waits))} of {len(waits)}; the call took "
        f"{duration(seconds)}, and {duration(alone)} with no reader",
    )


@pytest.mark.parametrize("rows", ["distinct", "repeated"])
def test_many_neighbors(figures, rows):
    X, trees = np.random.default_rng(0).random((50_000, 16), dtype=np.float32), 10
    if rows == "repeated":
        X, trees = X[:, :6].round(), 50
    ours = BoundaryForestNeighbors(trees, random_state=0, n_jobs=1).fit(X)
    brute = NearestNeighbors(algorithm="brute").fit(X)
    for k in (500, 5000, 50_000):
        times = race(
            {model: lambda m=model, k=k: m.kneighbors(X[:20], k) for model in (ours, brute)}
        )
        figures.add(
            f"{k:,} neighbors of 50,000 {rows} rows: time over brute force",
            times[ours] / times[brute],
            at_most=2,
            detail=f"{duration(times[ours])} and {duration(times[brute])} for 20 queries",
        )


def add_growth(figures, name, small, large):
    detail = f"{duration(small)} and {duration(large)}"
    figures.add(
        f"{name}: time in a model ten times as large", large / small, at_most=3, detail=detail
    )


def test_forgetting_a_new_leaf(figures):
    X, times = np.random.default_rng(0).random((200_050, 8), dtype=np.float32), []
    for size in (20_000, 200_000):
        model = BoundaryForestNeighbors(10, random_state=0, n_jobs=1).fit(X[:size])
        model.partial_fit(X[size : size + 50])
        times.append(
            np.median([cpu_time(lambda m=model, i=size + i: m.forget(i))[0] for i in range(50)])
        )
    add_growth(figures, "`forget` of a new row among 20,000", *times)


@pytest.mark.parametrize("kind", [int, str, object])
def test_a_new_class(figures, kind):
    random, times = np.random.default_rng(0), []
    X, y = random.random((20_050, 8), dtype=np.float32), random.permutation(20_050)
    y = y if kind is int else np.array([f"class {label}" for label in y], dtype=kind)
    for size in (2000, 20_000):
        model = BoundaryForestClassifier(random_state=0, n_jobs=1).fit(X[:size], y[:size])
        rows = [(X[[row]], y[[row]]) for row in range(size, size + 50)]
        times.append(
            np.median([cpu_time(lambda m=model, r=row: m.partial_fit(*r))[0] for row in rows])
        )
    add_growth(figures, f"a new class among 2,000 of {kind.__name__}", *times)
