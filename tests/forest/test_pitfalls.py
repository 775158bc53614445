"""Faults that users met in other tools. Types, layouts and threads have files of their own."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from hedgerow import (
    BoundaryForestClassifier,
    BoundaryForestNeighbors,
    BoundaryForestRegressor,
    BoundaryTree,
)
from tests.forest.cases import DTYPES, METRICS, blobs
from tests.forest.compare import answers, assert_sound, forest, frozen, refused


@pytest.mark.parametrize("columns", [2, 100])
def test_no_cancellation_far_from_the_origin(columns):
    X = np.full((3, columns), 1e4, dtype=np.float32)
    X[:, :2] += [[0, 0], [1, 2], [4, 6]]
    distances, ids = BoundaryForestNeighbors().fit(X).kneighbors(X[:1], 3)
    assert_array_equal(distances, np.sqrt([[0, 5, 52]]))
    assert ids.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("columns", [1, 70])
def test_timestamps_lose_no_digits(columns):
    X, y = np.repeat(np.arange(400.0)[:, None], columns, axis=1), np.arange(400) % 2
    near, far = (forest("classification").fit(X + start, y) for start in (0, 1.7e9))
    for a, b in zip(near.estimators_, far.estimators_, strict=True):
        assert (a.ids.tolist(), a.parent.tolist()) == (b.ids.tolist(), b.parent.tolist())
    assert frozen(answers(far, X + 0.25 + 1.7e9)) == frozen(answers(near, X + 0.25))


@pytest.mark.parametrize("vote_lead", [None, 3])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_the_batch_size_changes_no_answer(dtype, vote_lead):
    X, y = blobs(1800, 70, dtype, classes=6)
    model = forest("classification", 9, vote_lead=vote_lead).fit(X[1024:], y[1024:])
    singly = np.concatenate([model.predict_proba(x[None]) for x in X[:1024]])
    for count in (1, 19, 20, 21, 1024):
        assert_array_equal(model.predict_proba(X[:count]), singly[:count])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("scale", [1, 1e-9])
def test_distance_zero_takes_the_whole_vote(scale, dtype):
    X = (np.array([[1], [2], [3]]) * scale).astype(dtype)
    assert BoundaryForestRegressor(tolerance=0).fit(X, [1, 2, 3]).predict(X).tolist() == [1, 2, 3]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_conflicting_duplicates_share_a_node(task, method, metric):
    X, y = np.zeros((10_000, 2)), np.arange(10_000) % 2
    for labels in (y, 1 - y):
        model = getattr(forest(task, metric=metric), method)(X, labels)
        assert model.predict(X[:1]) == labels[-1]
        assert [len(tree) for tree in model.estimators_] == [1] * 5
        assert model.example_ids_.tolist() == [9999]


@pytest.mark.parametrize("max_children", [2, 50])
def test_duplicates_among_other_rows_stay_bounded(max_children):
    X, y = blobs(30, 2)
    model = forest("classification", max_children=max_children).fit(X, y)
    picks = np.random.default_rng(0).integers(30, size=(2, 3000))
    model.partial_fit(X[picks[0]], picks[1] % 3)
    # A full node cannot answer, so a row may need more nodes, but not one for each repeat.
    assert max(len(tree) for tree in model.estimators_) < 300


def test_duplicates_in_retrieval_are_distinct_neighbors():
    rows, _ = blobs(5)
    model = BoundaryForestNeighbors(random_state=0).fit(np.repeat(rows, 100, axis=0))
    for count in (5, 100):
        distances, ids = model.kneighbors(rows, count)
        assert not distances.any()
        assert (ids // 100 == np.arange(5)[:, None]).all()
        assert [len(set(row)) for row in ids] == [count] * 5
    assert max(len(tree) for tree in model.estimators_) < 10


@pytest.mark.parametrize(("bad", "word"), [(np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_nan_and_infinity_name_the_row_and_change_nothing(task, dtype, bad, word):
    X, y = blobs(700, 3, dtype)
    model = forest(task).fit(X[:50], y[:50])
    X = X.astype(np.float32)
    X[613, 1] = bad
    for method in ("fit", "partial_fit"):
        with refused(model, f"{word}.* row 613"):
            getattr(model, method)(X, y + 5)
    for method in ("predict", "predict_proba", "kneighbors", "explain", "novelty"):
        if hasattr(model, method):
            with refused(model, f"{word}.* row 613"):
                getattr(model, method)(X)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("size", [1e17, 1e30, 1e300])
def test_a_huge_query_gets_an_answer_or_an_error(task, dtype, metric, size):
    model = forest(task, 2, metric=metric).fit(*blobs(400, 64, dtype, classes=9))
    if size > (1e17 if dtype == "float32" else 1e30):
        with refused(model, "overflow.*scale the data down"):
            answers(model, np.full((1, 64), size))
    else:
        assert all(np.isfinite(part).all() for part in answers(model, np.full((1, 64), size)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_cosine_of_a_zero_row(dtype):
    X = np.array([[3, 4], [0, 0], [1, 0]], dtype=dtype)
    model = BoundaryForestNeighbors(metric="cosine", shuffle=False).fit(X)
    distances, ids = model.kneighbors(X[1:], 3)
    assert ids[:, 0].tolist() == [1, 2]
    assert distances[0].tolist() == [0, 1, 1]
    assert distances[1, 2] == 1


def test_bytes_in_70000_columns():
    X = np.repeat(np.array([[0], [255]], dtype=np.uint8), 70_000, axis=1)
    distances, _ = BoundaryForestNeighbors(2).fit(X).kneighbors(X, 2)
    assert distances.tolist() == [[0, np.sqrt(255**2 * 70_000)]] * 2


def test_new_classes_keep_the_columns_sorted():
    model = BoundaryForestClassifier().partial_fit([[0]], ["b"])
    assert model.predict_proba([[5]]).tolist() == [[1]]
    model.partial_fit([[1]], ["a"])
    assert model.classes_.tolist() == ["a", "b"]
    assert model.predict_proba([[0], [1]]).tolist() == [[0, 1], [1, 0]]
    model.partial_fit([[2]], ["abc"], classes=["z", "a"])
    assert model.classes_.tolist() == ["a", "abc", "b", "z"]
    assert model.predict([[0], [1], [2]]).tolist() == ["b", "a", "abc"]


def test_another_width_names_both(task):
    model = forest(task).partial_fit(np.eye(2), [0, 1])
    with refused(model, "3 features.* 2 features"):
        model.partial_fit(np.eye(3), [0, 1, 2])
    with refused(model, "3 features.* 2 features"):
        model.explain(np.eye(3))


@pytest.mark.parametrize("n_estimators", [1, 50])
def test_nearly_as_many_neighbors_as_rows(n_estimators):
    X, _ = blobs(65)
    model = BoundaryForestNeighbors(n_estimators, random_state=0).fit(X)
    for count in (63, 65):
        distances, ids = model.kneighbors(X, count)
        assert {len(set(row)) for row in ids} == {count}
        assert np.allclose(distances, np.linalg.norm(X[ids] - X[:, None], axis=2), rtol=1e-14)
        assert (np.diff(distances) >= 0).all()
    with refused(model, "n_neighbors.*65.*100"):
        model.kneighbors(X, 100)


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_sparse_input_is_told_what_to_do(task, kind):
    X, y = blobs(20)
    model = forest(task).fit(X, y)
    for learn in (model.fit, model.partial_fit, BoundaryTree().insert):
        with refused(model, r"sparse.*toarray\(\)", TypeError):
            learn(kind(X), y)
    with refused(model, r"sparse.*toarray\(\)", TypeError):
        model.explain(kind(X))


def test_a_chain_is_walked_copied_and_cut_without_recursion():
    X = np.arange(3000.0)[:, None]
    with pytest.warns(UserWarning, match="chain") as caught:
        model = forest("retrieval", 1, shuffle=False).fit(X)
    assert [warning.filename for warning in caught] == [__file__]
    model = pickle.loads(pickle.dumps(model))
    assert model.decision_path(X[-1]).tolist() == list(range(3000))
    assert model.forget([0]) == 1
    assert_sound(model)
