"""Going on learning: from the first row, with new classes, within a limit, and by weight."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.models.cases import (
    NAMES,
    answers,
    classifier,
    data,
    fitted,
    messages,
    orders,
    regressor,
    snapshot,
    unfitted,
)


@pytest.mark.parametrize("drift", [False, True])
def test_row_by_row_from_nothing(task, drift):
    (X, y), model = data(task, 120), unfitted(task, drift=drift)
    for i in range(120):
        assert np.isfinite(answers(model.partial_fit(X[i : i + 1], y[i : i + 1]), X[:2])).all()
    assert model.n_samples_seen_ == 120
    assert_array_equal(model.get_examples(model.example_ids_), X)
    assert_array_equal(model.get_labels(range(120)), y)
    assert model.score(*data(task, 300, 1)) > 0.55


@pytest.mark.parametrize("make", [messages, orders])
def test_text_and_frames_from_the_first_row(make):
    (X, y), model = make(90), classifier()
    for begin, end in [(0, 1), (1, 2), (2, 5), (5, 30), (30, 31), (31, 90)]:
        model.partial_fit(X[begin:end], y[begin:end]).predict(X[:3])
    assert model.score(*make(60, 1)) > 0.8


def test_new_keys_of_dicts_count_after_a_rebuild():
    model = classifier().fit([{"a": i % 3} for i in range(30)], ["old"] * 30)
    model.partial_fit([{"a": i % 3, "b": "x"} for i in range(8)], ["new"] * 8)
    assert model.get_examples([0, 30])["b"].isna().tolist() == [True, False]
    assert len(model.feature_importances_) == model.n_features_in_
    assert model.rebuild().predict([{"a": 1, "b": "x"}, {"a": 1}]).tolist() == ["new", "old"]


def test_between_rebuilds_a_batch_is_its_rows_one_by_one(task):
    (X, y), whole, single = data(task, 20, 1), fitted(task), fitted(task)
    for i in range(20):
        single.partial_fit(X[i : i + 1], y[i : i + 1])
    assert snapshot(whole.partial_fit(X, y)) == snapshot(single)


def test_the_views_are_learned_again_as_the_rows_grow(task):
    model, (X, y) = fitted(task), data(task, 300, 1)
    before = model.transform(X)
    assert_array_equal(model.partial_fit(X[:3], y[:3]).transform(X), before)
    assert not np.array_equal(model.partial_fit(X[3:], y[3:]).transform(X), before)


def test_classes_stay_sorted_as_they_come():
    model = classifier().partial_fit([[0.0]], ["b"]).partial_fit([[9.0]], ["a"])
    assert model.classes_.tolist() == ["a", "b"]
    assert model.predict_proba([[0], [9]]).argmax(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize("name", ["alder", "zelkova"])
def test_a_new_class_counts_at_once_and_spares_the_others(name):
    model, (X, y) = fitted("classes"), data("classes", 200, 1)
    score, far = model.score(X, y), X[:10] / 10 + [5, 5, 0, 0]
    model.partial_fit(far[:5], [name] * 5)
    assert model.classes_.tolist() == sorted([*NAMES, name])
    assert model.predict(far[5:]).tolist() == [name] * 5
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    assert model.score(X, y) > score - 0.08
    assert (
        model.predict_set(X, 0.9)[np.arange(200), np.searchsorted(model.classes_, y)].mean() > 0.7
    )


def test_announced_classes_have_a_column_and_never_win():
    X, y = data("classes", 40)
    model = classifier(class_weight="balanced").partial_fit(X, y, classes=["box", *NAMES])
    model.partial_fit(X[:1], y[:1], classes=["fir"]).partial_fit(X[:1], y[:1], classes=[])
    assert model.classes_.tolist() == ["ash", "box", "elm", "fir", "yew"]
    assert model.predict_proba(X).min() > 0
    assert set(model.predict(X)) == set(NAMES)


def test_a_date_in_another_unit_is_the_same_class():
    days = np.array(["2020-01-01", "2020-01-02"] * 5, "M8[D]")
    model = classifier().fit(np.eye(10), days.astype("M8[ns]")).partial_fit(np.eye(1, 10), days[:1])
    assert_array_equal(model.classes_, days[:2])


def test_ids():
    X, y = data("classes", 9)
    model = classifier().fit(X[:3], y[:3], ids=[7, 50, 2]).partial_fit(X[3:5], y[3:5])
    model.partial_fit(X[5:7], y[5:7], ids=["7", "b"]).partial_fit(X[7:], y[7:])
    assert model.example_ids_.tolist() == [7, 50, 2, 51, 52, "7", "b", 53, 54]
    assert_array_equal(model.get_examples(["7", 7]), X[[5, 0]])
    assert_array_equal(model.get_examples([[7, "b"], [2, 2]]), X[[[0, 6], [2, 2]]])
    assert_array_equal(model.get_labels([[7, "b"], [2, 2]]), y[[[0, 6], [2, 2]]])
    assert model.get_examples([]).shape == (0, 4)
    assert set(model.explain(X).to_frame()["id"]) <= set(model.example_ids_)


def test_a_row_that_comes_again_with_its_id_counts_once(task):
    model, (X, y) = fitted(task), data(task, 200)
    before = answers(model, X)
    assert_array_equal(answers(model.partial_fit(X, y, ids=range(200)), X), before)
    assert len(model.example_ids_) == 200
    assert not len(model.correction_ids_)


def test_max_rows_bounds_memory_and_keeps_a_fair_sample(task):
    (X, y), model, sizes = data(task, 1000), unfitted(task, max_rows=60), []
    for begin in range(0, 1000, 100):
        model.partial_fit(X[begin : begin + 100], y[begin : begin + 100])
        assert 45 <= len(model.example_ids_) <= 60
        sizes.append(model.nbytes_)
    # Fits of one size differ twofold, by the cell size that each chooses.
    fresh = [unfitted(task).fit(X[i : i + 60], y[i : i + 60]).nbytes_ for i in range(0, 300, 60)]
    assert max(sizes) < 2 * max(fresh)
    assert model.n_samples_seen_ == 1000
    assert 350 < model.example_ids_.mean() < 650
    assert_array_equal(model.get_examples(model.example_ids_), X[model.example_ids_])
    assert model.score(X, y) > 0.5


def test_max_rows_spares_rare_classes_and_corrections():
    X, y = data("classes", 600)
    y[3] = "box"
    model = classifier(max_rows=30).fit(X[:100], y[:100]).correct(X[:1], ["fir"], ids=["mine"])
    assert {3, "mine"} <= set(model.partial_fit(X[100:], y[100:]).example_ids_)
    assert model.predict(X[:1]) == ["fir"]


def test_a_limit_of_one_row(task):
    (X, y), model = data(task, 12), unfitted(task, max_rows=1)
    for i in range(12):
        assert len(model.partial_fit(X[i : i + 1], y[i : i + 1]).example_ids_) == 1
    assert np.isfinite(answers(model, X)).all()


def test_rebuild_takes_todays_parameters(task):
    model = fitted(task).set_params(n_estimators=5, n_views=1, max_rows=50)
    X, _ = data(task, 2)
    assert model.explain(X).ids.shape == (2, 12)
    assert model.rebuild().explain(X).ids.shape == (2, 5)
    assert len(model.example_ids_) == 50


def test_a_weight_counts_as_that_many_cases():
    X, y, weights = np.zeros((2, 1)), [0, 1], [1, 3]
    assert_allclose(regressor().fit(X, y, weights).predict(X), 0.75, rtol=1e-6)
    assert_allclose(classifier().fit(X, y, weights).predict_proba(X)[0], [0.25, 0.75], atol=0.02)
    model = (
        regressor()
        .fit(np.zeros((10, 1)), np.zeros(10), 2)
        .partial_fit(X[:1], [1], sample_weight=[20])
    )
    assert_allclose(model.predict(X), 0.5, rtol=1e-6)
    assert_allclose(model.explain(X).cases, 40)


def test_a_row_of_weight_zero_is_not_kept(task):
    model, (X, y) = fitted(task), data(task, 3, 1)
    before = answers(model, X)
    assert_array_equal(answers(model.partial_fit(X, y, sample_weight=0), X), before)
    assert model.partial_fit(X, y, sample_weight=[0, 1, 0]).example_ids_[-2:].tolist() == [199, 204]


def rare_class(count, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(count) < 0.1
    return rng.normal(size=(count, 2)) + 1.3 * y[:, None], y


def test_class_weight_moves_answers_without_learning_again():
    model, (X, y) = classifier().fit(*rare_class(400, 0)), rare_class(1000, 1)
    recalls = []
    for weight in ({True: 0}, None, "sqrt", "balanced", {True: 1e6}):
        predictions = model.set_params(class_weight=weight).predict(X)
        probabilities = model.predict_proba(X)
        assert_array_equal(predictions, probabilities.argmax(axis=1))
        assert probabilities.min() > 0
        recalls.append(predictions[y].mean())
    assert recalls == sorted(set(recalls))


def test_class_weight_is_a_factor_on_the_odds():
    model, (X, _) = fitted("classes"), data("classes", 50, 1)
    plain, weights = model.set_params(vote_lead=None).predict_proba(X), {"elm": 1}
    model.set_params(class_weight=weights).predict(X)
    weights["elm"] = 3
    expected = plain * [1, 3, 1]
    assert_allclose(model.predict_proba(X), expected / expected.sum(axis=1, keepdims=True))


def test_a_key_of_class_weight_that_is_no_class_is_warned_of_once():
    X, y = data("classes", 20)
    with pytest.warns(UserWarning, match="no effect for 'Elm'.*'ash', 'elm', 'yew'") as caught:
        model = classifier(class_weight={"Elm": 2, "ash": 2}).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.partial_fit(X, y).predict(X)
    with pytest.warns(UserWarning, match="no effect for 1,"):
        model.set_params(class_weight={1: 2}).predict(X)


def test_verbose_shows_progress_and_changes_nothing(task, capsys):
    X, y = data(task, 30)
    quiet = unfitted(task).fit(X, y)
    assert capsys.readouterr() == ("", "")
    assert snapshot(unfitted(task, verbose=True).fit(X, y)) == snapshot(quiet)
    out, err = capsys.readouterr()
    assert not out
    assert all(f"{title}: 100%" in err for title in ("learning views", "growing trees"))


@pytest.mark.parametrize("trees", [6, None])
def test_a_stream_learns_its_views_again_after_a_change(trees):
    X, model = np.random.default_rng(0).normal(size=(2900, 8)), classifier(drift=True)
    y = np.r_[X[:2200, 0] > 0, X[2200:, 1] > 0]
    model.set_params(n_estimators=trees).fit(X[:1200], y[:1200])
    model.partial_fit(X[1200:2100], y[1200:2100]).rebuild()
    for i in range(2100, 2600):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    assert model.score(X[2600:], y[2600:]) > 0.9


def test_the_default_window_of_a_stream_is_cut_when_it_is_full():
    X, y = data("classes", 30_001)
    model = classifier(n_estimators=2, n_views=1, drift=True).fit(X[:-1], y[:-1])
    assert len(model.example_ids_) == 30_000
    assert_array_equal(model.partial_fit(X[-1:], y[-1:]).example_ids_, np.arange(18_001, 30_001))


def test_balanced_classes_go_by_the_weight_of_the_kept_rows():
    (X, y), weights = data("classes", 300), np.tile([1.0, 2.0, 5.0], 100)
    model = classifier(class_weight="balanced", vote_lead=None).fit(X, y, weights)
    model.predict(X[:1].tolist())
    model.forget(np.flatnonzero(y == "elm")[10:])
    found, lone, kept = (
        model.predict_proba(X),
        model.predict_proba(X[:1].tolist()),
        model.example_ids_,
    )
    factors = {name: 1 / weights[kept][y[kept] == name].sum() for name in NAMES}
    assert_allclose(found, model.set_params(class_weight=factors).predict_proba(X), rtol=1e-5)
    assert_array_equal(lone, found[:1])
