"""`max_nodes` equals its plain version, follows drift, and keeps the nodes that answer well."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from bench import streams
from hedgerow import BoundaryForestClassifier, BoundaryForestRegressor
from tests.forest.cases import blobs, lattice
from tests.forest.compare import ESTIMATORS, assert_same_trees, assert_sound, plain_version
from tests.reference.eviction import BoundedTree


def marching(count):
    rng = np.random.default_rng(0)
    X = rng.integers(30, size=(count, 2)) + np.arange(count)[:, None] // 2
    return X.astype(np.float64), rng.integers(3, size=count)


def teach_both(task, X, y, max_nodes, max_children, batch):
    """Returns the kinds of eviction that happened."""
    model = ESTIMATORS[task](2, max_children=max_children, max_nodes=max_nodes, random_state=0)
    if task == "regression":
        model.set_params(tolerance=0.5)
    plain = plain_version(model)
    plain.trees = [BoundedTree(max_nodes, max_children=max_children, task=task) for _ in range(2)]
    for start in range(0, len(y), batch):
        model.partial_fit(X[start : start + batch], y[start : start + batch])
        for i in range(start, min(start + batch, len(y))):
            plain.learn(X[i], y[i].item())
        assert_same_trees(model, plain)
    return set().union(*(tree.events for tree in plain.trees))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("max_nodes", "max_children"), [(1, 50), (2, 1), (9, 2), (70, None)])
def test_eviction_equals_the_plain_version(task, max_nodes, max_children):
    X, y = blobs(600, 4, "uint8")
    assert teach_both(task, X, y, max_nodes, max_children, batch=150)


def test_eviction_with_ties_and_repeats_row_by_row():
    X, y = lattice(300, 4, "int8")
    assert "inner node" in teach_both("classification", X, y, 20, 4, batch=1)


def test_eviction_when_the_data_moves_away():
    assert "fresh start" in teach_both("classification", *marching(500), 30, 5, batch=100)


def test_a_long_record_fades_as_in_the_plain_version():
    X, y = blobs(900, 4, "uint8")
    assert "leaf" in teach_both("classification", X, (X[:, 0] > 200).astype(y.dtype), 6, 50, 900)


def test_data_that_moves_away_leaves_no_chain():
    X, y = marching(20_000)
    model = BoundaryForestClassifier(2, max_nodes=100, random_state=0).partial_fit(X, y)
    assert_sound(model)
    assert max(len(model.decision_path(X[-1], tree)) for tree in range(2)) < 40
    assert model.example_ids_.min() > 18_000


@pytest.mark.parametrize("stream", [streams.turning_plane, streams.marching_clusters])
def test_drift_is_followed_as_well_as_by_a_window_of_the_same_memory(stream):
    rng, count, period = np.random.default_rng(0), 20_000, 50_000
    X, y = streams.draw(stream, rng, 0, count, period)
    model = BoundaryForestClassifier(20, max_nodes=200, random_state=0)
    for start in range(0, count, 500):
        model.partial_fit(X[start : start + 500], y[start : start + 500])
    window = model.nbytes_ // (X[0].nbytes + 4)
    peer = KNeighborsClassifier(15, algorithm="brute").fit(X[-window:], y[-window:])
    future = streams.draw(stream, rng, count, 1000, period)
    assert model.score(*future) >= max(peer.score(*future), 0.8)


def test_a_regressor_follows_a_change():
    X = np.random.default_rng(0).uniform(size=(8000, 2))
    model = BoundaryForestRegressor(10, max_nodes=100, random_state=0)
    model.partial_fit(X[:4000], X[:4000, 0]).partial_fit(X[4000:], X[4000:, 1])
    assert model.score(X[:500], X[:500, 1]) > 0.85


def test_a_full_tree_sheds_wrong_labels_and_keeps_right_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 4))
    truth = (X[:, 0] > 0).astype(int)
    y = truth ^ (rng.random(len(X)) < 0.1)

    def wrong_share(max_nodes):
        model = BoundaryForestClassifier(5, max_nodes=max_nodes, random_state=0).fit(X, y)
        ids = np.concatenate([tree.ids for tree in model.estimators_])
        return np.mean(y[ids] != truth[ids])

    assert wrong_share(100) < 0.75 * wrong_share(None)
