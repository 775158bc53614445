"""The columns that made one answer, or many."""

import copy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import hedgerow
from hedgerow import plot
from tests.plot.looking import assert_legible, tagged, texts, title


def test_one_row_gives_bars_that_add_up(tickets):
    model, X, _ = tickets
    ax, parts = plot.contributions(model, X.iloc[500], n=2), model.explain(X[500:501]).contributions
    main = parts.iloc[0].sort_values(key=abs, ascending=False)
    bars = np.array([bar.get_width() for bar in tagged(ax, "bar")])
    np.testing.assert_allclose(bars / bars[0], [*main[:2], main[2:].sum()] / main.to_numpy()[0])
    assert [text.split(" = ")[0] for text in texts(ax)[:3]] == [*main.index[:2], "2 other columns"]
    assert f"calls = {X['calls'][500]}" in texts(ax)
    assert title(ax).startswith(f"Prediction: {model.predict(X[500:501])[0]} (")
    assert_legible(ax)
    small = plt.figure(figsize=(5, 1.2)).add_axes((0.03, 0.03, 0.94, 0.5))
    assert len(tagged(plot.contributions(model, X[500:501], ax=small), "bar")) == 2


def test_a_correction_has_no_bars(tickets):
    model, X, _ = tickets
    ax = plot.contributions(copy.deepcopy(model).correct(X[500:501], ["asks"]), X[500:501])
    assert {bar.get_width() for bar in tagged(ax, "bar")} == {0}
    assert texts(ax)[-1].startswith("A correction")


def test_many_rows_of_two_classes_all_speak_of_the_second():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(450, 2)), columns=["$a$", "_b"])
    model = hedgerow.HedgerowClassifier(random_state=0).fit(X, np.where(X["_b"] > 0, "up", "down"))
    ax = plot.contributions(model, X[:50])
    assert texts(ax)[:2] == ["_b", "$a$"]
    amounts = tagged(ax, "contribution")[0].get_offsets()[:, 0]
    assert (np.sign(amounts) == np.sign(X["_b"][:50])).mean() > 0.9
    assert "probability of up" in ax.get_xlabel()
    assert texts(plot.contributions(model, X, n=1))[-1] == "400 of 450 rows; 1 of 2 columns"


def test_messages_and_several_outputs():
    messages = ["where is my parcel", "my parcel is late", "reset my password", "lost password"]
    model = hedgerow.HedgerowClassifier(6, random_state=0).fit(messages, [*"ddaa"])
    assert texts(plot.contributions(model, "a late parcel"))[0] == "text = a late parcel"
    for rows in (messages, pd.Series(messages)):
        assert len(tagged(plot.contributions(model, rows), "contribution")[0].get_offsets()) == 4
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = hedgerow.HedgerowRegressor(6, random_state=0).fit(X, X[:, ::-1])
    assert texts(plot.contributions(model, X))[0] == "x1"


def test_a_forest_is_refused():
    forest = hedgerow.BoundaryForestClassifier(2).fit([[0], [1]], [0, 1])
    with pytest.raises(TypeError, match="must be a HedgerowClassifier"):
        plot.contributions(forest, [0])


@pytest.mark.parametrize("rows", [1, 30])
def test_names_and_bars_stay_within_given_axes(tickets, rows):
    model, X, _ = tickets
    ax = plot.contributions(model, X[500 : 500 + rows], ax=plt.subplots(figsize=(4, 3))[1])
    assert_legible(ax)
    boxes = [text.get_window_extent() for text in ax.texts if text.get_gid() != "detail"]
    assert len(boxes) >= 4
    assert all(ax.bbox.x0 - 1 < box.x0 and box.x1 < ax.bbox.x1 + 1 for box in boxes)
