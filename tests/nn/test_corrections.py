"""Rows taught after training hold, and leave the other answers alone."""

import copy
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_classification, make_moons
from torch import nn

import hedgerow
from hedgerow.nn import DifferentiableBoundaryTreeClassifier as Learned
from hedgerow.storage.migrations import migrate
from tests.nn.test_module import assert_same_answers
from tests.nn.test_updates import assert_inputs_agree, noise


def teach_errors_on_even_rows(model, X, y):
    """The points of accuracy that the odd rows lose."""
    before = model.score(X[1::2], y[1::2])
    wrong = 2 * np.flatnonzero(model.predict(X[::2]) != y[::2])
    assert len(wrong) > 50
    model.partial_fit(X[wrong], y[wrong])
    np.testing.assert_array_equal(model.predict(X[wrong]), y[wrong])
    return 100 * (before - model.score(X[1::2], y[1::2]))


@pytest.mark.parametrize("trees", [1, 3])
def test_corrections_hold_and_cost_other_rows_nothing(trees, make):
    random = np.random.default_rng(0)
    y = random.integers(20, size=5000)
    X = 4 * np.eye(20)[y] + random.normal(size=(5000, 20)) * random.uniform(0.3, 1.6, (5000, 1))
    model = make(nn.Identity(), n_estimators=trees).fit(X[:2000], y[:2000])
    assert teach_errors_on_even_rows(model, X[2000:], y[2000:]) <= 0.3


@pytest.mark.skipif("HEDGEROW_DATA" not in os.environ, reason="needs HEDGEROW_DATA")
def test_corrections_on_clinc150():
    with np.load(Path(os.environ["HEDGEROW_DATA"]) / "data" / "clinc150.npz") as data:
        X, y, X_val, y_val = (data[k] for k in ("X_train", "y_train", "X_val", "y_val"))
    model = Learned(epochs=2, batch_size=256, random_state=0).fit(X, y)
    assert teach_errors_on_even_rows(model, X_val, y_val) <= 0.3


def overlapping(columns):
    random = np.random.default_rng(0)
    y = random.integers(2, size=6000)
    return random.normal(size=(6000, columns)) + 2.45 * np.outer(y, np.eye(columns)[0]), y


NOISY = {
    "one column": overlapping(1),
    "eight columns": overlapping(8),
    "moons": make_moons(6000, noise=0.35, random_state=0),
    "wrong labels": make_classification(6000, n_informative=6, flip_y=0.1, random_state=0),
}


@pytest.mark.parametrize("name", NOISY)
def test_corrections_on_a_noisy_table(name):
    X, y = NOISY[name]
    model = Learned(epochs=4, random_state=0).fit(X[:2000], y[:2000])
    X, y, before = X[2000:], y[2000:], model.score(X[2001::2], y[2001::2])
    assert teach_errors_on_even_rows(copy.deepcopy(model), X, y) < 0.7
    # Errors among some of the right rows, or all of them, must earn no reach either.
    for step in (8, 1):
        rows = (model.predict(X[::2]) != y[::2]) | (np.arange(2000) % step == 0)
        taught = copy.deepcopy(model).partial_fit(X[::2][rows], y[::2][rows])
        assert taught.score(X[1::2], y[1::2]) > before - 0.007


class Sign(nn.Module):
    def forward(self, x):
        return x[:, :1].sign()


def test_corrections_where_the_encoder_sends_many_rows_to_one_point(make):
    X, y = overlapping(8)
    X = (X - 1.2) * 10.0 ** np.arange(8) + 1e6
    encoder = nn.Sequential(nn.Threshold(1e6, -1), Sign())
    model = make(encoder).fit(X[:2000], y[:2000])
    assert teach_errors_on_even_rows(model, X[2000:], y[2000:]) == 0
    rows = np.concatenate([X[2000:], X[2000:] + 0.01 * X.std(axis=0) * [0, 1, 1, 1, 1, 1, 1, 1]])
    np.testing.assert_array_equal(*np.split(model.predict(rows), 2))
    np.testing.assert_array_equal(model.predict_proba(rows).argmax(1), model.predict(rows))
    assert_same_answers(model.as_module(), model, rows)


def test_near_copies_of_a_correction_get_its_label(make):
    X, y = load_digits(return_X_y=True)
    model, rows = make(nn.Identity()).fit(X[:1000], y[:1000]), X[1000:1020]
    labels = (model.predict(rows) + 1) % 10
    near = rows + 0.1 * np.random.default_rng(0).normal(size=rows.shape)
    np.testing.assert_array_equal(model.partial_fit(rows, labels).predict(near), labels)


@pytest.mark.parametrize(("first", "trees"), [(10, 1), (50, 1), (50, 3)])
def test_a_stream_through_the_identity(first, trees, make, tmp_path):
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, X_test, y, y_test = *np.split(X[order], [1200]), *np.split(y[order], [1200])
    model = make(nn.Identity(), n_estimators=trees).fit(X[:first], y[:first])
    whole = copy.deepcopy(model).partial_fit(X[first:], y[first:])
    for part in np.array_split(np.arange(first, 1200), 5):
        model.partial_fit(X[part], y[part]).save(tmp_path / "model")
        model = hedgerow.load(tmp_path / "model", encoder=nn.Identity())
    assert model.score(X_test, y_test) >= 0.91
    assert model.n_samples_seen_ == 1200
    np.testing.assert_array_equal(model.example_ids_, whole.example_ids_)
    assert_same_answers(model.as_module(), model, X_test)

    wrong = model.predict(X_test) != y_test
    assert model.partial_fit(X_test[wrong], y_test[wrong]).score(X_test[wrong], y_test[wrong]) == 1


@pytest.fixture
def line():
    """Class "a" at 0 and "b" at 12, and a correction to "b" at 3."""
    model = Learned(nn.Identity(), random_state=0).fit([[0.0], [12.0]], ["a", "b"])
    return model.partial_fit([[3.0]], ["b"], ids=["fix"])


def test_a_correction_of_format_2_still_answers_within_half_the_distance_to_the_node(line):
    X, state = [[1.9], [2.0], [3.5], [11.0]], line._get_state()
    assert line.predict([*X, [3.001]]).tolist() == ["a", "a", "a", "b", "b"]
    del state["reach"], state["copies"]
    state["encoder"]["class"] = state["encoder"].pop("name")
    migrate(2, "DifferentiableBoundaryTreeClassifier", state, {})
    line = Learned._from_state(state, {"encoder": nn.Identity()})
    assert line.predict(X).tolist() == ["a", "b", "b", "b"]
    assert line.predict_proba(X).argmax(1).tolist() == [0, 1, 1, 1]
    assert line.explain(X).ids[:, 0].tolist() == [0, "fix", "fix", 1]
    np.testing.assert_allclose(line.novelty(X), [1.9, 1, 0.5, 1], rtol=1e-6)
    assert [line.decision_path(x).tolist() for x in X[:2]] == [[0], [0, "fix"]]
    assert line.example_ids_.tolist() == line.estimators_[0].ids.tolist() == [0, 1, "fix"]
    assert line.get_examples(["fix"]).tolist() == [[3]]
    assert line.n_samples_seen_ == 3


def test_a_row_that_a_correction_takes_can_be_taught_back(line):
    assert line.partial_fit([[2.5]], ["a"]).predict([[2.5], [3]]).tolist() == ["a", "b"]


def test_relabeling_and_forgetting_a_correction(line):
    assert line.relabel("fix", "a").predict([[3]]) == "a"
    assert line.relabel("fix", "new").predict([[3], [1.9]]).tolist() == ["new", "new"]
    with pytest.warns(UserWarning, match=r"no example left of the classes \['new'\]"):
        assert line.forget(["fix", "unknown"]) == 1
    assert line.predict([[3]]) == "a"
    assert_inputs_agree(line)


def test_an_interrupted_relabel_keeps_the_new_class_that_it_reached(line, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(line._fitted, "warn_about_order", interrupt)  # just after the core's call
    with pytest.raises(KeyboardInterrupt):
        line.relabel("fix", "new")
    assert line.predict([[3], [12]]).tolist() == ["new", "b"]


def test_a_correction_takes_over_when_its_class_loses_its_node(line):
    assert line.forget(1) == 1
    assert line.predict([[1.9], [50]]).tolist() == ["b", "b"]


def test_a_refused_batch_leaves_the_corrections_as_they_were(line):
    for labels, ids in [(["b", "b"], ["x", "fix"]), ([1, 2], None)]:
        with pytest.raises(ValueError, match=r"'fix'|another kind"):
            line.partial_fit([[-5.0], [4.0]], labels, ids=ids)
    assert (line.example_ids_.tolist(), line.n_samples_seen_) == ([0, 1, "fix"], 3)


def test_the_newest_label_answers_though_the_encoder_rounds_differently(make, blobs):
    encoder = nn.Identity()
    encoder.register_forward_hook(lambda _, __, out: out + 1e-6 * torch.randn_like(out))
    model, x = make(encoder).fit(*blobs), [[9.0, 0, 0, 0, 0, 0]]
    for label in (1, 2, 2, 3, 0, 1):
        assert set(model.partial_fit(x, [label]).predict(x * 20)) == {label}
    assert len(model.example_ids_) == 5


@pytest.mark.filterwarnings("ignore:the model has no example left")
@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), trees=st.integers(1, 3), cuts=st.integers(1, 40))
def test_every_stored_row_holds_whatever_comes_later(seed, trees, cuts):
    random = np.random.default_rng(seed)
    X = random.integers(8, size=(70, 2)).astype(np.float32)  # with repeated rows
    y = np.append(np.arange(30) % 3, random.integers(5, size=40))  # and new classes
    model = Learned(nn.Identity(), n_estimators=trees, random_state=0).fit(X[:30], y[:30])
    whole, taught = copy.deepcopy(model).partial_fit(X[30:], y[30:]), {}
    for part in np.array_split(np.arange(30, 70), cuts):
        wrong = model.predict(X[part[:1]]) != y[part[0]]
        model.partial_fit(X[part], y[part])
        for row in part:
            if (wrong and row == part[0]) or tuple(X[row]) in taught:
                taught[tuple(X[row])] = y[row]
    np.testing.assert_array_equal(whole.explain(X).ids, model.explain(X).ids)
    for each in (model, whole.rebuild()):
        assert_inputs_agree(each)
        np.testing.assert_array_equal(
            each.predict(X), each.classes_[each.predict_proba(X).argmax(1)]
        )
        assert [each.predict([x])[0] for x in taught] == list(taught.values())


def test_rebuild_applies_new_limits_to_a_model_without_examples(line):
    line.forget(line.example_ids_)
    line.set_params(n_estimators=2).rebuild().partial_fit([[0.0], [5.0]], ["a", "b"])
    assert len(line.estimators_) == 2
    assert line.predict([[1], [4]]).tolist() == ["a", "b"]


def test_max_nodes_drops_the_oldest_corrections_first(make, blobs):
    model, (X, _) = make(max_nodes=10).fit(*blobs), noise(20)
    nodes, y = model.example_ids_.tolist(), (model.predict(X) + 1) % 4
    assert model.partial_fit(X, y).example_ids_.tolist() == [*nodes, *range(414, 420)]
    np.testing.assert_array_equal(model.predict(X[-6:]), y[-6:])
