"""BoundaryTree, the backend for other code."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hedgerow import BoundaryTree
from tests.forest.cases import blobs, lattice
from tests.reference import forest as reference

X, Y = blobs(100)


def grown(**options):
    tree = BoundaryTree(**options)
    tree.insert(X[:70], Y[:70])
    return tree


def contents(tree):
    return [part.tolist() for part in (tree.parent, tree.labels, tree.ids, tree.points)]


def test_a_small_tree_by_hand():
    tree = BoundaryTree()
    kept = tree.insert([[0], [1], [10], [7], [6], [-9]], [0, 0, -4, 2**62, 2**62, 1])
    assert kept.tolist() == [True, False, True, True, False, True]
    assert len(tree) == 4
    assert contents(tree) == [
        [-1, 0, 1, 0],
        [0, -4, 2**62, 1],
        [0, 2, 3, 5],
        [[0], [10], [7], [-9]],
    ]
    nodes, distances = tree.query([[5], [6], [9]])
    assert (nodes.tolist(), distances.tolist()) == ([0, 2, 1], [5, 1, 1])
    paths = tree.paths([[5], [6]])
    assert (paths.nodes.tolist(), paths.row_offsets.tolist()) == ([0, 0, 1, 2], [0, 1, 4])
    assert paths.candidates.tolist() == [0, 1, 3, 0, 1, 3, 1, 2, 2]
    assert paths.step_offsets.tolist() == [0, 3, 6, 8, 9]


@pytest.mark.parametrize("max_children", [1, 3, None])
def test_kept_and_paths_equal_the_plain_version(max_children):
    rows, labels = lattice(120, 4, "int8")
    tree, plain = BoundaryTree(max_children), reference.Tree(max_children)
    examples = map(reference.Example, range(90), rows.astype(float), labels, range(90))
    assert tree.insert(rows[:90], labels[:90]).tolist() == [plain.learn(e) for e in examples]
    paths, numbers = tree.paths(rows), plain.numbers()
    expected = [plain.path(x) for x in rows.astype(float)]
    found = [part.tolist() for part in np.split(paths.nodes, paths.row_offsets[1:-1])]
    assert found == [[numbers[node] for node in path] for path in expected]
    found = [part.tolist() for part in np.split(paths.candidates, paths.step_offsets[1:-1])]
    steps = [plain.neighborhood(node) for path in expected for node in path]
    assert found == [[numbers[node] for node in step] for step in steps]


def test_an_empty_tree_and_empty_input():
    tree = BoundaryTree()
    assert tree.insert(np.empty((0, 3)), []).tolist() == []
    assert (len(tree), contents(tree)) == (0, [[]] * 4)
    assert len(pickle.loads(pickle.dumps(tree))) == len(tree.with_points(np.empty((0, 2)))) == 0
    for ask in (tree.query, tree.paths):
        with pytest.raises(ValueError, match="empty"):
            ask(X)
    tree.insert(X, Y)
    assert tree.insert(X[:0], Y[:0]).shape == tree.query(X[:0])[0].shape == (0,)
    assert tree.paths(X[:0]).row_offsets.tolist() == tree.paths(X[:0]).step_offsets.tolist() == [0]


def test_with_points_keeps_the_shape_and_makes_a_separate_tree():
    tree = grown(max_children=3, metric="manhattan")
    before = contents(tree)
    points = np.random.default_rng(0).normal(size=(len(tree), 2)).astype(np.float32)
    moved = tree.with_points(points)
    assert contents(moved) == [*before[:3], points.tolist()]
    assert (moved.max_children, moved.metric, moved.points.dtype) == (3, "manhattan", np.float32)
    nodes, distances = moved.query(X[:, :2])
    assert np.allclose(distances, np.abs(points[nodes] - X[:, :2]).sum(axis=1), atol=1e-5)
    assert moved.insert([[9, 9]], [7]).all()
    assert moved.ids[-1] == 70
    assert contents(tree) == before


def test_with_points_may_put_all_nodes_in_one_place():
    tree = grown()
    moved = tree.with_points(np.zeros((len(tree), 2)))
    assert_array_equal(moved.parent, tree.parent)
    assert not moved.query(X[:, :2])[0].any()


def test_copies_go_on_alike():
    tree = grown(max_children=4)
    twins = [pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)]
    kept = tree.insert(X[70:], Y[70:], ids=[f"r{i}" for i in range(30)])
    for twin in twins:
        assert_array_equal(twin.insert(X[70:], Y[70:], ids=[f"r{i}" for i in range(30)]), kept)
        assert contents(twin) == contents(tree)


@pytest.mark.parametrize(
    ("call", "match"),
    [
        (lambda tree: tree.insert(X, Y[:5]), r"\(100,\), got \(5,\)"),
        (lambda tree: tree.insert(X, Y + 0.5), "integers"),
        (lambda tree: tree.insert(X, Y.astype(str)), "integers"),
        (lambda tree: tree.insert(X[:1], np.uint64([2**63])), "9223372036854775808"),
        (lambda tree: tree.insert(X[:, :2], Y), "2 features.* 6 features"),
        (lambda tree: tree.insert(X[0], Y[:6]), r"\(rows, columns\), got \(6,\)"),
        (lambda tree: tree.insert(np.where(X[99, 0] == X, np.nan, X), Y), "NaN in row 99"),
        (lambda tree: tree.insert(X[1:2], [5], ids=[0]), "different stored row"),
        (lambda tree: tree.query(X[:, :2]), "2 features.* 6 features"),
        (lambda tree: tree.paths(X * np.inf), "infinity in row 0"),
        (lambda tree: tree.with_points(X), "a row for each of .* nodes, got 100"),
        (lambda tree: tree.with_points(tree.points * np.nan), "P contains NaN in row 0"),
        (lambda tree: BoundaryTree(0), "max_children.*got 0"),
        (lambda tree: BoundaryTree(metric="l2"), "metric.*got 'l2'"),
    ],
)
def test_bad_input_changes_nothing(call, match):
    tree = grown()
    with pytest.raises(ValueError, match=match):
        call(tree)
    assert contents(tree) == contents(grown())


def test_a_tree_does_not_load_scikit_learn():
    code = (
        "import sys, hedgerow; tree = hedgerow.BoundaryTree(); tree.insert([[0], [1]], [0, 1]);"
        "tree.with_points([[2], [3]]).paths([[0], [1]]);"
        "print({'sklearn', 'scipy', 'pandas', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
