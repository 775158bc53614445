"""A correction is the last word on a row."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow
from tests.models.cases import answers, data, fitted, orders, other, regressor


def test_it_holds_at_once_and_whatever_follows(task, tmp_path):
    model, (X, y) = fitted(task), data(task, 5, 1)
    wanted = other(task, y)
    assert_array_equal(model.correct(X, wanted).predict(X), wanted)
    # A stored row within the rounding of the views speaks against a near copy.
    gaps = model.transform(X)[:, None] - model.transform(data(task, 200)[0])
    is_clear = (gaps**2).mean(axis=2).min(axis=1) > 0.4
    assert is_clear.sum() >= 4
    assert_array_equal(model.predict(X + 1e-4)[is_clear], wanted[is_clear])
    assert_array_equal(
        model.partial_fit(X.repeat(4, axis=0), y.repeat(4, axis=0)).predict(X), wanted
    )
    assert_array_equal(model.rebuild().predict(X), wanted)
    model.forget(range(20))
    model.save(tmp_path / "model")
    assert_array_equal(hedgerow.load(tmp_path / "model").predict(X), wanted)


def test_every_method_agrees_with_it(task):
    model, (X, y) = fitted(task), data(task, 2, 1)
    wanted = other(task, y)[:1]
    explanation = model.correct(X[:1], wanted, ids=["fix"]).explain(X)
    frame = explanation.to_frame().query("row == 0")
    assert frame[["id", "weight", "distance", "cases"]].to_numpy().tolist() == [["fix", 1, 0, 1]]
    assert_array_equal(explanation.answers, model.predict(X))
    assert "fix" not in model.suspects(300).tolist()
    if task in ("numbers", "outputs"):
        assert_array_equal(model.predict_interval(X)[:1], np.stack([wanted, wanted], axis=-1))
        return
    truth = wanted[0] if task == "tags" else model.classes_ == wanted
    assert_allclose(model.predict_proba(X)[0], truth, atol=1e-4)
    assert model.predict_proba(X).min() > 0
    assert_array_equal(model.predict_set(X, 0.9)[0], truth)
    assert model.is_confident(X, 0.1)[0]
    assert not model.is_unknown(X)[0]


def test_it_leaves_other_rows_alone():
    model, (X, y) = fitted("classes"), data("classes", 600, 1)
    score, is_wrong = model.score(X[300:], y[300:]), model.predict(X[:300]) != y[:300]
    model.correct(X[:300][is_wrong], y[:300][is_wrong])
    assert_array_equal(model.predict(X[:300][is_wrong]), y[:300][is_wrong])
    assert model.score(X[300:], y[300:]) > score - 0.02


def test_the_newest_wins_and_forget_undoes_it(task):
    model, (X, _) = fitted(task), data(task, 1, 1)
    before, first = answers(model, X), other(task, model.predict(X))
    model.correct(X, first).correct(X, other(task, first))
    assert_array_equal(model.predict(X), other(task, first))
    assert model.correction_ids_.tolist() == [200, 201]
    model.forget(201)
    assert_array_equal(model.predict(X), first)
    model.forget(200)
    assert_array_equal(answers(model, X), before)


def test_it_may_bring_a_new_class_and_new_words():
    model, (X, _) = fitted("orders"), orders(30, 1)
    row = X[:1].assign(note="my card was eaten by a walrus")
    assert model.correct(row, ["animal"]).predict(row.assign(order_id=5)) == ["animal"]
    assert model.classes_[0] == "animal"
    assert np.mean(model.predict(X) == "animal") < 0.1


def test_rows_that_differ_only_in_unknown_words_keep_their_own():
    model, X = fitted("orders"), orders(1, 1)[0].iloc[[0, 0, 0]].assign(note=["qqq", "zzz", "xxx"])
    (before,) = model.predict(X[2:])
    assert model.correct(X[:2], ["card", "login"]).predict(X).tolist() == ["card", "login", before]
    assert model.correct(X[:1], ["refund"]).predict(X[:2]).tolist() == ["refund", "login"]
    with pytest.raises(ValueError, match="id 200 belongs to a stored example with other values"):
        model.partial_fit(X[2:], ["card"], ids=[200])


def test_a_stored_id_with_another_target_is_one(task):
    model, (X, y) = fitted(task), data(task, 200)
    wanted = np.concatenate([other(task, y)[:1], y[1:2]])
    assert model.partial_fit(X[:2], wanted, ids=[0, 1]).correction_ids_.tolist() == [0]
    assert_array_equal(model.predict(X[:1]), wanted[:1])
    assert sorted(model.example_ids_) == list(range(200))


@pytest.mark.parametrize("form", [list, np.array, pd.Series, iter])
def test_relabel(task, form):
    model, (X, y) = fitted(task), data(task, 200)
    wanted = other(task, y)[[9, 4]]
    assert_array_equal(model.relabel(form([9, 4]), wanted).predict(X[[9, 4]]), wanted)
    assert_array_equal(model.get_labels([9, 4]), wanted)
    assert_array_equal(model.get_examples([9, 4]), X[[9, 4]])
    assert model.correction_ids_.tolist() == [9, 4]


@pytest.mark.parametrize("ids", [[1, 2, 3], {1, 2, 3}, 2, []])
def test_relabel_with_one_target_for_all(task, ids):
    model = fitted(task)
    wanted = other(task, data(task, 1)[1])[0]
    labels = model.relabel(ids, wanted).get_labels(model.correction_ids_)
    assert len(labels) == (1 if ids == 2 else len(ids))
    assert (labels == wanted).all()


def test_relabel_a_column_of_numbers():
    X, y = data("numbers", 9)
    model = regressor().fit(X, y[:, None])
    assert model.relabel([1, 2], [5, 6]).relabel(3, 7).predict(X[1:4]).tolist() == [[5], [6], [7]]


def test_relabel_a_frames_row():
    model, (X, _) = fitted("orders"), orders(200)
    assert model.relabel(5, "other").predict(X[5:6]) == ["other"]
    pd.testing.assert_frame_equal(model.get_examples(range(200)), X)
