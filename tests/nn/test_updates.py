"""Changing a trained model: new rows and classes, corrections, forgetting and calibration."""

import copy

import numpy as np
import pytest
import torch
from sklearn.exceptions import NotFittedError
from torch import nn


def noise(rows, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, 6)).astype(np.float32) * 3, random.integers(4, size=rows)


def assert_inputs_agree(model):
    ids = model.example_ids_
    assert set(model._fitted.inputs) == set(ids.tolist())
    for tree in model.estimators_:
        embedded = model.transform(model.get_examples(tree.ids))
        np.testing.assert_allclose(tree.points, embedded, atol=1e-4)


def test_a_new_class_from_five_rows_with_no_training(make, blobs):
    X, y = blobs[0], np.array(list("bcda"))[blobs[1]]
    model = make().fit(X[y != "a"], y[y != "a"])
    weights = copy.deepcopy(model.encoder_.state_dict())
    model.partial_fit(X[y == "a"][:5], ["a"] * 5, classes=["z"])
    assert model.classes_.tolist() == list("abcdz")
    assert np.mean(model.predict(X[y == "a"]) == "a") > 0.8
    assert model.score(X[y != "a"], y[y != "a"]) > 0.9
    np.testing.assert_array_equal(
        model.classes_[model.predict_proba(X).argmax(1)], model.predict(X)
    )
    assert not model.predict_proba(X)[:, 4].any()
    tree = model.estimators_[0]
    assert tree.parent[tree.ids == 300] == 0
    torch.testing.assert_close(model.encoder_.state_dict(), weights, rtol=0, atol=0)


def test_the_first_partial_fit_trains(make, blobs):
    model = make().partial_fit(*blobs, classes=range(6))
    np.testing.assert_array_equal(model.transform(blobs[0]), make().fit(*blobs).transform(blobs[0]))
    assert model.predict_proba(blobs[0]).shape == (400, 6)


@pytest.mark.parametrize("trees", [1, 3])
def test_each_correction_answers_at_once_and_a_repeat_adds_nothing(trees, make, blobs):
    model = make(n_estimators=trees).fit(*blobs)
    for step, (x, label) in enumerate(zip(*noise(30), strict=True)):
        model.partial_fit([x], [(label + 1) % 4], ids=[1000 + step])
        if step % 2 and 1000 + step in model.example_ids_:
            model.relabel(1000 + step, label)
        else:
            model.partial_fit([x], [label], ids=[1000 + step])
        assert model.predict([x]) == label
        sizes = [len(tree) for tree in model.estimators_]
        assert [len(tree) for tree in model.partial_fit([x], [label]).estimators_] == sizes
    assert_inputs_agree(model)


def test_a_stored_row_may_come_again_though_the_encoder_rounds_differently(make, blobs):
    encoder = nn.Identity()
    encoder.register_forward_hook(lambda _, __, out: out + 1e-6 * torch.randn_like(out))
    model = make(encoder).fit(*blobs).partial_fit([[9.0] * 6], [7], ids=["x"])
    with pytest.warns(UserWarning, match=r"no example left of the classes \[7\]"):
        model.partial_fit([[9.0] * 6], [8], ids=["x"])
    assert model.predict([[9.0] * 6]) == 8
    with pytest.raises(ValueError, match="'x'"):
        model.partial_fit([[8.0] * 6], [8], ids=["x"])


def test_one_id_for_two_rows_is_refused_even_if_one_would_be_dropped(model, blobs):
    X, y = blobs
    stored = model.example_ids_[0]
    with pytest.raises(ValueError, match="'x'"):
        model.partial_fit([[9.0] * 6, X[stored]], [7, y[stored]], ids=["x", "x"])
    assert_inputs_agree(model)


def test_any_cutting_of_a_stream_gives_one_model(model):
    (X, y), other = noise(60), copy.deepcopy(model)
    model.partial_fit(X, y)
    for part in np.array_split(np.arange(60), 7):
        other.partial_fit(X[part], y[part])
    np.testing.assert_array_equal(model.estimators_[0].ids, other.estimators_[0].ids)
    np.testing.assert_array_equal(model.estimators_[0].parent, other.estimators_[0].parent)


@pytest.mark.filterwarnings("ignore:the model has no example left")
def test_max_nodes_bounds_the_trees_and_the_inputs(make, blobs):
    model = make(max_nodes=20, n_estimators=2).fit(blobs[0], noise(400)[1])
    for seed in range(4):
        assert max(map(len, model.estimators_)) <= 20
        model.partial_fit(*noise(300, seed))
        assert_inputs_agree(model)
    assert model.example_ids_.max() > 1500


def test_forgetting_the_root_keeps_the_other_classes_and_the_encoder(model, blobs):
    X, y = blobs
    root, embedded = model.estimators_[0].ids[0], model.transform(X)
    with pytest.warns(UserWarning, match="teach it other rows") as caught:
        assert model.forget([root, 10**6]) == 1
    assert caught[0].filename == __file__
    assert root not in model.explain(X).ids
    assert model.estimators_[0].parent.tolist() == [-1, 0, 0]
    np.testing.assert_array_equal(model.transform(X), embedded)
    with pytest.raises(KeyError, match=str(root)):
        model.get_examples([root])
    others = np.setdiff1d(np.flatnonzero(y == y[root]), root)[:5]
    assert model.partial_fit(X[others], y[others]).score(X, y) > 0.97
    assert_inputs_agree(model)


def test_forgetting_everything_and_adding_it_again(model, blobs):
    (X, y), ids, before = blobs, model.example_ids_, model.predict(blobs[0])
    assert model.forget(ids) == len(ids)
    for ask in (model.predict, model.predict_proba, model.explain):
        with pytest.raises(ValueError, match="no examples"):
            ask(X)
    model.rebuild().partial_fit(X[ids], y[ids], ids=ids)
    np.testing.assert_array_equal(model.predict(X), before)


def test_rebuild_keeps_the_chosen_nodes_and_applies_new_limits(model):
    chosen = model.estimators_[0].ids
    X, y = noise(200)
    model.partial_fit(X, y + 4, classes=[9]).set_params(n_estimators=2, max_nodes=400)
    with pytest.raises(ValueError, match="call rebuild"):
        model.partial_fit(*noise(1))
    stored, (view,) = set(model.example_ids_), model.estimators_
    order = view.ids
    assert set(model.rebuild().example_ids_) <= stored
    for tree in model.estimators_:
        np.testing.assert_array_equal(tree.ids[: len(chosen)], chosen)
        assert len(tree) > 50
        assert tree.ids[:50].tolist() != order[:50].tolist()
    assert model.partial_fit(*noise(1)).n_samples_seen_ == 601
    assert model.classes_.tolist() == [*range(8), 9]
    assert_inputs_agree(model)


@pytest.mark.parametrize("trees", [1, 3])
def test_calibration_and_novelty(trees, make):
    random = np.random.default_rng(0)
    y = random.integers(3, size=6000)
    X = 1.5 * np.eye(6)[y] + random.normal(size=(6000, 6))
    model = make(n_estimators=trees).fit(X[:300], y[:300])
    with pytest.raises(NotFittedError, match="call calibrate"):
        model.is_unknown(X)
    test, answers = X[3000:], model.predict(X[3000:])
    proba = model.calibrate(X[300:3000], y[300:3000], reject=0.1).predict_proba(test)
    np.testing.assert_array_equal(model.predict(test), answers)
    is_right = proba.argmax(1) == y[3000:]
    gaps = np.bincount((proba.max(1) * 5).astype(int), proba.max(1) - is_right)
    assert np.abs(gaps).sum() / 3000 < 0.03
    assert model.is_unknown(test).mean() == pytest.approx(0.1, abs=0.02)
    assert model.is_unknown(test * 50).mean() > 0.95
    assert model.novelty(model.get_examples(model.example_ids_)).max() < 1e-4
