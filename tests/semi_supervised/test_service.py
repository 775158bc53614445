"""Saving, pickling, threads and Ctrl-C."""

import copy
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import hedgerow
from hedgerow import TreeBayesClassifier, TreeNeighborClassifier
from hedgerow.semi_supervised import _structure
from tests.semi_supervised.cases import assert_same_model, blobs, both, linkages


def by_file(model, folder):
    model.save(folder / "model")
    return hedgerow.load(folder / "model")


def by_pickle(model, _):
    return pickle.loads(pickle.dumps(model))


def by_unaligned_buffers(model, _):
    buffers = []
    data = pickle.dumps(model, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[memoryview(b"x" + bytes(b))[1:] for b in buffers])


def chebyshev(a, b):
    return abs(a - b).max()


@both
@linkages
@pytest.mark.parametrize("revive", [by_file, by_pickle, by_unaligned_buffers])
@pytest.mark.parametrize(("columns", "metric"), [(4, "manhattan"), (50, "cosine")])
def test_a_revived_model_goes_on_bit_for_bit(kind, linkage, revive, columns, metric, tmp_path):
    X, truth, _ = blobs(60, columns=columns, spread=2)
    X = pd.DataFrame(X).add_prefix("column ")
    names = np.array(["a", "b", "c"], dtype=object)[truth]
    model = kind(2, linkage=linkage, metric=metric, random_state=0).fit(X, [None] * 60)
    model.metadata_["source"] = "blobs"
    for rows in [0, 1], [2, 10, 11]:
        revived = revive(model, tmp_path)
        assert_same_model(revived, model)
        assert_same_model(*(m.add_labels(rows, names[rows]) for m in (revived, model)))
        np.testing.assert_array_equal(revived.predict_proba(X + 1), model.predict_proba(X + 1))
    assert type(revived) is kind
    assert revived.get_params() == model.get_params()
    assert revived.metadata_ == {"source": "blobs"}
    assert revived.feature_names_in_.tolist() == X.columns.tolist()


def test_one_row_and_no_fit(tmp_path):
    assert by_file(TreeBayesClassifier().fit([[1]], [3]), tmp_path).predict([[2]]) == [3]
    with pytest.raises(NotFittedError):
        TreeBayesClassifier().save(tmp_path / "unfitted")


def test_a_metric_function_is_given_to_load(tmp_path):
    X, _, y = blobs(30)
    model = TreeNeighborClassifier(2, metric=chebyshev).fit(X, y)
    with pytest.raises(ValueError, match="metric="):
        by_file(model, tmp_path)
    for revived in hedgerow.load(tmp_path / "model", metric=chebyshev), copy.deepcopy(model):
        np.testing.assert_array_equal(revived.predict_proba(X + 1), model.predict_proba(X + 1))


@pytest.mark.parametrize(
    ("path", "damage", "message"),
    [
        ("structure.children", lambda a: a + 1, "a merge must join"),
        ("structure.children", np.zeros_like, "a merge must join"),
        ("structure.heights", lambda a: a[:, ::-1], "a merge must join"),
        ("structure.heights", lambda a: a * 1e250, "a merge must join"),
        ("structure.graph.neighbors", lambda a: a + 1, "the graph's offsets, neighbors or weights"),
        ("structure.graph.offsets", lambda a: a[::-1], "the graph's offsets, neighbors or weights"),
        ("structure.graph.weights", np.negative, "the graph's offsets, neighbors or weights"),
        ("structure.leaf_of_row", lambda a: a - 1, "each row must have a leaf"),
        ("structure.points", lambda a: a[:, 1:], "unsound shape of points"),
        ("structure.points", lambda a: a * np.nan, "unsound points"),
        ("structure.projection.axes", lambda a: a[1:], "unsound shape of axes"),
        ("structure.n_neighbors", lambda _: 0, "unsound n_neighbors"),
        ("structure.metric", lambda _: "hamming", "metric must be 'euclidean'"),
        ("labels.rows", lambda a: a + 59, "unsound labeled rows"),
        ("labels.rows", lambda a: a[::-1], "unsound order of the labeled rows"),
        ("labels.codes", lambda a: a + 1, "unsound use of classes"),
        ("labels.classes", lambda a: a[::-1], "the classes must be sorted"),
        ("proba", lambda a: a / 2, "unsound sums of proba"),
        ("rate", lambda _: -1.0, "unsound rate"),
        ("rate", lambda _: None, "only Tree-Based Bayes with labels"),
        ("parameters.n_jobs", lambda _: 0, "n_jobs must be"),
        ("feature_names", lambda _: np.array(["one"], dtype=object), "each column needs a name"),
    ],
)
def test_an_unsound_state_is_refused(path, damage, message):
    X, _, y = blobs(60, columns=50)
    state = part = TreeBayesClassifier(2).fit(X, y)._get_state()
    *parents, key = path.split(".")
    for parent in parents:
        part = part[parent]
    part[key] = damage(part[key])
    with pytest.raises(ValueError, match=f"^{message}"):
        TreeBayesClassifier._from_state(state, {})


@pytest.mark.threads
@both
def test_threads_change_nothing(kind, monkeypatch):
    monkeypatch.setattr(_structure, "EXACT_ROWS", 100)
    X, _, y = blobs(9000, spread=3)
    one, three = (kind(2, random_state=0, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_same_model(one, three)
    np.testing.assert_array_equal(one.predict_proba(X[:999] + 1), three.predict_proba(X[:999] + 1))


@pytest.mark.threads
def test_threads_label_and_ask_at_once():
    X, truth, y = blobs(600)
    model = TreeBayesClassifier(2, random_state=0).fit(X, y)

    def work(row):
        model.add_labels(row, truth[row])
        return by_pickle(model, None).score(X, truth), model.score(X, truth)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(3, 40))) == {(1, 1)}
    y[:40] = truth[:40]
    assert_same_model(model, TreeBayesClassifier(2, random_state=0).fit(X, y))


def _long_call(name):
    X, truth, y = blobs(3000)
    model = TreeBayesClassifier(2, n_jobs=2).fit(X, y)
    rng = np.random.default_rng(0)
    if name == "add_labels":
        model.set_params(n_estimators=16).fit(X, y)
        return model, lambda: model.add_labels(range(3000), np.arange(3000) % 1500)
    if name == "predict":
        queries = rng.random((400_000, 4))
        return model, lambda: model.predict(queries)
    rows, columns, options = {
        "exact neighbors": (20_000, 400, {"metric": "manhattan"}),
        "forest": (400_000, 16, {}),
        "trees": (3000, 4, {"n_estimators": 2000}),
        "average": (8000, 400, {"linkage": "average"}),
    }[name]
    table = rng.random((rows, columns), np.float32)
    return model.set_params(**options), lambda: model.fit(table, np.resize(truth, rows))


@pytest.mark.unsanitized
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer of processor time")
@pytest.mark.parametrize(
    "name", ["exact neighbors", "forest", "trees", "average", "add_labels", "predict"]
)
def test_ctrl_c_stops_a_long_call_and_changes_nothing(name):
    model, call = _long_call(name)
    before = model._fitted
    # Processor time, so that a busy machine changes nothing.
    handler = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.3)
        with pytest.raises(KeyboardInterrupt):
            call()
        assert time.process_time() - start < 1.3
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
    assert model._fitted is before
    assert model.label_distributions_.shape == (3000, 3)
