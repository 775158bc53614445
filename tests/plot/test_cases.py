"""The examples behind an answer of the models that take tables and text."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hedgerow
from hedgerow import plot
from hedgerow.cli import main
from tests.plot.looking import assert_legible, rendered, tagged, texts, thumbnails, title


def test_a_frame_shows_its_own_cells_and_the_cases_behind_them(tickets):
    model, X, _ = tickets
    row = X[400:][X["age"][400:].isna() & (X["plan"][400:] == "$team$")][:1]
    ax = plot.explanation(model, row, n=3)
    why, shown = model.explain(row), texts(ax)
    assert title(ax).startswith(f"Prediction: {model.predict(row)[0]} (")
    ids, cases = [int(text[1:]) for text in shown if text.startswith("#")], why.to_frame()
    assert (len(ids), ids[0]) == (3, cases["id"][0])
    assert set(cases.groupby("side")["id"].first()) <= set(ids) <= set(cases["id"])
    assert shown[shown.index("calls") + 2 :][:3] == [str(x) for x in X["calls"][ids]]
    main = why.contributions.iloc[0].abs().sort_values(ascending=False).index
    assert [text for text in shown if text in X] == list(main)
    assert shown[shown.index(main[0]) + 5] == f"{100 * why.contributions[main[0]][0]:+.1f}"
    assert f"3 of {len(why.voters(0))} voters" in shown[-1]
    assert f"({why.sources['vote_weight'][0]:.0%} of the say)" in shown[-1]
    assert "nan" not in shown
    assert "$team$" in rendered(ax)
    assert_legible(ax)


def test_a_weighty_voter_against_the_answer_stays_in_its_column(tickets):
    model, X, _ = tickets
    cases = model.explain(X[:60]).to_frame(1)
    weights = cases.pivot_table("weight", "row", "side")
    row = (weights["against"] / weights["for"]).idxmax()
    ax = plot.explanation(model, X.iloc[row], n=2)
    first, second = (bar.get_width() for bar in tagged(ax, "weight"))
    assert first < second == 44
    assert_legible(ax)


def test_every_form_of_a_row_gives_one_picture(tickets):
    model, X, _ = tickets
    polars, cells = pytest.importorskip("polars"), X[500:501].to_dict("records")[0]
    expected = texts(plot.explanation(model, X[500:501]))
    for row in (X.iloc[500], cells, [cells], list(cells.values()), polars.DataFrame([cells])):
        assert texts(plot.explanation(model, row)) == expected
    with pytest.raises(ValueError, match="one row, got 2 rows"):
        plot.explanation(model, X[:2])


def test_a_correction_is_named(tickets):
    model, X, _ = tickets
    model = copy.deepcopy(model).correct(X[500:501], ["asks"], ids=["mine"])
    ax = plot.explanation(model, X.iloc[500])
    assert title(ax) == "Prediction: asks (>99%)"
    assert {"mine", "A correction gave this answer"} <= set(texts(ax))


def test_messages_are_shown_as_text():
    messages = ["where is my parcel", "my parcel is late", "reset my password", "lost password"]
    model = hedgerow.HedgerowClassifier(6, random_state=0).fit(messages, [*"ddaa"])
    for row in ("a late parcel", ["a late parcel"], np.array(["a late parcel"])):
        assert {"a late parcel", "my parcel is late"} <= set(texts(plot.explanation(model, row)))
    with pytest.raises(ValueError, match="one row, got 4 rows"):
        plot.explanation(model, messages)


def test_numbers_and_tags():
    X = np.array([[0.0], [1], [10], [11]])
    model = hedgerow.HedgerowRegressor(3, random_state=0).fit(X, [1.25, 1.25, 80, 80])
    ax = plot.explanation(model, X[3])
    assert title(ax) == f"Prediction: {model.predict(X[3:])[0]:.4g}"
    assert "80" in texts(ax)
    tags = [[1, 0, 1], [1, 0, 1], [0, 0, 0], [0, 0, 0]]
    model = hedgerow.HedgerowClassifier(3, random_state=0).fit(X, tags)
    assert title(plot.explanation(model, X[0])) == "Prediction: tags 0, 2"
    assert title(plot.explanation(model, X[3])) == "Prediction: no tags"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_images_and_sparse_rows(digits, form):
    _, X, y = digits
    model = hedgerow.HedgerowClassifier(6, n_views=1, random_state=0).fit(form(X[:24]), y[:24])
    row = form(X[99:100])
    ax = plot.explanation(model, row, n=1, image_shape=(8, 8))
    nearest = model.explain(row).to_frame()["id"][0]
    np.testing.assert_array_equal(thumbnails(ax), X[[99, nearest]].reshape(2, 8, 8) / 16)
    assert_legible(ax)
    is_shown = X[[99, nearest]].any(axis=0) | (form is np.asarray)  # Sparse rows show no zeros.
    main = model.explain(row).contributions.iloc[0].abs()[is_shown].idxmax()
    shown = texts(plot.explanation(model, row, n=1))
    assert next(text for text in shown if text.startswith("x")) == main
    assert "; the main " in shown[-1]


def test_columns_that_the_caller_names_are_ranked_too():
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = hedgerow.HedgerowRegressor(3, random_state=0).fit(X, X[:, 1])
    cells = [dict(zip("ab", row, strict=True)) for row in X]
    for look in ({"feature_names": ["a", "b"]}, {"shown_as": cells[6], "examples": cells}):
        shown = texts(plot.explanation(model, X[6], **look))
        assert shown.index("b") < shown.index("a")
    rows = sparse.csr_array(np.c_[X, np.zeros(60)])
    shown = texts(plot.explanation(model.fit(rows, X[:, 1]), rows[6:7], feature_names=[*"abc"]))
    assert shown.index("b") < shown.index("a")


def test_a_forest_from_the_command_line_reads_a_raw_row(tmp_path):
    table = pd.DataFrame({"mass": np.arange(40.0) * 100, "size": np.arange(40) % 3})
    table.assign(kind=np.repeat(["light", "heavy"], 20)).to_csv(tmp_path / "t.csv", index=False)
    files = [str(tmp_path / "t.csv"), "--target", "kind", "-o", str(tmp_path / "m")]
    assert main(["fit", *files, "--method", "forest"]) == 0
    model = hedgerow.load(tmp_path / "m")
    assert title(plot.explanation(model, table.iloc[2])) == "Prediction: light"
    assert "answers light" in title(plot.decision_path(model, table[2:3]))


@pytest.mark.parametrize("draw", [plot.boundary_tree, plot.tree_2d, plot.history])
def test_pictures_of_one_tree_refuse_and_say_what_to_use(tickets, draw):
    with pytest.raises(TypeError, match=r"got HedgerowClassifier: .* plot\.explanation"):
        draw(tickets[0])


@pytest.mark.parametrize("draw", [plot.explanation, plot.contributions])
def test_a_row_is_shown_as_the_model_reads_it(tickets, draw):
    model, X, _ = tickets
    row = X[400:].dropna()[:1]
    respelled = row.rename(columns={"calls": "Calls"}).iloc[:, ::-1]
    assert texts(draw(model, respelled)) == texts(draw(model, row))


def test_a_column_keeps_its_contribution_beside_shown_cells_of_another_order(tickets):
    model, X, _ = tickets
    row = X[400:].dropna()[:1]
    cells = row.iloc[0].rename({"age": "years"})[::-1]
    shown = texts(plot.explanation(model, row, n=3, shown_as=cells))
    part = model.explain(row).contributions["calls"][0]
    assert shown[shown.index("calls") + 5] == f"{100 * part:+.1f}"
