"""Stochastic character maps, against exact expectations and against rejection sampling."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp

from hedgerow import RootedTree, tree_bayes
from tests.bayes.cases import balanced, cases, evolved, star
from tests.reference import tree_bayes as reference

TREE = RootedTree.from_newick("((A:1,X:0.5):1,(B:2,C:0.2):0.3);")
LABELS = {"A": 0, "B": 2, "C": {1, 2}}
CYCLE = np.array([[0, 0.9, 0], [0, 0, 0.4], [0.2, 0.1, 0]])


def assert_mean_is(draws, exact):
    """Within five standard errors. A rare event may have no draw, and so no measured error."""
    error = draws.std(axis=0) / len(draws) ** 0.5
    assert (np.abs(draws.mean(axis=0) - exact) <= 5 * error + 15 / len(draws)).all()


def assert_means_are_exact(result, count=4000):
    maps = result.sample_maps(count, random_state=0)
    assert_mean_is(maps.transitions, result.transitions)
    assert_mean_is(maps.times, result.times)
    return maps


@settings(max_examples=25)
@given(cases())
def test_means_are_the_exact_expectations(case):
    result = case.solve(0.3)
    maps = assert_means_are_exact(result)
    assert_mean_is(np.array(maps.states)[..., None] == result.classes, result.proba)
    exact = reference.expected_changes(
        case.parent, case.lengths, case.labels, result.rate_matrix, case.prior
    )
    assert_allclose(result.times, exact.diagonal(), atol=1e-10)


@pytest.mark.parametrize("scale", [1e-9, 1, 60])
def test_rates_from_tiny_to_high(scale):
    result = tree_bayes(TREE, LABELS, CYCLE * scale, root_prior=[3, 1, 0])
    maps = assert_means_are_exact(result)
    assert not maps.transitions[:, CYCLE == 0].any()
    assert_allclose(maps.times.sum(axis=1), TREE.lengths.sum())


def test_distributions_are_those_of_rejection_sampling():
    labels, prior = {2: {0}, 5: {2}, 6: {1, 2}}, [0.75, 0.25, 0]
    rng = np.random.default_rng(0)
    kept = reference.maps_by_rejection(TREE.parent, TREE.lengths, labels, CYCLE, prior, 600, rng)
    maps = tree_bayes(TREE, LABELS, CYCLE, root_prior=prior).sample_maps(5000, random_state=0)
    ours = maps.transitions + maps.times[:, None] * np.eye(3)
    theirs = np.array([totals for _, totals in kept])
    for a, b in np.ndindex(3, 3):
        assert ks_2samp(ours[:, a, b].round(9), theirs[:, a, b].round(9)).pvalue > 1e-3


def test_a_large_fitted_tree_and_a_wide_one():
    rng = np.random.default_rng(0)
    tree = balanced(1000, rng)
    labels = evolved(tree, CYCLE / 5, rng)[0][tree.leaves]
    assert_means_are_exact(tree_bayes(tree, labels, model="ARD"), 300)
    assert_means_are_exact(tree_bayes(star(3000), np.arange(3000) % 2, 0.01), 200)


def test_the_frame_holds_each_whole_history():
    maps = tree_bayes(TREE, LABELS, CYCLE).sample_maps(30, random_state=1)
    frame, changes = maps.to_frame(), np.zeros((30, 3, 3), int)
    for (index, name), rows in frame.groupby(["map", "name"]):
        node, path = TREE.index(name), rows.state.to_numpy()
        assert [path[0], path[-1]] == maps.states[index][[TREE.parent[node], node]].tolist()
        assert_array_equal(np.r_[rows.start, TREE.lengths[node]], np.r_[0, rows.end])
        np.add.at(changes[index], (path[:-1], path[1:]), 1)
    assert_array_equal(changes, maps.transitions)
    times = (frame.end - frame.start).groupby([frame["map"], frame.state]).sum()
    assert_allclose(times.unstack(fill_value=0), maps.times)


def test_the_seed_decides():
    result = tree_bayes(TREE, LABELS, 0.5)
    first, same, other = (result.sample_maps(9, random_state=seed).times for seed in (1, 1, 2))
    assert_array_equal(first, same)
    assert not np.array_equal(first, other)


def test_a_conflict_at_distance_zero_gets_the_fewest_changes():
    tree = RootedTree.from_newick("((A:0,B:0):1,C:1);")
    with pytest.warns(UserWarning, match="distance 0"):
        result = tree_bayes(tree, {"A": 0, "B": 2, "C": 1}, CYCLE)
    frame = assert_means_are_exact(result).to_frame()
    assert (frame.name.isin(["A", "B"]).groupby(frame["map"]).sum() == 3).all()


def test_several_trees_share_the_maps_by_weight():
    other = RootedTree.from_newick("[&W 3] (A:1,X:2,B:1,C:3);")
    maps = assert_means_are_exact(tree_bayes([TREE, other], LABELS, CYCLE))
    assert maps.tree_index.mean() == pytest.approx(0.75, abs=0.03)
    assert [len(maps.states[i]) for i in (0, -1)] == [7, 5]
    assert_array_equal(maps.to_frame().groupby("map").tree.first(), maps.tree_index)


def test_one_node_or_one_class():
    alone = tree_bayes(RootedTree.from_newick("A;"), {"A": 0}, 1).sample_maps(2)
    assert (len(alone), len(alone.to_frame())) == (2, 0)
    assert_allclose(tree_bayes(TREE, {"A": 0}, 1).sample_maps(2).times, 5)


def test_refusals():
    with pytest.raises(ValueError, match="n must be an integer from 1"):
        tree_bayes(TREE, LABELS, 1).sample_maps(0)
    with pytest.raises(ValueError, match="fewer maps, or give lower rates"):
        tree_bayes(TREE, LABELS, 1e200).sample_maps(1)
    with pytest.raises(ValueError, match="longest branch"):
        tree_bayes(TREE, LABELS, 1e7).sample_maps(1)
