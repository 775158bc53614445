"""The forest against scikit-learn and faiss, and against itself."""

from functools import cache, partial

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import hedgerow
from bench.datasets import load
from bench.figures import best_time, timed
from bench.peers import faiss_hnsw
from hedgerow._core import runtime


def forest(**parameters):
    return hedgerow.BoundaryForestClassifier(**{"random_state": 0, "n_jobs": 1, **parameters})


@cache
def knn_on_mnist():
    """Seconds a query, and error, on the type that scikit-learn is fastest with."""
    X, y, X_test, y_test = load("mnist")
    results = []
    for dtype in (np.float32, np.float64):
        model = KNeighborsClassifier(3, weights="distance", algorithm="brute").fit(
            X.astype(dtype), y
        )
        with threadpool_limits(1):
            seconds, answers = best_time(partial(model.predict, X_test[:2000].astype(dtype)), 2)
        results.append((seconds / 2000, np.mean(answers != y_test[:2000])))
    return min(results)


@cache
def faiss_build_on_mnist():
    rows = load("mnist")[0].astype(np.float32)
    return best_time(lambda: faiss_hnsw(rows, 16, quantized=True), 1)[0]


@pytest.fixture(
    params=sorted({runtime.instruction_set(), "avx2"} & set(runtime.instruction_sets()))
)
def instruction_set(request):
    before = runtime.instruction_set()
    runtime.use_instruction_set(request.param)
    yield request.param
    runtime.use_instruction_set(before)


def test_against_brute_force(benchmark, figures, instruction_set):
    X, y, X_test, y_test = load("mnist")
    peer, peer_error = knn_on_mnist()
    share = 1 if instruction_set in ("avx512_vnni", "neon_dot") else 0.5
    built, on_bytes = timed(benchmark, lambda: forest().fit(X, y), 2)
    on_floats = forest().fit(X.astype(np.float32), y)
    cases = [
        ("bytes", on_bytes, X_test, None, 20 * share),
        ("float32", on_floats, X_test.astype(np.float32), None, 10),
        ("bytes, `vote_lead=8`", on_bytes, X_test, 8, 60 * share),
    ]
    for name, model, queries, lead, target in cases:
        model.set_params(vote_lead=lead)
        seconds, answers = best_time(lambda model=model, queries=queries: model.predict(queries))
        assert np.mean(answers[:2000] != y_test[:2000]) < peer_error + 0.003
        figures.add(
            f"mnist, {instruction_set}, {name}: `predict`, times faster than scikit-learn",
            peer * len(queries) / seconds,
            at_least=target,
            detail=f"{seconds / len(queries) * 1e6:.1f} µs; {peer * 1e6:.0f} µs",
        )
    figures.add(
        f"mnist, {instruction_set}, bytes: `fit`, times faster than faiss HNSW (M 16)",
        faiss_build_on_mnist() / built,
        at_least=share,
        detail=f"{built:.2f} s; {faiss_build_on_mnist():.2f} s",
    )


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
    assert screened._model.forest.is_screened
    assert not plain._model.forest.is_screened
    seconds, answers = timed(benchmark, lambda: screened.predict(X_test))
    slow, same = best_time(lambda: plain.predict(small))
    assert np.array_equal(answers, same)
    figures.add(
        "clinc150: `predict`, times faster with the byte screen", slow / seconds, at_least=1
    )


def test_time_outside_the_core(benchmark, figures):
    # A forest of one node keeps the core's time, and so the noise of the difference, small.
    X, y, _, _ = load("letter")
    rows, label, number = list(X[:5000, None]), y[:1], np.zeros(1, dtype=np.int64)
    model = forest(n_estimators=1, n_jobs=-1).fit(rows[0], label)
    core = model._model.forest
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
    figures.add(f"{name}: `fit`, times faster on two threads", fits[0] / fits[1], at_least=1.7)
    figures.add(f"{name}: `predict`, times faster on two threads", alone / together, at_least=1.7)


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
