"""Inputs on which similar tools have failed."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hedgerow import TreeBayesClassifier
from tests.semi_supervised.cases import assert_distributions, blobs, both, linkages


@both
@linkages
@given(st.data(), st.sampled_from(["euclidean", "cosine", "manhattan"]), st.integers(1, 12))
def test_any_small_table_gets_sound_answers(kind, linkage, data, metric, n_neighbors):
    shape = data.draw(st.tuples(st.integers(1, 25), st.sampled_from([1, 3, 45])))
    X = data.draw(arrays(np.float32, shape, elements=st.sampled_from([0, 1, -2, 2**-100, 2**40])))
    y = data.draw(arrays(np.int64, len(X), elements=st.integers(-1, 2)))
    y[0] = 0
    model = kind(2, linkage=linkage, metric=metric, n_neighbors=n_neighbors, random_state=0)
    model.fit(X, y)
    assert_distributions(model.label_distributions_)
    assert_distributions(model.predict_proba(X + 1))
    np.testing.assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert sorted(model.suggest(99)) == np.flatnonzero(y < 0).tolist()
    assert sorted(model.suspects(99)) == np.flatnonzero(y >= 0).tolist()


@both
@linkages
@pytest.mark.parametrize("labels", [1, 5])
def test_one_class(kind, linkage, labels):
    X = blobs()[0]
    model = kind(2, linkage=linkage).fit(X, ["a"] * labels + [None] * (150 - labels))
    assert set(model.transduction_) == set(model.predict(X + 1)) == {"a"}
    np.testing.assert_allclose(model.label_distributions_, np.ones((150, 1)))


@both
@pytest.mark.parametrize("rows", [3, 4, 6, 9, 11, 12, 20, 40])
@pytest.mark.parametrize("seed", range(3))
def test_few_rows(kind, rows, seed):
    X, truth, y = blobs(rows, classes=2, spread=0.5, seed=seed)
    np.testing.assert_array_equal(kind(random_state=seed).fit(X, y).transduction_, truth)


@both
@pytest.mark.parametrize("columns", [4, 100])
def test_copies_of_a_row_get_one_answer_and_one_suggestion(kind, columns):
    X, truth, y = blobs(60, columns=columns, spread=0.5)
    model = kind(random_state=0).fit(np.tile(X, (30, 1)), [*y, *[-1] * 1740])
    np.testing.assert_array_equal(model.transduction_, np.tile(truth, 30))
    proba = model.label_distributions_.reshape(30, 60, 3)
    assert np.all(proba == proba[0])
    assert sorted(model.suggest(57) % 60) == list(range(3, 60))


@both
@linkages
def test_identical_rows_with_conflicting_labels(kind, linkage):
    model = kind(linkage=linkage).fit(np.ones((50, 3)), [0, 1, 1] + [-1] * 47)
    assert model.transduction_[:3].tolist() == [0, 1, 1]
    assert_distributions(model.label_distributions_)
    if linkage == "diffusion":
        assert set(model.transduction_[3:]) == {1}


@pytest.mark.parametrize("constants", [2, 80])
def test_constant_columns_and_large_offsets(constants):
    X, truth, y = blobs()
    X = np.hstack([X, np.zeros((150, constants))]) + 1.7e9
    model = TreeBayesClassifier(4, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.transduction_, truth)
    np.testing.assert_array_equal(model.predict(X + 0.1), truth)


@both
def test_a_component_with_no_label_leans_to_the_nearest_class_and_is_suggested(kind):
    centers = np.repeat([0, 100, 130, -40], 40)
    X = centers[:, None] + np.random.default_rng(0).normal(size=(160, 2))
    model = kind(random_state=0).fit(X, [0] + [-1] * 39 + [1] + [-1] * 119)
    np.testing.assert_array_equal(model.transduction_, np.repeat([0, 1, 1, 0], 40))
    certainty = model.label_distributions_.max(axis=1)
    assert certainty[80:].max() < 0.65 < certainty[:80].min()
    assert set(centers[model.suggest(2)]) == {130, -40}


@both
@linkages
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_far_queries(kind, linkage, dtype):
    X, _, y = blobs(classes=2, columns=2)
    model = kind(2, linkage=linkage).fit((10 * X + 50).astype(dtype), y)
    assert_distributions(model.predict_proba([[1e6, 1e6], [-1e15, 1e15]]))
    with pytest.raises(ValueError, match="overflow"):
        model.predict_proba([[1e300, 0]])


def test_average_linkage_states_its_limit():
    with pytest.raises(ValueError, match="at most 20,000 rows, got 20,001; use linkage='diff"):
        TreeBayesClassifier(linkage="average").fit(np.zeros((20_001, 1)), np.zeros(20_001))


@pytest.mark.unsanitized
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_is_linear_in_the_rows():
    # Each row comes five times, to keep the test short. The benchmark fits 10⁶ distinct rows.
    script = """
import re, numpy as np
from hedgerow import TreeBayesClassifier
def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
X = np.zeros((700_000, 15), np.float32)
X[:, :2] = np.tile(np.random.default_rng(0).random((140_000, 2)), (5, 1))
y = np.where(np.arange(700_000) < 200, X[:, 0] > 0.5, -1)
before = peak()
model = TreeBayesClassifier(1, random_state=0, n_jobs=1).fit(X, y)
print((peak() - before) / 140_000, np.mean(model.transduction_ == (X[:, 0] > 0.5)))
"""
    output = subprocess.check_output([sys.executable, "-c", script])
    bytes_a_row, accuracy = map(float, output.split())
    assert bytes_a_row < 2500
    assert accuracy > 0.9
