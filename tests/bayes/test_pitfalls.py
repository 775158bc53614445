"""Faults that users have met in other programs."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes, tree_nearest_neighbor
from tests.bayes.cases import ladder


@pytest.mark.parametrize("rate", [20, 200, 1e6])
@pytest.mark.parametrize("label", [0, 1])
def test_high_rates(rate, label):
    tree = RootedTree.from_newick("((A:1,X:1):1,B:2);")
    assert tree_bayes(tree, {"A": label, "B": 1 - label}, rate).predicted[tree.index("X")] == label


@pytest.mark.parametrize(
    "text", ["(A:1,B:1,C:1,X:1);", "(A:0.3,(B:1,C:1,X:1):0.7);", "((A:1,B:1,C:1):1)X;"]
)
def test_a_polytomy_under_any_root(text):
    tree = RootedTree.from_newick(text)
    result = tree_bayes(tree, {"A": 0, "B": 0, "C": 1}, 0.5)
    assert result.proba[tree.index("X"), 0] == pytest.approx(0.567667641618, abs=1e-12)
    assert result.log_likelihood == pytest.approx(-2.22485499955, abs=1e-11)


def test_zero_lengths():
    tree = RootedTree.from_newick("((A:0,X:0):1,B:1);")
    result = tree_bayes(tree, {"A": 0, "B": 1}, 0.5)
    assert result.proba[tree.index("X")].tolist() == [1, 0]
    assert result.log_likelihood == pytest.approx(-1.53170781899, abs=1e-11)


def test_conflict_at_distance_zero():
    tree = RootedTree.from_newick("((A:0,X:0):1,B:1);")
    with pytest.warns(UserWarning, match=r"distance 0, in 1 group: \('A', 'X'\)") as caught:
        result = tree_bayes(tree, {"A": 0, "B": 1, "X": 1}, 0.5)
    assert caught[0].filename == __file__
    assert_allclose(result.proba.sum(axis=1), 1)
    assert result.predicted.tolist() == [1, 1, 0, 1, 1]


def test_a_rounded_negative_length_is_zero():
    assert RootedTree.from_newick("((A:5,B:5):-1.7e-13,C:5);").lengths[1] == 0


@pytest.mark.parametrize("method", [tree_bayes, tree_nearest_neighbor])
def test_negative_and_missing_lengths_name_their_option(method):
    labels = {"A": 0, "B": 0, "C": 1, "D": 1}
    tree = RootedTree.from_newick("((A:-1.5,B:1):9,C,D:1);")
    with pytest.raises(ValueError, match=r"1 missing length, the first above 'C'.*default_length"):
        method(tree, labels)
    with pytest.raises(ValueError, match=r"-1.5 above 'A'. Pass clamp_negative=True"):
        method(tree, labels, default_length=2)
    result = method(tree, labels, default_length=2, clamp_negative=True)
    assert result.tree.lengths.tolist() == [0, 9, 0, 1, 2, 1]
    assert tree.lengths[2] == -1.5


def test_extra_names():
    tree = RootedTree.from_newick("(A:1,B:1,X:1);")
    with pytest.warns(UserWarning, match="1 of 3 labels .* ignored: 'Z'"):
        result = tree_bayes(tree, {"A": 0, "B": 1, "Z": 1}, 1)
    assert_array_equal(result.proba, tree_bayes(tree, {"A": 0, "B": 1}, 1).proba)
    with pytest.raises(ValueError, match="labels has 'Y', 'Z', and the tree has 'A', 'B', 'X'"):
        tree_bayes(tree, {"Y": 0, "Z": 1})


@pytest.mark.parametrize("typed", ["a 1", "A_1", " a_1", "'a_1'"])
def test_underscores_stay_and_near_misses_get_a_hint(typed):
    tree = RootedTree.from_newick("(a_1:1,b:2);")
    assert tree.names.tolist() == ["", "a_1", "b"]
    with pytest.warns(UserWarning, match="the tree has 'a_1'; names must match"):
        tree_nearest_neighbor(tree, {typed: 0, "b": 1})
    with pytest.raises(ValueError, match="the tree has 'a_1'; names must match"):
        tree_nearest_neighbor(tree, {typed: 0})


def test_column_names():
    tree = RootedTree.from_newick("((A:1,X:1)90:1,(B:1,Y:1)90:1)top;")
    result = tree_bayes(tree, {"A": "Peru", "B": "Brazil"}, 0.1)
    frame = result.to_frame()
    assert frame.columns.tolist() == ["Brazil", "Peru"]
    assert frame.index.tolist() == ["top", "node 1", "A", "X", "node 4", "B", "Y"]
    assert_array_equal(frame, result.proba)
    assert result.to_frame(leaves_only=True).idxmax(axis=1)["X"] == "Peru"


@pytest.mark.unsanitized
def test_a_ladder_of_a_million_tips():
    text = ladder(10**6)
    tree = pickle.loads(pickle.dumps(RootedTree.from_newick(text)))
    labels = {"t0": "deep", "t999999": "shallow"}
    asked = [tree.index(f"t{tip}") for tip in (1, 499_000, 501_000, 999_998)]
    for result in (tree_bayes(tree, labels, 1), tree_nearest_neighbor(tree, labels)):
        assert result.predicted[asked].tolist() == ["deep", "deep", "shallow", "shallow"]
    assert np.isfinite(result.distance).all()
    assert tree.to_newick() == text.removesuffix(":1;") + ";"
