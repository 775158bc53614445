import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow._core import learned
from hedgerow.nn import select_tree
from tests.reference.selection import grow


def error(tree, X, y):
    return np.mean(tree.labels[tree.query(X)[0]] != y)


def scattered(rows, seed=0):
    """Two classes, each in three separate clusters."""
    random = np.random.default_rng(seed)
    cluster = random.integers(6, size=rows)
    return 6 * np.eye(6)[cluster] + random.normal(size=(rows, 6)), cluster % 2


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    width=st.integers(1, 6),
    max_nodes=st.sampled_from([4, 6, 40]),
    min_gain=st.integers(1, 3),
)
def test_growth_equals_the_plain_version(seed, width, max_nodes, min_gain):
    random = np.random.default_rng(seed)
    # Small integers make distances exact, and ties common.
    X, y = random.integers(6, size=(30, width)), random.integers(3, size=30)
    start = learned.grow_tree(X, y, [], [], 0, 1)
    found = learned.grow_tree(X, y, *start, max_nodes, min_gain)
    expected = grow(X.tolist(), y.tolist(), *start, max_nodes, min_gain)
    assert tuple(a.tolist() for a in found) == expected


def test_no_row_is_stored_twice():
    random = np.random.default_rng(0)
    for _ in range(30):
        # A tree from an earlier embedding, in which some nodes' own rows go astray.
        X, y = random.normal(size=(30, 2)), random.integers(2, size=30)
        rows, _ = learned.grow_tree(X, y, range(8), [-1, 0, 0, 1, 1, 2, 2, 3], 30, 1)
        assert len(set(rows)) == len(rows)


def test_separate_classes_take_one_central_row_each(blobs):
    X, y = blobs
    tree = select_tree(torch.tensor(X, requires_grad=True), torch.tensor(y * 10))
    assert tree.labels.tolist() == [0, 10, 20, 30]
    np.testing.assert_array_equal(tree.points, X[tree.ids])
    assert np.linalg.norm(tree.points - 4 * np.eye(4, 6), axis=1).max() < 1.1


def test_wrong_labels_and_outliers_stay_out(blobs):
    X, y = (a.copy() for a in blobs)
    y[:60] = (y[:60] + 1) % 4
    X[:4] = 1e4
    tree = select_tree(X, y, min_gain=0.01)
    assert tree.ids.min() >= 60
    assert error(tree, *blobs) < 0.01


def test_the_tree_grows_where_a_class_has_several_parts():
    X, y = scattered(2000)
    tree = select_tree(X, y)
    assert 3 < len(tree) < 10
    assert error(tree, *scattered(1000, seed=1)) < 0.03
    assert (tree.labels[1:] != tree.labels[tree.parent[1:]]).all()
    assert len(select_tree(X, y, max_nodes=3)) == 3


@pytest.mark.parametrize("value", [0, 1e18])
def test_every_class_is_held_whatever_the_points(value):
    X = value * np.random.default_rng(0).normal(size=(9, 2))
    assert select_tree(X, np.arange(9) % 3).labels.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("points", "labels", "options", "message"),
    [
        ([1, 2], [0, 1], {}, "points must be 2-d"),
        ([[1], [np.nan]], [0, 1], {}, "in row 1"),
        ([[1], [2]], [0.5, 1], {}, "labels must be integers"),
        ([[1], [2]], [0, 1], {"max_nodes": 1}, "number of classes, 2, got 1"),
        ([[1], [2]], [0, 1], {"min_gain": 5}, "min_gain must be .* below 1"),
    ],
)
def test_bad_input(points, labels, options, message):
    with pytest.raises(ValueError, match=message):
        select_tree(points, labels, **options)


def test_the_core_checks_indices():
    X = np.zeros((2, 1))
    for labels, rows, parent in [([0, 2], [], []), ([0, 1], [2], [-1]), ([0, 1], [0, 1], [-1, 1])]:
        with pytest.raises(ValueError, match="must"):
            learned.grow_tree(X, labels, rows, parent, 9, 1)
    with pytest.raises(ValueError, match="parent must"):
        learned.descend([-1, 2], 0, np.zeros((1, 2)))
