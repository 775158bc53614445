import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hedgerow import RootedTree, tree_regression
from tests.bayes.cases import balanced, shapes
from tests.reference import tree_bayes as reference

TREE = RootedTree.from_newick("((A:1,B:2):1,(C:1,X:3):2,D:1);")
VALUES = {"A": 1.0, "B": -1.0, "C": 4.0, "D": 0.5}


@settings(max_examples=60)
@given(shapes(12).filter(lambda p: len(p) > 3), st.sampled_from([1, 0.6, 0.01]), st.integers(0, 99))
def test_against_the_covariance_matrix(parent, signal, seed):
    rng = np.random.default_rng(seed)
    tree = RootedTree.from_parents(parent, rng.uniform(0.1, 2, len(parent)))
    nodes = rng.permutation(np.flatnonzero(tree.parent >= 0))[: rng.integers(3, len(parent))]
    values = dict(zip(nodes.tolist(), rng.normal(size=len(nodes)), strict=True))
    result = tree_regression(tree, values, signal=signal)
    expected = reference.brownian(parent, tree.lengths, values, signal)
    found = result.mean, result.variance, result.rate, result.log_likelihood
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-9)
    del values[nodes[0]]
    mean, variance, rate, _ = reference.brownian(parent, tree.lengths, values, signal)
    assert result.leave_one_out[nodes[0]] == pytest.approx(mean[nodes[0]], abs=1e-9)
    expected = variance[nodes[0]] / rate * result.rate
    assert result.leave_one_out_variance[nodes[0]] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("noise", [0, 2, 50])
def test_no_signal_on_a_grid_is_better(noise):
    rng = np.random.default_rng(1)
    tree = balanced(128, rng)
    values = rng.normal(size=len(tree)) * np.sqrt(tree.lengths)
    for node in range(1, len(tree)):
        values[node] += values[tree.parent[node]]
    values = values[tree.leaves] + noise * rng.normal(size=128)
    result = tree_regression(tree, values, signal="auto")
    grid = [tree_regression(tree, values, signal=s).log_likelihood for s in np.linspace(0, 1, 41)]
    assert result.log_likelihood >= max(grid) - 1e-9
    assert result.signal == pytest.approx(np.argmax(grid) / 40, abs=0.025)


def test_a_large_offset_costs_no_digits():
    plain, shifted = (tree_regression(TREE, pd.Series(VALUES) + shift) for shift in (0, 1e9))
    assert shifted.rate == pytest.approx(plain.rate, rel=1e-6)


def test_values_at_distance_zero():
    tree = RootedTree.from_newick("((A:0,B:0,X:0):1,(C:1,D:2):1,E:1);")
    values = {"A": 1, "B": 3, "C": 0, "D": 1, "E": 5}
    with pytest.warns(UserWarning, match="different values lie at distance 0, in 1 place"):
        result = tree_regression(tree, values)
    merged = tree_regression(tree, {"A": 2, "C": 0, "D": 1, "E": 5})
    assert result.mean[tree.index("X")] == 2
    assert result.rate == pytest.approx(merged.rate)
    assert result.log_likelihood == pytest.approx(merged.log_likelihood)
    # Twins that agree are no evidence for a signal of 1.
    twins = tree_regression(tree, values | {"B": 1, "C": 9, "D": -9}, signal="auto")
    assert twins.signal < 0.9


def test_equal_values():
    result = tree_regression(TREE, {"A": 2, "B": 2}, signal="auto")
    assert (result.rate, result.log_likelihood) == (0, math.inf)
    assert (result.mean == 2).all()


def test_forms_of_values():
    expected = tree_regression(TREE, VALUES).to_frame()
    assert expected.columns.tolist() == ["mean", "variance", "lower", "upper"]
    frame = pd.DataFrame({"mass": VALUES, "twice": pd.Series(VALUES) * 2})
    for result in (
        tree_regression(TREE, [1, -1, 4, np.nan, 0.5]),
        tree_regression(TREE, np.array([1, -1, 4, -999, 0.5]), missing=-999),
        tree_regression(TREE, VALUES | {"X": "?"}, missing="?"),
        pickle.loads(pickle.dumps(tree_regression(TREE, frame)))["mass"],
    ):
        pd.testing.assert_frame_equal(result.to_frame(), expected)


def test_suspects():
    assert TREE.names[tree_regression(TREE, VALUES | {"X": 90}).suspects(1)] == ["X"]


def test_several_trees_mix_their_answers_by_clade():
    other = RootedTree.from_newick("[&W 3] ((B:1,A:3):1,(C:1,D:3):2,X:1);")
    one, two = (tree_regression(tree, VALUES) for tree in (TREE, other))
    result = tree_regression([TREE, other], VALUES)
    for names in (["A", "B"], ["X"]):
        a, b = TREE.common_ancestor(names), other.common_ancestor(names)
        mean = (one.mean[a] + 3 * two.mean[b]) / 4
        square = (one.variance[a] + one.mean[a] ** 2 + 3 * (two.variance[b] + two.mean[b] ** 2)) / 4
        assert (result.mean[a], result.variance[a]) == pytest.approx((mean, square - mean**2))
    lone = TREE.common_ancestor(["C", "X"])
    assert (result.mean[lone], result.support[lone]) == pytest.approx((one.mean[lone], 0.25))
    assert result.rate == two.rate


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ({"A": 1}, {}, "two nodes that lie apart"),
        ({"A": 1, "B": "NA"}, {}, "got 'NA' for 'B'. If that means unknown, pass it as missing="),
        ({"A": 1, "B": math.inf}, {}, "got inf for 'B'"),
        ({"A": 1, "B": {1, 2}}, {}, "must be numbers"),
        ({"A": None}, {}, "values must give a number"),
        (VALUES, {"signal": 1.5}, "signal must be 'auto' or a number from 0 to 1, got 1.5"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises(ValueError, match=message):
        tree_regression(TREE, values, **options)
