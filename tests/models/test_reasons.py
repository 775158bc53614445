"""Explanations, doubtful labels and useful columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.models.cases import (
    classifier,
    data,
    fitted,
    messages,
    orders,
    other,
    plain_vote,
    unfitted,
)


def test_the_examples_are_real_and_add_up_to_the_answer(task):
    model, (X, _), (rows, y) = fitted(task), data(task, 30, 1), data(task, 200)
    found = model.explain(X)
    asked = found.weights > 0
    assert_array_equal(found.answers, model.predict(X))
    assert_array_equal(found.labels[asked], y[found.ids[asked]])
    assert (found.cases[asked] >= 1).all()
    assert (found.ids[~asked] == -1).all()
    in_first_view = np.split(model.transform(X) - model.transform(rows[found.ids[:, 0]]), 2, 1)[0]
    assert_allclose(found.distances[:, 0], np.linalg.norm(in_first_view, axis=1), rtol=1e-6)
    totals = [np.einsum("rt,rt...->r...", x.weights, x.votes) for x in (found, found.top(12))]
    assert_allclose(totals[0], totals[1])
    assert_allclose(found.weights.sum(axis=1), 1)
    if task in ("numbers", "outputs"):
        assert_allclose(totals[0].reshape(30, -1), plain_vote(model, X), rtol=1e-4)


@pytest.mark.parametrize("n", [1, 3, 40])
def test_top_adds_up_the_trees_of_each_example(task, n):
    found = fitted(task).explain(data(task, 5, 1)[0])
    top = found.top(n)
    assert top.ids.shape == top.cases.shape == top.votes.shape[:2] == (5, n)
    assert (np.diff(top.weights) <= 0).all()
    for row in range(5):
        same = found.ids[row] == top.ids[row, 0]
        weights = found.weights[row, same]
        assert top.weights[row, 0] == pytest.approx(weights.sum())
        assert top.cases[row, 0] == pytest.approx(
            np.average(found.cases[row, same], weights=weights)
        )
    pd.testing.assert_frame_equal(found.top(12).to_frame(), found.to_frame())


def test_the_frame_shows_both_sides_with_the_rows_as_they_came():
    model, (rows, y) = fitted("orders"), orders(200)
    X = orders(20, 1)[0].assign(note="lost card refund money password login")
    frame = model.explain(X).to_frame(2)
    assert list(frame)[:10] == [
        *("row", "answer", "side", "id", "label", "weight", "distance", "cases"),
        *("cases_for", "cases_against"),
    ]
    pd.testing.assert_frame_equal(frame.iloc[:, 10:], rows.iloc[frame["id"]].reset_index(drop=True))
    assert_array_equal(frame["label"], y[frame["id"]])
    assert_array_equal(frame["answer"], model.predict(X)[frame["row"]])
    assert_array_equal(frame["side"] == "for", frame["label"] == frame["answer"])
    assert set(frame["side"]) == {"for", "against"}
    assert frame.groupby(["row", "side"]).size().max() == 2
    assert_allclose(frame["cases_for"] + frame["cases_against"], frame["cases"])


def test_the_frame_of_any_task_has_a_row_for_each_example(task):
    frame = fitted(task).explain(data(task, 3, 1)[0]).to_frame(1)
    assert ("side" in frame) == (task in ("classes", "tags"))
    assert ("mean" in frame) == (task != "classes")
    assert_array_equal(frame[["x0", "x1", "x2", "x3"]], data(task, 200)[0][frame["id"]])


def test_own_columns_give_way_to_the_frames_names():
    X, y = data("classes", 20)
    X = pd.DataFrame(X, columns=["weight", "weight_", "row", "age"])
    frame = classifier().fit(X, y).explain(X[:1]).to_frame()
    assert list(frame)[10:] == ["weight__", "weight_", "row_", "age"]
    assert_array_equal(frame.iloc[:, 10:], X.iloc[frame["id"]])


def test_an_explanation_outlives_its_examples():
    model = fitted("classes")
    found = model.explain(data("classes", 3, 1)[0])
    before = found.to_frame()
    model.forget(range(200))
    pd.testing.assert_frame_equal(found.to_frame(), before)


def test_a_wide_sparse_frame_has_only_the_columns_of_the_rows_shown():
    X = sparse.random(60, 5000, density=0.002, format="csr", random_state=0)
    frame = classifier().fit(X, np.arange(60) % 2).explain(X[:1]).to_frame(1)
    assert list(frame)[10:] == [f"x{j}" for j in np.unique(X[frame["id"].to_numpy()].indices)]


def test_a_path_ends_at_the_trees_example(task):
    model, (X, _) = fitted(task), data(task, 2, 1)
    ids = model.set_params(**{"vote_lead": None} if task == "classes" else {}).explain(X).ids
    for tree in (0, 5, -1):
        paths = [
            model.decision_path(x, tree) for x in (X[0], X[0].tolist(), X[:1], pd.Series(X[0]))
        ]
        assert [path[-1] for path in paths] == [ids[0, tree]] * 4
        assert paths[0][0] == model.decision_path(X[1], tree)[0]


def test_a_path_takes_one_row_in_any_form():
    model, (X, _) = fitted("orders"), orders(1, 1)
    for x in (X.iloc[0], X.iloc[0].to_dict(), X.iloc[0].tolist(), X.to_dict("records")):
        assert_array_equal(model.decision_path(x), model.decision_path(X))
    with pytest.raises(ValueError, match="missing columns"):
        model.decision_path(X.iloc[0][::-1].rename({X.columns[-1]: "misspelled"}))
    model = classifier().fit(*messages(20))
    for x in ("lost card", pd.Series(["lost card"]), np.array(["lost card"])):
        assert_array_equal(model.decision_path(x), model.decision_path(["lost card"]))
    X = sparse.csr_array(np.eye(3))
    assert classifier().fit(X, [0, 1, 2]).decision_path(X[[2]])[-1] == 2
    X = pd.DataFrame({"a": [0.5, 1, 3], "vector": list(np.eye(3))})
    model = classifier().fit(X, [0, 1, 2])
    assert model.decision_path([3, np.eye(3)[2]])[-1] == model.decision_path(X.iloc[2])[-1] == 2


def test_suspects_are_the_planted_errors(task):
    X, y = data(task, 300, noise=0)
    y[:10] = (
        -y[:10] + (300 if task == "numbers" else [4000, 0])
        if y.dtype == float
        else other(task, y[:10])
    )
    model = unfitted(task).fit(X, y, ids=[f"r{i}" for i in range(300)])
    suspects = model.suspects(15).tolist()
    assert len(set(suspects) & {f"r{i}" for i in range(10)}) >= 7
    assert model.suspects(3).tolist() == suspects[:3]
    assert (len(model.suspects(0)), len(model.suspects(999))) == (0, 300)


def test_importances_find_the_columns_that_matter(task):
    model = fitted(task)
    importances = model.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:2].min() > 3 * importances[2:].max() >= 0
    importances[:] = 0
    assert_array_equal(model.feature_importances_, fitted(task).feature_importances_)


def test_a_frames_importances_are_by_column():
    model = fitted("orders")
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "note"
