"""Contributions by column, and the importances that sum them up."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from hedgerow._core.counting import Forest
from hedgerow._core.reasons import representatives
from hedgerow.models import _contributions
from tests.models.cases import classifier, data, fitted, orders, regressor
from tests.reference import herding
from tests.reference import reasons as reference


def totals(why):
    return why.base + why.contributions.sum(axis=1)


def wide(count, width, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, width))).add_prefix("c")
    return X, X["c0"] + X["c1"] * (X["c2"] > 0) + 0.3 * rng.normal(size=count)


def test_they_add_up_to_the_answer(task):
    model, (X, _) = fitted(task), data(task, 30, 1)
    why, expected = model.explain(X), model.predict(X).ravel()
    if task in ("classes", "tags"):
        p = model.predict_proba(X)
        expected = p.max(axis=1) if task == "classes" else np.maximum(p, 1 - p).prod(axis=1)
    assert_allclose(totals(why), expected, rtol=1e-9)
    assert list(why.contributions) == ["x0", "x1", "x2", "x3"]
    assert_allclose(model.explain(X[7:8]).contributions, why.contributions.loc[[7]], rtol=1e-9)


@pytest.mark.parametrize(("most_exact", "error"), [(8, 1e-6), (0, 0.15)])
def test_they_are_the_shapley_values_of_columns_of_any_kind(monkeypatch, most_exact, error):
    monkeypatch.setattr(_contributions, "_MOST_EXACT", most_exact)
    (X, y), rng = orders(203), np.random.default_rng(0)
    X["vector"] = list(rng.normal(size=(203, 20)) + (y == "card")[:, None])
    model = classifier(class_weight={"card": 2}).fit(X[3:], y[3:])
    why = model.explain(X[:2])
    background = X[3:].iloc[why.background_ids]
    assert_allclose(totals(why), model.predict_proba(X[:2]).max(axis=1), rtol=1e-9)
    assert not why.contributions["order_id"].any()
    for row, answer in enumerate(np.searchsorted(model.classes_, why.answers)):

        def probability(rows, answer=answer):
            return model.predict_proba(rows)[:, answer]

        exact = reference.shapley(probability, X[row : row + 1], background)
        assert_allclose(why.contributions.iloc[row], exact, atol=error * np.abs(exact).max())
        assert why.base[row] == pytest.approx(probability(background).mean())


def test_sampled_ones_are_near_the_exact_ones():
    X, y = wide(600, 10)
    model = regressor().fit(X[5:], y[5:])
    why = model.explain(X[:5])
    assert_allclose(totals(why), model.predict(X[:5]), rtol=1e-9)
    background = model.get_examples(why.background_ids)
    exact = np.array([reference.shapley(model.predict, X[i : i + 1], background) for i in range(5)])
    assert np.abs(why.contributions.to_numpy() - exact).max() < 0.05 * np.abs(exact).max()
    assert_array_equal(copy.deepcopy(model).explain(X[3:4]).contributions, why.contributions[3:4])


@pytest.mark.parametrize("width", [12, 300_000])
def test_sparse_columns_are_players(width):
    X = sparse.csr_array(np.random.default_rng(0).random((150, 12)).round() * 1.0)
    y = X[:, [5]].toarray()[:, 0] > 0
    X.resize((150, width))
    model = classifier().fit(X, y)
    why = model.explain(X[:9])
    assert_allclose(totals(why), model.predict_proba(X[:9]).max(axis=1), rtol=1e-9)
    assert list(why.contributions) == [f"x{j}" for j in range(12)]
    assert (why.contributions.idxmax(axis=1) == "x5").all()
    assert model.feature_importances_.argmax() == 5


def test_rows_after_the_last_date_take_their_own_calibration():
    X, y = wide(1500, 3)
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(1500) // 3, "D")
    model = classifier().fit(X[:1400], y[:1400] > 0)
    assert model.holdout_.method == "time"
    rows = X[1390:1410]
    assert_allclose(totals(model.explain(rows)), model.predict_proba(rows).max(axis=1), rtol=1e-9)


def test_a_monotone_column_counts_though_the_views_leave_it_out():
    X, y = wide(500, 4)
    model = regressor(monotonic_cst={"c0": 1}).fit(X, y)
    assert model.feature_importances_.argmax() == 0
    assert np.corrcoef(model.explain(X[:30]).contributions["c0"], X["c0"][:30])[0, 1] > 0.95


@pytest.mark.parametrize("width", [5, 30])
def test_importances_tell_the_story_of_new_rows(width):
    X, y = wide(1300, width)
    model = classifier().fit(X[300:], y[300:] > 0)
    sizes = model.explain(X[:300]).contributions.abs().mean()
    assert_allclose(model.feature_importances_, sizes / sizes.sum(), atol=0.05)


def test_a_model_that_reads_no_column_is_all_base():
    model = classifier().fit(pd.DataFrame({"a": [None] * 6}), [*"aaaabb"])
    why = model.explain(pd.DataFrame({"a": [None]}))
    assert why.contributions.to_numpy().tolist() == [[0]]
    assert why.base == pytest.approx(why.sources["probability"])


def test_the_background_stands_for_the_rows_by_their_weights():
    points = np.random.default_rng(0).normal(0, 5, (400, 16)).astype(np.int8)
    points[:200] += 50
    weights, rule = np.repeat([3.0, 1.0], 200), (0, 8, 1.0, 1.0, 0.0, 0)
    forest = Forest(1, points, np.zeros(400, np.int32), weights, [rule], 1, None)
    chosen = representatives(forest, np.arange(400), 32)
    assert (len(set(chosen)), np.count_nonzero(chosen < 200)) == (32, 24)
    assert chosen.tolist() == herding.representatives(points, weights, 32)


def test_importances_follow_the_class_weights():
    model, weighted = fitted("classes"), fitted("classes").set_params(class_weight={"ash": 1e4})
    before = model.feature_importances_
    after = model.set_params(class_weight={"ash": 1e4}).feature_importances_
    assert np.array_equal(after, weighted.feature_importances_)
    assert not np.allclose(after, before)
