"""Ctrl-C stops every long call within a second, and leaves a consistent model.

A timer of CPU time stands in for the key, so that a busy machine cannot fail these tests.
"""

import os
import signal
import threading
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest

from hedgerow import BoundaryTree
from tests.forest.cases import blobs
from tests.forest.compare import assert_sound, forest, snapshot

pytestmark = [
    pytest.mark.unsanitized,
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timers"),
    pytest.mark.filterwarnings("ignore:a tree is over", "ignore:the rows are arriving"),
]


@contextmanager
def interrupted(after=0.03):
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    start = time.process_time()
    try:
        signal.setitimer(signal.ITIMER_PROF, after)
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
    assert time.process_time() - start < after + 1


@cache
def rows(count, columns=24):
    return np.random.default_rng(0).random((count, columns))


def chain(task, count=40_000, columns=24, **options):
    """A forest in which every descent visits every node, so that any real work takes minutes."""
    X, y = rows(count, columns), np.arange(count) % 2
    model = forest(task, 2, max_children=1, metric="manhattan", **options).fit(X[:2], y[:2])
    targets = {"classification": y, "regression": 1.0 * y[:, None], "retrieval": 0 * y}[task]
    shapes = [(np.arange(count), np.arange(count) - 1)] * 2
    engine = model._fitted  # Learning such a chain would take minutes too.
    engine.forest = engine.forest.with_trees(X, targets, np.arange(count), shapes)
    return model, X, y


CALLS = {
    "fit": lambda model, X, y: model.fit(X, y),
    "rebuild": lambda model, X, y: model.rebuild(),
    "forget": lambda model, X, y: model.forget([0]),
    "explain": lambda model, X, y: model.explain(X),
    "predict": lambda model, X, y: model.predict(X),
    "predict_proba": lambda model, X, y: model.predict_proba(X),
    "kneighbors": lambda model, X, y: model.kneighbors(X),
    "novelty": lambda model, X, y: model.novelty(X),
    "calibrate": lambda model, X, y: model.calibrate(X, y),
    "query": lambda model, X, y: model.estimators_[0].query(X),
    "paths": lambda model, X, y: model.estimators_[0].paths(X),
}


@pytest.mark.parametrize(
    ("task", "name", "options"),
    [("classification", name, {}) for name in CALLS if name != "kneighbors"]
    + [("regression", "predict", {}), ("retrieval", "kneighbors", {})]
    + [("classification", "fit", {"clean": True})]
    + [("retrieval", name, {"n_jobs": 2}) for name in ("fit", "forget", "kneighbors")],
)
def test_an_interrupted_call_changes_nothing(task, name, options):
    model, X, y = chain(task, n_jobs=1)
    before = snapshot(model.set_params(**options))
    with interrupted():
        CALLS[name](model, X, y)
    assert snapshot(model) == before


def test_very_wide_rows_are_interrupted_as_soon():
    model, X, _ = chain("classification", 100, 100_000, n_jobs=1)
    with interrupted(0.2):
        model.predict(X), model.predict(X), model.predict(X), model.predict(X)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("is_first", [True, False])
def test_an_interrupted_partial_fit_has_learned_a_prefix(task, is_first, n_jobs):
    X = rows(400_000)
    y = np.arange(len(X)) % 7 - np.arange(len(X)) // 300  # New classes keep coming.
    model, expected = (forest(task, 8, n_jobs=n_jobs) for _ in range(2))
    start = 0 if is_first else 20
    if not is_first:
        model.partial_fit(X[:start], y[:start])
    with interrupted(0.12):
        model.partial_fit(X[start:], y[start:])
    seen = model.n_samples_seen_
    assert start < seen < len(X)
    more = slice(seen, seen + 50)
    assert snapshot(model) == snapshot(expected.partial_fit(X[:seen], y[:seen]))
    assert snapshot(model.partial_fit(X[more], y[more])) == snapshot(
        expected.partial_fit(X[more], y[more])
    )


def test_an_interrupted_relabel_has_corrected_a_prefix():
    model, X, _ = chain("classification")
    with interrupted(0.1):
        model.relabel(range(len(X)), 5)
    is_done = model.classes_[model.estimators_[0].labels[: len(X)]] == 5
    assert 0 < is_done.sum() == is_done.argmin()
    assert_sound(model)


def test_an_interrupted_insert_leaves_a_prefix():
    X, tree, expected = rows(400_000), BoundaryTree(2), BoundaryTree(2)
    y = np.arange(len(X))
    with interrupted():
        tree.insert(X, y)
    expected.insert(X[: len(tree)], y[: len(tree)])
    assert tree.parent.tolist() == expected.parent.tolist() != []


def test_a_real_ctrl_c_ends_a_wait_for_the_lock():
    def metric(a, b):
        if threading.current_thread() is writer and not is_inside.is_set():
            is_inside.set()
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
            may_end.wait(200)
        return np.abs(a - b).sum()

    X, y = blobs(20)
    is_inside, may_end = threading.Event(), threading.Event()
    writer = threading.Thread(target=lambda: model.partial_fit(X, y))
    model = forest("classification", metric=metric).fit(X, y)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            writer.start()
            is_inside.wait()
            model.predict(X)
        assert writer.is_alive()
    finally:
        may_end.set()
        writer.join()
        signal.signal(signal.SIGINT, before)
    assert model.partial_fit(X, y).n_samples_seen_ == 60
