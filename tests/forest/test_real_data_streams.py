"""Streams in a bad order, corrections, and classes with few examples."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow
from hedgerow import BoundaryForestClassifier
from tests.forest.cases import blobs


def forest(trees=10, **options):
    return BoundaryForestClassifier(trees, random_state=0, **options)


def warnings_of(model, X, y, batch):
    with warnings.catch_warnings(record=True, action="always") as caught:
        for start in range(0, len(y), batch):
            model.partial_fit(X[start : start + batch], y[start : start + batch])
    assert all(warning.filename == __file__ for warning in caught)
    return [str(warning.message) for warning in caught]


def test_replay_and_rebuild_repair_a_sorted_stream(dataset):
    X, y, X_test, y_test = dataset("pendigits")
    order, model = np.argsort(y, kind="stable"), forest(50, replay=int(0.3 * len(y)))
    warnings_of(model, X[order], y[order], 500)
    shuffled = forest(50).fit(X, y).score(X_test, y_test)
    assert model.score(X_test, y_test) < shuffled - 0.1
    assert model.rebuild().score(X_test, y_test) > shuffled - 0.02
    assert model.n_samples_seen_ == len(y)


def test_the_replay_sample_is_even_bounded_saved_and_forgettable(tmp_path):
    X = np.random.default_rng(0).normal(size=(4000, 2))
    forest(1, replay=400).partial_fit(X, np.zeros(4000)).save(tmp_path / "m")
    model = hedgerow.load(tmp_path / "m")
    sample = np.setdiff1d(model.example_ids_, model.estimators_[0].ids)
    assert len(sample) == 400
    assert np.bincount(sample // 1000).min() > 70
    assert model.forget(sample[:10]) == 10
    model.rebuild().save(tmp_path / "m")
    saved = (tmp_path / "m").read_bytes()
    assert [X[i].tobytes() in saved for i in sample[:11]] == [False] * 10 + [True]


@pytest.mark.parametrize("batch", [1, 50, 600])
@pytest.mark.parametrize(("replay", "remedy"), [(0, "set replay"), (100, "Call rebuild()")])
def test_a_sorted_stream_warns_once_with_the_remedy(batch, replay, remedy):
    X, y = blobs(600)
    order = np.argsort(y)
    (message,) = warnings_of(forest(2, replay=replay), X[order], y[order], batch)
    assert "class by class" in message
    assert remedy in message


def test_a_timestamp_warns_once_even_across_a_restart(tmp_path):
    X, y = np.arange(900.0)[:, None], np.arange(900) % 2
    model = forest(2)
    (message,) = warnings_of(model, X[:600], y[:600], 100)
    assert "chain" in message
    assert "timestamp" in message
    model.save(tmp_path / "m")
    assert warnings_of(hedgerow.load(tmp_path / "m"), X[600:], y[600:], 100) == []


@pytest.mark.parametrize("shares", [[1], [1, 1], [99, 1], [1] * 300])
@pytest.mark.parametrize("max_children", [2, 50])
def test_shuffled_rows_do_not_warn(shares, max_children):
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), size=5000, p=np.divide(shares, sum(shares)))
    X = np.c_[rng.permutation(5000), y]
    assert warnings_of(forest(2, max_children=max_children), X, y, 50) == []


def test_teaching_a_new_class_to_a_fitted_model_does_not_warn():
    X, y = blobs(700)
    assert warnings_of(forest().fit(X[:500], y[:500]), X[500:], np.full(200, 9), 1) == []


@pytest.mark.parametrize("how", ["relabel", "the same id", "a new id"])
@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced", "vote_lead": 3}])
def test_corrections_hold_and_repeats_add_nothing(how, options):
    X, y = blobs(600, 12)
    model = forest(**options).fit(X[:500], y[:500])
    model.partial_fit(X[500:], np.arange(7, 107), ids=np.arange(1000, 1100))
    for i in range(500, 600):
        sizes = []
        for _ in range(2):
            if how == "relabel":
                model.relabel(500 + i, y[i])
            else:
                model.partial_fit(X[[i]], y[[i]], ids=[i + (5000 if how == "a new id" else 500)])
            assert model.predict(X[[i]])[0] == y[i]
            sizes.append([len(tree) for tree in model.estimators_])
        assert sizes[0] == sizes[1]


@pytest.mark.parametrize("setting", ["sqrt", "balanced", {0: 3, 2: 0.5, "unseen": 2}])
@pytest.mark.filterwarnings("ignore:class_weight has no effect for 'unseen'")
def test_class_weight_scales_the_votes_and_the_explanation(setting):
    X, y = blobs(500)
    y[:200] = 1
    model = forest().fit(X[:400], y[:400])
    counts, shares = np.bincount(y[:400]), model.predict_proba(X[400:])
    shares *= {"sqrt": counts**-0.5, "balanced": 1 / counts}.get(str(setting), [3, 1, 0.5])
    model.set_params(class_weight=setting)
    assert_allclose(model.predict_proba(X[400:]), shares / shares.sum(axis=1, keepdims=True))
    why = model.explain(X[400:])
    assert_allclose((why.weights * (why.labels == 2)).sum(1), model.predict_proba(X[400:])[:, 2])


def test_a_key_of_class_weight_that_is_no_class_gets_one_warning():
    X, y = blobs(60)
    model = forest(class_weight={0: 100, "b": 2})
    with pytest.warns(UserWarning, match="no effect for 0, .* are 'a', 'b', 'c'") as caught:
        model.fit(X, np.array(list("abc"))[y]).predict(X)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(UserWarning, match="no effect for 'B',") as caught:
        model.set_params(class_weight={"B": 2}).predict(X)
    assert len(caught) == 1


def test_class_sizes_follow_corrections_and_survive_a_restart(tmp_path):
    X, y = blobs(300)
    model = forest(class_weight="sqrt").fit(X, y)
    moved = model.example_ids_[:20]
    y[moved] = 3
    model.relabel(moved, 3).rebuild().save(tmp_path / "m")
    loaded, factors = hedgerow.load(tmp_path / "m"), dict(enumerate(np.bincount(y) ** -0.5))
    expected = model.set_params(class_weight=factors).predict_proba(X + 0.5)
    assert_allclose(loaded.predict_proba(X + 0.5), expected)


def test_sqrt_lets_new_intents_compete(dataset):
    X, y, X_test, y_test = dataset("clinc150")
    old, asked = y < 40, y_test < 50
    taught = np.concatenate([np.flatnonzero(y == label)[::20] for label in range(40, 50)])
    model = forest(30).fit(X[old], y[old]).partial_fit(X[taught], y[taught])
    is_new = y_test[asked] >= 40
    before = model.predict(X_test[asked]) == y_test[asked]
    after = model.set_params(class_weight="sqrt").predict(X_test[asked]) == y_test[asked]
    assert after[is_new].mean() > before[is_new].mean() + 0.08
    assert after[~is_new].mean() > before[~is_new].mean() - 0.03
