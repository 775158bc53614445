"""Tree-Based Bayes becomes Tree Nearest Neighbor as the rate grows."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from hedgerow import RootedTree, tree_bayes, tree_nearest_neighbor
from tests.bayes.cases import ultrametric


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(3, 60), st.integers(2, 10), st.floats(0.05, 0.8))
def test_the_methods_agree_from_the_stated_rate(seed, leaves, n_classes, share):
    rng = np.random.default_rng(seed)
    tree = ultrametric(rng, leaves)
    labels = np.where(rng.random(leaves) < share, rng.integers(n_classes, size=leaves), -1)
    labels[:2] = rng.choice(n_classes, 2, replace=False)
    near = tree_nearest_neighbor(tree, labels, classes=range(n_classes))
    unique = tree.leaves[near.unique[tree.leaves]]

    # Each leaf has a rate of its own, which depends on its gap.
    needed = (math.log((labels >= 0).sum()) + 10) / (n_classes * near.gap[unique])
    highest = 1e6 / tree.lengths[tree.lengths > 0].min()
    for rate in [*np.unique(needed), *np.geomspace(needed.max(), highest, 6)]:
        covered = unique[needed <= rate]
        result = tree_bayes(tree, labels, rate, classes=range(n_classes))
        assert_array_equal(result.predicted[covered], near.predicted[covered])


def test_the_methods_can_differ_below_that_rate():
    tree = RootedTree.from_newick("((A:1,X:1):0.1,B:1.1,C:1.1,D:1.1);")
    labels, x = {"A": 0, "B": 1, "C": 1, "D": 1}, tree.index("X")
    assert tree_nearest_neighbor(tree, labels).predicted[x] == 0
    assert tree_bayes(tree, labels, 0.5).predicted[x] == 1


def opposed(k, d):
    """Leaf j lies 1 below a, with a point at d from j; k leaves of the other class hang from a."""
    names = ["a", "point", "j"] + [f"other{i}" for i in range(k)]
    tree = RootedTree.from_parents([-1, 0, 1] + [0] * k, [0, 1 - d, d] + [1] * k, names)
    return tree, {"j": 1} | dict.fromkeys(names[3:], 0)


def largest_q(k, rate):
    return 1 / (1 + ((1 - math.exp(-2 * rate)) / (1 + math.exp(-2 * rate))) ** k)


@pytest.mark.parametrize("rate", [0.05, 0.5, 2, 8])
@pytest.mark.parametrize("k", [1, 2, 5, 40])
def test_closed_form_of_q(k, rate):
    tree, labels = opposed(k, 0.5)
    del labels["j"]
    q = tree_bayes(tree, labels, rate, classes=[0, 1]).proba[tree.index("a"), 0]
    assert q == pytest.approx(largest_q(k, rate), abs=1e-14)
    # The same leaves in a clade of their own say less.
    clade = RootedTree.from_parents([-1, 0] + [1] * k, [0, 0.4] + [0.6] * k)
    assert tree_bayes(clade, [0] * k, rate, classes=[0, 1]).proba[0, 0] <= q + 1e-15


@pytest.mark.parametrize("rate", [0.3, 1, 4, 8])
@pytest.mark.parametrize("k", [2, 3, 40])
def test_closed_form_of_the_crossing(k, rate):
    crossing = 0.5 + math.log(1 / (2 * largest_q(k, rate) - 1)) / (4 * rate)
    for d, expected in [(crossing - 1e-7, 1), (crossing + 1e-7, 0)]:
        tree, labels = opposed(k, d)
        assert tree_bayes(tree, labels, rate).predicted[tree.index("point")] == expected


@pytest.mark.parametrize("rate", [50, 1e3, 1e6])
def test_the_crossing_tends_to_one(rate):
    crossing = 1 - math.log(40) / (4 * rate)  # Since 2q - 1 tends to k exp(-2 rate).
    for d, expected in [(crossing - 0.01 / rate, 1), (crossing + 0.01 / rate, 0)]:
        tree, labels = opposed(40, d)
        assert tree_bayes(tree, labels, rate).predicted[tree.index("point")] == expected
