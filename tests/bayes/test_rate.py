import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hedgerow import RootedTree, tree_bayes
from tests.bayes.cases import cases, star

QUARTET = RootedTree.from_newick("((A:1,B:1):1,(C:1,D:1):1);")


@settings(max_examples=60)
@given(cases(30, 4, lengths=st.floats(-9, 2).map(math.exp)))
def test_no_rate_on_a_fine_grid_is_better(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fitted = case.solve("auto")
    grid = [case.solve(rate).log_likelihood for rate in np.geomspace(1e-12, 1e6, 120)]
    assert 0 < fitted.rate < math.inf
    if caught:
        assert max(grid) <= max(grid[0], grid[-1]) + 1e-8
    else:
        assert max(grid) <= fitted.log_likelihood + 1e-9


def test_the_higher_of_two_peaks_wins():
    """Close pairs that often differ call for a high rate, and distant pairs for a low one."""
    pairs = [(1e-4, 6, 2), (1.0, 20, 1)]  # Length, pairs that agree, pairs that differ.

    def log_likelihood(rate):
        keeps = [(np.exp(-2 * rate * length), agree, differ) for length, agree, differ in pairs]
        return sum(a * np.log1p(keep) + d * np.log1p(-keep) for keep, a, d in keeps)

    parent, lengths, labels = [-1], [0], {}
    for length, agree, differ in pairs:
        for label in [0] * agree + [1] * differ:
            labels |= {len(parent): 0, len(parent) + 1: label}
            parent += [0, len(parent)]
            lengths += [1e9, length]
    rates = np.geomspace(1e-3, 1e6, 200_000)
    curve = log_likelihood(rates)
    assert ((curve[1:-1] > curve[:-2]) & (curve[1:-1] > curve[2:])).sum() == 2
    fitted = tree_bayes(RootedTree.from_parents(parent, lengths), labels)
    assert fitted.rate == pytest.approx(rates[curve.argmax()], rel=1e-4)


@pytest.mark.parametrize("tips", [1000, 100_000])
def test_a_star_gives_the_share_of_changed_tips(tips):
    """A double's range is too small for the larger star."""
    result = tree_bayes(star(tips), (np.arange(tips) % 10 == 0).astype(int))
    assert (1 - math.exp(-2 * result.rate)) / 2 == pytest.approx(0.1, rel=1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1e6, 1e-200, 1e200])
def test_units_do_not_matter(scale):
    tree = RootedTree.from_newick("((A:1e-7,B:1e-7):0.1,(C:0.1,D:0.1):0.1);")
    labels = {"A": 0, "B": 1, "C": 1}
    with pytest.warns(UserWarning, match="does not bound"):
        results = [tree_bayes(t, labels) for t in (tree, tree.with_lengths(tree.lengths * scale))]
    assert_allclose(results[0].proba, results[1].proba, atol=1e-9)
    assert results[0].rate == pytest.approx(results[1].rate * scale, rel=1e-9)


def test_no_signal_gives_a_finite_rate_near_the_limit():
    with pytest.warns(UserWarning, match="does not bound the rate: the labels show no signal"):
        result = tree_bayes(QUARTET, {"A": 0, "C": 0, "B": 1, "D": 1})
    assert result.log_likelihood == pytest.approx(math.log(1 / 16) - 0.1, abs=0.01)


@pytest.mark.parametrize(
    ("labels", "reason"), [({"A": 0, "C": 0}, "highest at 0"), ({"A": 0}, "barely depends")]
)
def test_without_a_change_the_tree_expects_one_mutation(labels, reason):
    with pytest.warns(UserWarning, match=reason):
        result = tree_bayes(QUARTET, labels, classes=[0, 1])
    assert 2 * result.rate * QUARTET.lengths.sum() == pytest.approx(1)
    assert (result.predicted == 0).all()


def test_one_class():
    with pytest.warns(UserWarning, match="does not bound"):
        result = tree_bayes(QUARTET, {"A": "only", "C": "only"})
    assert_allclose(result.proba, np.ones((7, 1)))


@pytest.mark.parametrize(
    "rate",
    [0, -1, math.nan, math.inf, "fast", None, True, [1], 2**1024],
    ids=lambda rate: str(rate)[:9],
)
def test_bad_rates(rate):
    with pytest.raises(ValueError, match="rate must be 'auto' or a finite number above 0, got"):
        tree_bayes(QUARTET, {"A": 0, "C": 1}, rate)
