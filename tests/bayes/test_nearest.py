import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from hedgerow import RootedTree, tree_nearest_neighbor
from tests.bayes.cases import cases
from tests.reference import tree_bayes as reference


@settings(max_examples=200)
@given(cases(20, 4, lengths=st.sampled_from([0, 0.5, 1, 1.25, 2]), plain=True))
def test_equal_to_comparing_all_distances(case):
    """The lengths add up without rounding, and give many ties."""
    n_classes, nodes = len(case.prior), np.arange(len(case.parent))
    near = tree_nearest_neighbor(case.tree, case.labels, classes=range(n_classes))
    table = reference.distances_to_classes(case.parent, case.lengths, case.labels, n_classes)
    first, second = np.sort(table, axis=1)[:, :2].T
    expected = table.argmin(axis=1)
    for node, (known,) in case.labels.items():
        expected[node] = known
        assert near.nearest[node] == node
    assert_array_equal(near.predicted, expected)
    assert_array_equal(near.distance, first)
    assert_array_equal(near.gap, second - first)
    assert_array_equal(near.unique, second > first)
    assert_array_equal(reference.distances(case.parent, case.lengths)[nodes, near.nearest], first)
    assert [case.labels[node] for node in near.nearest] == [{known} for known in expected]


@pytest.mark.parametrize(("n_classes", "winner"), [(2, "A"), (3, "B"), (4, "C")])
def test_rounding_in_a_file_leaves_a_tie_in_any_order(n_classes, winner):
    tips = {"A": 1.0000001, "B": 1, "C": 0.9999999, "D": 0.99999995}
    labels = dict(zip(tips, range(n_classes), strict=False))
    for order in itertools.permutations([*(f"{n}:{t}" for n, t in tips.items()), "X:1"]):
        tree = RootedTree.from_newick(f"({','.join(order)});")
        near, x = tree_nearest_neighbor(tree, labels), tree.index("X")
        assert (near.predicted[x], tree.names[near.nearest[x]]) == (labels[winner], winner)
        assert not near.unique[x]


def test_tolerance_zero_takes_the_lengths_as_exact():
    tree = RootedTree.from_newick("(A:1.0000001,B:1,X:1);")
    near = tree_nearest_neighbor(tree, {"A": 0, "B": 1}, tolerance=0)
    assert (near.predicted[tree.index("X")], near.unique[tree.index("X")]) == (1, True)


def test_a_tie_within_one_class_is_still_unique():
    tree = RootedTree.from_newick("((B:1,A:1,X:1):1,C:2);")
    frame = tree_nearest_neighbor(tree, {"A": "u", "B": "u", "C": "v"}).to_frame()
    assert frame.loc["X"].tolist() == ["u", "A", 2, True]


def test_a_set_of_classes_is_never_unique():
    tree = RootedTree.from_newick("((A:1,X:1):1,C:2);")
    frame = tree_nearest_neighbor(tree, {"A": {"v", "w"}, "C": "u"}).to_frame(leaves_only=True)
    assert frame["predicted"].to_dict() == {"A": "v", "X": "v", "C": "u"}
    assert frame["unique"].tolist() == [False, False, True]
