import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import RootedTree, tree_bayes
from tests.bayes.cases import ultrametric

NAMES = [f"t{i}" for i in range(30)]
LABELS = {"t0": "a", "t1": "b", "t2": "c", "t3": {"a", "c"}, "t4": "a", "t5": "b", "t6": "a"}


def sample(count):
    """Writing and reading gives each tree its own order of leaves."""
    shapes = [ultrametric(np.random.default_rng(seed), len(NAMES)) for seed in range(count)]
    named = [RootedTree.from_parents(tree.parent, tree.lengths, NAMES) for tree in shapes]
    return [RootedTree.from_newick(tree.to_newick()) for tree in named]


def by_name(result, rows):
    return rows[[result.tree.index(name) for name in NAMES]]


@pytest.mark.filterwarnings("ignore:.*does not bound the rate")
@pytest.mark.parametrize("rate", [0.02, "auto"])
@pytest.mark.parametrize("prior", [None, [1, 2, 2]])
def test_the_mean_of_the_single_trees(rate, prior):
    trees = sample(11)
    singles = [tree_bayes(tree, LABELS, rate, prior=prior) for tree in trees]
    result = tree_bayes(trees, LABELS, rate, prior=prior)
    for member in ("proba", "leave_one_out"):
        mean = np.mean([by_name(each, getattr(each, member)) for each in singles], axis=0)
        assert_allclose(by_name(result, getattr(result, member)), mean, atol=1e-13)
    chosen = result.proba[np.arange(len(trees[0])), result.classes.searchsorted(result.predicted)]
    assert_allclose(chosen, result.proba.max(axis=1), atol=1e-13)
    assert result.rates.tolist() == [each.rate for each in singles]
    assert result.rate == np.median(result.rates)
    assert result.log_likelihood == pytest.approx(np.mean([s.log_likelihood for s in singles]))


def clades(tree):
    below = [set() for _ in range(len(tree))]
    for leaf in tree.leaves:
        node = leaf
        while node >= 0:
            below[node].add(tree.names[leaf])
            node = tree.parent[node]
    return list(map(frozenset, below))


@pytest.mark.filterwarnings("ignore:.*does not bound the rate")
@pytest.mark.parametrize(
    "options", [{"rate": 0.2}, {"rate": [[0, 0.1], [0.4, 0]]}, {"model": "ARD"}]
)
def test_ancestors_are_averaged_over_the_trees_that_have_their_clade(options):
    shapes = [ultrametric(np.random.default_rng(seed), 5) for seed in range(30)]
    weights = np.arange(1, 31) % 4
    texts = [
        RootedTree.from_parents(t.parent, t.lengths, ["A", "B", "C", "D", "X"]) for t in shapes
    ]
    trees = [
        RootedTree.from_newick(f"[&W {weight}] {tree.to_newick()}")
        for weight, tree in zip(weights, texts, strict=True)
    ]
    labels = {"A": 0, "B": 0, "C": 1, "D": 1}
    singles = [tree_bayes(tree, labels, **options) for tree in trees]
    result = tree_bayes(trees, labels, **options)
    rows = [dict(zip(clades(each.tree), each.proba, strict=True)) for each in singles]
    for node, clade in enumerate(clades(trees[0])):
        have = [i for i, own in enumerate(rows) if clade in own]
        mean = np.average([rows[i][clade] for i in have], axis=0, weights=weights[have])
        assert_allclose(result.proba[node], mean, atol=1e-13)
        assert result.support[node] == pytest.approx(weights[have].sum() / weights.sum())
    assert result.support.min() < 0.5
    for member in ("transitions", "rate_matrix", "aic", "log_likelihood"):
        mean = np.average([getattr(each, member) for each in singles], axis=0, weights=weights)
        assert_allclose(getattr(result, member), mean)


def test_chains_are_paired_from_the_lowest_node():
    tree = RootedTree.from_newick("((((A:1,X:1):1):1):1,(B:1):1);")
    alone, twice = (tree_bayes(given, {"A": 0, "B": 1}, 0.1) for given in (tree, [tree, tree]))
    assert_allclose(twice.proba, alone.proba)
    assert (twice.support == 1).all()


def test_a_tree_without_weight_counts_for_nothing():
    texts = ["[&W 0] ((A:1,X:1):2,B:3);", "((B:2,X:2):1,A:3);"]
    trees = [RootedTree.from_newick(text) for text in texts]
    result = tree_bayes(trees, {"A": 0, "B": 1}, 1e6)
    assert (result.predicted[trees[0].index("X")], result.support[1]) == (1, 0)
    with pytest.raises(ValueError, match="a weight above 0"):
        tree_bayes(trees[:1] * 2, {"A": 0, "B": 1}, 1)


@pytest.mark.threads
def test_threads_do_not_change_the_result():
    one, three = (tree_bayes(sample(20), LABELS, 0.02, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(one.proba, three.proba)
    assert_array_equal(one.leave_one_out, three.leave_one_out)


@pytest.mark.parametrize("rate", [30, 1e6])
@pytest.mark.parametrize("label", [0, 1])
def test_at_high_rates_the_nearest_label_of_any_tree_wins(rate, label):
    texts = ["((A:2,X:2):1,B:3);", "((A:2,X:2):1,B:3);", "((B:1,X:1):2,A:3);"]
    trees = [RootedTree.from_newick(text) for text in texts]
    result = tree_bayes(trees, {"A": 1 - label, "B": label}, rate)
    assert result.predicted[trees[0].index("X")] == label


def test_trees_without_names_match_by_number():
    trees = [ultrametric(np.random.default_rng(seed), 6) for seed in range(3)]
    labels = [0, 1, -1, -1, 0, -1]
    mean = np.mean([tree_bayes(tree, labels, 0.2).proba[:6] for tree in trees], axis=0)
    assert_allclose(tree_bayes(trees, labels, 0.2).proba[:6], mean)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("((A:1,B:1)n:1,Z:1);", "tree 1: all trees must have the same leaves, but it lacks 'C'"),
        ("((A:1,B:1)C:1,Z:1);", "same leaves, but it lacks 'C'"),
        ("(A:1,B:1);", "it has 2 and tree 0 has 3"),
        ("((A:1,B:1):1,C:1);", "each labeled inner node, by name, but it lacks 'n'"),
        ("((A:1,B)n:1,C:1);", "tree 1: inference needs every branch length"),
    ],
)
def test_trees_that_do_not_match(other, message):
    trees = [RootedTree.from_newick(text) for text in ("((A:1,B:1)n:1,C:1);", other)]
    with pytest.raises(ValueError, match=message):
        tree_bayes(trees, {"A": 0, "n": 1}, 1)


def test_one_warning_serves_all_the_trees():
    trees = [RootedTree.from_newick(text) for text in ("(A:1,B:1);", "(A:0,B:0);", "(B:0,A:0);")]
    with pytest.warns(UserWarning, match=r"in 2 of 3 trees, .* \('A', 'B'\)") as caught:
        tree_bayes(trees, {"A": 0, "B": 1}, 1)
    assert len(caught) == 1
