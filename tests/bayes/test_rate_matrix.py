"""A given rate matrix: posteriors, numbers of changes and the likeliest history."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes
from tests.bayes.cases import LENGTHS, balanced, cases, evolved, star
from tests.reference import tree_bayes as reference

TREE = RootedTree.from_newick("((A:0.3,B:1.1):0.4,(C:2,X:0.01):7,D:0.6);")
LABELS = {"A": 0, "B": 1, "C": 2, "D": 0}
MATRICES = {
    "complex eigenvalues": [[0, 2, 0], [0, 0, 2], [2, 0, 0]],
    "no basis of eigenvectors": [[0, 1, 0], [0, 0, 1], [0, 0, 0]],
    "repeated eigenvalues": [[0, 1, 2], [3, 0, 2], [3, 1, 0]],
    "stiff": [[0, 1e4, 0], [2e4, 0, 1e-2], [1e-3, 0, 0]],
}


def assert_matches_enumeration(result, labels, rates, prior):
    given = result.tree.parent, result.tree.lengths, labels, rates, prior
    states, weight = reference.histories(*given)
    proba = np.array([np.bincount(column, weight, len(prior)) for column in states.T])
    assert_allclose(result.proba, proba / weight.sum(), atol=1e-9)
    assert result.log_likelihood == pytest.approx(math.log(weight.sum()), abs=1e-9)
    both = result.transitions + np.diag(result.times)
    assert_allclose(both, reference.expected_changes(*given), rtol=1e-7, atol=1e-9)
    (found,) = weight[(states == result.joint).all(axis=1)]
    assert found == pytest.approx(weight.max(), rel=1e-9)
    assert_array_equal(result.skeleton, reference.skeleton(result.tree.parent, labels))


@settings(max_examples=60)
@given(cases(6, 5, st.one_of(st.just(0.0), LENGTHS.map(lambda t: t + 0.1))), st.data())
def test_any_matrix_on_any_tree(case, data):
    size = len(case.prior)
    entries = st.lists(st.sampled_from([0, 0.1, 0.5, 1, 3]), min_size=size**2, max_size=size**2)
    rates = np.reshape(data.draw(entries), (size, size)) * (1 - np.eye(size))
    weight = reference.histories(case.parent, case.lengths, case.labels, rates, case.prior)[1]
    if weight.sum() == 0:
        return
    result = case.solve(rates)
    assert_matches_enumeration(result, case.labels, rates, case.prior)
    node, *_ = case.labels
    others = {other: label for other, label in case.labels.items() if other != node}
    states, weight = reference.histories(case.parent, case.lengths, others, rates, case.prior)
    expected = np.bincount(states[:, node], weight, size) / weight.sum()
    assert_allclose(result.leave_one_out[node], expected, atol=1e-9)


@pytest.mark.parametrize("name", MATRICES)
def test_hard_matrices(name):
    result = tree_bayes(TREE, LABELS, MATRICES[name])
    labels = {TREE.index(name): {known} for name, known in LABELS.items()}
    assert_matches_enumeration(result, labels, MATRICES[name], [1 / 3] * 3)
    assert (result.model, result.aic) == ("ARD", -2 * result.log_likelihood)
    assert_array_equal(pickle.loads(pickle.dumps(result)).joint, result.joint)


@pytest.mark.parametrize("prior", [[1 / 3] * 3, [0.1, 0.2, 0.7]])
def test_changes_and_history_under_equal_rates(prior):
    result = tree_bayes(TREE, LABELS, 0.3, prior=prior)
    labels = {TREE.index(name): {known} for name, known in LABELS.items()}
    assert_matches_enumeration(result, labels, result.rate_matrix, prior)
    assert_allclose(result.rate_matrix.sum(axis=1), 0, atol=1e-15)


def test_the_changes_match_a_simulation():
    rng, rates = np.random.default_rng(0), [[0, 0.3, 0.02], [0.05, 0, 0.2], [0.1, 0, 0]]
    tree = balanced(4096, rng)
    classes, counts = evolved(tree, rates, rng)
    found = tree_bayes(tree, classes[tree.leaves], rates).transitions
    assert (np.abs(found - counts) <= 3 * np.sqrt(counts)).all()


@pytest.mark.parametrize("length", [1e-3, 1e-60, 1e-200])
def test_a_long_chain_of_changes_on_a_short_branch(length):
    """The probability is Poisson's, far below what an absolute error of 1e-16 would leave."""
    tree = RootedTree.from_parents([-1, 0], length)
    result = tree_bayes(tree, [0, 12], np.eye(14, k=1), classes=range(14))
    expected = 12 * math.log(length) - length - math.lgamma(13) - math.log(14)
    assert result.log_likelihood == pytest.approx(expected, rel=1e-13)
    assert_allclose(result.transitions, np.diag([1.0] * 12 + [0], k=1), atol=1e-12)


def test_staying_for_long_where_nothing_returns():
    result = tree_bayes(star(2, 1000.0), [0, 0], [[0, 1], [0, 0]], classes=[0, 1])
    assert result.log_likelihood == pytest.approx(-2000 - math.log(2), rel=1e-13)
    assert result.proba[0].tolist() == [1, 0]


@pytest.mark.parametrize("first", [0, 1])
def test_a_polytomy_whose_later_children_overturn_the_earlier(first):
    labels = np.repeat([first, 1 - first, first], [1000, 2003, 1000])
    result = tree_bayes(star(4003, 0.01), labels, [[0, 1], [1 + 1e-12, 0]])
    equal = tree_bayes(star(4003, 0.01), labels, 1)
    assert_allclose(result.proba, equal.proba, atol=1e-9)
    assert result.log_likelihood == pytest.approx(equal.log_likelihood, rel=1e-11)


@pytest.mark.parametrize("scale", [1e6, 1e30, 1e299])
def test_high_rates_give_the_stationary_distribution(scale):
    result = tree_bayes(TREE, {"A": 0, "B": 1}, np.array([[0, 1], [3, 0]]) * scale)
    assert_allclose(result.proba[TREE.index("X")], [0.75, 0.25], rtol=1e-12)
    assert result.log_likelihood == pytest.approx(math.log(0.75 * 0.25), rel=1e-12)


def test_equal_rates_in_a_matrix_keep_the_right_class_at_high_rates():
    result = tree_bayes(TREE, {"A": 0, "C": 1}, [[-1e6, 1e6], [1e6, -1e6]])
    assert (result.model, result.predicted[TREE.index("X")]) == ("ER", 1)


@pytest.mark.parametrize("name", ["complex eigenvalues", "repeated eigenvalues"])
def test_conflicts_at_distance_zero_are_the_limit(name):
    tree = RootedTree.from_newick("(((A:0,B:0):0,X:0):0.4,(C:0,Y:1):1,D:0.6);")
    labels, rates = {"A": 0, "B": 2, "C": 1, "D": 0}, MATRICES[name]
    with pytest.warns(UserWarning, match=r"distance 0, in 1 group: \('A', 'B'\)"):
        result = tree_bayes(tree, labels, rates)
    short = tree_bayes(tree.with_lengths(np.maximum(tree.lengths, 1e-12)), labels, rates)
    assert result.log_likelihood == -math.inf
    assert math.isfinite(result.aic)
    for member in ("proba", "leave_one_out", "transitions"):
        assert_allclose(getattr(result, member), getattr(short, member), atol=1e-9)
    assert_array_equal(result.joint, short.joint)


def test_a_known_root():
    result = tree_bayes(TREE, LABELS, MATRICES["stiff"], prior=[0, 0, 1])
    assert result.proba[TREE.root].tolist() == [0, 0, 1]


def test_a_frame_of_rates_names_its_classes():
    rates = pd.DataFrame([[1, 0, 0], [0, 2, 0], [5, 0, 0]], list("vuw"), list("uvw"))
    result = tree_bayes(TREE, {"A": "u", "B": "v"}, rates, classes=list("uvw"))
    assert result.rate_matrix.tolist() == [[-2, 2, 0], [1, -1, 0], [5, 0, -5]]
    assert tree_bayes(TREE, {"A": "u", "B": "v"}, rates).classes.tolist() == list("vuw")


@pytest.mark.parametrize(
    ("rate", "options", "message"),
    [
        ([[0, 1], [1, 0]], {}, r"each of the 3 classes \(0, 1, 2\), got shape \(2, 2\)"),
        ([[0, 1, 1], [1, 0, 1]], {}, "square"),
        ([[0, 1], [1]], {}, "an array of real numbers"),
        (np.ones((3, 3), complex), {}, "an array of real numbers"),
        ([[0, -1], [1, 0]], {}, "got -1 in row 0, column 1"),
        ([[0, 1], [math.nan, 0]], {}, "got nan in row 1, column 0"),
        ([[0.9, 0.1], [0.2, 0.8]], {}, "row 0 sums to 1. It holds rates and not probabilities"),
        ([[-1, 2], [1, -2]], {}, 'rows are "from"'),
        (np.zeros((3, 3)), {}, "labels are impossible"),
        (np.zeros((300, 300)), {}, "at most 256 classes"),
        (MATRICES["stiff"], {"model": "SYM"}, "must be symmetric"),
        (MATRICES["stiff"], {"prior": [0, 0, 0]}, "not all 0"),
        (0.5, {"model": "ARD"}, "rate must be 'auto' or a matrix"),
        ("auto", {"model": "GTR"}, "model must be 'ER', 'SYM', 'ARD' or 'auto', got 'GTR'"),
    ],
)
def test_bad_rates(rate, options, message):
    with pytest.raises(ValueError, match=message):
        tree_bayes(TREE, LABELS, rate, **options)
