"""The forest against scikit-learn, and against itself."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import hedgerow
from bench.datasets import load
from bench.figures import best_time, byte_target, duration, race, timed
from bench.scores import error


def forest(**parameters):
    return hedgerow.BoundaryForestClassifier(**{"random_state": 0, "n_jobs": 1, **parameters})


def test_against_brute_force(figures):
    X, y, X_test, y_test = load("mnist")
    floats, few = X.astype(np.float32), 1000
    knn = KNeighborsClassifier(3, weights="distance", algorithm="brute")
    # Which type scikit-learn is faster with depends on the processor.
    peers = {
        dtype: partial(clone(knn).fit(X.astype(dtype), y).predict, X_test[:few].astype(dtype))
        for dtype in (np.float32, np.float64)
    }
    on_bytes = forest().fit(X, y)
    ours = {
        "bytes": partial(on_bytes.predict, X_test),
        "float32": partial(forest().fit(floats, y).predict, X_test.astype(np.float32)),
        "`vote_lead=None`": partial(deepcopy(on_bytes).set_params(vote_lead=None).predict, X_test),
    }
    with threadpool_limits(1):
        seconds = race(ours | peers, 2)
    peer = min(seconds[dtype] for dtype in peers) / few
    for name, target in zip(ours, (byte_target(60), 30, byte_target(20)), strict=True):
        assert error(ours[name](), y_test) < 2.8  # the peer's
        mine = seconds[name] / len(X_test)
        title = f"mnist, `predict`, {name}"
        figures.speedup("forest_speed", title, mine, "scikit-learn kNN", peer, at_least=target)


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist"])
def test_floats_beside_bytes(benchmark, figures, name):
    X, y, X_test, _ = load(name)
    on_bytes = forest().fit(X, y)
    # Scaled as images usually are, so that the floats are not whole numbers.
    on_floats, queries = forest().fit(X / np.float32(255), y), X_test / np.float32(255)
    floats, answers = timed(benchmark, lambda: on_floats.predict(queries), 5)
    seconds, byte_answers = best_time(lambda: on_bytes.predict(X_test), 5)
    assert np.mean(answers != byte_answers) < 0.02
    figures.add(
        f"{name}: `predict` on float32, times the time on bytes",
        floats / seconds,
        at_most=1.5,
        detail=f"{floats * 100:.1f} µs; {seconds * 100:.1f} µs",
    )


def test_screen_helps_embeddings(benchmark, figures):
    X, y, X_test, _ = load("clinc150")
    # A power of two changes no comparison, and values this small are not screened.
    tiny = np.float32(2.0**-36)
    screened, plain, small = forest().fit(X, y), forest().fit(X * tiny, y), X_test * tiny
    assert screened._fitted.forest.is_screened
    assert not plain._fitted.forest.is_screened
    seconds, answers = timed(benchmark, lambda: screened.predict(X_test))
    slow, same = best_time(lambda: plain.predict(small))
    assert np.array_equal(answers, same)
    figures.add("clinc150: `predict`, times faster with the screen", slow / seconds, at_least=1)


def test_narrow_rows(figures):
    X, y, X_test, _ = load("letter")
    on_bytes = X.astype(np.uint8), X_test.astype(np.uint8)
    # No node comes near 63 children, and with a limit of 64 the tops are not laid out.
    cases = {"bytes": (63, *on_bytes), "no tops": (64, *on_bytes), "float32": (63, X, X_test)}
    models, calls = {}, {}
    for name, (most, rows, queries) in cases.items():
        models[name] = model = forest(max_children=most).fit(rows, y)
        lone = list(queries[:, None])
        calls[name, "in a batch"] = partial(model.predict, queries)
        calls[name, "alone"] = lambda model=model, lone=lone: [model.predict(row) for row in lone]
    answers = [np.ravel(call()) for call in calls.values()]
    assert all(np.array_equal(each, answers[0]) for each in answers)
    seconds = {key: time / len(X_test) for key, time in race(calls).items()}
    for how in ("in a batch", "alone"):
        figures.add(
            f"letter as bytes: a row {how}, times faster with the tops laid out",
            seconds["no tops", how] / seconds["bytes", how],
            at_least=1,
            detail="; ".join(f"{name} {duration(seconds[name, how])}" for name in cases),
        )
    figures.add(
        "letter as bytes: memory with the tops, times that without",
        models["bytes"].nbytes_ / models["no tops"].nbytes_,
        at_most=2,
    )


def test_time_outside_the_core(benchmark, figures):
    # A forest of one node keeps the core's time, and so the noise of the difference, small.
    X, y, _, _ = load("letter")
    rows, label, number = list(X[:5000, None]), y[:1], np.zeros(1, dtype=np.int64)
    model = forest(n_estimators=1, n_jobs=-1).fit(rows[0], label)
    core = model._fitted.forest
    calls = {
        "predict": (
            timed(benchmark, lambda: [model.predict(row) for row in rows], 7),
            best_time(lambda: [core.winners(row, True, 0, None, 1, None) for row in rows], 7),
        ),
        "partial_fit": (
            best_time(lambda: [model.partial_fit(row, label) for row in rows], 7),
            best_time(lambda: [core.learn(r, number, None, None, True, 1, None) for r in rows], 7),
        ),
    }
    for name, ((whole, _), (inside, _)) in calls.items():
        figures.add(
            f"one row: `{name}`, µs outside the core",
            (whole - inside) / len(rows) * 1e6,
            at_most=10,
            detail=f"the whole call takes {whole / len(rows) * 1e6:.1f} µs",
        )


@pytest.mark.parametrize("name", ["mnist", "letter"])
def test_two_threads(benchmark, figures, name):
    X, y, X_test, _ = load(name)
    queries = np.concatenate([X_test] * 4)
    one, two = forest(), forest(n_jobs=2)
    rounds = 2 if name == "mnist" else 7
    fits = [best_time(lambda model=model: model.fit(X, y), rounds)[0] for model in (one, two)]
    alone, answers = best_time(lambda: one.predict(queries), rounds)
    together, same = timed(benchmark, lambda: two.predict(queries), rounds)
    assert np.array_equal(answers, same)
    record = partial(figures.show, "forest_threads") if name == "mnist" else figures.add
    for method, times in {"fit": fits, "predict": (alone, together)}.items():
        record(
            f"{name}, `{method}`: times faster on two threads",
            times[0] / times[1],
            at_least=1.7,
            detail="; ".join(map(duration, times)),
        )


def test_threads_do_not_slow_small_calls(benchmark, figures):
    X = np.random.default_rng(0).normal(size=(1000, 20))
    y = (X[:, 0] > X[:, 1]).astype(int)
    calls = {
        "`fit`": lambda model: model.fit(X, y),
        "`predict`": lambda model: model.predict(X),
        "one-row `predict`": lambda model: [model.predict(row) for row in X[:300, None]],
    }
    one, every = forest().fit(X, y), forest(n_jobs=-1).fit(X, y)
    benchmark.pedantic(every.predict, (X,), rounds=3)
    for name, call in calls.items():
        times = [
            [best_time(lambda m=m, call=call: call(m), 1)[0] for m in (one, every)]
            for _ in range(15)
        ]
        serial, threaded = np.min(times, axis=0)
        # Equal work is timed within a few percent.
        figures.add(
            f"1,000 × 20: {name} with `n_jobs=-1`, share of the time with 1",
            threaded / serial,
            at_most=1.05,
        )
