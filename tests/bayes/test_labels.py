import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes, tree_nearest_neighbor

TREE = RootedTree.from_newick("((A:1,X:1)n:1,(B:2,Y:1)n:1)top;")
EXPECTED = tree_bayes(TREE, {"A": 1, "B": 0}, 0.3).proba


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([1, -1, 0, -1], [0, 1]),
        ([-1, -1, 1, -1, -1, 0, -1], [0, 1]),
        (np.array([9, -1, 4, -1], dtype=np.int8), [4, 9]),
        (np.array([2**62 + 1, -1, -5, -1]), [-5, 2**62 + 1]),
        (np.array([1, np.nan, 0, -1]), [0, 1]),
        (np.ma.array([1, 7, 0, 7], mask=[0, 1, 0, 1]), [0, 1]),
        (["v", -1, "u", None], ["u", "v"]),
        (np.array(["v", -1, "u", ""]), ["u", "v"]),
        (pd.Categorical(["v", None, "u", None]), ["u", "v"]),
        ({"A": True, "B": False, "X": None}, [False, True]),
        ({"A": 1, "B": -1}, [-1, 1]),
        ({"A": 2**70, "B": 0.5}, [0.5, 2**70]),
        ({"A": {"v"}, "B": ["u"], "Y": np.nan}, ["u", "v"]),
        (pd.Series({"A": "v", "B": "u", "absent": None}), ["u", "v"]),
        (pd.Series({"A": 1, "B": 0, "X": pd.NA}, dtype="Int64"), [0, 1]),
        (pd.Series({"A": "v", "B": "u", "X": None}, dtype="category"), ["u", "v"]),
        (pd.Series(["v", "u", "v"], index=["A", "B", "A"]), ["u", "v"]),
    ],
)
def test_forms_of_labels(labels, classes):
    result = tree_bayes(TREE, labels, 0.3)
    assert_array_equal(result.proba, EXPECTED)
    assert result.classes.tolist() == classes
    assert result.predicted[TREE.leaves].tolist() == [classes[k] for k in (1, 1, 0, 0)]
    assert TREE.names[result.labeled].tolist() == ["A", "B"]


def test_numbers_as_keys_are_names_if_the_tree_has_any():
    named = RootedTree.from_newick("(2:1,1:1,007:1);")
    assert tree_nearest_neighbor(named, pd.Series({2: "u"})).nearest[0] == named.index("2")
    with pytest.raises(ValueError, match="for '7' the tree has '007'"):
        tree_nearest_neighbor(named, {7: "u"})
    bare = RootedTree.from_parents(named.parent, named.lengths)
    assert tree_nearest_neighbor(bare, {2: "u"}).nearest[0] == 2
    with pytest.raises(ValueError, match="keys must be node numbers below 4"):
        tree_nearest_neighbor(bare, {"A": "u", 4: "u"})


def test_classes_give_the_order_and_the_count():
    result = tree_bayes(TREE, {"A": "v", "B": "u"}, 0.3, classes=["v", "u"])
    assert_allclose(result.proba, EXPECTED[:, ::-1])
    result = tree_bayes(TREE, {"A": "v", "B": 3}, 0.3, classes=["w", 3, "v"])
    assert result.to_frame().loc["B"].to_dict() == {"w": 0, 3: 1, "v": 0}


@pytest.mark.parametrize("prior", [[1, 3], {"v": 0.75, "u": 0.25}, pd.Series({"v": 6, "u": 2})])
def test_forms_of_the_prior(prior):
    result = tree_bayes(TREE, {"A": "v", "B": "u"}, 1e3, prior=prior)
    assert_allclose([result.prior, result.proba[TREE.index("X")]], [[0.25, 0.75]] * 2)


@pytest.mark.parametrize(
    ("labels", "options", "error", "message"),
    [
        ({}, {}, ValueError, "at least one node"),
        ([-1] * 4, {}, ValueError, "at least one node"),
        ([0, 1], {}, ValueError, r"each of the 4 leaves, .* got shape \(2,\)"),
        (np.zeros((4, 1)), {}, ValueError, r"got shape \(4, 1\)"),
        (np.array(3), {}, ValueError, r"got shape \(\)"),
        ("ABCD", {}, TypeError, "labels must be a mapping"),
        (None, {}, TypeError, "labels must be a mapping"),
        (pd.DataFrame({"name": ["A"]}), {}, ValueError, "a column for a trait"),
        ({"A": 1, "B": "u"}, {}, TypeError, "of one kind.*got 1, 'u'"),
        ({"A": {"u": 0.5}}, {}, TypeError, "labels must hold classes"),
        ({"A": set()}, {}, ValueError, "one or more classes"),
        ({"A": {1, None}}, {}, ValueError, "one or more classes"),
        ({"n": 1}, {}, ValueError, "'n', but several inner nodes"),
        (pd.Series([0, 1], index=["A", "A"]), {}, ValueError, "gives 'A' both 0 and 1"),
        ({"A": 2}, {"classes": [0, 1]}, ValueError, "classes must include every label.* lacks 2"),
        ({"A": 0}, {"classes": [0, 0]}, ValueError, "distinct, but repeats 0"),
        ({"A": 0}, {"classes": 2}, TypeError, "classes must be a sequence"),
        ({"A": 0}, {"prior": [1, 1]}, ValueError, "each of the 1 classes"),
        ({"A": 0, "B": 1}, {"prior": [1, 1e-70]}, ValueError, r"no entry under 1e-50"),
        ({"A": 0, "B": 1}, {"prior": [-1, -1]}, ValueError, r"not negative.*got \[-1.0, -1.0\]"),
        ({"A": 0, "B": 1}, {"prior": [1, np.nan]}, ValueError, "finite"),
        ({"A": 0, "B": 1}, {"prior": {0: 1, 2: 1}}, ValueError, "classes as its keys"),
        ({"A": 0, "B": 1}, {"prior": "flat"}, ValueError, "prior must be an array of real numbers"),
        ({"A": 0}, {"default_length": -1}, ValueError, "default_length must be"),
        ({"A": 0}, {"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_bad_input(labels, options, error, message):
    with pytest.raises(error, match=message):
        tree_bayes(TREE, labels, 1, **options)


@pytest.mark.parametrize("method", [tree_bayes, tree_nearest_neighbor])
@pytest.mark.parametrize("tree", ["(A:1,B:1);", None, [None]])
def test_not_a_tree(method, tree):
    with pytest.raises(TypeError, match="tree must be a RootedTree"):
        method(tree, {"A": 0})


def test_results_pickle_and_print():
    labels = {"A": "v", "B": "u"}
    for result in (tree_bayes(TREE, labels, 0.3), tree_nearest_neighbor(TREE, labels)):
        pd.testing.assert_frame_equal(
            pickle.loads(pickle.dumps(result)).to_frame(), result.to_frame()
        )
        assert "2 of 7 nodes labeled; classes 'u', 'v'" in repr(result)
