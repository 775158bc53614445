"""The published method: trees built by plain insertion."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_moons
from torch import nn

from hedgerow._core import learned
from hedgerow.nn import Perceptron
from tests.reference import selection

PUBLISHED = {"growth": "inserted", "unreached": "floor", "label_smoothing": 0, "pull": 0}


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), classes=st.integers(1, 5), spare=st.sampled_from([0, 3, 99]))
def test_insertion_equals_the_plain_version(seed, classes, spare):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(30, 2)), random.integers(classes, size=30)
    found = learned.insert_tree(X, y, classes + spare, 30)
    expected = selection.insert(X.tolist(), y.tolist(), classes + spare)
    assert tuple(a.tolist() for a in found) == expected


@pytest.mark.parametrize("objective", ["greedy", "path", "neighborhood"])
def test_every_step_follows_the_cores_paths_down_a_deep_tree(objective, make, monkeypatch):
    X, y = make_blobs(300, centers=5, cluster_std=1.5, random_state=0)
    path_masks, calls = learned.path_masks, []

    def watched(parent, *rest):
        calls.append((parent.tobytes(), learned.descend(parent, *rest)))
        return path_masks(parent, *rest)

    def loss():
        model = make(nn.Linear(2, 2), objective=objective, epochs=1, batch_size=10, **PUBLISHED)
        with torch.no_grad():
            model.encoder.weight.copy_(torch.eye(2))
        return model.fit(X, y).history_[0]["loss"]

    monkeypatch.setattr(learned, "path_masks", watched)
    true = loss()
    trees, paths = zip(*calls, strict=True)
    assert len(calls) == 30
    assert np.flatnonzero([a != b for a, b in pairwise(trees)]).tolist() == [7, 15, 23]
    assert all(np.diff(row_offsets).max() >= 3 for _, row_offsets, *_ in paths)
    # A core that sends each row down another's path gives a far higher loss.
    monkeypatch.setattr(learned, "path_masks", lambda *a: path_masks(*a[:2], a[2][::-1]))
    assert loss() > 1.5 * true


@pytest.mark.parametrize("objective", ["path", "neighborhood"])
def test_half_moons_end_with_a_few_nodes(objective, make, device):
    X, y = make_moons(3000, noise=0.1, random_state=0)
    torch.manual_seed(0)
    options = {"epochs": 15, "learning_rate": 0.004, "device": device, **PUBLISHED}
    model = make(Perceptron(2, (100, 100, 30, 2)), objective=objective, **options)
    assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) >= 0.995
    assert len(model.estimators_[0]) <= 7


def test_the_floor_switches_off_the_rescue(make, blobs):
    X, y = blobs[0], np.arange(400) % 7
    options = {**PUBLISHED, "objective": "neighborhood", "epochs": 1, "learning_rate": 1e-9}
    floor, rescued = (
        make(**{**options, "unreached": unreached}).fit(X, y).history_[0]["loss"]
        for unreached in ("floor", "all_paths")
    )
    assert floor > rescued + 1


def test_the_kept_trees_are_boundary_trees_within_max_nodes(make, blobs):
    X, y = blobs[0], np.arange(400) % 5
    model = make(growth="inserted", n_estimators=3, max_nodes=30).fit(X, y)
    assert max(entry["nodes"] for entry in model.history_) == 30
    assert len({tuple(tree.ids) for tree in model.estimators_}) == 3
    for tree in model.estimators_:
        assert len(tree) == 30
        assert set(tree.labels) == set(y)
        expected = selection.insert(tree.points.tolist(), tree.labels.tolist(), 30)
        assert expected == (list(range(30)), tree.parent.tolist())


def test_identical_rows_lose_no_class(make):
    X, y = np.repeat(np.eye(6)[:2], 20, axis=0), np.arange(40) % 3
    model = make(growth="inserted", epochs=1).fit(X, y)
    assert set(model.estimators_[0].labels) == {0, 1, 2}
    assert np.isfinite(model.predict_proba(X)).all()
