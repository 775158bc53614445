import math
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes
from tests.bayes.cases import LENGTHS, Case, cases, star
from tests.reference import tree_bayes as reference

RATES = st.floats(1e-3, 10)


def exact(case, rate, digits=60):
    return reference.by_pruning(case.parent, case.lengths, case.labels, rate, case.prior, digits)


@settings(max_examples=150)
@given(cases(), RATES)
def test_equal_to_enumeration(case, rate):
    proba, log_likelihood = reference.by_enumeration(
        case.parent, case.lengths, case.labels, rate, case.prior
    )
    result = case.solve(rate)
    assert_allclose(result.proba, proba, atol=1e-12)
    assert result.log_likelihood == pytest.approx(log_likelihood, abs=1e-11)
    assert_allclose(proba[np.arange(len(proba)), result.predicted], proba.max(axis=1), atol=1e-12)
    assert_array_equal(result.skeleton, reference.skeleton(case.parent, case.labels))


@given(cases(), RATES)
def test_leave_one_out_equals_leaving_one_out(case, rate):
    result = case.solve(rate)
    assert set(np.flatnonzero(result.labeled)) == set(case.labels)
    assert np.isnan(result.leave_one_out[~result.labeled]).all()
    for node in case.labels:
        others = {key: value for key, value in case.labels.items() if key != node}
        proba, _ = reference.by_enumeration(case.parent, case.lengths, others, rate, case.prior)
        assert_allclose(result.leave_one_out[node], proba[node], atol=1e-12)


@given(cases(14, 5), st.sampled_from([1e-200, 1e-30, 1e-9, 1e-4]))
def test_tiny_probabilities_keep_their_digits(case, rate):
    proba, log_likelihood = exact(case, rate, digits=260)
    result = case.solve(rate)
    assert_allclose(result.proba, np.array(proba, dtype=float), rtol=1e-10, atol=1e-290)
    assert result.log_likelihood == pytest.approx(float(log_likelihood), rel=1e-12, abs=1e-12)


@given(cases(10, 3, lengths=st.floats(0.1, 1)), st.sampled_from([20, 100]))
def test_the_class_is_right_where_doubles_tie(case, rate):
    """The winner is the best, up to rounding in the small differences between the classes."""
    proba, _ = exact(case, rate, digits=700)
    for row, predicted in zip(proba, case.solve(rate).predicted, strict=True):
        rivals = [p for p, w in zip(row, case.prior, strict=True) if w == case.prior[predicted]]
        slack = (max(rivals) - min(rivals)) * Decimal("1e-9") + Decimal("1e-680")
        assert max(row) - row[predicted] <= slack


@pytest.mark.filterwarnings("ignore:different labels lie at distance 0")
@settings(max_examples=100)
@given(cases(10, lengths=st.one_of(st.just(0.0), LENGTHS)), RATES)
def test_zero_lengths_are_the_limit_of_short_ones(case, rate):
    short = replace(case, lengths=[length or 1e-60 for length in case.lengths])
    proba, log_likelihood = exact(short, rate, digits=120)
    result = case.solve(rate)
    assert_allclose(result.proba, np.array(proba, dtype=float), atol=1e-12)
    if result.log_likelihood == -math.inf:
        assert log_likelihood < -120
    else:
        assert result.log_likelihood == pytest.approx(float(log_likelihood), abs=1e-10)


@pytest.mark.parametrize("rate", [0.01, 0.5, 3])
def test_a_million_children_do_not_underflow(rate):
    tips, lead = 10**6, 3
    labels = np.arange(tips) % 2
    labels[: lead * 2] = 0
    labels[-2:] = -1
    result = tree_bayes(star(tips), labels, rate)
    same, other = (1 + math.exp(-2 * rate)) / 2, (1 - math.exp(-2 * rate)) / 2
    zeros, ones = np.bincount(labels[:-2])
    odds = (same / other) ** (zeros - ones)
    assert_allclose(result.proba[0], [odds / (1 + odds), 1 / (1 + odds)], rtol=1e-8)
    expected = ones * math.log(same * other) + (zeros - ones) * math.log(other)
    assert result.log_likelihood == pytest.approx(expected + math.log((1 + odds) / 2), rel=1e-12)


@pytest.mark.parametrize("children", [255, 256, 257, 600])
def test_leave_one_out_in_a_large_polytomy(children):
    rng = np.random.default_rng(children)
    lengths, labels = rng.uniform(1, 3, children + 1), rng.integers(3, size=children)
    result = tree_bayes(star(children, lengths), labels, 0.5)
    for leaf in (0, 254, children - 1):
        without = np.where(np.arange(children) == leaf, -1, labels)
        expected = tree_bayes(result.tree, without, 0.5).proba[leaf + 1]
        assert_allclose(result.leave_one_out[leaf + 1], expected, atol=1e-12)


def test_the_decay_along_a_branch_keeps_its_digits():
    mutations = np.r_[0, np.geomspace(1e-300, 1e3, 3000), np.linspace(0.01, 40, 3000)]
    result = tree_bayes(star(len(mutations) - 1, mutations), {0: 0}, 0.5, classes=[0, 1])
    assert_allclose(result.proba[:, 1], -np.expm1(-mutations) / 2, rtol=2e-15)


def test_evidence_that_cancels_does_not_hide_fainter_evidence():
    tree = RootedTree.from_newick("((A:1,B:1,X:1):1,C:2);")
    for label in (0, 1):
        result = tree_bayes(tree, {"A": 0, "B": 1, "C": label}, 1e3)
        assert result.predicted[tree.index("X")] == label


def test_suspects_start_with_the_label_that_its_clade_contradicts():
    tree = RootedTree.from_newick("((A:1,B:1,C:1,D:1):9,(E:1,F:1,G:1):9);")
    labels = {"A": 0, "B": 0, "C": 1, "D": 0, "E": 1, "F": 1, "G": {0, 1}}
    result = tree_bayes(tree, labels, 0.05)
    assert tree.names[result.suspects(1)].tolist() == ["C"]
    assert tree.names[result.suspects(99)][-1] == "G"
    with pytest.raises(ValueError, match="n must be an integer of at least 0"):
        result.suspects(-1)


def test_a_larger_prior_wins_far_from_the_labels():
    case = Case([-1, 0, 1], [0, 0.01, 50], {0: {0}}, [0.2, 0.8])
    assert case.solve(1).predicted.tolist() == [0, 0, 1]


@pytest.mark.parametrize("rate", [5e-324, 1e-300, 1e300, 1.7e308])
@pytest.mark.parametrize("scale", [1e-300, 1, 1e280])
def test_extreme_numbers_give_probabilities(rate, scale):
    tree = RootedTree.from_newick("((A:1,X:1):1,(B:2,C:3):1);")
    result = tree_bayes(tree.with_lengths(tree.lengths * scale), {"A": 1, "B": 0, "C": 0}, rate)
    assert_allclose(result.proba.sum(axis=1), 1)
    assert math.isfinite(result.log_likelihood)


@pytest.mark.parametrize("node", [1, 3])
def test_a_set_of_all_classes_hides_no_faint_evidence(node):
    tree = RootedTree.from_parents([1, 2, -1, 2], 1)
    result = tree_bayes(tree, {0: 1, node: {0, 1}}, 20)
    assert result.predicted.tolist() == [1] * 4
