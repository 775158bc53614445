"""Calls that take short cuts on large models give what the plain way gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.forest.cases import blobs
from tests.forest.compare import assert_same_trees, assert_sound, forest, plain_version


@pytest.mark.parametrize("count", [256, 257, 700, 1200])
@pytest.mark.parametrize("trees", [1, 30])
def test_long_lists_of_neighbors_are_distinct_sorted_and_exact(count, trees):
    X = np.random.default_rng(0).integers(12, size=(1200, 3)).astype(np.uint8)  # with many ties
    model = forest("retrieval", trees, max_children=20, shuffle=False).fit(X)
    distances, ids = model.kneighbors(X[:12], count)
    for x, near, found in zip(X[:12], distances, ids, strict=True):
        every = np.linalg.norm(X - 1.0 * x, axis=1)
        assert len(set(found)) == count
        assert_allclose(near, every[found])
        assert list(zip(near, found, strict=True)) == sorted(zip(near, found, strict=True))
        assert_array_equal(model.kneighbors([x], count)[1], [found])
        if count == len(X):
            assert_array_equal(found, np.argsort(every, kind="stable"))


@pytest.mark.parametrize("count", [40, 150, 300, 800])
def test_large_groups_of_equal_rows_are_offered_to_every_query(count):
    X = np.random.default_rng(0).integers(2, size=(800, 3)).astype(np.uint8)
    ids = forest("retrieval", 10, shuffle=False).fit(X).kneighbors(X[:12], count)[1]
    distances = np.linalg.norm(X - 1.0 * X[:12, None], axis=2)
    assert_array_equal(ids, np.argsort(distances, kind="stable")[:, :count])


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 999), st.sampled_from(["classification", "retrieval"]))
def test_forgetting_recent_examples_equals_the_plain_version(seed, task):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(7, size=(130, 3)).astype(float), rng.integers(4, size=130)
    model = forest(task, 2, max_children=4)
    plain = plain_version(model)
    for rows in np.split(np.arange(130), [100, 110, 120]):
        model.partial_fit(X[rows], y[rows])
        for row in rows:
            plain.learn(X[row], y[row].item())
        for size in (1, 1, 3):
            gone = rng.choice(model.example_ids_[-12:], size, replace=False).tolist()
            model.forget(gone)
            plain.forget(gone)
            assert_same_trees(model, plain)
    assert_sound(model)


@pytest.mark.filterwarnings("ignore:a tree is over")
@pytest.mark.parametrize("old", [int, float, str, object])
@pytest.mark.parametrize("new", [np.array, lambda labels: np.array(labels, dtype=object)])
def test_a_new_class_among_many_takes_its_sorted_place(old, new):
    def named(numbers):
        return [f"c{n}" if old in (str, object) else n for n in numbers]

    X, numbers = blobs(303, 8)[0], [*range(10, 610, 2), 0, 333, 70_000]
    model = forest("classification", 2, max_children=None).fit(
        X[:300], np.array(named(numbers[:300]), old)
    )
    kind = model.classes_.dtype.kind
    for row in (300, 301, 302):
        model.partial_fit(X[[row, row, 5]], new(named([numbers[row]] * 2 + [numbers[5]])))
    assert model.classes_.tolist() == sorted(named(numbers))
    assert model.classes_.dtype.kind == kind
    labels = dict(zip(map(bytes, X), named(numbers), strict=True))
    for tree in model.estimators_:
        assert model.classes_[tree.labels].tolist() == [labels[bytes(x)] for x in tree.points]
    with pytest.raises(ValueError, match="another kind"):
        model.partial_fit(X[:1], new([1 if old in (str, object) else "one"]))


@pytest.mark.filterwarnings("ignore:a tree is over")
@pytest.mark.parametrize(
    ("old", "label"), [(np.uint16, 7), (np.uint16, -1), (int, 7.0), (float, 7)]
)
def test_a_new_class_may_be_another_kind_of_number(old, label):
    X, y = blobs(301, 8)[0], np.arange(10, 310).astype(old)
    model = forest("classification", 2, max_children=None).fit(X[:300], y)
    assert model.partial_fit(X[300:], [label]).classes_.tolist() == [label, *y]
    assert model.predict(X[300:]) == [label]
