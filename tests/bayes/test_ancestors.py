"""Known states at inner nodes that have no name, and a prior for the root."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes, tree_nearest_neighbor, tree_regression
from tests.bayes.cases import cases
from tests.reference import tree_bayes as reference

NEWICK = "(((A:1,B:1):1,(C:1,X:1){}:1):4,((D:1,E:1):1,Y:2):4){};"
TREE = RootedTree.from_newick(NEWICK.format(95, ""))
NAMED = RootedTree.from_newick(NEWICK.format("fossil", "first"))
TIPS = {"A": "land", "B": "land", "C": "land", "D": "sea", "E": "sea"}


@pytest.mark.parametrize(
    ("key", "name"),
    [
        *((key, "first") for key in ("root", "node 0", ("A", "Y"), TREE.root)),
        *((key, "fossil") for key in ("node 5", ("X", "C"), frozenset("CX"), np.int32(5))),
    ],
)
def test_an_unnamed_node_is_labeled_as_a_named_one_is(key, name):
    ours, named = (TREE, TIPS | {key: "sea"}), (NAMED, TIPS | {name: "sea"})
    assert_array_equal(tree_bayes(*ours, 0.1).proba, tree_bayes(*named, 0.1).proba)
    assert_array_equal(tree_nearest_neighbor(*ours).nearest, tree_nearest_neighbor(*named).nearest)
    assert tree_regression(TREE, {"A": 1, "D": 2, key: 9}).mean[NAMED.index(name)] == 9


@pytest.mark.parametrize("newick", [NEWICK.format("'node 1'", 80), "((:1,:1):1,:1);"])
def test_every_name_in_a_result_finds_its_node(newick):
    tree = RootedTree.from_newick(newick)
    names = tree_bayes(tree, np.arange(len(tree.leaves)) % 2, 1).to_frame().index.astype(str)
    assert list(map(tree.index, names)) == list(range(len(tree)))
    states = np.arange(len(tree)) % 3
    assert_array_equal(tree_bayes(tree, pd.Series(states, names), 1).predicted, states)


def test_keys_that_name_no_node():
    for key in ("node 99", "node 3", "node 05", 99):  # Node 3 is called A.
        with pytest.warns(UserWarning, match="names no node"):
            assert tree_bayes(TREE, TIPS | {key: "sea"}, 1).labeled.sum() == 5
    with pytest.warns(UserWarning, match="names no node"):
        tree_bayes(RootedTree.from_newick("((A:1,7:1):1,B:1);"), {"A": 0, 1: 1}, 1)
    with pytest.raises(ValueError, match=r"ancestor of .* no node is named 'Q'"):
        tree_bayes(TREE, TIPS | {("A", "Q"): "sea"})
    with pytest.raises(ValueError, match="both 'sea' and 'land'"):
        tree_bayes(TREE, TIPS | {"root": "sea", "node 0": "land"})


def test_other_trees_have_the_ancestor_of_the_same_leaves():
    other = RootedTree.from_newick("((D:1,E:1,Y:1):2,((X:1,(A:1,C:1):1):1,B:1):2);")
    labels = TIPS | {("C", "X"): "sea", "root": "land"}
    each = [tree_bayes(tree, labels, 0.1).log_likelihood for tree in (TREE, other)]
    assert_allclose(tree_bayes([TREE, other], labels, 0.1).log_likelihoods, each)
    flat = RootedTree.from_newick("(A:1,B:1,C:1,D:1,E:1,X:1,Y:1);")
    with pytest.raises(ValueError, match="tree 1: two labeled ancestors are one node"):
        tree_bayes([TREE, flat], labels, 0.1)


@pytest.mark.parametrize("key", [("A", "B"), "root"])
def test_an_ancestor_given_by_place_is_not_matched_by_its_name(key):
    one = RootedTree.from_newick("((A:1,B:1)n2:1,(C:1,D:1)n3:1)n1;")
    same = RootedTree.from_newick("((C:1,D:1)n2:1,(A:1,B:1)n1:1)n3;")
    labels, values = {"A": "sea", "C": "land", key: "sea"}, {"A": 1.0, "C": 9.0, key: 1.5}
    alone, both = (tree_bayes(trees, labels, 0.1) for trees in (one, [one, same]))
    assert_allclose(both.proba, alone.proba)
    assert_allclose(both.transitions, alone.transitions)
    assert_allclose(tree_regression([one, same], values).mean, tree_regression(one, values).mean)
    by_name = {"A": "sea", "C": "land", "n2": "sea"}
    each = [tree_bayes(tree, by_name, 0.1).log_likelihood for tree in (one, same)]
    assert_allclose(tree_bayes([one, same], by_name, 0.1).log_likelihoods, each)


@given(cases())
def test_a_root_prior_under_equal_rates_matches_enumeration(case):
    size = len(case.prior)
    root = np.arange(1, size + 1) / sum(range(size + 1))
    result = tree_bayes(
        case.tree, case.labels, 0.3, classes=range(size), prior=case.prior, root_prior=root
    )
    rates = 0.3 * size * np.tile(case.prior, (size, 1))
    states, weight = reference.histories(case.parent, case.lengths, case.labels, rates, root)
    proba = [np.bincount(column, weight, size) / weight.sum() for column in states.T]
    assert_allclose(result.proba, proba, atol=1e-12)
    assert result.log_likelihood == pytest.approx(np.log(weight.sum()))
    assert (result.model, result.rate) == ("ER", 0.3)


@pytest.mark.parametrize("tips", [TIPS, dict.fromkeys("ABCDEY", "land")])
@pytest.mark.parametrize("model", ["ER", "SYM", "ARD", "auto"])
@pytest.mark.filterwarnings("ignore:the data does not bound")
def test_a_certain_root_fits_as_a_labeled_one_does(model, tips):
    options = {"model": model, "classes": ["land", "sea"]}
    labeled = tree_bayes(TREE, tips | {"root": "sea"}, **options)
    for prior in ({"root_prior": {"sea": 1}}, {"prior": [0, 1]}):
        result = tree_bayes(TREE, tips, **options, **prior)
        assert result.proba[TREE.root].tolist() == result.root_prior.tolist() == [0, 1]
        assert result.log_likelihood == pytest.approx(labeled.log_likelihood + np.log(2))
        assert_allclose(result.proba, labeled.proba, atol=1e-3)
        assert result.joint[TREE.root] == "sea"


def test_wrong_root_priors():
    with pytest.raises(ValueError, match="root_prior must have the classes as its keys"):
        tree_bayes(TREE, TIPS, root_prior={"air": 1})
    with pytest.raises(ValueError, match="root_prior must be finite, not negative"):
        tree_bayes(TREE, TIPS, root_prior=[-1, 2])
    with pytest.raises(ValueError, match="the root is 'land', whose prior is 0"):
        tree_bayes(TREE, TIPS | {"root": "land"}, root_prior={"sea": 1})
    with pytest.raises(ValueError, match="at most 256 classes"):
        tree_bayes(TREE, {"A": 0}, classes=range(257), root_prior={0: 1})
