"""From trees and labels to probabilities, suggestions and suspects."""

from collections import namedtuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from sklearn.datasets import make_circles

import hedgerow
from hedgerow import TreeBayesClassifier, TreeNeighborClassifier
from hedgerow._core import cluster
from tests.reference import few_labels as reference
from tests.semi_supervised.cases import blobs, both, graph_of, weights_of

Trees = namedtuple("Trees", "children heights")


@st.composite
def labeled_trees(draw, with_ties=True):
    """Three trees, labels by leaf, and the number of classes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n, n_classes = draw(st.integers(2, 14)), draw(st.integers(1, 4))
    merges = np.array([linkage(rng.normal(size=(n, 2)), "average") for _ in range(3)])
    heights = np.ceil(merges[..., 2] * 2) if with_ties and draw(st.booleans()) else merges[..., 2]
    leaves = np.sort(rng.choice(n, draw(st.integers(1, n)), replace=False))
    labels = dict(zip(leaves.tolist(), rng.integers(n_classes, size=n).tolist(), strict=False))
    return Trees(merges[..., :2].astype(np.int32), heights), labels, n_classes


def clustering_of(trees):
    """With no graph and no points, and a row for each leaf."""
    return cluster.Clustering(*trees, None, None, None, range(trees.heights.shape[1] + 1), 1)


def mean_shares(trees, labels, n_classes, rate):
    if not labels:
        return np.full((trees.heights.shape[1] + 1, n_classes), 1 / n_classes)
    return np.mean(
        [
            reference.votes(*tree, labels, n_classes)
            if rate is None
            else reference.posteriors(*tree, labels, n_classes, rate)[0]
            for tree in zip(trees.children, trees.heights, strict=True)
        ],
        axis=0,
    )


@pytest.mark.parametrize("rate", [None, 0.3])
@settings(max_examples=20)
@given(labeled_trees())
def test_shares_match_reference(rate, case):
    trees, labels, n_classes = case
    question = list(labels), list(labels.values()), n_classes
    found = clustering_of(trees).solve(question, rate, False, 1)
    expected = mean_shares(trees, labels, n_classes, rate)
    np.testing.assert_allclose(found, expected, atol=2e-9)


@settings(max_examples=15)
@given(labeled_trees())
def test_support_is_the_posterior_without_the_label(case):
    trees, labels, n_classes = case
    support = clustering_of(trees).support((list(labels), list(labels.values()), n_classes), 0.3, 1)
    for found, leaf in list(zip(support, labels, strict=True))[:3]:
        others = {other: known for other, known in labels.items() if other != leaf}
        assert found == pytest.approx(
            mean_shares(trees, others, n_classes, 0.3)[leaf, labels[leaf]]
        )


@settings(max_examples=8)
@given(labeled_trees(with_ties=False))
def test_the_rate_is_the_most_probable(case):
    trees, labels, n_classes = case
    firsts = {leaf: known for known, leaf in {k: v for v, k in reversed(labels.items())}.items()}
    unit = 2 / trees.heights[0, -1] / n_classes

    def log_posterior(rate):
        gains = [
            reference.posteriors(*tree, labels, n_classes, rate)[1]
            - reference.posteriors(*tree, firsts, n_classes, rate)[1]
            for tree in zip(trees.children, trees.heights, strict=True)
        ]
        return np.mean(gains) - (np.log(rate / unit) / 1.5) ** 2 / 2

    rate = clustering_of(trees).estimate_rate((list(labels), list(labels.values()), n_classes))
    assert log_posterior(rate) >= max(log_posterior(rate * 1.3), log_posterior(rate / 1.3))


def test_the_rate_rises_with_noise_and_one_label_a_class_gives_the_prior():
    X, truth, y = blobs(300)
    model = TreeBayesClassifier(4, random_state=0).fit(X, y)
    assert model.rate_ == pytest.approx(1 / 3)
    clean = model.add_labels(range(100), truth[:100]).rate_
    noisy = model.add_labels(range(100), np.random.default_rng(0).permutation(truth[:100])).rate_
    assert clean < 1 / 3 < noisy


@pytest.mark.parametrize("n_classes", [2, 4, 5, 16, 17, 33, 70])
def test_smoothing_and_evening_out_match_reference(n_classes):
    rng = np.random.default_rng(n_classes)
    weights = reference.graph_weights(rng.normal(size=(200, 2)), 5)
    proba = rng.dirichlet(rng.uniform(0.2, 2, n_classes), 200)
    pinned = np.arange(0, 200, 9)
    proba[pinned] = np.eye(n_classes)[rng.integers(n_classes, size=len(pinned))]
    expected = reference.smooth(weights, proba, pinned)
    graph_of(weights).smooth(proba, pinned, 1)
    np.testing.assert_allclose(proba, expected, atol=1e-6)  # Single precision.
    cluster.even_out(proba, pinned)
    np.testing.assert_allclose(proba, reference.even_out(expected, pinned), atol=1e-5)


@both
def test_the_estimator_chains_the_steps(kind):
    X, truth, _ = blobs(24, spread=4)
    labels = dict(enumerate(truth[:5].tolist()))
    model = kind(3, random_state=0).fit(X, [*truth[:5], *[-1] * 19])
    structure = model._fitted.structure
    proba = mean_shares(structure, labels, 3, getattr(model, "rate_", None))
    proba = reference.smooth(weights_of(structure.graph), proba, list(labels))
    expected = reference.even_out(proba, list(labels))
    if kind is TreeBayesClassifier:
        expected = reference.lean_to_centers(weights_of(structure.graph), X, labels, expected)
    np.testing.assert_allclose(model.label_distributions_, expected, atol=1e-5)


@pytest.mark.parametrize("columns", [1, 2, 3, 4, 12])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8])
def test_leaning_to_centers_matches_reference(columns, dtype):
    rng = np.random.default_rng(columns)
    X, y = (rng.normal(size=(150, columns)) * 30).astype(dtype), np.full(150, -1)
    X = np.unique(X, axis=0)
    y = np.r_[0, 1, 1, 2, 2, 2, 2, 1, y][: len(X)]
    model = TreeBayesClassifier(3, random_state=0).fit(X, y)
    trees_alone = TreeBayesClassifier(3, rate=model.rate_, random_state=0).fit(X, y)
    weights, labels = weights_of(model._fitted.structure.graph), dict(enumerate(y[:8]))
    expected = reference.lean_to_centers(weights, X, labels, trees_alone.label_distributions_)
    assert np.abs(expected - trees_alone.label_distributions_).max() > 1e-3
    np.testing.assert_allclose(model.label_distributions_, expected, atol=2e-3)


def mean_accuracy(X, truth, **options):
    """Over draws of five labels a class."""
    rng, found = np.random.default_rng(0), []
    model = TreeBayesClassifier(random_state=0, **options).fit(X, np.full(len(X), -1))
    for _ in range(12):
        rows = np.concatenate([rng.choice(np.flatnonzero(truth == k), 5) for k in (0, 1)])
        model.add_labels(np.arange(len(X)), -1).add_labels(rows, truth[rows])
        found.append(np.mean(model.transduction_ == truth))
    return np.mean(found)


def test_a_large_class_is_found_though_the_labels_are_even():
    truth = (np.arange(1000) < 100).astype(int)
    X = np.random.default_rng(0).normal(size=(1000, 8)) + 0.8 * truth[:, None]
    assert mean_accuracy(X, truth) > 0.85 > 0.8 > mean_accuracy(X, truth, rate=0.5)


def test_rings_are_not_drawn_to_their_centers():
    X, truth = make_circles(1000, noise=0.06, factor=0.5, random_state=0)
    assert mean_accuracy(X, truth) > 0.99


def test_average_linkage_is_the_published_method():
    X, truth, _ = blobs(80, spread=4)
    y = np.where(np.arange(80) < 12, truth, -1)
    tree = hedgerow.RootedTree.from_linkage(linkage(X, "average"))
    model = TreeBayesClassifier(linkage="average", rate=0.02).fit(X, y)
    expected = hedgerow.tree_bayes(tree, y, 0.02).proba[tree.leaves]
    np.testing.assert_allclose(model.label_distributions_, expected, atol=1e-9)

    near = hedgerow.tree_nearest_neighbor(tree, y)
    unique, predicted = near.unique[tree.leaves], near.predicted[tree.leaves]
    assert 30 < unique.sum() < 80
    for other in TreeNeighborClassifier(linkage="average"), model.set_params(rate=1e6):
        np.testing.assert_array_equal(other.fit(X, y).transduction_[unique], predicted[unique])


@pytest.mark.parametrize("rate", [1e-300, 1e-9, 1e6, 1e300])
def test_extreme_rates_still_tell_classes_apart(rate):
    X, truth, y = blobs(900)
    model = TreeBayesClassifier(2, rate=rate, random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.transduction_, truth)
    np.testing.assert_array_equal(model.predict(X + 0.01), truth)


@given(labeled_trees(), st.booleans())
def test_each_suggestion_shortens_the_way_to_labels_most(case, has_labels):
    trees, labels, _ = case
    n = trees.heights.shape[1] + 1
    distances = list(map(reference.leaf_distances, trees.children, trees.heights))
    weights, appeal = np.random.default_rng(n).uniform(0.1, 1, (2, n))
    labeled = list(labels) if has_labels else []
    for leaf in cluster.suggest_leaves(*trees, labeled, weights, appeal, n).tolist():
        ways = [reference.way_to_labels(distances, [*labeled, x], weights) for x in range(n)]
        gains = appeal * (reference.way_to_labels(distances, labeled, weights) - np.array(ways))
        assert gains[leaf] == pytest.approx(gains.max(), abs=1e-5)
        labeled.append(leaf)
    assert sorted(labeled) == list(range(n))


@both
def test_first_suggestions_cover_every_group(kind):
    X, truth, _ = blobs(600, classes=8, columns=8)
    model = kind(random_state=0).fit(X, np.full(600, -1))
    rows = model.suggest(8)
    np.testing.assert_array_equal(model.add_labels(rows, truth[rows]).transduction_, truth)


@both
def test_suspects_are_the_wrong_labels(kind):
    X, truth, _ = blobs(600)
    y = np.where(np.arange(600) < 150, truth, -1)
    y[[5, 60, 121]] = (y[[5, 60, 121]] + 1) % 3
    model = kind(random_state=0).fit(X, y)
    assert set(model.suspects(3)) == {5, 60, 121}
    assert sorted(model.suspects(1000)) == list(range(150))


def test_a_label_that_its_copies_contradict_is_suspect():
    X, truth, _ = blobs(90)
    X[[3, 6, 9]] = X[0]
    truth[6] = 1
    assert TreeBayesClassifier(random_state=0).fit(X, truth).suspects(1) == [6]
